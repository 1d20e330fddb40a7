//! Submitters that wait for room.
//!
//! A submitter asks for its wake-up under the take lock, after a last look for room there, and is
//! in line before it lets go of the state lock. A worker that makes room sees the request under the
//! take lock and then takes the state lock, so it finds the submitter.
//!
//! One thread is woken at a time. When it leaves, with or without room, it wakes the next or renews
//! the request.

use core::pin::Pin;
use core::task::Waker;
use core::time::Duration;

use super::admit::{Admission, Offer, Placement};
use super::{Locked, Origin, Parts, RunState, Scheduler, State, StoredJob, Taking};
use crate::error::Reason;
use crate::panic::discard;
use crate::platform::{self, Platform};
use crate::queue::{Storage, Urgency};
use crate::sync::{self, Key, Line, Poller, TaskWaiter, Wakeup};
use crate::time::Instant;

/// Waking a submitter for each job taken would cost more than most jobs. So on a queue at least this
/// long, it first sleeps until half the queue is free, but no longer than [`NAP`].
const LONG_QUEUE: usize = 64;
const NAP: Duration = Duration::from_millis(1);

/// How soon a blocked submitter tries again to start a worker.
const RETRY: Duration = Duration::from_millis(100);

/// Spin hints between a submitter's looks for room on a short queue: time for a few jobs to leave.
const LOOK_INTERVAL: u32 = 8;
const LONG_LOOK_INTERVAL: u32 = 64;

impl<S: Parts> Taking<S> {
    /// Notes that a job has left the queue, and says whether to wake a blocked submitter.
    #[inline]
    pub(super) fn made_room(&mut self) -> bool {
        self.wake_blocked_after > 0 && {
            self.wake_blocked_after -= 1;
            self.wake_blocked_after == 0
        }
    }
}

impl<S: Parts> Scheduler<S> {
    pub(super) fn block(
        &self,
        state: &mut Locked<'_, S>,
        offer: &mut Offer<S>,
        deadline: Instant,
    ) -> Placement<S> {
        let mut naps = Self::POLLS && state.settings.queue_limit >= LONG_QUEUE;
        let mut poller = self.poller();
        let mut has_slept = false;
        let placement = loop {
            match self.offer(state, offer) {
                Err(Reason::Saturated) => {}
                placement => break placement,
            }
            if platform::has_passed::<S::Platform>(deadline) {
                break Err(Reason::TimedOut);
            }
            if self.current_slot().is_some() {
                break Err(Reason::WouldDeadlock);
            }
            if poller.has_time() {
                let hints = if naps { LONG_LOOK_INTERVAL } else { LOOK_INTERVAL };
                state.unlocked(|| poller.pause_for(hints));
                poller.report_crowding();
                // A long queue is worth watching only if it drains faster than a sleeper wakes.
                if !naps || self.room(state) >= hints as usize / 2 || !state.open {
                    continue;
                }
                poller = Poller::NONE;
            }
            let (jobs, until) = match naps {
                true => {
                    (state.settings.queue_limit.div_ceil(2), deadline.min(S::Platform::now() + NAP))
                }
                // Below the maximum size the platform has refused a thread, or may yet, and nobody
                // will say when it has threads again.
                false if self.confirmed(state) < state.settings.max => {
                    (1, deadline.min(S::Platform::now() + RETRY))
                }
                false => (1, deadline),
            };
            if self.request_wakeup(state, jobs) {
                sync::sleep(state, Line::Blocked, Key(0), until, Poller::NONE);
                has_slept = true;
                naps = naps && !platform::has_passed::<S::Platform>(until);
            }
        };
        if !has_slept {
            return placement;
        }
        // The worker first, since a future's waker may take long.
        let placement = placement.map(|wakeup| wakeup.send_unlocking(state));
        self.relay(state);
        placement.map(|()| Wakeup::NOBODY)
    }

    fn room(&self, state: &mut State<S>) -> usize {
        state.settings.queue_limit.saturating_sub(self.queue.len(&mut state.back))
    }

