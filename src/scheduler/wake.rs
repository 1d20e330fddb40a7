//! Who is woken when, and why no wake-up is lost.
//!
//! A worker goes to sleep only after finding the queue empty under the state lock, and joins the
//! idle line before it lets go of that lock. A submitter queues its job under the same lock. So
//! either the worker sees the job, or the submitter sees the worker and wakes it, with no fence.
//!
//! The submitter skips that wake-up in two cases. In each, somebody takes over the duty.
//!
//! - **A wake-up is in flight** (`waking`). That worker will take the state lock, clear the flag
//!   and look at the queue. If it leaves a backlog, or leaves the pool, it wakes the next.
//! - **A worker is polling** (`pollers`). It does not take the state lock, so here two fences
//!   decide. The submitter queues, fences, and reads `pollers`. The poller counts itself out,
//!   fences, and reads the queue. One of them sees the other's write: either the submitter wakes
//!   someone after all, or the poller sees the backlog and does. A poller that got no job goes on
//!   to the state lock, like any other worker.
//!
//! Everyone else waits in the manner of a condition variable: check under the state lock, sleep
//! on a [`Key`], check again. Whoever makes the condition true wakes that key under the same lock.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::{Locked, Parts, Scheduler, State};
use crate::error::WaitError;
use crate::handle::Notice;
use crate::panic::swallow;
use crate::platform::{self, Platform};
use crate::queue::Storage;
use crate::sync::{self, Key, Line, Poller, Wakeup, fence};
use crate::time::Instant;

/// The pool has been found idle.
pub const IDLE: Key = Key(1);
/// A thread has been started or reaped, or the pool has terminated.
pub const MILESTONE: Key = Key(2);

impl<S: Parts> Scheduler<S> {
    /// Sees to it that a worker comes for a queued job.
    #[inline]
    pub(super) fn call_worker(&self, state: &mut State<S>) -> Wakeup<S::Platform> {
        if state.waking || !Self::has_sleeper(state) {
            return Wakeup::NOBODY;
        }
        if Self::POLLS {
            fence(SeqCst);
            if self.polling.pollers.load(Relaxed) > 0 || self.queue.seems_empty() {
                return Wakeup::NOBODY;
            }
        }
        self.rouse(state)
    }

    /// Wakes a worker, whoever polls.
    #[inline]
    pub(super) fn rouse(&self, state: &mut State<S>) -> Wakeup<S::Platform> {
        let Some((_, wakeup)) = Self::claim_sleeper(state) else { return Wakeup::NOBODY };
        state.waking = true;
        self.publish_sleepers(false);
        wakeup
    }

    /// For a worker that is about to leave the state lock and not come back soon.
    #[inline]
    pub(super) fn pass_duties_on(&self, state: &mut State<S>) -> Wakeup<S::Platform> {
        if state.waking || !Self::has_sleeper(state) {
            Wakeup::NOBODY
        } else if Self::needs_timekeeper(state)
            // A worker that was roused to wake a blocked submitter may have found a timer first.
            || (Self::HAS_TIMERS && !state.lines.is_empty(Line::Blocked))
        {
            self.rouse(state)
        } else if self.queue.seems_empty() {
            Wakeup::NOBODY
        } else {
            self.call_worker(state)
        }
    }

    /// Counts the caller in as a poller, unless `limit` others are.
    pub(super) fn start_polling(&self, limit: usize) -> bool {
        let pollers = &self.polling.pollers;
        // Two may slip in together, which costs only a little CPU.
        let admitted = pollers.load(Relaxed) < limit;
        if admitted {
            pollers.fetch_add(1, Relaxed);
        }
        admitted
    }

    /// Counts a poller out, and says whether a job may have been left to it while others sleep.
    pub(super) fn stop_polling(&self) -> bool {
        self.polling.pollers.fetch_sub(1, Relaxed);
        fence(SeqCst);
        self.polling.sleepers.get() && !self.queue.seems_empty()
    }

    /// Sleeps as the idle worker in `slot`.
    #[inline(always)]
    pub(super) fn sleep_idle(
        &self,
        state: &mut Locked<'_, S>,
        line: Line,
        slot: usize,
        deadline: Instant,
        poller: Poller<'_, S::Platform>,
    ) {
        self.publish_sleepers(!state.waking);
        sync::sleep(state, line, Key(slot), deadline, poller);
        if Self::POLLS && state.waking {
            self.defer_to_busy_cpus(state);
        }
        // If the wake-up in flight is another's, this only allows one more.
        state.waking = false;
        self.publish_sleepers(Self::has_sleeper(state));
    }

