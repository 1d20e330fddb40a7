//! A timer runs once it is due, whatever the workers are about to do.

use crewpool::{Cancelled, Fifo, Periodic};
use crewpool_models::engine;

use crate::stage::*;

#[test]
fn a_timer_set_as_the_worker_goes_to_sleep_runs() {
    model::<Fifo<4>>(one_worker, |pool| {
        race();
        pool.execute(|| ()).unwrap();
        let timer = pool.schedule(TICK, || pool.now()).unwrap();
        engine::advance(TICK);
        assert_eq!(timer.join().unwrap(), pool.now());
    });
}

#[test]
fn an_earlier_timer_shortens_the_wait_for_a_later_one() {
    model::<Fifo<4>>(one_worker, |pool| {
        race();
        let later = pool.schedule(10 * TICK, || ()).unwrap();
        let earlier = pool.schedule(TICK, || ()).unwrap();
        engine::advance(TICK);
        earlier.join().unwrap();
        assert_eq!(later.cancel(), Cancelled::Waiting);
    });
}

#[test]
fn a_worker_that_takes_a_job_leaves_its_timer_to_another() {
    model::<Fifo<4>>(two_workers, |pool| {
        let timer = Errand::default();
        race();
        drop(pool.schedule(TICK, timer.job()).unwrap());
        pool.execute(timer.waiter()).unwrap();
        engine::advance(TICK);
        timer.wait();
    });
}

#[test]
fn a_busy_worker_turns_to_a_due_timer_before_the_queue() {
    model::<Fifo<4>>(one_worker, |pool| {
        let (release, timer) = (occupy(pool), Errand::default());
        drop(pool.schedule(TICK, timer.job()).unwrap());
        race();
        engine::advance(TICK);
        release();
        pool.submit(timer.waiter()).unwrap().join().unwrap();
    });
}

#[test]
fn a_timer_set_as_the_last_worker_expires_runs() {
    model::<Fifo<4>>(one_expiring_worker, |pool| {
        execute(pool).wait();
        race();
        engine::advance(TICK);
        let timer = pool.schedule(2 * TICK, || ()).unwrap();
        engine::advance(2 * TICK);
        timer.join().unwrap();
    });
}

#[test]
fn a_periodic_job_that_is_cancelled_as_it_runs_never_runs_again() {
    model::<Fifo<4>>(one_worker, |pool| {
        let runs = Tally::default();
        let series = pool.schedule_periodic(Periodic::fixed_rate(TICK), runs.job()).unwrap();
        race();
        engine::advance(TICK);
        series.cancel_and_wait().unwrap();
        let before = runs.get();
        engine::advance(TICK);
        terminate(pool);
        assert_eq!(runs.get(), before);
    });
}

#[test]
fn a_timer_that_is_cancelled_after_shutdown_does_not_delay_termination() {
    model::<Fifo<4>>(one_worker, |pool| {
        let timer = pool.schedule(TICK, || ()).unwrap();
        race();
        pool.shutdown();
        timer.cancel();
        assert!(pool.await_termination(FOR_EVER));
    });
}
