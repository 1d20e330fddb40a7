//! Where a job goes: to a new worker, to the queue, or back to its submitter.

use crate::support::*;

fn workers_and_queued(pool: &Executor<impl Shape>) -> (usize, usize) {
    let stats = stats(pool);
    (stats.workers, stats.queued)
}

#[test]
fn below_core_each_job_starts_a_worker_even_if_others_are_idle() {
    simulate(|| {
        let pool = start(sized(3, 4));
        for workers in [1, 2, 3, 3] {
            pool.execute(|| ()).unwrap();
            assert_eq!(stats(pool).idle, workers);
        }
    });
}

#[test]
fn jobs_go_to_core_workers_then_the_queue_then_extra_workers_then_back() {
    simulate(|| {
        let pool = start(sized(2, 4).queue_limit(2));
        for expected in [(1, 0), (2, 0), (2, 1), (2, 2), (3, 2), (4, 2)] {
            occupy(pool, 1);
            assert_eq!(workers_and_queued(pool), expected);
        }
        assert_eq!(reason(pool.execute(|| ())), Reason::Saturated);
    });
}

#[test]
fn grow_first_uses_an_idle_worker_then_grows_then_queues() {
    simulate(|| {
        let pool = start(sized(1, 3).queue_limit(1).growth(Growth::GrowFirst).prestart());
        for expected in [(1, 0), (2, 0), (3, 0), (3, 1)] {
            occupy(pool, 1);
            assert_eq!(workers_and_queued(pool), expected);
        }
        assert_eq!(reason(pool.execute(|| ())), Reason::Saturated);
    });
}

#[test]
fn four_jobs_that_meet_all_start_under_grow_first_and_one_under_queue_first() {
    simulate(|| {
        for (growth, started) in [(Growth::GrowFirst, 4), (Growth::QueueFirst, 1)] {
            for config in [sized(1, 4), sized(1, 4).prestart()] {
                let pool = start_on::<Fifo<1000>>(config.growth(growth));
                let barrier = Gate::closed();
                (0..4).for_each(|job| pool.execute(held(job, barrier)).unwrap());
                assert_eq!(notes().len(), started);
            }
        }
    });
}

#[test]
fn with_core_zero_a_queue_with_room_is_served_by_one_worker() {
    simulate(|| {
        let pool = start(sized(0, 4));
        let gate = occupy(pool, QUEUE);
        assert_eq!(stats(pool).workers, 1);
        gate.release();
        assert_eq!(stats(pool).completed, QUEUE as u64);
    });
}

#[test]
fn a_first_job_overtakes_the_queue() {
    simulate(|| {
        let pool = start(sized(1, 2).queue_limit(1));
        occupy(pool, 1);
        pool.execute(noting("older")).unwrap();
        pool.execute(noting("newer")).unwrap();
        assert_eq!(notes(), ["newer", "older"]);
    });
}

#[test]
fn a_burst_reaches_every_sleeping_worker() {
    simulate(|| {
        fn check<Q: Queue>() {
            let pool = start_on::<Q>(sized(6, 6).prestart());
            for _ in 0..20 {
                let gate = Gate::closed();
                (0..6).for_each(|job| pool.execute(held(job, gate)).unwrap());
                assert_eq!(notes().len(), 6);
                gate.release();
            }
        }
        check::<Fifo<QUEUE>>();
        check::<Lifo<QUEUE>>();
        check::<Priority<QUEUE>>();
        check::<Handoff>();
    });
}

#[test]
fn racing_submitters_never_overshoot_a_limit() {
    simulate(|| {
        for (jobs, workers, accepted) in [(6, 2, 6), (16, 4, 4 + QUEUE)] {
            for _ in 0..10 {
                let (pool, gate) = (start(sized(2, 4)), Gate::closed());
                let taken = race(jobs, move |_| pool.execute(move || gate.wait()).is_ok());
                let stats = stats(pool);
                assert_eq!((stats.peak_workers, stats.active), (workers, workers));
                assert_eq!(stats.queued, accepted - workers);
                assert_eq!(taken.iter().filter(|&&taken| taken).count(), accepted);
                gate.open();
                finish(pool);
            }
        }
    });
}

