//! The settings of `Std`, and how it shares threads with other code.

use std::cell::Cell;
use std::hint::black_box;
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use crewpool::platform::Std;

use crate::support::*;

fn on(threads: Std) -> OwnedPool {
    OwnedPool::new(Config::single().platform(threads)).unwrap()
}

#[test]
fn threads_are_named_after_the_pool_and_their_slot() {
    watched(|| {
        let names = [Std::new(), Std::new().name("io"), Std::new().name("a\0b")]
            .map(|threads| in_job(&on(threads), || thread::current().name().unwrap().to_owned()));
        assert_eq!(names, ["crewpool-0", "io-0", "a\u{FFFD}b-0"]);
    });
}

#[test]
fn a_job_can_use_a_stack_as_large_as_was_asked_for() {
    watched(|| {
        let pool = on(Std::new().stack_size(32 << 20));
        assert_eq!(in_job(&pool, || black_box(&mut [1_u8; 8 << 20]).len()), 8 << 20);
    });
}

#[test]
fn a_stack_that_the_system_refuses_hands_the_job_back() {
    watched(|| {
        assert_eq!(reason(on(Std::new().stack_size(usize::MAX)).execute(|| ())), Reason::NoWorker);
    });
}

#[test]
fn the_callbacks_bracket_each_thread_even_if_they_panic() {
    watched(|| {
        let (sender, receiver) = mpsc::channel();
        let panics_after = |event: &'static str| {
            let sender = sender.clone();
            move |slot: usize| {
                sender.send(format!("{event} {slot}")).unwrap();
                fail(event)
            }
        };
        let pool = on(Std::new().on_start(panics_after("start")).on_stop(panics_after("stop")));
        let (first, second) = (panics_after("job"), panics_after("job"));
        pool.execute(move || first(1)).unwrap();
        pool.submit(move || second(2)).unwrap();
        drop(pool);
        assert_eq!(
            Vec::from_iter(receiver.try_iter()),
            ["start 0", "job 1", "stop 0", "start 0", "job 2", "stop 0"]
        );
    });
}

#[test]
fn termination_includes_thread_local_destructors_which_may_call_the_pool() {
    watched(|| {
        thread_local!(static LAST_WORDS: Cell<Option<Box<dyn Send>>> = const { Cell::new(None) });
        static POOL: Pool<Std, 1> = Pool::new();
        POOL.start(Config::single()).unwrap();
        let (sender, receiver) = mpsc::channel();
        let last_words = OnDrop(move || {
            sender.send((reason(POOL.execute(|| ())), POOL.wait_terminated(FOREVER))).unwrap()
        });
        POOL.execute(|| LAST_WORDS.set(Some(Box::new(last_words)))).unwrap();
        finish(&POOL);
        assert_eq!(receiver.try_recv(), Ok((Reason::ShutDown, Err(WaitError::WouldDeadlock))));
    });
}

#[test]
fn a_stray_unpark_does_not_cut_a_wait_short() {
    watched(|| {
        let pool = single().unwrap();
        let slept = pool.submit(cancellable(|token| {
            let began = Instant::now();
            thread::current().unpark();
            token.sleep(ms(5)).map(|()| began.elapsed())
        }));
        thread::current().unpark();
        assert_matches!(slept.unwrap().join(), Ok(Ok(slept)) if slept >= ms(5));
    });
}

#[test]
fn a_static_pool_has_a_thousand_handles_unless_it_says_otherwise() {
    watched(|| {
        static POOL: Pool<Std, 1> = Pool::new();
        POOL.start(Config::single()).unwrap();
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| POOL.submit(|| ()).ok())).len(), 1024);
        finish(&POOL);
    });
}
