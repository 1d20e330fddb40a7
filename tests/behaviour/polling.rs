//! Threads that look for something for a moment before they sleep.

use std::sync::Mutex;
use std::thread::{self, ThreadId};

use crate::support::*;

/// A microcontroller's threads never poll, which the first test checks.
fn simulate_hosted(scenario: impl Fn() + Copy + Send + 'static) {
    if !EMBEDDED {
        simulate(scenario);
    }
}

fn is_multicore() -> bool {
    state().knobs.cpus > 1
}

/// How often a thread yields before it gives up and sleeps.
fn whole_budget() -> usize {
    match (EMBEDDED, is_multicore()) {
        (true, _) => 0,
        (false, false) => 1,
        (false, true) => 62,
    }
}

fn yields(action: impl FnOnce()) -> usize {
    rise(|counts| counts.yields, action)
}

fn on_next_yields(times: usize, meanwhile: impl Fn() + Sync + 'static) {
    let seen = counter();
    state().knobs.on_yield = Some(forever(move || {
        if seen.fetch_add(1, SeqCst) < times {
            meanwhile();
        }
    }));
}

/// Makes each of the next `turns` yields run a submitter, as when that shares the worker's CPU.
fn take_turns_with_submitter(pool: &'static Plain, turns: usize) {
    on_next_yields(turns, || {
        jump(2 * MICROSECOND);
        pool.execute(|| ()).unwrap();
    });
}

/// The worker that the next job goes to, which then finds the queue empty.
fn next_worker(pool: &Plain) -> ThreadId {
    let worker = forever(Mutex::new(None));
    pool.execute(|| *worker.lock().unwrap() = Some(thread::current().id())).unwrap();
    settle();
    worker.lock().unwrap().unwrap()
}

#[test]
fn every_wait_for_a_worker_or_a_job_polls_for_a_bounded_time() {
    simulate(|| {
        let pool = start(Config::single().queue_limit(1));
        assert_eq!(yields(|| _ = pool.prestart(1)), whole_budget());
        assert_eq!(yields(|| occupy(pool, 1).open()), whole_budget());

        let waits: [fn(&Plain); 3] = [
            |pool| _ = pool.submit(|| ()).unwrap().join(),
            |pool| pool.scope(|scope| scope.spawn(|| ())),
            |pool| (0..2).for_each(|_| pool.execute(|| ()).unwrap()),
        ];
        for wait in waits {
            let gate = occupy(pool, 1);
            assert_eq!(yields(|| drop(blocked(move || wait(pool)))), whole_budget());
            gate.release();
        }
    });
}

#[test]
fn a_worker_polls_only_if_its_last_sleep_was_short() {
    simulate(|| {
        let (pool, long) = (start(sized(1, 1).prestart()), 100 * MICROSECOND);
        for (sleep, polls) in [(long, false), (long - NANOSECOND, true), (HOUR, false)] {
            advance(sleep);
            let expected = if polls { whole_budget() } else { 0 };
            assert_eq!(yields(|| pool.execute(|| ()).unwrap()), expected);
        }
    });
}

#[test]
fn no_more_workers_poll_than_there_are_cpus() {
    simulate_hosted(|| {
        let (pool, preempted) = (start(sized(6, 6)), Gate::closed());
        let gates = [(); 6].map(|()| occupy(pool, 1));
        on_next_yields(usize::MAX, move || preempted.wait());
        let cpus = state().knobs.cpus;
        assert_eq!(yields(|| gates.into_iter().for_each(Gate::release)), cpus);
    });
}

#[test]
fn a_worker_that_polls_gets_a_job_for_one_lock_and_no_wakeup() {
    simulate_hosted(|| {
        for (workers, jobs) in [(2, 1), (1, 2)] {
            let pool = start_with::<Fifo<QUEUE>, Timers<24>>(sized(workers, workers).prestart());
            let gate = occupy(pool, 1);
            on_next_yields(1, move || {
                (0..jobs).for_each(|_| pool.execute(|| note(spent().locks)).unwrap());
                spent();
            });
            assert_eq!(wakeups(|| gate.open()), 0);
            assert_eq!(notes(), vec!["1"; jobs]);
        }
    });
}

