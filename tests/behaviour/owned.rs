//! The presets and other owned pools, on real threads.

use std::collections::HashSet;
use std::sync::{Arc, Barrier, mpsc};
use std::thread;
use std::time::Instant;

use crewpool::platform::Std;

use crate::support::*;

/// Returns only if the pool runs this many jobs at once.
fn meet(pool: &Executor<impl Shape>, jobs: usize) {
    let barrier = Arc::new(Barrier::new(jobs));
    let submit = |barrier: Arc<Barrier>| pool.submit(move || barrier.wait().is_leader()).unwrap();
    let handles = Vec::from_iter(std::iter::repeat_n(barrier, jobs).map(submit));
    assert_eq!(handles.into_iter().flat_map(Handle::join).filter(|&leads| leads).count(), 1);
}

/// Threads that count themselves as they end.
fn counting_stops(stops: &'static AtomicUsize) -> Std {
    Std::new().on_stop(move |_| _ = stops.fetch_add(1, SeqCst))
}

#[test]
fn fixed_starts_a_hundred_workers_on_demand_and_keeps_them() {
    watched(|| {
        let pool = fixed(100).unwrap();
        assert_eq!(pool.stats().workers, 0);
        meet(&pool, 100);
        assert_eq!((pool.stats().idle, pool.stats().max), (100, 100));
    });
}

#[test]
fn a_preset_makes_a_long_loop_wait_and_allows_thousands_of_handles() {
    watched(|| {
        fn check(pool: &Executor<impl Shape>) {
            let handles = Vec::from_iter((0..4096).map(|job| pool.submit(move || job).unwrap()));
            (0..10_000).for_each(|_| pool.execute(|| ()).unwrap());
            assert!(handles.into_iter().map(|handle| handle.join().unwrap()).eq(0..4096));
            pool.wait_idle(FOREVER).unwrap();
            assert_eq!(pool.stats().completed, 14_096);
        }
        check(&fixed(2).unwrap());
        check(&cached(2).unwrap());
        check(&scheduled(0).unwrap());
    });
}

#[test]
fn single_keeps_the_order_across_a_replacement_of_its_worker() {
    watched(|| {
        let (pool, (sender, receiver)) = (single().unwrap(), mpsc::channel());
        for (job, sender) in std::iter::repeat_n(sender, 100).enumerate() {
            pool.execute(move || {
                sender.send((job, thread::current().id())).unwrap();
                if job % 10 == 9 {
                    fail("job")
                }
            })
            .unwrap();
        }
        let (order, threads): (Vec<_>, HashSet<_>) = receiver.into_iter().unzip();
        assert_eq!((order, threads.len()), (Vec::from_iter(0..100), 10));
        assert!(pool.tune(Tuning::new().max(2)).is_err());
    });
}

#[test]
fn cached_reuses_a_free_worker_and_otherwise_grows() {
    watched(|| {
        let pool = cached(8).unwrap();
        (0..100).for_each(|_| in_job(&pool, || ()));
        assert_eq!(pool.stats().peak_workers, 1);
        meet(&pool, 8);
    });
}

#[test]
fn the_cached_configuration_shrinks_to_nothing_after_a_minute() {
    simulate(|| {
        let pool = start_on::<Handoff>(Config::cached(3));
        occupy(pool, 3).open();
        advance(Duration::from_secs(60) - NANOSECOND);
        assert_eq!(stats(pool).workers, 3);
        advance(NANOSECOND);
        assert_eq!(stats(pool).workers, 0);
    });
}

#[test]
fn scheduled_never_fires_early_by_the_real_clock() {
    watched(|| {
        let pool = scheduled(2).unwrap();
        let due = Instant::now() + ms(5);
        let handles = [
            pool.schedule(ms(5), Instant::now).unwrap(),
            pool.schedule_at(Std::instant(due), Instant::now).unwrap(),
        ];
        assert!(handles.into_iter().all(|handle| handle.join().unwrap() >= due));
    });
}

