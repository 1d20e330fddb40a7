//! Submitting one job at a time, and using its handle.

use std::pin::pin;
use std::time::Duration;

use crewpool::{Cancelled, Executor, Handle, Job, JoinError, Rejected, Request, Shape};
use crewpool_models::engine::{self, one_in, pick};
use crewpool_models::{block_on, poll_once};

use super::Actions;
use crate::ledger::{check_outcome, ledger, record, trace};
use crate::user_code::{Depth, Plain, Value, Work, misbehave, some_time, survive};

/// Notes what the pool answered to a submission.
pub(super) fn note_answer<T, J>(job: usize, answer: Result<T, Rejected<J>>) -> Option<T> {
    trace!("job {job} is answered {:?}", answer.as_ref().map(|_| ()));
    if answer.is_err() {
        ledger(|ledger| ledger.counts.rejections += 1);
        record(job, |record| {
            assert!(!record.reached && record.drops == 0, "job {job} came back used: {record:?}");
            record.refused = true;
        });
    }
    answer.ok()
}

/// Counts a submitter as waiting for room, for as long as it lives.
struct WaitingForRoom;

impl WaitingForRoom {
    fn begin() -> Self {
        ledger(|ledger| ledger.waiting_for_room += 1);
        Self
    }
}

impl Drop for WaitingForRoom {
    fn drop(&mut self) {
        ledger(|ledger| ledger.waiting_for_room -= 1);
    }
}

fn some_work(depth: Depth) -> Work {
    let mut work = Work::new(depth);
    work.start_by = one_in(8).then(|| engine::now() + some_time());
    work
}

impl<S: Shape> Actions<S> {
    /// Submits a job on random terms.
    fn offer<J: Job + 'static, T>(
        &self,
        (id, job): (usize, J),
        send: impl FnOnce(Request<&'static Executor<S>, J>) -> Result<T, Rejected<J>>,
    ) -> Option<T> {
        let was_shut_down = self.pool.is_shutdown();
        let request = self.pool.job(job).priority(pick(&[0, 1]));
        let (request, waiting) = if one_in(4) {
            let timeout = pick(&[some_time(), Duration::MAX]);
            (request.wait_up_to(timeout), Some(WaitingForRoom::begin()))
        } else {
            (if one_in(8) { request.no_wait() } else { request }, None)
        };
        let answer = send(request);
        drop(waiting);
        assert!(!was_shut_down || answer.is_err(), "job {id} was taken after shutdown");
        record(id, |record| record.accepted = answer.is_ok());
        note_answer(id, answer)
    }

    pub(super) fn execute(&self, depth: Depth) {
        let work = some_work(depth);
        self.offer((work.id, Plain(work)), Request::execute);
    }

    /// Enough jobs to fill the queue, though seldom if it is long.
    pub(super) fn burst(&self, depth: Depth) {
        if self.capacity > 3 && depth == Depth::Client && one_in(8) {
            (0..self.capacity + 6).for_each(|_| self.execute(Depth::Job));
        } else {
            (0..3).for_each(|_| self.execute(depth));
        }
    }

    pub(super) fn await_room(&self, depth: Depth) {
        // A job that blocked on a future could take the last worker away.
        if depth != Depth::Client {
            return self.execute(depth);
        }
        let work = some_work(depth);
        let id = work.id;
        let survived = survive(|| {
            let mut future = pin!(self.pool.job(Plain(work)).execute_async());
            let answer = poll_once(future.as_mut(), misbehave).or_else(|woken| {
                // A task need not be polled promptly, or ever again.
                if one_in(3) {
                    self.execute(depth);
                }
                if one_in(4) {
                    return Err(());
                }
                let _waiting = WaitingForRoom::begin();
                woken.wait(None);
                Ok(block_on(future, misbehave))
            });
            match answer {
                Ok(answer) => _ = note_answer(id, answer),
                Err(()) => record(id, |record| record.refused = true),
            }
        });
        if survived.is_none() {
            // The panic has taken the pool's answer with it.
            ledger(|ledger| (ledger.uncounted_drops, ledger.uncounted_rejections) = (true, true));
        }
    }

    pub(super) fn try_submit(&self, depth: Depth) -> Option<(usize, Handle<Value>)> {
        let work = some_work(depth);
        let id = work.id;
        Some((id, self.offer((id, work), Request::submit)?))
    }

    pub(super) fn submit(&self, depth: Depth) {
        let handles: Vec<_> =
            (0..pick(&[1, 1, 3])).filter_map(|_| self.try_submit(depth)).collect();
        handles.into_iter().for_each(|(job, handle)| use_handle(job, handle, depth));
    }
}

/// Cancels a job, checks where it is said to have been, and says whether that settled it.
pub(super) fn cancel<T>(job: usize, handle: &Handle<T>) -> bool {
    record(job, |record| record.may_be_cancelled = true);
    let waits = one_in(2);
    let was = if waits { handle.cancel_and_wait().unwrap() } else { handle.cancel() };
    trace!("cancelled job {job}, which was {was:?}");
    assert!(handle.is_finished(), "job {job} has no outcome after a cancel");
    ledger(|ledger| ledger.counts.cancelled_running += u64::from(was == Cancelled::Running));
    record(job, |record| {
        let is_over = was == Cancelled::Waiting || (waits && was == Cancelled::Running);
        let is_gone = !record.running && record.drops == 1;
        assert!(!is_over || is_gone, "job {job} was {was:?} and is not gone: {record:?}");
        record.barred |= is_over;
    });
    was != Cancelled::Finished
}

pub(super) fn use_handle(job: usize, handle: Handle<Value>, depth: Depth) {
    if one_in(4) {
        engine::sleep(some_time());
    }
    let cancelled = one_in(3) && cancel(job, &handle);
    trace!("turns to the handle of job {job}");
    let outcome = if one_in(5) {
        return drop(handle);
    } else if one_in(4) {
        let (timeout, began) = (some_time(), engine::now());
        handle.join_timeout(timeout).unwrap_or_else(|unfinished| {
            assert!(engine::now() >= began + timeout, "a join timed out early");
            unfinished.into_handle().join()
        })
    } else if depth == Depth::Client && one_in(3) {
        block_on(handle, misbehave)
    } else {
        handle.join()
    };
    assert!(!cancelled || matches!(outcome, Err(JoinError::Cancelled)), "job {job}: {outcome:?}");
    check_outcome(job, outcome);
}