#[test]
fn an_interrupt_queues_for_the_workers_that_exist_and_does_nothing_else() {
    simulate(|| {
        let pool = start(sized(1, 2).queue_limit(1).rejection(Rejection::CallerRuns));
        let from_interrupt = |name| interrupt(|| pool.execute_from_interrupt(noting(name)));
        assert_eq!(reason(from_interrupt("early")), Reason::NoWorker);
        pool.prestart(1);
        settle();
        from_interrupt("wakes").unwrap();
        assert_eq!(notes(), ["wakes"]);

        let gate = occupy(pool, 1);
        from_interrupt("waits").unwrap();
        assert_eq!(reason(from_interrupt("full")), Reason::Saturated);
        pool.shutdown();
        assert_eq!(reason(from_interrupt("late")), Reason::ShutDown);
        gate.open();
        assert_eq!(notes(), ["waits"]);
        assert_eq!(counts().spawns, 1);
    });
}

#[test]
fn an_interrupt_is_refused_every_call_that_may_block() {
    simulate(|| {
        let pool = start_timing(sized(2, 2));
        let gate = Gate::closed();
        let running = pool.submit(held("runs on", gate)).unwrap();
        let other: &Plain = unstarted();
        settle();
        interrupt(|| {
            assert_eq!(reason(pool.execute(|| ())), Reason::InInterrupt);
            assert_eq!(reason(pool.try_submit(|| ())), Reason::InInterrupt);
            assert_eq!(reason(pool.schedule(ms(1), || ())), Reason::InInterrupt);
            assert_eq!(pool.wait_idle(FOREVER), Err(WaitError::InInterrupt));
            assert_eq!(pool.wait_terminated(FOREVER), Err(WaitError::InInterrupt));
            assert_eq!(pool.tune(Tuning::new()), Err(ConfigError::InInterrupt));
            assert_eq!(other.start(Config::new().prestart()), Err(ConfigError::InInterrupt));
            assert_eq!(other.start(Config::new()), Ok(()));
            assert_eq!(pool.prestart(1), 0);
            assert_matches!(running.join(), Err(JoinError::InInterrupt));
        });
        gate.open();
        assert_eq!(stats(pool).completed, 1);
    });
}

#[test]
fn a_submitter_preempted_inside_the_lock_is_given_the_cpu_by_the_next() {
    simulate(|| {
        let pool = start(sized(1, 1).prestart());
        // Under strict priorities the holder runs again only if the other thread really sleeps.
        let cpu = Gate::closed();
        state().knobs.open_on_nap = Some(cpu);
        let low = blocked(move || {
            preempt_in_next_lock(cpu);
            pool.execute(noting("low")).unwrap();
        });
        pool.execute(noting("high")).unwrap();
        low.join();
        assert_eq!(notes(), ["low", "high"]);
    });
}

#[test]
fn a_submitter_preempted_while_starting_a_thread_holds_up_no_other() {
    simulate(|| {
        let pool = start(sized(2, 2));
        pool.prestart(1);
        state().knobs.stall_starters = Some(Gate::closed());
        let _low = blocked(move || pool.execute(|| ()));
        assert_eq!(in_job(pool, || "high"), "high");
    });
}

#[test]
fn a_thread_that_may_not_block_is_refused_before_it_would() {
    simulate(|| {
        let pool = start(sized(1, 1));
        assert_eq!(reason(masked(|| pool.execute(|| ()))), Reason::InInterrupt);
        occupy(pool, 1);
        // A microcontroller asks only once the job cannot simply be queued.
        assert_eq!(masked(|| pool.execute(|| ())).is_ok(), EMBEDDED);
        masked(|| pool.scope(|scope| scope.spawn(noting("on the caller"))));
        assert_eq!(notes(), ["on the caller"]);
    });
}

#[test]
fn when_growth_comes_first_a_full_queue_does_not_keep_a_job_from_a_sleeping_worker() {
    simulate(|| {
        for (growth, accepted) in [(Growth::GrowFirst, 2), (Growth::QueueFirst, 1)] {
            let pool = start(sized(2, 2).queue_limit(1).growth(growth).prestart());
            state().knobs.stall_wakeups = Some(Gate::closed());
            assert_eq!((0..3).filter(|_| pool.execute(|| ()).is_ok()).count(), accepted);
        }
    });
}
