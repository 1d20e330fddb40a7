//! Where a new job goes: to a new worker, to the queue, or to the rejection policy.

use core::time::Duration;

use super::{Locked, Parts, RunState, Scheduler, State, StoredJob};
use crate::config::{Growth, Rejection};
use crate::error::Reason;
use crate::observe::Event;
use crate::platform::Platform;
use crate::queue::{Storage, Urgency};
use crate::sync::Wakeup;

/// A job that was not taken. It is always the very job that was offered.
pub struct Refusal<J> {
    pub reason: Reason,
    pub job: J,
}

/// What a submitter does if there is no room.
#[derive(Clone, Copy, Debug)]
pub enum Patience {
    /// What the pool's policy says.
    Policy,
    None,
    For(Duration),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    User,
    /// A scope or bulk call, which finds another way if it is refused. So that is not counted, and
    /// of the policies only `Block` applies.
    Pool,
}

/// How a job is submitted.
#[derive(Clone, Copy, Debug)]
pub struct Terms {
    pub urgency: Urgency,
    pub patience: Patience,
    pub origin: Origin,
}

impl Terms {
    pub const fn new(origin: Origin, patience: Patience) -> Self {
        Self { urgency: Urgency(0), patience, origin }
    }
}

pub(super) type Admission<S> = Result<(), Refusal<StoredJob<S>>>;
/// On success, the worker to wake once the lock is released.
pub(super) type Placement<S> = Result<Wakeup<<S as Parts>::Platform>, Refusal<StoredJob<S>>>;

impl<S: Parts> Scheduler<S> {
    #[inline]
    pub fn admit(&self, mut job: StoredJob<S>, terms: &Terms) -> Admission<S> {
        if S::Platform::in_interrupt() {
            return Err(self.refuse(Reason::InInterrupt, job, terms.origin));
        }
        Self::stamp(&mut job);
        let mut state = self.state.lock();
        if state.open && self.has_room(&mut state) {
            let wakeup = self.enqueue(&mut state, job, terms.urgency);
            drop(state);
            wakeup.send();
            return Ok(());
        }
        self.admit_slowly(state, job, terms)
    }

    /// Never blocks, starts a thread, or runs or drops a job.
    #[inline]
    pub fn admit_from_interrupt(&self, mut job: StoredJob<S>, urgency: Urgency) -> Admission<S> {
        Self::stamp(&mut job);
        let mut state = self.state.lock();
        let placement = match self.check_running() {
            Err(reason) => Err(Refusal { reason, job }),
            Ok(()) => self.place(&mut state, job, urgency),
        };
        drop(state);
        self.conclude(placement, Origin::User)
    }

    #[inline(never)]
    fn admit_slowly(
        &self,
        mut state: Locked<'_, S>,
        job: StoredJob<S>,
        terms: &Terms,
    ) -> Admission<S> {
        let placement = self.offer(&mut state, job, terms.urgency);
        let Err(Refusal { reason: Reason::Saturated, job }) = placement else {
            drop(state);
            return self.conclude(placement, terms.origin);
        };
        let (policy, timeout) = match (terms.patience, state.settings.rejection) {
            (Patience::For(timeout), _) => (Rejection::Block, Some(timeout)),
            (Patience::Policy, Rejection::Block) => (Rejection::Block, None),
            (Patience::Policy, policy) if terms.origin == Origin::User => (policy, None),
            _ => (Rejection::Abort, None),
        };
        drop(state);
        Event::Saturated.report();
        self.conclude(self.reject(job, terms.urgency, policy, timeout), terms.origin)
    }

    pub(super) fn conclude(&self, placement: Placement<S>, origin: Origin) -> Admission<S> {
        match placement {
            Ok(wakeup) => {
                wakeup.send();
                Ok(())
            }
            Err(Refusal { reason, job }) => Err(self.refuse(reason, job, origin)),
        }
    }

    #[cold]
    pub fn refuse<J>(&self, reason: Reason, job: J, origin: Origin) -> Refusal<J> {
        if origin == Origin::User && reason != Reason::NotStarted {
            self.state.lock().rejected += 1;
        }
        Refusal { reason, job }
    }

    #[inline]
    pub(super) fn stamp(job: &mut StoredJob<S>) {
        if let Some(submitted) = job.submitted() {
            *submitted = S::Platform::now();
        }
    }

