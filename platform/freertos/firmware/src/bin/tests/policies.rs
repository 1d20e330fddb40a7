//! What each rejection policy does with a job that finds no room.

use crewpool::{Fifo, JoinError, Reason, Rejection};
use firmware::rtos::{self, MAIN_PRIORITY};

use crate::support::{ABOVE, BELOW, Counter, LONG, millis, timed, workers_at};

/// A pool with this policy whose worker is busy and whose queue holds jobs that log 1 and 2.
macro_rules! full_pool {
    ($policy:expr) => {{
        let (pool, release, finish) = busy_pool!(workers_at(ABOVE).rejection($policy), Fifo<2>);
        let log = counter!();
        let oldest = pool.submit(move || log.log(1)).unwrap();
        pool.execute(move || log.log(2)).unwrap();
        let final_log = move || {
            release.bump();
            drop(finish);
            log.get()
        };
        (pool, log, oldest, final_log)
    }};
}

tests! {
    fn abort_hands_the_job_back() {
        let (pool, log, _, final_log) = full_pool!(Rejection::Abort);
        let rejected = pool.execute(move || log.log(3)).unwrap_err();
        assert_eq!(rejected.reason(), Reason::Saturated);
        rejected.into_job()();
        assert_eq!(final_log(), 312);
    }

    fn caller_runs_runs_it_in_the_submitting_task() {
        let (pool, log, _, final_log) = full_pool!(Rejection::CallerRuns);
        pool.execute(move || log.log(rtos::priority())).unwrap();
        assert_eq!(final_log(), u32::from(MAIN_PRIORITY) * 100 + 12);
    }

    fn discard_drops_the_new_job() {
        let (pool, log, _, final_log) = full_pool!(Rejection::Discard);
        assert!(matches!(pool.submit(move || log.log(3)).unwrap().join(), Err(JoinError::Discarded)));
        assert_eq!(final_log(), 12);
    }

    fn discard_oldest_drops_the_oldest_job() {
        let (pool, log, oldest, final_log) = full_pool!(Rejection::DiscardOldest);
        pool.execute(move || log.log(3)).unwrap();
        assert!(matches!(oldest.join(), Err(JoinError::Discarded)));
        assert_eq!(final_log(), 23);
    }

    fn a_handler_decides() {
        let (pool, log, _, final_log) = full_pool!(Rejection::Handler(|job| job.wait(millis(5))));
        let submit = || pool.execute(move || log.log(3)).unwrap_err().reason();
        assert_eq!(timed(submit), (Reason::TimedOut, 6));
        assert_eq!(final_log(), 12);
    }

    fn block_waits_for_room() {
        let (pool, release, _finish) = busy_pool!(workers_at(ABOVE).rejection(Rejection::Block), Fifo<1>);
        let log = counter!();
        let submit = || (1..=3).for_each(|digit| pool.execute(move || log.log(digit)).unwrap());
        rtos::alongside(ABOVE + 1, submit, |_| {
            rtos::vTaskDelay(10);
            assert_eq!((pool.stats().queued, log.get()), (1, 0));
            release.bump();
        });
        pool.wait_idle(LONG).unwrap();
        assert_eq!(log.get(), 123);
    }

    fn submitters_of_three_priorities_lose_nothing() {
        const JOBS: u32 = 3_000;
        static SUMS: [Counter; 3] = [const { Counter::new() }; 3];
        let config = workers_at(MAIN_PRIORITY).core(1).max(3).keep_alive(millis(1)).rejection(Rejection::Block);
        let (pool, _finish) = pool!(config);
        // The two above sleep after each burst, and so break into the calls of those below.
        let submit = |sum: &'static Counter, burst: u32| {
            for number in 1..=JOBS {
                pool.execute(move || _ = sum.add(number)).unwrap();
                if number % burst == 0 {
                    rtos::vTaskDelay(1);
                }
            }
        };
        rtos::alongside(BELOW, || submit(&SUMS[0], JOBS), |_| {
            rtos::alongside(ABOVE, || submit(&SUMS[2], 7), |_| submit(&SUMS[1], 11));
        });
        pool.wait_idle(LONG).unwrap();
        assert_eq!(SUMS.each_ref().map(Counter::get), [JOBS * (JOBS + 1) / 2; 3]);
        assert_eq!(pool.stats().completed, u64::from(3 * JOBS));
    }
}
