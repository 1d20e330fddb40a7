//! A handle settles once, tells the truth, and drops a result once.

use crewpool::{Cancelled, Fifo, Handoff, JoinError, Queue, cancellable};
use crewpool_models::{block_on, engine};

use crate::stage::*;

/// A result that adds to its tally when it is dropped.
struct Dropped(Tally);

impl Drop for Dropped {
    fn drop(&mut self) {
        self.0.add();
    }
}

#[test]
fn a_join_that_races_with_the_finish_sees_the_work_of_the_job() {
    model::<Fifo<4>>(one_worker, |pool| {
        let tally = Tally::default();
        race();
        pool.submit(tally.job()).unwrap().join().unwrap();
        assert_eq!((tally.get(), pool.stats().completed), (1, 1));
    });
}

#[test]
fn an_await_that_races_with_the_finish_is_woken() {
    model::<Fifo<4>>(one_worker, |pool| {
        let tally = Tally::default();
        race();
        block_on(pool.submit(tally.job()).unwrap(), || ()).unwrap();
        assert_eq!(tally.get(), 1);
    });
}

#[test]
fn a_join_that_times_out_as_the_job_finishes_loses_nothing() {
    model::<Fifo<4>>(one_worker, |pool| {
        race();
        let handle = pool.submit(|| engine::advance(TICK)).unwrap();
        handle.join_timeout(TICK).unwrap_or_else(|late| late.into_handle().join()).unwrap();
    });
}

#[test]
fn a_cancel_that_races_with_the_start_says_where_the_job_was() {
    fn scene<Q: Queue>(pool: &'static ModelPool<Q>) {
        let tally = Tally::default();
        race();
        let handle = pool.submit(tally.job()).unwrap();
        let was = handle.cancel_and_wait().unwrap();
        assert_eq!(tally.get(), u32::from(was != Cancelled::Waiting));
        assert_eq!(handle.join().is_ok(), was == Cancelled::Finished);
        terminate(pool);
        assert_eq!(tally.get(), u32::from(was != Cancelled::Waiting));
    }
    model::<Fifo<4>>(one_worker, scene);
    model::<Handoff>(one_worker, scene);
}

#[test]
fn a_cancel_ends_the_sleep_of_its_own_job_and_spares_the_next() {
    model::<Fifo<4>>(one_worker, |pool| {
        race();
        let sleeper = pool.submit(cancellable(|token| token.sleep(FOR_EVER))).unwrap();
        let next = pool.submit(cancellable(|token| token.is_cancelled())).unwrap();
        sleeper.cancel();
        std::assert_matches!(sleeper.join(), Err(JoinError::Cancelled));
        assert!(!next.join().unwrap());
    });
}

#[test]
fn a_handle_dropped_as_its_job_finishes_drops_the_result_once_and_frees_its_cell() {
    model::<Fifo<4>>(one_worker, |pool| {
        let drops = Tally::default();
        let result = Dropped(drops.clone());
        race();
        drop(pool.submit(move || result).unwrap());
        assert_eq!(pool.submit(|| 7).unwrap().join().unwrap(), 7);
        assert_eq!(drops.get(), 1);
    });
}

#[test]
fn a_child_that_its_parent_and_another_worker_race_for_runs_once() {
    model::<Fifo<4>>(two_workers, |pool| {
        let tally = Tally::default();
        let child = tally.job();
        race();
        pool.submit(move || pool.submit(child).unwrap().join().unwrap()).unwrap().join().unwrap();
        assert_eq!(tally.get(), 1);
    });
}

#[test]
fn completions_yield_each_job_once() {
    model::<Fifo<4>>(one_worker, |pool| {
        race();
        let outcomes = pool.completions((0..2).map(|position| move || position));
        let outcomes = outcomes.map(|(position, value)| (position, value.unwrap()));
        assert_eq!(outcomes.collect::<Vec<_>>(), [(0, 0), (1, 1)]);
    });
}