#[test]
fn a_worker_that_polls_takes_a_job_at_its_next_look_from_any_queue() {
    simulate_hosted(|| {
        fn check<Q: Queue>() {
            let pool = start_on::<Q>(sized(1, 1));
            let (gate, never) = (occupy(pool, 1), Gate::closed());
            on_next_yields(1, move || pool.execute(held("taken", never)).unwrap());
            assert_eq!((yields(|| gate.open()), notes().len()), (1, 1));
        }
        check::<Fifo<QUEUE>>();
        check::<Fifo<1>>();
        check::<Lifo<1>>();
    });
}

#[test]
fn a_worker_that_was_left_two_jobs_while_it_polled_wakes_another() {
    simulate_hosted(|| {
        let pool = start(sized(2, 2));
        let ([first, second], never) = ([(); 2].map(|()| occupy(pool, 1)), Gate::closed());
        first.release();
        on_next_yields(1, move || (0..2).for_each(|_| pool.execute(held("ran", never)).unwrap()));
        second.open();
        assert_eq!(notes(), ["ran", "ran"]);
    });
}

#[test]
fn a_worker_close_behind_a_submitter_stands_back_unless_someone_waits_for_idleness() {
    simulate_hosted(|| {
        for (idle_wanted, locks) in [(false, "2"), (true, "1")] {
            let (pool, gate) = busy(Config::new());
            let last = move || {
                pool.execute(|| note(spent().locks)).unwrap();
                spent();
            };
            pool.execute(|| ()).unwrap();
            pool.execute(last).unwrap();
            let _waiter = idle_wanted.then(|| blocked(move || pool.wait_idle(FOREVER)));
            gate.open();
            assert_eq!(notes(), [locks]);
        }
    });
}

#[test]
fn a_worker_that_keeps_taking_turns_with_a_submitter_sleeps_if_there_is_another_cpu() {
    simulate_hosted(|| {
        let pool = start(sized(1, 1).prestart());
        for _ in 0..2 {
            let before = stats(pool).completed;
            take_turns_with_submitter(pool, 20);
            pool.execute(|| ()).unwrap();
            let turns = stats(pool).completed - before - 1;
            assert_eq!(turns, if is_multicore() { 4 } else { 20 });
        }
    });
}

#[test]
fn a_worker_whose_polls_keep_failing_on_a_shared_cpu_gives_way_to_another() {
    simulate_hosted(|| {
        let pool = start(sized(2, 2).prestart());
        let workers = [(); 5].map(|()| {
            on_next_yields(1, || jump(2 * MICROSECOND));
            next_worker(pool)
        });
        let is_first = workers.map(|worker| worker == workers[0]);
        assert_eq!(is_first, [true, true, true, true, !is_multicore()]);
    });
}

#[test]
fn a_worker_woken_for_a_job_yields_once_if_the_others_can_fill_the_cpus() {
    simulate_hosted(|| {
        let pool = start(sized(6, 6).prestart());
        let yielded = [(); 5].map(|()| yields(|| _ = occupy(pool, 1)));
        assert_eq!(yielded, if is_multicore() { [0, 0, 0, 1, 1] } else { [0; 5] });
        assert_eq!(yields(|| pool.tune(Tuning::new().keep_alive(HOUR)).unwrap()), 0);
    });
}

