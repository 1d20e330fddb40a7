//! Where a new job goes: to a new worker, to the queue, or to the rejection policy.

use core::mem::DropGuard;
use core::time::Duration;

use super::{Locked, Parts, QueueOf, RunState, Scheduler, Seat, State, StoredJob};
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
pub(super) type Placement<S> = Result<Wakeup<<S as Parts>::Platform>, Reason>;

/// [`Scheduler::reject`].
pub(super) type Reject<S> = fn(
    &Scheduler<S>,
    Locked<'_, S>,
    &mut Offer<S>,
    Rejection,
    Option<Duration>,
) -> Result<(), Reason>;

/// A job on its way in. Each step that says `Err` leaves it here, and any other has taken it.
pub(super) struct Offer<S: Parts> {
    pub job: Option<StoredJob<S>>,
    pub urgency: Urgency,
    pub origin: Origin,
}

impl<S: Parts> Offer<S> {
    #[inline]
    pub fn new(job: StoredJob<S>, urgency: Urgency, origin: Origin) -> Self {
        Self { job: Some(job), urgency, origin }
    }

    /// Has `spend` run or drop the job where it is, since moving it costs more than a small job.
    #[inline(always)]
    pub fn consume(&mut self, spend: impl FnOnce(&mut StoredJob<S>)) {
        // Emptied even if the job panics, or a spent job could be handed back.
        let mut offered = DropGuard::new(&mut self.job, |job| *job = None);
        if let Some(job) = offered.as_mut() {
            spend(job);
        }
    }

    #[inline]
    pub fn outcome(self, result: Result<(), Reason>) -> Admission<S> {
        match (result, self.job) {
            (Err(reason), Some(job)) => Err(Refusal { reason, job }),
            _ => Ok(()),
        }
    }
}

impl<S: Parts> Scheduler<S> {
    #[inline(always)]
    pub fn admit(&self, job: StoredJob<S>, terms: &Terms) -> Admission<S> {
        // A small CPU has time only for the cheap question here, and asks the other before it blocks.
        // A scope will block later for any job that gets in, so it has to ask now.
        let asks_now = Self::POLLS || terms.origin == Origin::Pool;
        if S::Platform::in_interrupt() || (asks_now && !S::Platform::may_block()) {
            return Err(Refusal { reason: self.refuse(Reason::InInterrupt, terms.origin), job });
        }
        self.admit_or(
            job,
            terms,
            #[inline(always)]
            |mut state, offer| {
                if matches!(terms.patience, Patience::For(_)) {
                    state.reject = Some(Self::reject);
                }
                self.admit_slowly(state, offer, terms.patience)
            },
        )
    }

    /// Never blocks, starts a thread, or runs or drops a job.
    #[inline]
    pub fn admit_from_interrupt(&self, job: StoredJob<S>) -> Admission<S> {
        self.admit_or(job, &Terms::new(Origin::User, Patience::None), |mut state, offer| {
            let placement = self.check_running().and_then(|()| self.place(&mut state, offer));
            Self::conclude(state, placement, Origin::User)
        })
    }

