//! Jobs that wait for other jobs of their own pool.

use std::sync::{Mutex, mpsc};

use crewpool::platform::Platform;

use crate::support::*;

#[test]
fn on_one_worker_a_job_can_join_its_child() {
    simulate(|| {
        fn check<Q: Queue>() {
            let pool = start_on::<Q>(sized(1, 1));
            assert_eq!(in_job(pool, move || in_job(pool, move || in_job(pool, || 1) + 1) + 1), 3);
            let stats = stats(pool);
            assert_eq!((stats.completed, stats.active, stats.peak_active), (3, 0, 1));
        }
        check::<Fifo<1>>();
        check::<Lifo<1>>();
        check::<Priority<1>>();
    });
}

#[test]
fn a_join_runs_no_unrelated_job_which_might_want_the_joiners_mutex() {
    simulate(|| {
        let pool = start(sized(1, 1));
        let mutex: &Mutex<()> = forever(Default::default());
        in_job(pool, move || {
            let _held = mutex.lock().unwrap();
            pool.execute(move || note(format!("c locks: {}", mutex.try_lock().is_ok()))).unwrap();
            in_job(pool, noting("b"));
            note("a");
        });
        assert_eq!(notes(), ["b", "a", "c locks: true"]);
    });
}

#[test]
fn recursive_joins_finish_on_any_number_of_workers() {
    simulate(|| {
        fn fibonacci(pool: &'static Plain, n: u32) -> u32 {
            if n < 2 {
                return n;
            }
            let left = pool.submit(move || fibonacci(pool, n - 1));
            let right = fibonacci(pool, n - 2);
            right + left.map_or_else(|rejected| rejected.into_job()(), |left| left.join().unwrap())
        }
        for workers in 1..=3 {
            let pool = start(sized(workers, workers));
            assert_eq!(in_job(pool, move || fibonacci(pool, 14)), 377);
        }
    });
}

#[test]
fn a_job_that_waits_for_itself_is_told_so() {
    simulate(|| {
        let pool = start(sized(1, 1));
        let waits: [fn(Handle<()>); 2] = [
            |me| note(format!("{:?}", me.join())),
            |me| note(format!("{:?}", me.cancel_and_wait())),
        ];
        for wait in waits {
            let (sender, receiver) = mpsc::channel();
            sender.send(pool.submit(move || wait(receiver.recv().unwrap())).unwrap()).unwrap();
            assert_eq!(notes(), ["Err(WouldDeadlock)"]);
        }
    });
}

#[test]
fn a_timed_join_runs_the_child_only_if_no_other_worker_could() {
    simulate(|| {
        let pool = start(sized(1, 1));
        let parent = move || pool.submit(|| 1).unwrap().join_timeout(HOUR);
        assert_matches!(in_job(pool, parent), Ok(Ok(1)));

        pool.tune(Tuning::new().core(2).max(2)).unwrap();
        occupy(pool, 2).release();
        occupy(pool, 1);
        assert!(times_out(HOUR, move |_| in_job(pool, parent)).is_err());
    });
}

#[test]
fn on_one_worker_a_job_can_join_a_timer_which_still_does_not_start_early() {
    simulate(|| {
        let pool = start_timing(sized(1, 1));
        let joined = times_out(ms(10), move |delay| {
            in_job(pool, move || pool.schedule(delay, || 1).unwrap().join())
        });
        assert_matches!(joined, Ok(1));
    });
}

#[test]
fn a_child_that_panics_or_is_cancelled_does_not_affect_its_parent() {
    simulate(|| {
        let pool = start(sized(1, 1));
        let parent = pool.submit(cancellable(move |token| {
            let failed = pool.submit(|| fail::<()>("child")).unwrap().join().is_err();
            let cancelled = pool.submit(|| ()).unwrap().cancel();
            (failed, cancelled, token.is_cancelled())
        }));
        assert_matches!(parent.unwrap().join(), Ok((true, Cancelled::Waiting, false)));
    });
}

#[test]
fn running_a_child_in_place_makes_room_for_a_blocked_submitter() {
    simulate(|| {
        let (pool, gate) = (start(Config::single().queue_limit(1)), Gate::closed());
        let never = Gate::closed();
        pool.execute(move || {
            let child = pool.submit(move || never.wait()).unwrap();
            gate.wait();
            child.join().unwrap();
        })
        .unwrap();
        settle();
        let submitter = blocked(move || pool.execute(|| ()).is_ok());
        gate.open();
        assert!(submitter.join());
    });
}

#[test]
fn a_job_can_join_its_child_during_shutdown_and_hears_of_a_stop() {
    simulate(|| {
        for stops in [false, true] {
            let pool = start(sized(1, 1));
            let joined = in_job(pool, move || {
                let child = pool.submit(|| ()).unwrap();
                pool.shutdown();
                let _backlog = stops.then(|| pool.shutdown_now());
                child.join().map_err(|error| error.is_cancelled())
            });
            assert_eq!(joined, if stops { Err(true) } else { Ok(()) });
        }
    });
}

#[test]
fn the_hooks_of_a_nested_job_are_told_the_slot_of_its_parent() {
    struct Slots;
    impl Hooks for Slots {
        fn before_job(&self, worker: usize) {
            note(worker);
        }
    }
    simulate(|| {
        let pool = start(sized(3, 3).hooks(&Slots));
        occupy(pool, 2);
        in_job(pool, move || in_job(pool, || ()));
        assert_eq!(notes(), ["0", "1", "2", "2"]);
    });
}

#[test]
fn a_join_whose_timeout_has_passed_does_not_start_the_job() {
    simulate(|| {
        let pool = start_timing(sized(1, 1));
        pool.execute(move || {
            let timer = pool.schedule(ms(10), noting("timer")).unwrap();
            note(timer.join_timeout(ms(5)).map_or("timed out", |_| "joined"));
        })
        .unwrap();
        advance(ms(20));
        assert_eq!(notes(), ["timed out", "timer"]);
    });
}

#[test]
fn a_thread_whose_address_borders_on_the_slots_is_no_worker() {
    simulate(|| {
        let pool: &Pool<Sim, 1, Fifo<1>, Handles<1>> = forever(Pool::new());
        pool.start(Config::single()).unwrap();
        let first = in_job(pool, || Sim::current_thread().addr());
        let last = first + size_of::<<Sim as Platform>::Thread>() - 1;
        let is_worker = [first - 1, first, last, last + 1].map(|address| {
            let wait = background(move || {
                pose_as(address);
                pool.wait_idle(FOREVER)
            });
            wait.join() == Err(WaitError::WouldDeadlock)
        });
        assert_eq!(is_worker, [false, true, true, false]);
        finish(pool);
    });
}
