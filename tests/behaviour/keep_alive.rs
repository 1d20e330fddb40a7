//! When idle workers retire.

use crate::support::*;

const KEEP_ALIVE: Duration = ms(100);

fn elastic(core: usize, max: usize) -> Config<Sim> {
    sized(core, max).keep_alive(KEEP_ALIVE).growth(Growth::GrowFirst)
}

#[test]
fn surplus_workers_that_expire_together_leave_exactly_core() {
    simulate(|| {
        let pool = start(elastic(2, 8));
        for _ in 0..10 {
            occupy(pool, 8).open();
            advance(KEEP_ALIVE - NANOSECOND);
            assert_eq!(stats(pool).workers, 8);
            advance(NANOSECOND);
            assert_eq!(stats(pool).workers, 2);
        }
        let before = counts();
        advance(HOUR);
        assert_eq!(counts(), before);
    });
}

#[test]
fn the_first_worker_may_be_the_one_that_retires() {
    simulate(|| {
        let pool = start(elastic(1, 2));
        let (first, second) = (Gate::closed(), Gate::closed());
        let [_, later] = [first, second].map(|gate| {
            pool.submit(move || {
                gate.wait();
                std::thread::current().id()
            })
            .unwrap()
        });
        first.open();
        advance(KEEP_ALIVE);
        assert_eq!(stats(pool).workers, 1);
        second.open();
        let survivor = later.join().unwrap();
        assert_eq!(in_job(pool, || std::thread::current().id()), survivor);
    });
}

#[test]
fn core_timeout_empties_the_pool_and_a_job_refills_it() {
    simulate(|| {
        let pool = start(elastic(2, 2).core_timeout(true).prestart());
        advance(KEEP_ALIVE);
        assert_eq!((stats(pool).workers, counts().exits), (0, 2));
        assert_eq!(in_job(pool, || 1), 1);
    });
}

#[test]
fn with_zero_keep_alive_a_surplus_worker_drains_the_queue_and_leaves() {
    simulate(|| {
        let pool = start(sized(1, 2).queue_limit(1).keep_alive(Duration::ZERO));
        occupy(pool, 1);
        (0..2).for_each(|_| pool.execute(|| ()).unwrap());
        let stats = stats(pool);
        assert_eq!((stats.completed, stats.workers, stats.peak_workers), (2, 1, 2));
    });
}

#[test]
fn idleness_counts_from_the_end_of_the_last_job() {
    simulate(|| {
        let pool = start(elastic(0, 1));
        let gate = occupy(pool, 1);
        advance(HOUR);
        gate.open();
        advance(KEEP_ALIVE / 2);
        pool.execute(|| ()).unwrap();
        advance(KEEP_ALIVE - NANOSECOND);
        assert_eq!((stats(pool).workers, counts().spawns), (1, 1));
        advance(NANOSECOND);
        assert_eq!(stats(pool).workers, 0);
    });
}

#[test]
fn a_trickle_keeps_only_one_worker_alive() {
    simulate(|| {
        let pool = start(elastic(0, 4));
        occupy(pool, 4).release();
        for _ in 0..10 {
            pool.execute(|| ()).unwrap();
            advance(KEEP_ALIVE / 10);
        }
        assert_eq!((stats(pool).workers, counts().spawns), (1, 4));
    });
}

#[test]
fn a_job_that_arrives_as_the_last_worker_expires_runs() {
    simulate(|| {
        fn check<Q: Queue>() {
            let pool = start_on::<Q>(sized(0, 1).keep_alive(KEEP_ALIVE));
            for round in 0..200 {
                jump(KEEP_ALIVE);
                (0..round % 4).for_each(|_| std::thread::yield_now());
                pool.execute(noting("ran")).unwrap();
                assert_eq!(notes(), ["ran"]);
            }
        }
        check::<Fifo<QUEUE>>();
        check::<Handoff>();
    });
}

#[test]
fn keep_alive_holds_across_a_wrap_of_the_tick_counter() {
    simulate(|| {
        state().knobs.first_tick = Some(u32::MAX - 50);
        let pool = start(elastic(0, 1));
        pool.execute(|| ()).unwrap();
        advance(KEEP_ALIVE - ms(1));
        assert_eq!(stats(pool).workers, 1);
        advance(ms(2));
        assert_eq!(stats(pool).workers, 0);
    });
}
