//! No job stays queued while a worker that could run it sleeps.

use crewpool::{Config, Fifo, Handoff, Lifo, Queue, Reason, Rejection};
use crewpool_models::engine;

use crate::stage::*;

fn submit_against_sleep<Q: Queue>(pool: &'static ModelPool<Q>) {
    race();
    let first = execute(pool);
    execute(pool).wait();
    first.wait();
}

#[test]
fn a_job_submitted_as_its_worker_goes_to_sleep_runs() {
    model::<Fifo<4>>(one_worker, submit_against_sleep);
    model::<Lifo<2>>(one_worker, submit_against_sleep);
    model::<Handoff>(one_worker, submit_against_sleep);
}

#[test]
fn a_job_taken_without_the_submitters_lock_sees_what_was_written_before() {
    fn scene<Q: Queue>(pool: &'static ModelPool<Q>) {
        let release = occupy(pool);
        race();
        release();
        // Making an errand writes its tally.
        [execute(pool), execute(pool)].iter().for_each(Errand::wait);
    }
    model::<Fifo<4>>(one_worker, scene);
    // Here the second waits outside the ring, and the worker may read the store that says so.
    model::<Fifo<2>>(one_worker, scene);
}

/// Queues two jobs that need a worker each, just as one worker has finished a job and may poll.
fn submit_against_polling<Q: Queue>(pool: &ModelPool<Q>, meanwhile: impl FnOnce()) {
    let second = Errand::default();
    race();
    execute(pool).wait();
    pool.execute(second.waiter()).unwrap();
    pool.execute(second.job()).unwrap();
    meanwhile();
    second.wait();
}

#[test]
fn a_polling_worker_leaves_no_job_behind_while_another_sleeps() {
    model::<Fifo<4>>(two_workers, |pool| submit_against_polling(pool, || ()));
    model::<Lifo<2>>(two_workers, |pool| submit_against_polling(pool, || ()));
}

#[test]
fn a_job_that_moves_into_the_ring_is_not_overlooked() {
    // The second job of two waits outside the ring, until something asks for the queue's length.
    model::<Fifo<2>>(two_workers, |pool| submit_against_polling(pool, || _ = pool.stats()));
}

#[test]
fn a_job_submitted_as_the_last_worker_expires_runs() {
    fn scene<Q: Queue>(pool: &'static ModelPool<Q>) {
        execute(pool).wait();
        race();
        engine::advance(TICK);
        execute(pool).wait();
    }
    model::<Fifo<4>>(one_expiring_worker, scene);
    model::<Handoff>(one_expiring_worker, scene);
}

#[test]
fn a_job_is_not_left_to_a_thread_that_fails_to_start() {
    fn run_or_get_back(pool: &ModelPool) {
        let errand = Errand::default();
        match pool.execute(errand.job()) {
            Ok(()) => errand.wait(),
            Err(rejected) => assert_eq!(rejected.reason(), Reason::NoWorker),
        }
    }
    model(
        || Config::fixed(1),
        |pool| {
            engine::refuse_threads(1);
            race();
            together(|| run_or_get_back(pool), || run_or_get_back(pool));
            assert!(pool.stats().rejected < 2, "only one start was refused");
        },
    );
}

#[test]
fn a_hand_off_after_a_join_is_never_rejected() {
    model::<Handoff>(
        || Config::fixed(1).rejection(Rejection::Abort),
        |pool| {
            race();
            for round in 0..2 {
                assert_eq!(pool.submit(move || round).unwrap().join().unwrap(), round);
            }
        },
    );
}

#[test]
fn waiting_for_idleness_ends_after_the_last_job_and_sees_its_work() {
    fn scene<Q: Queue>(pool: &'static ModelPool<Q>) {
        let tally = Tally::default();
        race();
        pool.execute(tally.job()).unwrap();
        pool.execute(tally.job()).unwrap();
        pool.wait_idle(FOR_EVER).unwrap();
        assert_eq!(tally.get(), 2);
    }
    model::<Fifo<4>>(one_worker, scene);
    model::<Handoff>(one_worker, scene);
}
