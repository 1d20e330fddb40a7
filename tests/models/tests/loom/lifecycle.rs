//! A job that races with a shutdown has one outcome, and the pool ends.

use crewpool::{Config, Fifo, Handoff, Queue, Tuning, cancellable};

use crate::stage::*;

#[test]
fn a_job_that_races_with_shutdown_runs_or_comes_back() {
    fn scene<Q: Queue>(pool: &'static ModelPool<Q>) {
        let tally = Tally::default();
        race();
        let accepted = together(|| pool.shutdown(), || pool.execute(tally.job()).is_ok());
        terminate(pool);
        assert_eq!(tally.get(), u32::from(accepted));
    }
    model::<Fifo<4>>(one_worker, scene);
    model::<Fifo<4>>(|| Config::fixed(1), scene);
    model::<Handoff>(one_worker, scene);
}

#[test]
fn a_job_that_races_with_shutdown_now_runs_or_is_handed_back() {
    model::<Fifo<4>>(one_worker, |pool| {
        let (ran, handed_back) = (Tally::default(), Tally::default());
        let count = handed_back.job();
        race();
        let stop = move || pool.shutdown_now().for_each(|_| count());
        let outcome = together(stop, || pool.submit(ran.job()).ok().map(|handle| handle.join()));
        terminate(pool);
        let expected = outcome.map_or((0, 0), |end| if end.is_ok() { (1, 0) } else { (0, 1) });
        assert_eq!((ran.get(), handed_back.get()), expected);
    });
}

#[test]
fn shutdown_now_ends_a_sleep_that_is_just_beginning() {
    model::<Fifo<4>>(one_worker, |pool| {
        race();
        pool.execute(cancellable(|token| assert!(token.sleep(FOR_EVER).is_err()))).unwrap();
        drop(pool.shutdown_now());
        terminate(pool);
    });
}

#[test]
fn whoever_sees_termination_sees_the_work_of_every_job() {
    model::<Fifo<4>>(one_worker, |pool| {
        let (tally, release) = (Tally::default(), occupy(pool));
        pool.execute(tally.job()).unwrap();
        pool.shutdown();
        race();
        release();
        // This orders no memory, so only the look at the run state can.
        crewpool_models::engine::let_others_settle();
        if pool.is_terminated() {
            assert_eq!(tally.get(), 1);
        }
    });
}

#[test]
fn a_job_submitted_as_the_pool_shrinks_runs() {
    model::<Fifo<4>>(two_workers, |pool| {
        race();
        let errand = execute(pool);
        pool.tune(Tuning::new().core(1).max(1)).unwrap();
        errand.wait();
    });
}
