//! Which settings a pool accepts, and what it is like when new.

use crate::support::*;

#[test]
fn a_bad_configuration_names_its_cause_and_leaves_the_pool_startable() {
    simulate(|| {
        let pool: &Plain = unstarted();
        let bad = [
            (sized(0, 0), ConfigError::ZeroMax),
            (sized(3, 2), ConfigError::CoreAboveMax { core: 3, max: 2 }),
            (
                sized(1, SLOTS + 1),
                ConfigError::TooManyWorkers { requested: SLOTS + 1, capacity: SLOTS },
            ),
            // Sixteen bits of this would be a valid size.
            (sized(65_537, 2), ConfigError::CoreAboveMax { core: 65_537, max: 2 }),
            (
                sized(1, usize::MAX),
                ConfigError::TooManyWorkers { requested: usize::MAX, capacity: SLOTS },
            ),
            (sized(1, 1).queue_limit(0), ConfigError::ZeroQueueLimit),
            (
                sized(1, 1).queue_limit(QUEUE + 1),
                ConfigError::QueueLimitTooHigh { requested: QUEUE + 1, capacity: QUEUE },
            ),
            (sized(1, 1).core_timeout(true).keep_alive(Duration::ZERO), ConfigError::ZeroKeepAlive),
        ];
        for (config, error) in bad {
            assert_eq!(pool.start(config), Err(error));
            assert_eq!(pool.run_state(), RunState::New);
        }
        assert_eq!(pool.start(sized(SLOTS, SLOTS)), Ok(()));
    });
}

#[test]
fn core_timeout_and_zero_keep_alive_exclude_each_other_whichever_comes_second() {
    simulate(|| {
        let pool = start(sized(1, 1).core_timeout(true));
        assert_eq!(
            pool.tune(Tuning::new().keep_alive(Duration::ZERO)),
            Err(ConfigError::ZeroKeepAlive)
        );
        let pool = start(sized(1, 1).keep_alive(Duration::ZERO));
        assert_eq!(pool.tune(Tuning::new().core_timeout(true)), Err(ConfigError::ZeroKeepAlive));
    });
}

#[test]
fn a_new_pool_runs_has_no_workers_and_aborts() {
    simulate(|| {
        let pool = start(sized(1, 1));
        assert_eq!(
            (pool.run_state(), stats(pool).workers, counts().spawns),
            (RunState::Running, 0, 0)
        );
        occupy(pool, 1 + QUEUE);
        assert_eq!(reason(pool.execute(|| ())), Reason::Saturated);
    });
}

#[test]
fn use_before_start_is_an_error_that_says_so() {
    simulate(|| {
        let pool: &Timing = unstarted();
        assert_eq!(reason(pool.execute(|| ())), Reason::NotStarted);
        assert_eq!(reason(pool.submit(|| ())), Reason::NotStarted);
        assert_eq!(reason(pool.execute_from_interrupt(|| ())), Reason::NotStarted);
        assert_eq!(reason(pool.schedule(ms(1), || ())), Reason::NotStarted);
        assert_eq!(pool.run_all::<_, Vec<_>>([|| ()]).err(), Some(Reason::NotStarted));
        assert_eq!(pool.tune(Tuning::new()), Err(ConfigError::NotStarted));
        assert_eq!(pool.prestart(1), 0);
        assert_eq!(pool.wait_idle(FOREVER), Ok(()));
        assert_eq!((pool.stats().workers, pool.stats().rejected), (0, 0));
        assert!(Reason::NotStarted.to_string().contains("`start`"));
    });
}

#[test]
fn a_pool_starts_only_once() {
    simulate(|| {
        let pool = start(sized(1, 2));
        assert_eq!(pool.start(sized(3, 4)), Err(ConfigError::AlreadyStarted));
        assert_eq!(pool.stats().max, 2);
        finish(pool);
        assert_eq!(pool.start(sized(1, 1)), Err(ConfigError::AlreadyStarted));

        let pool: &Plain = unstarted();
        let started = race(4, move |_| pool.start(sized(1, 1)).is_ok());
        assert_eq!(sorted(started), [false, false, false, true]);
    });
}

#[test]
fn the_default_size_follows_the_cpus_as_far_as_the_slots_allow() {
    simulate(|| {
        // Zero stands for a platform that does not know.
        for (cpus, workers) in [(1, 1), (3, 3), (SLOTS + 1, SLOTS), (0, SLOTS)] {
            state().knobs.cpus = cpus;
            let stats = start(Config::new()).stats();
            assert_eq!((stats.core, stats.max), (workers, workers));
        }
    });
}

#[test]
fn a_size_that_is_left_out_follows_the_other() {
    simulate(|| {
        state().knobs.cpus = 4;
        let configs = [
            Config::new().core(6),
            Config::new().core(0),
            Config::new().max(2),
            Config::new().max(9),
        ];
        let sizes =
            configs.map(|config| start(config).stats()).map(|stats| (stats.core, stats.max));
        assert_eq!(sizes, [(6, 6), (0, 1), (2, 2), (4, 9)]);
    });
}

#[test]
fn no_extreme_argument_causes_a_panic() {
    simulate(|| {
        advance(HOUR);
        let pool = start_timing(sized(1, 2).keep_alive(FOREVER).core_timeout(true));
        assert_eq!(pool.prestart(usize::MAX), 1);
        for urgency in [i32::MIN, i32::MAX] {
            let request = pool.job(|| 1).priority(urgency).wait_up_to(FOREVER);
            let handle = request.start_by(pool.now() + FOREVER).submit().unwrap();
            assert_matches!(handle.join_timeout(FOREVER), Ok(Ok(1)));
        }
        let series = Periodic::fixed_rate(FOREVER).first_after(Duration::ZERO);
        let series = pool.schedule_periodic(series, || note("once")).unwrap();
        advance(HOUR);
        assert_eq!(series.reschedule(FOREVER), Ok(()));
        advance(HOUR);
        assert_eq!(notes(), ["once"]);
    });
}
