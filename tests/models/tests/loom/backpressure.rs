//! Whoever waits for room gets it.

use std::pin::pin;

use crewpool::{Config, Fifo, Handoff, Queue, Reason};
use crewpool_models::{block_on, engine, poll_once};

use crate::stage::*;

fn room_for_one() -> Config<Model> {
    one_worker().queue_limit(1)
}

/// Leaves no room until the returned function is called.
fn fill<Q: Queue>(pool: &ModelPool<Q>) -> impl Fn() + use<Q> {
    let release = occupy(pool);
    while pool.try_execute(|| ()).is_ok() {}
    release
}

#[test]
fn a_blocked_submitter_gets_the_room_that_a_worker_makes() {
    fn scene<Q: Queue>(pool: &'static ModelPool<Q>) {
        let release = fill(pool);
        race();
        release();
        execute(pool).wait();
    }
    model::<Fifo<2>>(one_worker, scene);
    model::<Fifo<4>>(room_for_one, scene);
    model::<Handoff>(one_worker, scene);
}

#[test]
fn a_blocked_submitter_that_times_out_passes_its_wake_up_on() {
    model::<Fifo<4>>(room_for_one, |pool| {
        let release = fill(pool);
        let impatient = || _ = pool.job(|| ()).wait_up_to(TICK).execute();
        together(impatient, || {
            engine::let_others_settle();
            together(
                || execute(pool).wait(),
                || {
                    race();
                    release();
                    engine::advance(TICK);
                },
            );
        });
    });
}

#[test]
fn a_blocked_submitter_gets_the_room_of_a_cancelled_job() {
    model::<Fifo<4>>(room_for_one, |pool| {
        let release = occupy(pool);
        let (handle, group) = (pool.submit(|| ()).unwrap(), || pool.completions([|| ()]));
        race();
        together(move || _ = handle.cancel(), || pool.submit(|| ()).unwrap().cancel());
        let group = group();
        together(move || drop(group), || pool.execute(|| ()).unwrap());
        release();
    });
}

#[test]
fn a_blocked_submitter_gets_the_room_of_a_job_that_its_parent_runs() {
    model::<Fifo<4>>(room_for_one, |pool| {
        let (go_on, admitted) = (Errand::default(), Errand::default());
        let (wait, child) = (go_on.waiter(), Box::new(admitted.waiter()));
        let parent = Box::new(move || {
            let child = pool.submit(child).unwrap();
            wait();
            child.join().unwrap();
        });
        pool.execute(parent).unwrap();
        race();
        go_on.job()();
        pool.execute(|| ()).unwrap();
        admitted.job()();
    });
}

#[test]
fn a_blocked_submitter_wakes_at_shutdown() {
    model::<Fifo<4>>(room_for_one, |pool| {
        let release = fill(pool);
        race();
        let refusal = together(|| pool.shutdown(), || pool.execute(|| ()).unwrap_err());
        assert_eq!(refusal.reason(), Reason::ShutDown);
        release();
    });
}

#[test]
fn a_future_gets_the_room_that_a_worker_makes() {
    model::<Fifo<4>>(room_for_one, |pool| {
        let (release, errand) = (fill(pool), Errand::default());
        race();
        release();
        block_on(pool.job(errand.job()).execute_async(), || ()).unwrap();
        errand.wait();
    });
}

#[test]
fn a_future_that_is_not_polled_again_holds_up_no_thread() {
    model::<Fifo<4>>(room_for_one, |pool| {
        let release = fill(pool);
        let mut neglected = pin!(pool.job(|| ()).execute_async());
        assert!(poll_once(neglected.as_mut(), || ()).is_err());
        race();
        release();
        execute(pool).wait();
    });
}

#[test]
fn a_future_that_is_not_polled_again_holds_up_no_thread_while_a_worker_sleeps() {
    model::<Fifo<4>>(
        || two_workers().queue_limit(1),
        |pool| {
            let (releases, last) = ([occupy(pool), occupy(pool)], Errand::default());
            pool.execute(last.waiter()).unwrap();
            let mut neglected = pin!(pool.job(|| ()).execute_async());
            assert!(poll_once(neglected.as_mut(), || ()).is_err());
            let job = last.job();
            together(
                || pool.execute(job).unwrap(),
                || {
                    race();
                    releases.iter().for_each(|release| release());
                },
            );
            last.wait();
        },
    );
}

#[test]
fn a_future_that_is_dropped_passes_its_wake_up_on() {
    model::<Fifo<4>>(room_for_one, |pool| {
        let (release, admitted) = (occupy(pool), Errand::default());
        pool.execute(admitted.waiter()).unwrap();
        let mut future = Box::pin(pool.job(|| ()).execute_async());
        assert!(poll_once(future.as_mut(), || ()).is_err());
        together(
            move || {
                pool.execute(|| ()).unwrap();
                admitted.job()();
            },
            || {
                race();
                release();
                drop(future);
            },
        );
    });
}

/// Loom cannot see the ring's cells, so the tally stands in for the worker's read of one.
#[test]
fn a_submitter_that_sees_room_sees_all_that_the_worker_did_before_making_it() {
    model::<Fifo<4>>(room_for_one, |pool| {
        let (tally, release) = (Tally::default(), Errand::default());
        let (wait, add) = (release.waiter(), tally.job());
        pool.execute(move || (wait(), add()).1).unwrap();
        engine::let_others_settle();
        pool.execute(|| ()).unwrap();
        race();
        release.job()();
        if pool.try_execute(|| ()).is_ok() {
            assert_eq!(tally.get(), 1);
        }
        pool.wait_idle(FOR_EVER).unwrap();
    });
}
