//! What becomes of a job that finds no room.

use std::thread;

use crewpool::platform::Platform;

use crate::support::*;

#[test]
fn abort_hands_the_job_back_at_once() {
    simulate(|| {
        let ((pool, _), probe) = (saturated(Rejection::Abort), Probe::new());
        let rejected = pool.submit(probe.job()).unwrap_err();
        assert_eq!((rejected.reason(), probe.fate()), (Reason::Saturated, PENDING));
        rejected.into_job()();
        assert_eq!(probe.fate(), RAN);
    });
}

#[test]
fn caller_runs_uses_the_submitting_thread_without_hooks_or_statistics() {
    simulate(|| {
        let (pool, _) = busy(Config::new().rejection(Rejection::CallerRuns).hooks(noting_hooks()));
        occupy(pool, QUEUE);
        let before = stats(pool);
        let handle = pool.submit(|| thread::current().id()).unwrap();
        assert_matches!(handle.try_join(), Ok(Ok(id)) if id == thread::current().id());
        assert_eq!(notes(), ["before"]);
        assert_eq!(stats(pool), before);
    });
}

#[test]
fn under_caller_runs_a_panic_goes_to_the_handle_or_else_the_caller() {
    simulate(|| {
        let (pool, _) = saturated(Rejection::CallerRuns);
        assert_matches!(
            pool.submit(|| fail::<()>("job")).unwrap().join(),
            Err(JoinError::Panicked(_))
        );
        assert_eq!(panic_of(|| pool.execute(|| fail("job"))), "job");
    });
}

#[test]
fn a_job_on_its_caller_does_not_hold_up_termination() {
    simulate(|| {
        let (pool, gate) = saturated(Rejection::CallerRuns);
        let never = Gate::closed();
        let caller = blocked(move || pool.execute(move || never.wait()));
        gate.open();
        finish(pool);
        assert!(!caller.is_finished());
    });
}

#[test]
fn discard_drops_the_new_job_and_its_handle_says_so() {
    simulate(|| {
        let ((pool, gate), probe) = (saturated(Rejection::Discard), Probe::new());
        assert_matches!(pool.submit(probe.job()).unwrap().join(), Err(JoinError::Discarded));
        gate.open();
        assert_eq!((probe.fate(), stats(pool).discarded), (DROPPED, 1));
        assert_eq!(notes(), ["queued"]);
    });
}

#[test]
fn discard_oldest_drops_the_oldest_job_and_wakes_its_joiner() {
    simulate(|| {
        let (pool, gate) = busy(Config::new().queue_limit(2).rejection(Rejection::DiscardOldest));
        let probe = Probe::new();
        let oldest = pool.submit(probe.job()).unwrap();
        let joiner = blocked(|| oldest.join());
        (1..=2).for_each(|job| pool.execute(noting(job)).unwrap());
        assert_matches!(joiner.join(), Err(JoinError::Discarded));
        gate.open();
        assert_eq!((probe.fate(), stats(pool).discarded), (DROPPED, 1));
        assert_eq!(notes(), ["1", "2"]);
    });
}

#[test]
fn discard_oldest_with_nothing_to_drop_rejects() {
    simulate(|| {
        let pool = start_on::<Handoff>(sized(1, 1).rejection(Rejection::DiscardOldest));
        occupy(pool, 1);
        assert_eq!(reason(pool.execute(|| ())), Reason::Saturated);
    });
}

#[test]
fn the_forms_that_do_not_wait_ignore_every_policy() {
    simulate(|| {
        for policy in POLICIES {
            let (pool, gate) = saturated(policy);
            assert_eq!(reason(pool.try_execute(noting("new"))), Reason::Saturated);
            assert_eq!(reason(pool.try_submit(noting("new"))), Reason::Saturated);
            assert_eq!(
                reason(pool.job(noting("new")).wait_up_to(Duration::ZERO).execute()),
                Reason::TimedOut
            );
            gate.open();
            assert_eq!(notes(), ["queued"]);
        }
    });
}

#[test]
fn a_handler_is_called_once_on_the_submitter_and_may_leave_the_job_alone() {
    simulate(|| {
        let (pool, _) =
            saturated(Rejection::Handler(|_| note(format!("{:?}", thread::current().id()))));
        assert_eq!(reason(pool.execute(|| ())), Reason::Saturated);
        assert_eq!(notes(), [format!("{:?}", thread::current().id())]);
    });
}