#[test]
fn after_two_time_slices_lost_to_other_work_nobody_yields_for_a_while() {
    /// One worker yields for a time slice, in which the other completes `jobs`.
    fn lose_slice(pool: &'static PoolOf<Fifo<1000>>, jobs: usize) {
        let (yielder, other, done) = (occupy(pool, 1), occupy(pool, 1), Gate::closed());
        on_next_yields(1, move || {
            (1..jobs).for_each(|_| pool.execute(|| ()).unwrap());
            other.release();
            jump(ms(2));
            done.open();
        });
        yielder.open();
        done.wait();
        settle();
    }
    simulate_hosted(|| {
        for (jobs, crowded) in [(1, true), (63, true), (64, false)] {
            advance(HOUR);
            let pool = start_on(sized(2, 2));
            let polling = || yields(|| pool.execute(|| ()).unwrap());
            (0..2).for_each(|_| lose_slice(pool, jobs));
            assert_eq!(polling(), if crowded { 0 } else { whole_budget() });
            advance(ms(200));
            assert_eq!([polling(), polling()], [0, whole_budget()]);
        }
    });
}

#[test]
fn a_submitter_keeps_watching_a_long_queue_only_if_it_drains_fast() {
    simulate_hosted(|| {
        let pool = start_on::<Fifo<1000>>(Config::single());
        let submit = move || pool.execute(|| ()).is_ok();
        occupy(pool, 1);
        let handles = forever([(); HANDLES].map(|()| pool.submit(|| ()).unwrap()));
        while pool.try_execute(|| ()).is_ok() {}
        let impatient = move || pool.job(|| ()).wait_up_to(NANOSECOND).execute().is_ok();
        assert_eq!(yields(|| drop(blocked(impatient))), usize::from(!is_multicore()));
        advance(NANOSECOND);

        // With several CPUs its first pause is a spin, which leaves no moment to make room in.
        on_next_yields(1, || handles.iter().for_each(|handle| _ = handle.cancel()));
        let submitter = background(submit);
        settle();
        assert_eq!(submitter.is_finished(), !is_multicore());
    });
}

#[test]
fn after_an_await_has_spun_in_vain_the_next_eight_do_not_spin() {
    simulate_hosted(|| {
        let (pool, gate) = busy(Config::new());
        let mut handle = pool.submit(|| ()).unwrap();
        // Deciding how to spin takes a lock, and so does the look at the handle.
        let mut spins = || {
            spent();
            let _ = poll(&mut handle, "woken");
            spent().locks - 1
        };
        assert_eq!([(); 10].map(|()| spins()), [1, 0, 0, 0, 0, 0, 0, 0, 0, 1]);
        (0..8).for_each(|_| _ = spins());
        gate.release();
        // The one lock more is that of the free list.
        assert_eq!(spins(), 1);
    });
}

#[test]
fn an_await_yields_only_to_a_worker_that_it_has_preempted_and_makes_up_for_the_time() {
    simulate_hosted(|| {
        for (away, skips) in [(Duration::ZERO, 0), (24 * MICROSECOND, 3), (HOUR, 1000)] {
            let (pool, gate) = busy(Config::new());
            let (preempted, never) = (Gate::closed(), Gate::closed());
            let mut first = pool.submit(|| ()).unwrap();
            let mut slow = pool.submit(move || never.wait()).unwrap();
            let mut poll_yields = || yields(|| _ = poll(&mut slow, "slow")) > 0;
            assert!(!poll_yields());

            assert!(poll_with(&mut first, move || preempted.wait()).is_pending());
            gate.release();
            on_next_yields(1, move || jump(away));
            assert!(poll_yields());
            assert_eq!((0..2000).position(|_| poll_yields()), Some(skips));
            preempted.release();
            assert!(!poll_yields());
        }
    });
}

#[test]
fn a_worker_that_goes_to_the_end_of_the_line_takes_no_other_workers_wakeup() {
    simulate(|| {
        let (pool, preempted) = (start(sized(3, 3)), Gate::closed());
        let gate = occupy(pool, 1);
        occupy(pool, 2).release();

        state().knobs.stall_next_notifier = Some(preempted);
        let tuner = blocked(move || pool.tune(Tuning::new().core(0).keep_alive(HOUR)));
        take_turns_with_submitter(pool, 4);
        gate.release();
        preempted.open();
        assert_eq!(tuner.join(), Ok(()));
        advance(HOUR);
        assert_eq!(stats(pool).workers, 0);
    });
}
