//! Changing the settings of a pool that is at work.

use crate::support::*;

fn sizes(core: usize, max: usize) -> Tuning {
    Tuning::new().core(core).max(max)
}

#[test]
fn raising_core_starts_workers_for_the_backlog_and_raising_max_starts_none() {
    simulate(|| {
        let (pool, _) = busy(Config::new());
        occupy(pool, 3);
        for (core, workers) in [(1, 1), (2, 2), (8, 4)] {
            pool.tune(sizes(core, 8)).unwrap();
            assert_eq!((stats(pool).workers, stats(pool).active), (workers, workers));
        }
    });
}

#[test]
fn above_a_lowered_max_workers_leave_between_jobs_despite_a_backlog() {
    simulate(|| {
        let pool = start(sized(4, 4));
        let running = occupy(pool, 4);
        let backlog = occupy(pool, 4);
        pool.tune(sizes(1, 2)).unwrap();
        assert_eq!(stats(pool).active, 4);
        running.open();
        assert_eq!((stats(pool).workers, stats(pool).queued), (2, 2));
        backlog.open();
        assert_eq!(stats(pool).completed, 8);
    });
}

#[test]
fn idle_workers_above_a_lowered_max_leave_at_once_and_the_timers_still_fire() {
    simulate(|| {
        let pool = start_timing(sized(4, 4).prestart());
        pool.schedule(ms(10), noting("timer")).unwrap();
        pool.tune(sizes(1, 1)).unwrap();
        assert_eq!(stats(pool).workers, 1);
        advance(ms(10));
        assert_eq!(notes(), ["timer"]);
    });
}

#[test]
fn idleness_counts_from_the_last_job_whatever_is_changed() {
    simulate(|| {
        let changes = [
            (4, Tuning::new().core(1), 100, 1),
            (4, Tuning::new().core_timeout(true), 100, 0),
            (1, Tuning::new().keep_alive(ms(70)), 70, 1),
            (1, Tuning::new().keep_alive(ms(200)), 200, 1),
            (1, Tuning::new(), 100, 1),
        ];
        for (core, change, expiry, left) in changes {
            let pool = start(sized(core, 4).keep_alive(ms(100)).growth(Growth::GrowFirst));
            occupy(pool, 4).open();
            advance(ms(50));
            pool.tune(change).unwrap();
            advance(ms(expiry - 50) - NANOSECOND);
            assert_eq!(stats(pool).workers, 4, "{change:?}");
            advance(NANOSECOND);
            assert_eq!(stats(pool).workers, left, "{change:?}");
        }
    });
}

#[test]
fn sizes_change_under_load_and_no_job_is_lost() {
    simulate(|| {
        let (pool, runs) = (start(Config::fixed(1)), counter());
        race(3, move |racer| {
            for job in 0..1500 {
                pool.execute(move || _ = runs.fetch_add(1, SeqCst)).unwrap();
                if racer == 0 && job % 25 == 0 {
                    let (core, max) = [(2, 4), (8, 16), (1, 1)][job / 25 % 3];
                    pool.tune(sizes(core, max)).unwrap();
                    assert!(pool.tune(sizes(max + 1, max)).is_err());
                    assert_eq!((pool.stats().core, pool.stats().max), (core, max));
                }
            }
        });
        assert_eq!((stats(pool).workers, runs.load(SeqCst)), (1, 4500));
    });
}

#[test]
fn an_invalid_change_names_both_numbers_and_changes_nothing() {
    simulate(|| {
        let (pool, _) = saturated(Rejection::Abort);
        let valid = sizes(2, 2).queue_limit(2).rejection(Rejection::Discard);
        let invalid = [
            (valid.max(17), ["17", "16"]),
            (valid.queue_limit(9), ["9", "8"]),
            (valid.core(3), ["3", "2"]),
        ];
        for (change, numbers) in invalid {
            let message = pool.tune(change).unwrap_err().to_string();
            assert!(numbers.iter().all(|number| message.contains(number)), "{message}");
            assert_eq!(reason(pool.execute(|| ())), Reason::Saturated);
        }
    });
}

#[test]
fn a_new_policy_or_growth_order_applies_to_the_next_job() {
    simulate(|| {
        let (pool, _) = saturated(Rejection::Abort);
        pool.tune(Tuning::new().rejection(Rejection::CallerRuns)).unwrap();
        pool.execute(noting("on the caller")).unwrap();
        pool.tune(Tuning::new().queue_limit(QUEUE).max(2).growth(Growth::GrowFirst)).unwrap();
        pool.execute(noting("on a new worker")).unwrap();
        assert_eq!(notes(), ["on the caller", "on a new worker", "queued"]);
    });
}

#[test]
fn a_queue_above_its_lowered_limit_drops_nothing_and_admits_nobody_until_it_has_drained() {
    simulate(|| {
        let (pool, first) = busy(Config::single());
        let rest = [(); 4].map(|()| occupy(pool, 1));
        pool.tune(Tuning::new().queue_limit(2)).unwrap();
        let submitter = blocked(move || pool.execute(|| ()).unwrap());
        for gate in [first, rest[0], rest[1]] {
            assert!(!submitter.is_finished());
            gate.release();
        }
        submitter.join();
        rest.into_iter().for_each(Gate::release);
        assert_eq!(pool.stats().completed, 6);
    });
}

#[test]
fn more_room_or_more_workers_let_blocked_submitters_in() {
    simulate(|| {
        for change in [Tuning::new().queue_limit(3), Tuning::new().max(3)] {
            let ((pool, _), never) = (saturated(Rejection::Block), Gate::closed());
            let submitters =
                [(); 2].map(|()| blocked(move || pool.execute(move || never.wait()).is_ok()));
            pool.tune(change).unwrap();
            assert_eq!(submitters.map(Task::join), [true; 2]);
        }
    });
}

#[test]
fn a_tuning_overrides_only_what_it_sets_in_a_configuration() {
    simulate(|| {
        let stats = start(sized(2, 3).tuning(Tuning::new().max(5))).stats();
        assert_eq!((stats.core, stats.max), (2, 5));
    });
}

#[test]
fn a_submitter_blocked_on_a_long_queue_sleeps_on_when_the_limit_drops_to_one() {
    simulate(|| {
        let pool = start_on::<Fifo<64>>(Config::single());
        let gate = occupy(pool, 1);
        (0..64).for_each(|_| pool.execute(|| ()).unwrap());
        let submitter = blocked(|| pool.execute(noting("last")).is_ok());
        pool.tune(Tuning::new().queue_limit(1)).unwrap();
        settle();
        assert!(!submitter.is_finished());
        gate.release();
        assert!(submitter.join());
        assert_eq!(notes(), ["last"]);
    });
}

#[test]
fn a_worker_above_the_maximum_is_handed_no_more_jobs() {
    simulate(|| {
        let (pool, gate) = (start_on::<Handoff>(sized(2, 2)), Gate::closed());
        occupy(pool, 1);
        let mut handle = pool.submit(move || gate.wait()).unwrap();
        pool.tune(Tuning::new().core(1).max(1)).unwrap();
        // The waker runs on that worker, between its job and its retirement.
        let waker = move || note(format!("{:?}", pool.execute(|| ()).map_err(Reason::from)));
        assert!(poll_with(&mut handle, waker).is_pending());
        gate.open();
        assert_eq!(notes(), ["Err(Saturated)"]);
    });
}
