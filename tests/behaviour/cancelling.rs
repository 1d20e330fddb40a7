//! Cancelling jobs, and start deadlines.

use crate::support::*;

#[test]
fn a_waiting_job_is_dropped_at_once_and_never_runs() {
    simulate(|| {
        let ((pool, gate), probe) = (busy(Config::new()), Probe::new());
        let mut handle = pool.submit(probe.job()).unwrap();
        assert!(poll(&mut handle, "woken").is_pending());
        assert_eq!(handle.cancel(), Cancelled::Waiting);
        assert_eq!((probe.fate(), stats(pool).queued), (DROPPED, 0));
        assert_eq!(notes(), ["woken"]);
        assert_eq!(handle.cancel(), Cancelled::Finished);
        assert_matches!(handle.join(), Err(JoinError::Cancelled));
        gate.open();
        assert_eq!((probe.fate(), stats(pool).cancelled), (DROPPED, 1));
    });
}

#[test]
fn a_cancelled_job_never_causes_another_to_be_rejected() {
    simulate(|| {
        let (pool, _) = busy(Config::new());
        occupy(pool, QUEUE - 1);
        for _ in 0..1000 {
            assert_eq!(pool.submit(|| ()).unwrap().cancel(), Cancelled::Waiting);
        }
    });
}

#[test]
fn cancelling_lets_a_blocked_submitter_in() {
    simulate(|| {
        let (pool, _) = busy(Config::single().queue_limit(1));
        let handle = pool.submit(|| ()).unwrap();
        let submitter = blocked(move || pool.execute(|| ()).is_ok());
        handle.cancel();
        assert!(submitter.join());
    });
}

#[test]
fn a_first_job_can_be_cancelled_before_its_thread_gets_going() {
    simulate(|| {
        let (pool, entry, probe) = (start_on::<Handoff>(sized(1, 1)), Gate::closed(), Probe::new());
        state().knobs.stall_entries = Some(entry);
        assert_eq!(pool.submit(probe.job()).unwrap().cancel(), Cancelled::Waiting);
        pool.execute(noting("in its place")).unwrap();
        entry.open();
        assert_eq!(notes(), ["in its place"]);
        assert_eq!((probe.fate(), stats(pool).active), (DROPPED, 0));
    });
}

#[test]
fn a_running_job_sees_that_it_is_cancelled_and_its_result_is_dropped() {
    simulate(|| {
        let (pool, gate, result) = (start(sized(1, 1)), Gate::closed(), Probe::new());
        let handle = pool
            .submit(cancellable(move |token| {
                note(token.is_cancelled());
                gate.wait();
                note(token.is_cancelled());
                result.job()
            }))
            .unwrap();
        settle();
        assert_eq!(handle.cancel(), Cancelled::Running);
        assert_matches!(handle.join().err(), Some(JoinError::Cancelled));
        gate.open();
        assert_eq!(notes(), ["false", "true"]);
        assert_eq!(result.fate(), DROPPED);
    });
}

#[test]
fn a_cancel_ends_only_its_own_jobs_sleep_and_never_hits_the_next_job() {
    simulate(|| {
        let pool = start(sized(2, 2));
        let sleep = |name| {
            pool.submit(cancellable(move |token| note(format!("{name} {:?}", token.sleep(HOUR)))))
                .unwrap()
        };
        let [first, _other, _next] = ["first", "other", "next"].map(sleep);
        settle();
        first.cancel();
        assert_eq!(notes(), ["first Err(Interrupted)"]);
        advance(HOUR - NANOSECOND);
        assert_eq!(notes(), NOTHING);
        advance(NANOSECOND);
        assert_eq!(sorted(notes()), ["next Ok(())", "other Ok(())"]);
    });
}

#[test]
fn a_finished_job_keeps_its_outcome() {
    simulate(|| {
        let pool = start(sized(1, 1));
        let handle = pool.submit(|| 7).unwrap();
        settle();
        assert_eq!(handle.cancel_and_wait(), Ok(Cancelled::Finished));
        assert_matches!(handle.join(), Ok(7));
        assert_eq!(pool.stats().cancelled, 0);
    });
}

#[test]
fn cancel_and_wait_returns_once_the_body_has() {
    simulate(|| {
        let (pool, gate) = (start(sized(1, 1)), Gate::closed());
        let running: &Handle<_> = forever(pool.submit(move || gate.wait()).unwrap());
        assert_eq!(pool.submit(|| ()).unwrap().cancel_and_wait(), Ok(Cancelled::Waiting));
        settle();
        let cancellers = [(); 2].map(|()| blocked(|| running.cancel_and_wait()));
        gate.open();
        assert_eq!(cancellers.map(Task::join), [Ok(Cancelled::Running), Ok(Cancelled::Finished)]);
    });
}

#[test]
fn a_cancel_that_races_with_the_start_tells_the_truth() {
    simulate(|| {
        let pool = start(sized(2, 2));
        for round in 0..600 {
            let probe = Probe::new();
            let handle = pool.submit(probe.job()).unwrap();
            (0..round % 3).for_each(|_| std::thread::yield_now());
            let was = handle.cancel();
            assert_eq!(handle.join().is_ok(), was == Cancelled::Finished);
            assert_eq!(probe.fate(), if was == Cancelled::Waiting { DROPPED } else { RAN });
        }
    });
}

#[test]
fn a_job_whose_start_deadline_passes_while_it_waits_does_not_run() {
    simulate(|| {
        let (pool, gate) = busy(Config::new());
        let probes = [(); 3].map(|()| Probe::new());
        let by = |probe: Probe, wait| pool.job(probe.job()).start_by(pool.now() + wait);
        let late = by(probes[0], ms(9)).submit().unwrap();
        by(probes[1], ms(9)).execute().unwrap();
        let in_time = by(probes[2], ms(11)).submit().unwrap();
        advance(ms(10));
        gate.open();
        assert_matches!([late.join(), in_time.join()], [Err(JoinError::Expired), Ok(())]);
        assert_eq!(probes.map(Probe::fate), [DROPPED, DROPPED, RAN]);
        assert_eq!((counts().spawns, stats(pool).panicked), (1, 0));
    });
}

#[test]
fn a_start_deadline_also_holds_on_the_caller_and_in_the_backlog() {
    simulate(|| {
        let (pool, _) = busy(Config::new().queue_limit(1).rejection(Rejection::CallerRuns));
        let deadline = pool.now() + ms(1);
        let submit = || pool.job(noting("late")).start_by(deadline).submit().unwrap();
        let _queued = submit();
        advance(ms(2));
        assert_matches!(submit().join(), Err(JoinError::Expired));
        pool.shutdown_now().for_each(Unstarted::run);
        assert_eq!(notes(), NOTHING);
    });
}

#[test]
fn a_worker_is_not_free_until_it_has_dropped_what_nobody_wants() {
    simulate(|| {
        let (pool, [body, destructor]) =
            (start_on::<Handoff>(sized(0, 2)), [(); 2].map(|()| Gate::closed()));
        let job = move || {
            body.wait();
            OnDrop(move || destructor.wait())
        };
        let handle: &Handle<_> = forever(pool.submit(job).unwrap());
        settle();
        let canceller = blocked(|| handle.cancel_and_wait());
        body.release();
        assert!(!canceller.is_finished());
        pool.execute(noting("on another worker")).unwrap();
        assert_eq!(notes(), ["on another worker"]);
        destructor.open();
        assert_eq!(canceller.join(), Ok(Cancelled::Running));
        assert_eq!(pool.stats().completed, 2);
    });
}
