//! The fast paths, in locks taken and readings of the clock rather than in time.

use std::sync::Mutex;

use crate::support::*;

/// What the one worker spends between two jobs that were both waiting.
fn between_jobs(pool: &Executor<impl Shape>, gate: Gate) -> Cost {
    let costs = forever(Mutex::new(Vec::new()));
    (0..4).for_each(|_| pool.execute(|| costs.lock().unwrap().push(spent())).unwrap());
    gate.release();
    costs.lock().unwrap()[2]
}

#[test]
fn a_submission_takes_one_lock_and_reads_no_clock() {
    simulate(|| {
        let (pool, _) = busy(Config::new());
        spent();
        pool.execute(|| ()).unwrap();
        assert_eq!(spent(), Cost { locks: 1, clock_readings: 0 });
    });
}

#[test]
fn a_busy_worker_takes_one_lock_for_each_job_and_reads_no_clock() {
    simulate(|| {
        let (pool, gate) = busy(Config::new());
        // A microcontroller's lock is global, which this one is not, so it skips the inner two.
        let locks = if EMBEDDED { 3 } else { 1 };
        assert_eq!(between_jobs(pool, gate), Cost { locks, clock_readings: 0 });
    });
}

#[test]
fn a_busy_worker_only_glances_at_the_clock_while_no_timer_is_due() {
    simulate(|| {
        let pool = start_with::<Fifo<QUEUE>, Timers<24>>(sized(1, 1));
        let gate = occupy(pool, 1);
        advance(HOUR);
        // Where a word has 32 bits, the glance is exact only to a millisecond or two.
        let soon = if usize::BITS < 64 { ms(4) } else { MICROSECOND };
        let _timer = pool.schedule(soon, || ()).unwrap();
        let cost = between_jobs(pool, gate);
        assert!(EMBEDDED || cost == Cost { locks: 1, clock_readings: 1 }, "{cost:?}");
    });
}

#[test]
fn a_handle_adds_two_locks_for_the_submitter_and_three_for_the_worker() {
    simulate(|| {
        let (pool, gate) = busy(Config::new());
        spent();
        let first = pool.submit(|| _ = spent()).unwrap();
        assert_eq!(spent().locks, 3);
        let second = pool.submit(|| spent().locks).unwrap();
        gate.release();
        first.join().unwrap();
        assert_eq!(second.join().unwrap(), if EMBEDDED { 6 } else { 4 });
    });
}

#[test]
fn a_sleep_between_two_jobs_costs_no_more_locks_if_the_worker_could_expire() {
    simulate(|| {
        for core in [0, 1] {
            let pool = start(sized(core, 1).keep_alive(HOUR));
            for _ in 0..3 {
                advance(ms(1));
                pool.execute(|| note(spent().locks)).unwrap();
            }
            assert_eq!(notes()[2], if EMBEDDED { "5" } else { "7" });
        }
    });
}

#[test]
fn a_refusal_takes_one_lock() {
    simulate(|| {
        for policy in [Rejection::Abort, Rejection::Discard, Rejection::CallerRuns] {
            let (pool, _) = saturated(policy);
            spent();
            let _ = pool.execute(|| ());
            // A microcontroller lets go once, to ask whether it may block, and so does an event.
            let locks = 1 + usize::from(EMBEDDED) + usize::from(cfg!(feature = "tracing"));
            assert_eq!(spent(), Cost { locks, clock_readings: 0 });
        }
    });
}