    /// The slot of the worker that has been idle for the shortest time, the timekeeper last.
    #[inline]
    pub(super) fn claim_sleeper(state: &mut State<S>) -> Option<(Key, Wakeup<S::Platform>)> {
        let line = if Self::HAS_TIMERS && state.lines.is_empty(Line::Idle) {
            Line::Timekeeper
        } else {
            Line::Idle
        };
        state.lines.claim_first(line)
    }

    #[inline]
    pub(super) fn has_sleeper(state: &State<S>) -> bool {
        !state.lines.is_empty(Line::Idle)
            || (Self::HAS_TIMERS && !state.lines.is_empty(Line::Timekeeper))
    }

    #[inline]
    fn publish_sleepers(&self, wakeable: bool) {
        if Self::POLLS {
            self.polling.sleepers.set(wakeable);
        }
    }

    /// Makes every idle worker look at the pool's state again.
    pub(super) fn wake_workers(&self, state: &mut Locked<'_, S>) {
        self.wake_all(state, Line::Idle, None);
        if Self::HAS_TIMERS {
            self.wake_all(state, Line::Timekeeper, None);
        }
    }

    /// Wakes those who are in `line` now, with `key` if one is given. The lock is released meanwhile.
    pub(super) fn wake_all(&self, state: &mut Locked<'_, S>, line: Line, key: Option<Key>) {
        let matches = |waiter| key.is_none_or(|key| key == waiter);
        // Marked first, since others join the line meanwhile, and the woken may be back at once.
        for _ in 0..state.lines.mark(line, matches) {
            state.lines.claim_marked(line, matches).send_unlocking(state);
        }
    }

    /// Wakes those who watch `key`.
    #[cold]
    pub fn wake(&self, key: Key) {
        self.wake_all(&mut self.state.lock(), Line::Watching, Some(key));
    }

    #[inline]
    pub(super) fn deliver(&self, notice: Notice) {
        if let Some(key) = notice.threads {
            self.wake(key);
        }
        if let Some(waker) = notice.task.and_then(|ticket| self.cells()?.take_waker(ticket)) {
            let hint = Self::POLLS.then_some(&self.shared.in_waker);
            hint.inspect(|hint| hint.set(true));
            swallow(|| waker.wake());
            hint.inspect(|hint| hint.set(false));
        }
    }

    /// Sleeps on `key` once, unless `deadline` has passed. The caller then checks its condition again.
    pub(super) fn watch(
        &self,
        state: &mut Locked<'_, S>,
        key: Key,
        deadline: Instant,
        poller: Poller<'_, S::Platform>,
    ) -> Result<(), WaitError> {
        if platform::has_passed::<S::Platform>(deadline) {
            return Err(WaitError::TimedOut);
        }
        sync::sleep(state, Line::Watching, key, deadline, poller);
        Ok(())
    }

    /// Sleeps until the next [`MILESTONE`].
    pub(super) fn await_milestone(&self, state: &mut Locked<'_, S>) {
        // Without a deadline it cannot time out.
        let _ = self.watch(state, MILESTONE, Instant::NEVER, Poller::NONE);
    }

    /// A poller for something that a worker is likely to bring about soon.
    #[inline]
    pub fn poller(&self) -> Poller<'_, S::Platform> {
        self.poller_if(true)
    }

    #[inline]
    pub(super) fn poller_if(&self, worthwhile: bool) -> Poller<'_, S::Platform> {
        let poller = Poller::new((Self::POLLS && worthwhile).then_some(&self.shared.crowded_at));
        // On one CPU a woken thread preempts its waker, and the two would take turns at every job.
        if self.shared.multicore.get() { poller } else { poller.only_yielding() }
    }

    /// Returns once `ready` holds. Whoever makes it hold then calls [`wake`](Self::wake).
    pub fn wait_until(&self, key: Key, mut ready: impl FnMut() -> bool) {
        let mut state = self.state.lock();
        while !ready() {
            let _ = self.watch(&mut state, key, Instant::NEVER, Poller::NONE);
        }
    }

    #[inline]
    pub(super) fn may_block() -> Result<(), WaitError> {
        S::Platform::may_block().ok_or(WaitError::InInterrupt)
    }
}