    /// Queues the job if that is all there is to do, and otherwise leaves it to `slowly`.
    #[inline(always)]
    fn admit_or(
        &self,
        mut job: StoredJob<S>,
        terms: &Terms,
        slowly: impl FnOnce(Locked<'_, S>, &mut Offer<S>) -> Result<(), Reason>,
    ) -> Admission<S> {
        Self::stamp(&mut job);
        let mut state = self.state.lock();
        if state.open && self.has_room(&mut state) {
            let wakeup = self.enqueue(&mut state, job, terms.urgency);
            drop(state);
            wakeup.send();
            return Ok(());
        }
        let mut offer = Offer::new(job, terms.urgency, terms.origin);
        let result = slowly(state, &mut offer);
        offer.outcome(result)
    }

    #[inline(never)]
    fn admit_slowly(
        &self,
        mut state: Locked<'_, S>,
        offer: &mut Offer<S>,
        patience: Patience,
    ) -> Result<(), Reason> {
        if !Self::POLLS && !state.unlocked(S::Platform::may_block) {
            return Self::conclude(state, Err(Reason::InInterrupt), offer.origin);
        }
        // A pool that sheds load comes here for most jobs, having just found no room.
        if !(Self::POLLS && self.has_only_the_queue(&state)) {
            let placement = self.offer(&mut state, offer);
            if !matches!(placement, Err(Reason::Saturated)) {
                return Self::conclude(state, placement, offer.origin);
            }
        }
        if Event::ENABLED {
            state.unlocked(|| Event::Saturated.report());
        }
        let (policy, timeout) = match (patience, state.settings.rejection) {
            (Patience::For(timeout), _) => (Rejection::Block, Some(timeout)),
            (Patience::Policy, Rejection::Block) => (Rejection::Block, None),
            (Patience::Policy, policy) if offer.origin == Origin::User => (policy, None),
            _ => (Rejection::Abort, None),
        };
        match state.reject.filter(|_| !matches!(policy, Rejection::Abort)) {
            Some(reject) => reject(self, state, offer, policy, timeout),
            None => Err(Self::count_refusal(state, Reason::Saturated, offer.origin)),
        }
    }

    /// Whether a job that finds no room in the queue has nowhere else to go.
    #[inline]
    pub(super) fn has_only_the_queue(&self, state: &State<S>) -> bool {
        !Self::HANDS_OFF
            && state.open
            && self.workers() >= state.settings.max
            && !Self::has_sleeper(state)
    }

    /// Releases the lock, and wakes the worker or counts the refusal.
    #[inline]
    pub(super) fn conclude(
        state: Locked<'_, S>,
        placement: Placement<S>,
        origin: Origin,
    ) -> Result<(), Reason> {
        match placement {
            Ok(wakeup) => {
                drop(state);
                wakeup.send();
                Ok(())
            }
            Err(reason) => Err(Self::count_refusal(state, reason, origin)),
        }
    }

    #[inline]
    pub(super) fn count_refusal(
        mut state: Locked<'_, S>,
        reason: Reason,
        origin: Origin,
    ) -> Reason {
        state.rejected += u64::from(origin == Origin::User && reason != Reason::NotStarted);
        reason
    }

    /// Counts a refusal that was decided without the lock.
    #[cold]
    pub fn refuse(&self, reason: Reason, origin: Origin) -> Reason {
        Self::count_refusal(self.state.lock(), reason, origin)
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
    #[inline]
    pub(super) fn offer(&self, state: &mut Locked<'_, S>, offer: &mut Offer<S>) -> Placement<S> {
        if state.open && self.workers() >= state.settings.max {
            self.place(state, offer)
        } else {
            self.offer_growing(state, offer)
        }
    }

    fn offer_growing(&self, state: &mut Locked<'_, S>, offer: &mut Offer<S>) -> Placement<S> {
        let mut platform_refused = false;
        loop {
            self.check_running()?;
            let may_grow = !platform_refused && self.workers() < state.settings.max;
            if !(may_grow && self.wants_worker(state)) {
                match self.place(state, offer) {
                    Err(_) if self.await_first_worker(state) => continue,
                    Err(_) if may_grow => {}
                    placement => return placement,
                }
            }
            platform_refused = self.start_worker(state, &mut offer.job).is_err();
            // Even if the start failed, the job's own scope may have taken it from the mailbox.
            if offer.job.is_none() {
                return Ok(Wakeup::NOBODY);
            }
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
    #[inline]
    fn place(&self, state: &mut State<S>, offer: &mut Offer<S>) -> Placement<S> {
        if self.confirmed(state) == 0 {
            Err(Reason::NoWorker)
        } else if self.has_room(state) {
            Ok(self.enqueue_offer(state, offer))
        } else if Self::HANDS_OFF || state.settings.growth == Growth::GrowFirst {
            self.hand_over(state, offer).ok_or(Reason::Saturated)
        } else {
            Err(Reason::Saturated)
        }
    }

    /// Puts the job in the mailbox of a worker that has none.
    fn hand_over(&self, state: &mut State<S>, offer: &mut Offer<S>) -> Option<Wakeup<S::Platform>> {
        let (slot, wakeup) = match Self::claim_sleeper(state) {
            Some((slot, wakeup)) => (slot.0, wakeup),
            None if Self::HANDS_OFF && self.taking.lock().active < self.workers() => {
                (state.seats.as_mut().iter().position(Seat::takes_hand_off)?, Wakeup::NOBODY)
            }
            None => return None,
        };
        (state.uses_mailboxes, state.steady) = (true, false);
        let seat = state.seat(slot)?;
        (seat.free, seat.mailbox) = (false, offer.job.take());
        self.taking.lock().count_active();
        Some(wakeup)
    }

    #[inline(never)]
    pub(super) fn enqueue_offer(
        &self,
        state: &mut State<S>,
        offer: &mut Offer<S>,
    ) -> Wakeup<S::Platform> {
        offer.job.take().map_or(Wakeup::NOBODY, |job| self.enqueue(state, job, offer.urgency))
    }

    #[inline]
    pub(super) fn has_room(&self, state: &mut State<S>) -> bool {
        let limit = state.settings.queue_limit;
        !Self::HANDS_OFF
            && (self.queue.len_at_most(&mut state.back) < limit
                || (QueueOf::<S>::TWO_ENDED && self.queue.len(&mut state.back) < limit))
    }

    #[inline(always)]
    fn enqueue(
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
