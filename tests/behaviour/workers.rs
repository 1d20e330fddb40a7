//! Starting workers, failing to, replacing them, and what they cost when there is little to do.

use crate::support::*;

#[test]
fn prestart_stops_at_core_and_says_how_many_it_started() {
    simulate(|| {
        let pool = start(sized(3, 5));
        assert_eq!([1, usize::MAX, 1].map(|most| pool.prestart(most)), [1, 2, 0]);
        assert_eq!(stats(pool).idle, 3);
        assert_eq!(stats(start(sized(2, 5).prestart())).idle, 2);
    });
}

#[test]
fn racing_prestarts_add_up_to_core() {
    simulate(|| {
        let pool = start(sized(5, 8));
        assert_eq!(race(4, move |_| pool.prestart(usize::MAX)).iter().sum::<usize>(), 5);
        assert_eq!(counts().spawns, 5);
    });
}

#[test]
fn after_shutdown_a_worker_starts_only_for_a_backlog_and_after_stop_never() {
    simulate(|| {
        for (backlog, stops, expected) in [(0, false, 0), (1, false, 1), (1, true, 0)] {
            let pool = start(sized(2, 2));
            occupy(pool, 1);
            refuse_threads(true);
            occupy(pool, backlog);
            refuse_threads(false);
            pool.shutdown();
            let _backlog = stops.then(|| pool.shutdown_now());
            assert_eq!(pool.prestart(1), expected);
        }
    });
}

#[test]
fn with_no_worker_and_no_thread_the_job_comes_back_under_every_policy() {
    simulate(|| {
        refuse_threads(true);
        for policy in POLICIES {
            let (pool, probe) = (start(sized(1, 2).rejection(policy).prestart()), Probe::new());
            let rejected = pool.execute(probe.job()).unwrap_err();
            assert_eq!((rejected.reason(), probe.fate()), (Reason::NoWorker, PENDING));
            assert_eq!(reason(pool.submit(|| ())), Reason::NoWorker);
            let stats = stats(pool);
            assert_eq!(
                (stats.workers, stats.peak_workers, stats.active, stats.queued),
                (0, 0, 0, 0)
            );
            finish(pool);
        }
    });
}

#[test]
fn one_worker_serves_while_threads_are_refused_and_growth_resumes() {
    simulate(|| {
        let pool = start(sized(3, 3));
        let gate = occupy(pool, 1);
        refuse_threads(true);
        pool.execute(noting("served")).unwrap();
        assert_eq!((stats(pool).workers, stats(pool).queued), (1, 1));
        gate.open();
        assert_eq!(notes(), ["served"]);
        refuse_threads(false);
        occupy(pool, 3);
        assert_eq!(stats(pool).active, 3);
    });
}

#[test]
fn a_job_is_not_left_to_a_worker_whose_start_then_fails() {
    simulate(|| {
        let (pool, verdict) = (start(sized(1, 1)), Gate::closed());
        state().knobs.stall_starters = Some(verdict);
        let submitters = [(); 3].map(|()| blocked(move || pool.execute(|| ())));
        refuse_threads(true);
        verdict.open();
        assert_eq!(submitters.map(|submitter| reason(submitter.join())), [Reason::NoWorker; 3]);
    });
}

#[test]
fn a_failed_start_lets_a_pool_that_was_shut_down_meanwhile_terminate() {
    simulate(|| {
        let (pool, verdict) = (start(sized(1, 1)), Gate::closed());
        state().knobs.stall_starters = Some(verdict);
        let submitter = blocked(move || pool.execute(|| ()));
        pool.shutdown();
        assert!(pool.is_terminating());
        refuse_threads(true);
        verdict.open();
        assert_eq!(reason(submitter.join()), Reason::ShutDown);
        assert!(pool.is_terminated());
    });
}

#[test]
fn a_panic_in_a_job_without_a_handle_replaces_its_worker_even_above_core() {
    simulate(|| {
        let pool = start(sized(1, 2).queue_limit(1));
        occupy(pool, 2);
        pool.execute(|| fail("job")).unwrap();
        assert_eq!((counts().spawns, counts().exits), (3, 1));
        let stats = stats(pool);
        assert_eq!((stats.workers, stats.active, stats.queued, stats.panicked), (2, 2, 0, 1));
    });
}

#[test]
fn a_panic_in_a_job_with_a_handle_leaves_its_worker_in_place() {
    simulate(|| {
        let pool = start(sized(1, 1));
        assert_matches!(
            pool.submit(|| fail::<()>("job")).unwrap().join(),
            Err(JoinError::Panicked(_))
        );
        assert_eq!(in_job(pool, || 1), 1);
        assert_eq!(counts().spawns, 1);
    });
}

#[test]
fn a_worker_that_cannot_be_replaced_carries_on() {
    simulate(|| {
        let (pool, gate) = busy(Config::new());
        refuse_threads(true);
        pool.execute(|| fail("job")).unwrap();
        pool.execute(noting("next")).unwrap();
        gate.open();
        assert_eq!(notes(), ["next"]);
        assert_eq!((counts().spawns, stats(pool).idle), (1, 1));
    });
}

