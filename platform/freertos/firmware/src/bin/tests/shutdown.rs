//! Ending a pool. The runner checks after every test that the workers' tasks are gone.

use crewpool::{Fifo, JoinError, Reason, Rejection, WaitError, cancellable};
use firmware::rtos;

use crate::support::{ABOVE, CountsDrop, LONG, millis, timed, workers_at};

tests! {
    fn shutdown_runs_the_backlog_and_takes_no_more() {
        let (pool, release, _finish) = busy_pool!(workers_at(ABOVE), Fifo<4>);
        let done = counter!();
        (0..4).for_each(|_| pool.execute(move || done.bump()).unwrap());
        pool.shutdown();
        assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::ShutDown);
        assert_eq!(timed(|| pool.await_termination(millis(10))), (false, 11));
        release.bump();
        assert!(pool.await_termination(LONG));
        assert_eq!(done.get(), 4);
    }

    fn shutdown_now_hands_back_the_backlog_and_stops_sleeping_jobs() {
        let (pool, _finish) = pool!(workers_at(ABOVE), 1, Fifo<4>);
        let running = pool.submit(cancellable(|token| token.sleep(LONG))).unwrap();
        let dropped = counter!();
        let capture = CountsDrop(dropped);
        let waiting = pool.submit(move || drop(capture)).unwrap();
        assert_eq!(pool.shutdown_now().count(), 1);
        assert!(matches!(waiting.join(), Err(JoinError::HandedBack)));
        assert!(running.join().unwrap().is_err());
        assert_eq!((dropped.get(), pool.stats().completed), (1, 1));
    }

    fn shutdown_wakes_a_blocked_submitter() {
        let (pool, release, _finish) = busy_pool!(workers_at(ABOVE).rejection(Rejection::Block), Fifo<1>);
        pool.execute(|| ()).unwrap();
        let submit = || assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::ShutDown);
        rtos::alongside(ABOVE, submit, |_| pool.shutdown());
        release.bump();
    }

    fn a_job_can_shut_down_its_own_pool_but_not_wait_for_it() {
        let (pool, _finish) = pool!(workers_at(ABOVE));
        let job = move || {
            pool.shutdown();
            pool.wait_terminated(LONG)
        };
        assert_eq!(pool.submit(job).unwrap().join().unwrap(), Err(WaitError::WouldDeadlock));
        assert!(pool.await_termination(LONG));
    }
}