#[test]
fn a_handler_can_do_what_any_policy_does() {
    simulate(|| {
        let handlers: [(_, &[&str]); 4] = [
            (Rejection::Handler(|overflow| overflow.run()), &["new", "queued"]),
            (Rejection::Handler(|overflow| overflow.discard()), &["queued"]),
            (Rejection::Handler(|overflow| overflow.discard_oldest()), &["new"]),
            (Rejection::Handler(|overflow| overflow.wait(HOUR)), &["queued", "new"]),
        ];
        for (handler, expected) in handlers {
            let (pool, gate) = saturated(handler);
            let submitter = background(move || pool.execute(noting("new")).unwrap());
            settle();
            gate.open();
            submitter.join();
            assert_eq!(notes(), expected);
        }
        let (pool, _) = saturated(Rejection::Handler(|overflow| overflow.wait(ms(10))));
        assert_eq!(reason(times_out(ms(10), move |_| pool.execute(|| ()))), Reason::TimedOut);
    });
}

#[test]
fn a_handler_that_panics_leaks_neither_the_job_nor_its_handle() {
    simulate(|| {
        let (pool, _) = saturated(Rejection::Handler(|_| fail("handler")));
        for _ in 0..=HANDLES {
            let probe = Probe::new();
            assert_eq!(panic_of(|| pool.submit(probe.job())), "handler");
            assert_eq!(probe.fate(), DROPPED);
        }
    });
}

#[test]
fn after_shutdown_every_policy_gives_an_error_and_leaves_the_backlog_alone() {
    simulate(|| {
        for policy in POLICIES {
            let (pool, gate) = saturated(policy);
            pool.shutdown();
            assert_eq!(reason(pool.execute(noting("late"))), Reason::ShutDown);
            assert_eq!(reason(pool.submit(noting("late"))), Reason::ShutDown);
            gate.open();
            assert_eq!(notes(), ["queued"]);
        }
    });
}

#[test]
fn either_shutdown_wakes_every_blocked_submitter_with_an_error() {
    simulate(|| {
        for stops in [false, true] {
            let (pool, _) = saturated(Rejection::Block);
            let submitters = [(); 3].map(|()| blocked(move || pool.execute(|| ())));
            if stops {
                pool.shutdown_now();
            } else {
                pool.shutdown();
            }
            assert_eq!(submitters.map(|submitter| reason(submitter.join())), [Reason::ShutDown; 3]);
        }
    });
}

#[test]
fn a_handler_that_may_not_block_is_refused_whatever_could() {
    simulate(|| {
        let handlers: [fn(Overflow<'_>); 2] = [
            |overflow| masked(|| overflow.wait(HOUR)),
            |overflow| masked(|| overflow.discard_oldest()),
        ];
        for handler in handlers {
            let (pool, _) = saturated(Rejection::Handler(handler));
            assert_eq!(reason(pool.execute(|| ())), Reason::InInterrupt);
        }
    });
}

#[test]
fn a_job_that_panics_in_a_handler_is_neither_handed_back_nor_discarded() {
    simulate(|| {
        let (catching, _) =
            saturated(Rejection::Handler(|overflow| note(panic_of(|| overflow.run()))));
        assert!(catching.execute(|| fail("job")).is_ok());
        assert_eq!(notes(), ["job"]);
        let (pool, _) = saturated(Rejection::Handler(|overflow| overflow.run()));
        assert_eq!(panic_of(|| pool.execute(|| fail("job"))), "job");
        assert_eq!(pool.stats().discarded, 0);
    });
}

#[test]
fn a_handler_displaces_nothing_if_the_pool_has_changed_meanwhile() {
    simulate(|| {
        fn displace_after(change: fn(&Plain, Gate)) -> (Result<(), Reason>, u64) {
            let handler = Rejection::Handler(|overflow| {
                Sim::yield_now();
                overflow.discard_oldest();
            });
            let pool = start(sized(1, 1).queue_limit(2).rejection(handler));
            let gate = occupy(pool, 1);
            occupy(pool, 2);
            state().knobs.on_yield = Some(forever(move || change(pool, gate)));
            let outcome = pool.execute(|| ()).map_err(Reason::from);
            state().knobs.on_yield = None;
            (outcome, pool.stats().discarded)
        }
        assert_eq!(displace_after(|_, _| ()), (Ok(()), 1));
        assert_eq!(displace_after(|_, gate| gate.release()), (Ok(()), 0));
        assert_eq!(displace_after(|pool, _| pool.shutdown()), (Err(Reason::ShutDown), 0));
    });
}