#[test]
fn a_panic_during_shutdown_does_not_strand_the_backlog() {
    simulate(|| {
        let (pool, gate) = busy(Config::new());
        pool.execute(|| fail("job")).unwrap();
        pool.execute(noting("next")).unwrap();
        pool.shutdown();
        gate.open();
        finish(pool);
        assert_eq!(notes(), ["next"]);
        assert_eq!(counts().exits, counts().spawns);
    });
}

#[test]
fn a_stopping_pool_replaces_no_worker() {
    simulate(|| {
        let pool = start(sized(1, 1));
        pool.execute(move || {
            pool.shutdown_now();
            fail("job")
        })
        .unwrap();
        assert!(pool.await_termination(FOREVER));
        assert_eq!(counts().spawns, 1);
    });
}

#[test]
fn a_panic_whose_payload_panics_when_dropped_does_not_cost_a_worker() {
    simulate(|| {
        let pool = start(sized(1, 1));
        let explode = || std::panic::resume_unwind(Box::new(OnDrop(|| fail("payload"))));
        pool.execute(explode).unwrap();
        drop(pool.submit(explode).unwrap());
        assert_eq!(in_job(pool, || 1), 1);
        assert_eq!(stats(pool).panicked, 2);
    });
}

#[test]
fn a_slot_is_reused_only_once_its_thread_has_left() {
    simulate(|| {
        let pool = start(sized(0, SLOTS).keep_alive(ms(1)).growth(Growth::GrowFirst));
        let left = Gate::closed();
        state().knobs.stall_exits = Some(left);
        occupy(pool, SLOTS).open();
        advance(ms(1));
        assert_eq!((stats(pool).workers, counts().exits), (0, 0));
        let submitter = blocked(move || pool.execute(noting("ran")).unwrap());
        assert_eq!(counts().spawns, SLOTS);
        left.open();
        submitter.join();
        assert_eq!(notes(), ["ran"]);
    });
}

#[test]
fn a_worker_does_not_retire_while_its_starter_still_uses_the_slot() {
    simulate(|| {
        let (pool, spawned) = (start(sized(0, 1).keep_alive(Duration::ZERO)), Gate::closed());
        state().knobs.stall_spawned = Some(spawned);
        let starter = blocked(move || pool.execute(noting("ran")).unwrap());
        assert_eq!((notes(), stats(pool).workers), (vec!["ran".into()], 1));
        spawned.open();
        starter.join();
        assert_eq!(stats(pool).workers, 0);
    });
}

#[test]
fn a_job_may_reap_a_thread_to_reuse_its_slot_but_a_thread_on_its_way_out_may_not() {
    simulate(|| {
        let pool = start(sized(0, SLOTS).keep_alive(ms(1)).growth(Growth::GrowFirst));
        occupy(pool, SLOTS).open();
        advance(ms(1));
        in_job(pool, move || pool.execute(|| ()).unwrap());
        assert_eq!(counts().spawns, SLOTS + 2);
        advance(ms(1));

        state().knobs.on_next_exit = Some(forever(move || {
            note(format!("{:?}", reason(pool.execute(|| ()))));
        }));
        in_job(pool, || ());
        advance(ms(1));
        assert_eq!(notes(), ["NoWorker"]);
    });
}

#[test]
fn one_wakeup_is_in_flight_at_a_time() {
    simulate(|| {
        let (pool, in_flight) = (start_timing(sized(4, 4).prestart()), Gate::closed());
        state().knobs.stall_wakeups = Some(in_flight);
        let submit = || {
            pool.execute(|| ()).unwrap();
            pool.schedule(HOUR, || ()).unwrap();
        };
        assert_eq!(wakeups(|| (0..3).for_each(|_| submit())), 1);
    });
}

#[test]
fn a_core_worker_that_has_run_a_job_sleeps_past_the_keep_alive() {
    simulate(|| {
        let pool = start(sized(1, 1).keep_alive(ms(1)));
        pool.execute(|| ()).unwrap();
        assert_eq!(wakeups(|| advance(HOUR)), 0);
    });
}

#[test]
fn a_trickle_costs_one_wakeup_a_job_and_an_idle_pool_none() {
    simulate(|| {
        let pool = start_timing(sized(4, 4).prestart());
        for jobs in 1..=100 {
            pool.execute(|| ()).unwrap();
            advance(ms(1));
            assert!(counts().wakeups <= jobs);
        }
        let before = counts();
        assert_eq!((stats(pool).completed, before.sleeps - before.wakeups), (100, 4));
        (0..100).for_each(|_| advance(HOUR));
        assert_eq!(counts(), before);
    });
}

#[test]
fn on_one_cpu_there_is_one_worker_and_nobody_polls() {
    simulate(|| {
        let cpus = state().knobs.cpus;
        let pool = start_on::<Handoff>(Config::new());
        (0..20).for_each(|_| {
            in_job(pool, || ());
            settle();
        });
        assert_eq!(stats(pool).workers, cpus);
        assert_eq!(counts().polls > 0, cpus > 1 && !EMBEDDED);
    });
}