    /// Asks for a blocked submitter to be woken once there is room for `jobs`. Says `false`, and asks
    /// nothing, if there is now.
    fn request_wakeup(&self, state: &mut State<S>, jobs: usize) -> bool {
        let mut taking = self.taking.lock();
        let missing = jobs.saturating_sub(self.room(state)).try_into().unwrap_or(u16::MAX);
        if missing > 0 {
            state.steady = false;
            taking.wake_blocked_after = match taking.wake_blocked_after {
                0 => missing,
                requested => requested.min(missing),
            };
        }
        missing > 0
    }

    /// For a submitter that leaves the line, and may take a wake-up with it.
    fn relay(&self, state: &mut Locked<'_, S>) {
        if state.lines.is_empty(Line::Blocked) {
            return;
        }
        let workers = self.workers();
        let other_way_in = self.run_state() != RunState::Running
            || workers < state.settings.max
            || (Self::HANDS_OFF && self.taking.lock().active < workers);
        if other_way_in || !self.request_wakeup(state, 1) {
            self.wake_blocked(state);
        }
    }

    /// Wakes the submitter that has waited longest for room, and sees to it that the others are not
    /// forgotten. The lock is released meanwhile.
    #[cold]
    pub(super) fn wake_blocked(&self, state: &mut Locked<'_, S>) {
        let Some((_, wakeup)) = state.lines.claim_first(Line::Blocked) else { return };
        // A future may never be polled again, so the others cannot count on it to relay.
        if wakeup.is_for_thread() || state.lines.is_empty(Line::Blocked) {
            wakeup.send_unlocking(state);
        } else if self.workers() < state.settings.max {
            // Nor on a worker, since it may be for one of them to start it.
            wakeup.send_unlocking(state);
            self.wake_all(state, Line::Blocked, None);
        } else {
            // The next worker to look at the queue relays, and may have to be woken for that.
            (self.taking.lock().wake_blocked_after, state.steady) = (1, false);
            self.rouse(state).send_unlocking(state);
            wakeup.send_unlocking(state);
        }
    }
}

/// A future's wait for room.
pub struct RoomWaiter<'a, S: Parts> {
    scheduler: &'a Scheduler<S>,
    place: Pin<&'a TaskWaiter<'a, S::Platform, State<S>>>,
    has_waited: bool,
}

impl<S: Parts> Scheduler<S> {
    pub fn place_in_line(&self) -> TaskWaiter<'_, S::Platform, State<S>> {
        TaskWaiter::new(&self.state)
    }
}

impl<'a, S: Parts> RoomWaiter<'a, S> {
    pub fn new(
        scheduler: &'a Scheduler<S>,
        place: Pin<&'a TaskWaiter<'a, S::Platform, State<S>>>,
    ) -> Self {
        Self { scheduler, place, has_waited: false }
    }

    /// Offers the job. After `Saturated`, `waker` is woken when it is worth offering again.
    pub fn admit(&mut self, mut job: StoredJob<S>, urgency: Urgency, waker: Waker) -> Admission<S> {
        Scheduler::<S>::stamp(&mut job);
        let (mut offer, mut waker) = (Offer::new(job, urgency, Origin::User), Some(waker));
        let result = self.offer_or_queue_up(&mut offer, &mut waker);
        discard(waker);
        offer.outcome(result)
    }

    fn offer_or_queue_up(
        &mut self,
        offer: &mut Offer<S>,
        waker: &mut Option<Waker>,
    ) -> Result<(), Reason> {
        let scheduler = self.scheduler;
        if !S::Platform::may_block() {
            return Err(scheduler.refuse(Reason::InInterrupt, Origin::User));
        }
        let mut state = scheduler.state.lock();
        loop {
            match scheduler.offer(&mut state, offer) {
                Err(Reason::Saturated) if scheduler.request_wakeup(&mut state, 1) => break,
                Err(Reason::Saturated) => {}
                placement => return Scheduler::conclude(state, placement, Origin::User),
            }
        }
        let stale = waker.take().map(|waker| self.place.join(&mut state, waker));
        drop(state);
        self.has_waited = true;
        discard(stale);
        Err(Reason::Saturated)
    }
}

impl<S: Parts> Drop for RoomWaiter<'_, S> {
    fn drop(&mut self) {
        if self.has_waited {
            self.place.leave();
            self.scheduler.relay(&mut self.scheduler.state.lock());
        }
    }
}
