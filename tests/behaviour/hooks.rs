//! The hooks, and the promise that user code may panic or call the pool again.

use std::thread;

use crate::support::*;

/// Hooks that panic at the first call with this description.
fn failing_once(at: &'static str) -> &'static dyn Hooks {
    let failures = counter();
    hooks_that(move |call| {
        if call == at && failures.fetch_add(1, SeqCst) == 0 {
            fail("hook")
        }
    })
}

#[test]
fn hooks_bracket_each_job_on_its_worker() {
    simulate(|| {
        let pool =
            start(sized(1, 1).hooks(hooks_that(|_| note(format!("{:?}", thread::current().id())))));
        let worker = &*format!(
            "{:?}",
            in_job(pool, || {
                note("job");
                thread::current().id()
            })
        );
        assert_eq!(notes(), ["before", worker, "job", "after", worker]);
    });
}

#[test]
fn hooks_are_told_the_workers_slot() {
    simulate(|| {
        struct Slots;
        impl Hooks for Slots {
            fn before_job(&self, worker: usize) {
                note(worker);
            }
            fn after_job(&self, report: &JobReport<'_>) {
                note(report.worker);
            }
        }
        let pool = start(sized(2, 2).hooks(&Slots));
        let first = occupy(pool, 1);
        pool.execute(|| ()).unwrap();
        settle();
        first.open();
        assert_eq!(notes(), ["0", "1", "1", "0"]);
    });
}

#[test]
fn the_after_hook_sees_every_failure_once() {
    simulate(|| {
        let pool = start_timing(sized(1, 1).hooks(noting_hooks()));
        let expected = ["before", "after Panicked(Panic(job))"];
        let job = || fail::<()>("job");
        pool.execute(job).unwrap();
        assert_eq!(notes(), expected);
        let _tracked = pool.submit(job).unwrap();
        assert_eq!(notes(), expected);
        let _timer = pool.schedule(Duration::ZERO, job).unwrap();
        assert_eq!(notes(), expected);
        assert_eq!(panic_of(|| pool.scope(|scope| scope.spawn(job))), "job");
        assert_eq!(notes(), expected);
    });
}

#[test]
fn a_panic_before_a_job_drops_it_settles_its_handle_and_replaces_the_worker() {
    simulate(|| {
        let (pool, probe) = (start(sized(1, 1).hooks(failing_once("before"))), Probe::new());
        assert_matches!(pool.submit(probe.job()).unwrap().join(), Err(JoinError::HookPanicked(_)));
        assert_eq!(probe.fate(), DROPPED);
        assert_eq!(notes(), ["before"]);
        assert_eq!(in_job(pool, || 1), 1);
        assert_eq!((counts().spawns, stats(pool).panicked), (2, 1));
    });
}

#[test]
fn a_panic_before_a_scoped_job_surfaces_in_the_scope() {
    simulate(|| {
        let pool = start(sized(1, 1).hooks(failing_once("before")));
        assert_eq!(panic_of(|| pool.scope(|scope| scope.spawn(|| ()))), "hook");
    });
}

#[test]
fn a_panic_after_a_job_keeps_its_result_and_replaces_the_worker() {
    simulate(|| {
        let pool = start(sized(1, 1).hooks(failing_once("after")));
        assert_eq!(in_job(pool, || 1), 1);
        assert_eq!(notes(), ["before", "after"]);
        assert_eq!((counts().spawns, stats(pool).workers, stats(pool).panicked), (2, 1, 1));
    });
}

#[test]
fn a_job_is_active_and_has_no_outcome_until_the_after_hook_returns() {
    simulate(|| {
        let gate = Gate::closed();
        let pool = start(sized(1, 1).hooks(hooks_that(move |call| {
            if call == "after" {
                gate.wait()
            }
        })));
        let handle = pool.submit(|| ()).unwrap();
        assert_eq!(
            (stats(pool).active, stats(pool).completed, handle.is_finished()),
            (1, 0, false)
        );
        gate.open();
        assert_eq!((stats(pool).active, stats(pool).completed, handle.is_finished()), (0, 1, true));
    });
}

#[test]
fn the_terminated_hook_runs_once_while_tidying_and_cannot_wait_for_itself() {
    simulate(|| {
        for workers in [0, 3] {
            let pool: &Plain = unstarted();
            let hooks = hooks_that(move |_| {
                note(format!(
                    "{:?} {} {}",
                    pool.run_state(),
                    pool.is_terminating(),
                    pool.stats().workers
                ));
                note(format!("{:?}", pool.wait_terminated(FOREVER)));
                pool.shutdown_now();
            });
            pool.start(sized(workers, 3).prestart().hooks(hooks)).unwrap();
            race(4, move |_| finish(pool));
            assert_eq!(notes(), ["terminated", "Tidying true 0", "Err(WouldDeadlock)"]);
        }
    });
}

#[test]
fn a_pool_terminates_even_if_the_terminated_hook_panics() {
    simulate(|| {
        let pool = start(sized(1, 1).hooks(failing_once("terminated")));
        pool.shutdown();
        assert!(pool.is_terminated());
        assert_eq!(notes(), ["terminated"]);
    });
}

#[test]
fn a_hook_may_submit_and_tune() {
    simulate(|| {
        let (pool, calls): (&Plain, _) = (unstarted(), counter());
        let hooks = hooks_that(move |_| {
            if calls.fetch_add(1, SeqCst) == 0 {
                pool.execute(noting("from the hook")).unwrap();
                pool.tune(Tuning::new().max(2)).unwrap();
            }
        });
        pool.start(sized(1, 1).hooks(hooks)).unwrap();
        pool.execute(noting("job")).unwrap();
        assert_eq!(notes(), ["before", "job", "after", "before", "from the hook", "after"]);
        assert_eq!(pool.stats().max, 2);
    });
}

#[test]
fn a_destructor_may_call_the_pool_and_panic_however_its_job_is_dropped() {
    simulate(|| {
        let (pool, gate) = busy(Config::new().queue_limit(1).rejection(Rejection::DiscardOldest));
        let awkward = move |name| {
            let capture = OnDrop(move || {
                note(format!("{name} {}", pool.stats().max));
                fail("destructor")
            });
            move || drop(capture)
        };
        let evicted = pool.submit(awkward("evicted")).unwrap();
        let cancelled = pool.submit(awkward("cancelled")).unwrap();
        assert_eq!(cancelled.cancel(), Cancelled::Waiting);
        let stopped = pool.submit(awkward("stopped")).unwrap();
        pool.tune(Tuning::new().rejection(Rejection::Discard)).unwrap();
        let discarded = pool.submit(awkward("discarded")).unwrap();
        pool.shutdown_now();
        gate.open();
        assert_eq!(notes(), ["evicted 1", "cancelled 1", "discarded 1", "stopped 1"]);
        assert!([evicted, cancelled, discarded, stopped].iter().all(Handle::is_finished));
    });
}