#[test]
fn a_size_that_cannot_work_is_an_error() {
    assert_eq!(fixed(0).err(), Some(ConfigError::ZeroMax));
    assert_eq!(cached(0).err(), Some(ConfigError::ZeroMax));
    let too_many = Some(ConfigError::TooManyWorkers { requested: usize::MAX, capacity: 65_535 });
    assert_eq!(fixed(usize::MAX).err(), too_many);
    assert_eq!(scheduled(usize::MAX).err(), too_many);
    assert_eq!(<OwnedPool>::with_slots(usize::MAX, Config::single()).err(), too_many);
    assert!(<OwnedPool>::with_slots(0, Config::new()).is_err());
}

#[test]
fn the_default_size_is_the_cpus_that_the_process_may_use() {
    let stats = <OwnedPool>::new(Config::new()).unwrap().stats();
    assert_eq!([stats.core, stats.max], [thread::available_parallelism().unwrap().get(); 2]);
}

#[test]
fn spare_slots_let_an_owned_pool_grow_later() {
    watched(|| {
        let pool = <OwnedPool>::with_slots(6, Config::single()).unwrap();
        pool.tune(Tuning::new().core(6).max(6)).unwrap();
        meet(&pool, 6);
    });
}

#[test]
fn a_huge_pool_is_made_used_and_dropped_on_small_stacks() {
    watched(|| {
        const STACK: usize = 128 * 1024;
        fn check<Q: Queue>() -> i32 {
            let config = Config::single().platform(Std::new().stack_size(STACK));
            let pool = OwnedPool::<Q, Handles<20_000>, Timers<20_000>>::new(config).unwrap();
            pool.schedule(Duration::ZERO, || 1).unwrap().join().unwrap() + in_job(&pool, || 1)
        }
        let all =
            || [check::<Fifo<50_000>>(), check::<Lifo<50_000>>(), check::<Priority<50_000>>()];
        assert_eq!(
            thread::Builder::new().stack_size(STACK).spawn(all).unwrap().join().unwrap(),
            [2; 3]
        );
    });
}

#[test]
fn dropping_a_pool_finishes_its_jobs_and_joins_its_threads_and_its_handles_live_on() {
    watched(|| {
        let (runs, stops) = (counter(), counter());
        let pool =
            ScheduledPool::new(Config::scheduled(3).platform(counting_stops(stops))).unwrap();
        (0..1000).for_each(|_| pool.execute(move || _ = runs.fetch_add(1, SeqCst)).unwrap());
        let delayed = pool.schedule(ms(2), || String::from("kept")).unwrap();
        let periodic = pool.schedule_periodic(Periodic::fixed_rate(HOUR), || ()).unwrap();
        drop(pool);
        assert_eq!((runs.load(SeqCst), stops.load(SeqCst)), (1000, 3));
        assert_eq!(
            (delayed.cancel(), periodic.reschedule(HOUR)),
            (Cancelled::Finished, Err(NotPending))
        );
        assert_eq!(delayed.try_join().unwrap().unwrap(), "kept");
        assert_matches!(periodic.join(), Err(JoinError::Cancelled));
    });
}

#[test]
fn a_job_that_was_handed_back_outlives_its_pool() {
    watched(|| {
        let (pool, runs) = (scheduled(1).unwrap(), counter());
        pool.schedule(
            HOUR,
            cancellable(move |token| runs.store(token.sleep(ms(1)).map_or(0, |()| 1), SeqCst)),
        )
        .unwrap();
        let unstarted = Vec::from_iter(pool.shutdown_now());
        drop(pool);
        unstarted.into_iter().for_each(Unstarted::run);
        assert_eq!(runs.load(SeqCst), 1);
    });
}

#[test]
fn a_job_may_drop_its_own_pool_which_still_finishes_and_is_freed() {
    watched(|| {
        let (alive, freed) = mpsc::channel();
        let threads = Std::new().on_stop(move |slot| alive.send(slot).unwrap());
        let pool = <OwnedPool>::new(Config::single().platform(threads)).unwrap();
        let (give, take) = mpsc::channel::<OwnedPool>();
        let dropper = pool.submit(move || drop(take.recv())).unwrap();
        let next = pool.submit(|| 7).unwrap();
        give.send(pool).unwrap();
        assert_matches!((dropper.join(), next.join()), (Ok(()), Ok(7)));
        // The channel closes when the pool's settings are dropped.
        assert_eq!(Vec::from_iter(freed), [0]);
    });
}