    #[inline]
    pub fn check_running(&self) -> Result<(), Reason> {
        match self.run_state() {
            RunState::Running => Ok(()),
            RunState::New => Err(Reason::NotStarted),
            _ => Err(Reason::ShutDown),
        }
    }

    /// Tries a new worker, the queue and a new worker again, as the sizes allow. `Saturated` was
    /// true under the lock that the caller still holds.
    pub(super) fn offer(
        &self,
        state: &mut Locked<'_, S>,
        mut job: StoredJob<S>,
        urgency: Urgency,
    ) -> Placement<S> {
        let mut platform_refused = false;
        loop {
            if let Err(reason) = self.check_running() {
                return Err(Refusal { reason, job });
            }
            let may_grow = !platform_refused && self.workers() < state.settings.max;
            if !(may_grow && self.wants_worker(state)) {
                let refusal = match self.place(state, job, urgency) {
                    Err(refusal) => refusal,
                    placed => return placed,
                };
                if self.await_first_worker(state) {
                    job = refusal.job;
                    continue;
                }
                if !may_grow {
                    return Err(refusal);
                }
                job = refusal.job;
            }
            // A job that has left the mailbox of a failed start was taken by its own scope.
            let Err(Some(returned)) = self.start_worker(state, Some(job)) else {
                return Ok(Wakeup::NOBODY);
            };
            (job, platform_refused) = (returned, true);
        }
    }

    /// If no worker is sure to start but one is being started, waits to learn how that ends, since
    /// a job queued now could be left with nobody to run it. Says whether it waited.
    pub(super) fn await_first_worker(&self, state: &mut Locked<'_, S>) -> bool {
        let in_doubt = S::Platform::SPAWN_CAN_FAIL
            && self.workers() > 0
            && self.confirmed(state) == 0
            && !self.caller_is_exiting(state);
        if in_doubt {
            self.await_milestone(state);
        }
        in_doubt
    }

    /// Whether a new worker comes before the queue.
    fn wants_worker(&self, state: &mut State<S>) -> bool {
        self.workers() < state.settings.core
            || (state.settings.growth == Growth::GrowFirst && {
                let taking = self.taking.lock();
                usize::from(self.workers() - taking.active) <= self.queue.len(&mut state.back)
            })
    }

    /// Gives the job to the workers that the pool has.
    fn place(&self, state: &mut State<S>, job: StoredJob<S>, urgency: Urgency) -> Placement<S> {
        if self.confirmed(state) == 0 {
            Err(Refusal { reason: Reason::NoWorker, job })
        } else if self.has_room(state) {
            Ok(self.enqueue(state, job, urgency))
        } else if Self::HANDS_OFF || state.settings.growth == Growth::GrowFirst {
            self.hand_over(state, job)
        } else {
            Err(Refusal { reason: Reason::Saturated, job })
        }
    }

    /// Puts the job in the mailbox of a worker that has none.
    fn hand_over(&self, state: &mut State<S>, job: StoredJob<S>) -> Placement<S> {
        let chosen = match Self::claim_sleeper(state) {
            Some((slot, wakeup)) => Some((slot.0, wakeup)),
            None if Self::HANDS_OFF && self.taking.lock().active < self.workers() => state
                .seats
                .as_mut()
                .iter()
                .position(|seat| seat.takes_hand_off())
                .map(|slot| (slot, Wakeup::NOBODY)),
            None => None,
        };
        let Some((seat, wakeup)) =
            chosen.and_then(|(slot, wakeup)| Some((state.seat(slot)?, wakeup)))
        else {
            return Err(Refusal { reason: Reason::Saturated, job });
        };
        (seat.free, seat.mailbox) = (false, Some(job));
        self.taking.lock().count_active();
        Ok(wakeup)
    }

    #[inline]
    pub(super) fn has_room(&self, state: &mut State<S>) -> bool {
        let limit = state.settings.queue_limit;
        !Self::HANDS_OFF
            && (self.queue.len_at_most(&mut state.back) < limit
                || self.queue.len(&mut state.back) < limit)
    }

    #[inline]
    pub(super) fn enqueue(
        &self,
        state: &mut State<S>,
        job: StoredJob<S>,
        urgency: Urgency,
    ) -> Wakeup<S::Platform> {
        self.queue.push(&mut state.back, job, urgency);
        if self.queue.len_at_most(&mut state.back) > state.peak_queued {
            state.peak_queued = state.peak_queued.max(self.queue.len(&mut state.back)).max(1);
        }
        self.call_worker(state)
    }
}
