//! What a pool says about itself.

use crate::support::*;

#[test]
fn the_gauges_follow_the_pool_and_the_peaks_and_counts_outlive_its_workers() {
    simulate(|| {
        let pool = start(sized(2, 3).queue_limit(4).prestart());
        let gauges = || {
            let stats = stats(pool);
            [stats.workers, stats.active, stats.idle, stats.queued]
        };
        assert_eq!(gauges(), [2, 0, 2, 0]);
        let gate = occupy(pool, 7);
        assert_eq!(gauges(), [3, 3, 0, 4]);
        gate.open();
        assert_eq!(gauges(), [3, 0, 3, 0]);
        finish(pool);
        assert_eq!(gauges(), [0; 4]);
        let stats = pool.stats();
        assert_eq!(
            [stats.peak_workers, stats.peak_active, stats.peak_idle, stats.peak_queued],
            [3, 3, 3, 4]
        );
        assert_eq!((stats.completed, stats.times), (7, None));
    });
}

#[test]
fn the_peak_of_the_queue_is_its_true_length() {
    simulate(|| {
        let pool = start(sized(1, 1));
        for _ in 0..20 {
            occupy(pool, 3).release();
        }
        assert_eq!(pool.stats().peak_queued, 2);
    });
}

#[test]
fn each_way_that_a_job_can_end_has_its_count() {
    simulate(|| {
        let (pool, gate) = busy(Config::new().queue_limit(2).rejection(Rejection::Discard));
        (0..3).for_each(|_| _ = pool.submit(|| ()).unwrap().cancel());
        pool.execute(|| fail("plain")).unwrap();
        pool.submit(|| fail::<()>("tracked")).unwrap();
        (0..5).for_each(|_| pool.execute(|| ()).unwrap());
        (0..6).for_each(|_| assert!(pool.try_execute(|| ()).is_err()));
        gate.release();
        occupy(pool, 2);
        pool.shutdown_now();
        assert!(pool.submit(|| ()).is_err());
        let stats = stats(pool);
        assert_eq!(
            [stats.panicked, stats.completed, stats.cancelled, stats.discarded, stats.rejected],
            [2, 3, 4, 5, 7]
        );
    });
}

#[test]
fn a_job_is_counted_by_the_time_that_anyone_knows_of_its_end() {
    simulate(|| {
        let pool = start(sized(2, 2));
        for round in 0..300 {
            match round % 3 {
                0 => in_job(pool, || ()),
                1 => pool.scope(|scope| scope.spawn(|| ())),
                _ => {
                    pool.execute(|| ()).unwrap();
                    pool.wait_idle(FOREVER).unwrap();
                }
            }
            assert_eq!((pool.stats().completed, pool.stats().active), (round + 1, 0));
        }
    });
}

#[test]
fn a_snapshot_under_load_agrees_with_itself_and_with_the_last() {
    simulate(|| {
        let pool = start(sized(1, 4).keep_alive(Duration::ZERO).rejection(Rejection::Block));
        race(3, move |_| {
            let mut taken = 0;
            for _ in 0..1000 {
                pool.execute(|| ()).unwrap();
                let stats = pool.stats();
                assert_eq!(stats.active + stats.idle, stats.workers);
                assert!(
                    stats.workers <= stats.peak_workers && stats.peak_workers <= 4,
                    "{stats:?}"
                );
                assert!(
                    stats.queued <= stats.peak_queued && stats.peak_queued <= QUEUE,
                    "{stats:?}"
                );
                let now = stats.completed as usize + stats.active + stats.queued;
                assert!(now > std::mem::replace(&mut taken, now), "{stats:?}");
            }
        });
        assert_eq!(stats(pool).completed, 3000);
    });
}

#[test]
fn a_wait_of_fifty_milliseconds_in_the_queue_is_observed() {
    simulate(|| {
        struct Stopwatch;
        impl Hooks for Stopwatch {
            fn after_job(&self, report: &JobReport<'_>) {
                note(format!("{:?}", report.times.map(|times| (times.waiting, times.running))));
            }
        }
        advance(HOUR);
        let pool = start_timing(sized(1, 1).hooks(&Stopwatch));
        let gate = occupy(pool, 1);
        pool.submit(cancellable(|token| token.sleep(ms(7)))).unwrap();
        advance(ms(50));
        gate.open();
        advance(ms(7));
        // A timer waits from its deadline.
        pool.schedule(ms(100), || ()).unwrap();
        advance(ms(103));
        assert_eq!(notes(), ["Some((0ns, 50ms))", "Some((50ms, 7ms))", "Some((3ms, 0ns))"]);
        let total = pool.stats().times.unwrap();
        assert_eq!((total.waiting, total.running), (ms(53), ms(57)));

        in_job(start(sized(1, 1).hooks(&Stopwatch)), || ());
        assert_eq!(notes(), ["None"]);
    });
}
