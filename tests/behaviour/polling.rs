//! Workers that look for a job for a moment before they sleep.

use crate::support::*;

/// Makes each of the next `turns` yields run a submitter, as when that shares the worker's CPU.
fn take_turns_with_submitter(pool: &'static Plain, turns: usize) {
    let taken = counter();
    state().knobs.on_yield = Some(forever(move || {
        if taken.fetch_add(1, SeqCst) < turns {
            jump(Duration::from_micros(2));
            pool.execute(|| ()).unwrap();
        }
    }));
}

#[test]
fn a_worker_that_goes_to_the_end_of_the_line_takes_no_other_workers_wakeup() {
    simulate(|| {
        let (pool, preempted) = (start(sized(3, 3)), Gate::closed());
        let gate = occupy(pool, 1);
        occupy(pool, 2).release();

        state().knobs.stall_next_notifier = Some(preempted);
        let tuner = blocked(move || pool.tune(Tuning::new().core(0).keep_alive(HOUR)));
        take_turns_with_submitter(pool, 4);
        gate.release();
        preempted.open();
        assert_eq!(tuner.join(), Ok(()));
        advance(HOUR);
        assert_eq!(stats(pool).workers, 0);
    });
}
