//! Delayed and periodic jobs.

use std::time::Duration;

use crewpool::{Handle, JoinError, Periodic, Shape};
use crewpool_models::engine::{self, one_in, pick};

use super::Actions;
use super::single::{cancel, note_answer, use_handle};
use crate::ledger::{ledger, record, trace};
use crate::user_code::{Depth, Series, Work, some_time};

/// Notes that a timer is about to be set.
fn set_for(job: usize, delay: Duration) {
    trace!("sets job {job} for {delay:?}");
    let due = engine::now() + delay;
    record(job, |record| (record.not_before, record.may_be_cancelled) = (due, true));
}

fn note_due(job: usize, delay: Duration) {
    let due = engine::now() + delay;
    record(job, |record| record.due_by = Some(due));
}

fn reschedule<T>(job: usize, handle: &Handle<T>) {
    let delay = some_time();
    let due = engine::now() + delay;
    trace!("moves job {job} to {delay:?}");
    record(job, |record| (record.not_before, record.due_by) = (record.not_before.min(due), None));
    if handle.reschedule(delay).is_ok() {
        note_due(job, delay);
    }
}

impl<S: Shape> Actions<S> {
    pub(super) fn delay(&self, depth: Depth) {
        let (work, delay) = (Work::new(depth), some_time());
        let job = work.id;
        set_for(job, delay);
        let Some(handle) = note_answer(job, self.pool.schedule(delay, work)) else { return };
        note_due(job, delay);
        if one_in(4) {
            reschedule(job, &handle);
        }
        use_handle(job, handle, depth);
    }

    pub(super) fn repeat(&self, depth: Depth) {
        let series = Series { work: Work::new(depth), survives_panics: one_in(4) };
        let (job, survives_panics) = (series.work.id, series.survives_panics);
        let (first, period) = (some_time(), some_time() + Duration::from_micros(500));
        let rate = Periodic::fixed_rate(period);
        let when = match survives_panics {
            true => rate.survive_panics(),
            false => pick(&[rate, rate.catch_up(), Periodic::fixed_delay(period)]),
        };
        // A series is counted once for each run, and perhaps as cancelled too.
        ledger(|ledger| ledger.uncounted_drops = true);
        set_for(job, first);
        let answer = self.pool.schedule_periodic(when.first_after(first), series);
        let Some(handle) = note_answer(job, answer) else { return };
        note_due(job, first);
        engine::sleep(some_time());
        if one_in(4) {
            reschedule(job, &handle);
        }
        if survives_panics || one_in(2) {
            cancel(job, &handle);
        }
        if one_in(2) {
            trace!("joins job {job}");
            let Err(end) = handle.join();
            // A run that was to be the last anyway gives its panic to the handle.
            let panic_ends_it = !survives_panics || self.pool.is_shutdown();
            let is_true = match end {
                JoinError::Panicked(_) => panic_ends_it && record(job, |job| job.panicked),
                JoinError::HookPanicked(_) => panic_ends_it,
                _ => end.is_cancelled(),
            };
            assert!(is_true, "series {job} cannot have ended with {end:?}");
        }
    }
}
