//! Delayed and periodic jobs.
//!
//! There is no timer thread. One idle worker, the *timekeeper*, sleeps until the earliest deadline,
//! and busy workers compare the clock with a hint between jobs.

use core::sync::atomic::Ordering::Relaxed;

use super::admit::{Admission, Offer};
use super::run::{Health, TakenTimer, Worker};
use super::{Locked, Origin, Parts, RunState, Scheduler, State, StoredJob};
use crate::capacity::TimerLayout;
use crate::config::TimersAtShutdown;
use crate::error::{JoinError, NotPending, Reason};
use crate::heap::{Rank, Slot};
use crate::job::{Ending, Output, Surroundings, Ticket};
use crate::panic::discard;
use crate::platform::{self, Platform};
use crate::queue::{Storage, Urgency};
use crate::sync::{Line, Wakeup};
use crate::time::Instant;
use crate::timer::{Rhythm, Timer};

/// A time in one word, for comparing with wrap-around: exact where a word has 64 bits, and otherwise
/// in steps of about a millisecond.
fn coarse(instant: Instant) -> usize {
    (instant.as_nanos() >> if usize::BITS < 64 { 20 } else { 0 }) as usize
}

/// Beyond this a deadline would seem to lie in the past.
const FAR_FUTURE: Instant = Instant::from_nanos(u64::MAX / 2);

impl<S: Parts> Scheduler<S> {
    pub(super) const HAS_TIMERS: bool = S::Timers::CAPACITY > 0;

    /// Sets a timer for a job with a handle.
    pub fn schedule(
        &self,
        job: StoredJob<S>,
        due: Instant,
        rhythm: Option<Rhythm>,
    ) -> Admission<S> {
        let mut offer = Offer::<S>::new(job, Urgency::default(), Origin::User);
        if !S::Platform::may_block() {
            return offer.outcome(Err(self.refuse(Reason::InInterrupt, Origin::User)));
        }
        let mut state = self.state.lock();
        let mut started = None;
        let placement = self.prepare_timer(&mut state, &mut started).and_then(|()| {
            self.insert_timer(&mut state, &mut offer.job, due, rhythm).ok_or(Self::NO_HANDLE)?;
            Ok(self.timer_set(&mut state, due))
        });
        // Held until now, or a worker with no keep-alive could have left before the timer was set.
        if let Some(slot) = started {
            self.let_go(&mut state, slot);
        }
        offer.outcome(Self::conclude(state, placement, Origin::User))
    }

    /// Grows the pool towards its core size, and checks that a timer set now will have a worker.
    fn prepare_timer(
        &self,
        state: &mut Locked<'_, S>,
        started: &mut Option<usize>,
    ) -> Result<(), Reason> {
        let mut may_grow = true;
        loop {
            self.check_running()?;
            if state.timer_count() == S::Timers::CAPACITY {
                return Err(Reason::NoTimer { capacity: S::Timers::CAPACITY as u32 });
            }
            if may_grow && self.workers() < state.settings.core.max(1) {
                (*started, may_grow) = (self.start_and_hold(state, &mut None).ok(), false);
            } else if !self.await_first_worker(state) {
                return (self.confirmed(state) > 0).ok_or(Reason::NoWorker);
            }
        }
    }

    /// The caller has seen a free slot.
    fn insert_timer(
        &self,
        state: &mut State<S>,
        job: &mut Option<StoredJob<S>>,
        due: Instant,
        rhythm: Option<Rhythm>,
    ) -> Option<()> {
        let (cells, ticket) = self.handle_of(job.as_ref()?)?;
        let timer = Timer { job: job.take(), ticket, rhythm, moved_to: None };
        cells.set_timer(ticket, state.agenda()?.timers.insert(due.as_nanos(), timer).ok()?);
        Some(())
    }

    /// Sees to it that a worker is awake by `due`, if any is idle.
    fn timer_set(&self, state: &mut State<S>, due: Instant) -> Wakeup<S::Platform> {
        state.steady = false;
        self.publish_earliest(state);
        if state.lines.is_empty(Line::Timekeeper) {
            self.pass_duties_on(state)
        } else if state.agenda().is_some_and(|agenda| due < *agenda.alarm) {
            // It is on its way to the state lock, so further timers need wake nobody.
            state.waking = true;
            state.lines.claim_first(Line::Timekeeper).map_or(Wakeup::NOBODY, |(_, keeper)| keeper)
        } else {
            Wakeup::NOBODY
        }
    }

    /// Zero means no timer, so a deadline is rounded down to an odd number.
    fn publish_earliest(&self, state: &mut State<S>) {
        let earliest = state.agenda().and_then(|agenda| agenda.earliest());
        let hint = earliest.map_or(0, |due| coarse(due.min(FAR_FUTURE)).wrapping_sub(1) | 1);
        for word in
            self.shared.earliest_timer.as_ref().iter().filter(|word| word.load(Relaxed) != hint)
        {
            word.store(hint, Relaxed);
        }
    }

    #[inline]
    pub(super) fn timer_seems_due(&self) -> bool {
        let hint = self.shared.earliest_timer.as_ref().first().map_or(0, |word| word.load(Relaxed));
        hint != 0 && coarse(S::Platform::now()).wrapping_sub(hint).cast_signed() >= 0
    }

    #[inline]
    pub(super) fn needs_timekeeper(state: &mut State<S>) -> bool {
        state.agenda().is_some_and(|agenda| agenda.earliest().is_some())
            && state.lines.is_empty(Line::Timekeeper)
    }

    /// Makes a worker that is about to sleep the timekeeper, if one is needed, and says until when.
    #[inline]
    pub(super) fn keep_time(state: &mut State<S>, stay_until: Instant) -> Option<Instant> {
        let agenda = Self::needs_timekeeper(state).then(|| state.agenda())??;
        *agenda.alarm = agenda.earliest()?.min(stay_until);
        Some(*agenda.alarm)
    }

    /// Timers that were due when a worker turned to them go first, in order. Then the queue gets a
    /// turn, so that neither can starve the other.
    #[inline]
    pub(super) fn take_due_timer(
        &self,
        state: &mut State<S>,
        me: &mut Worker<'_, S>,
    ) -> Option<StoredJob<S>> {
        let (rank, slot) = state.agenda()?.timers.first()?;
        let now = S::Platform::now();
        let round = me.timer_round.take();
        let same_round = round.filter(|&began| rank.deadline() < began);
        if now < rank.deadline()
            || (round.is_some() && same_round.is_none() && !self.queue.seems_empty())
        {
            return None;
        }
        me.timer_round = same_round.or(Some(now));
        self.take_timer(state, slot, me)
    }

    /// Takes a timer's job to run it. A periodic one keeps its slot, so that it can always return.
    pub(super) fn take_timer(
        &self,
        state: &mut State<S>,
        slot: Slot,
        me: &mut Worker<'_, S>,
    ) -> Option<StoredJob<S>> {
        let run_periodic = state.run_periodic;
        let mut timers = state.agenda()?.timers;
        let rank = timers.unlist(slot)?;
        let timer = timers.get_mut(slot)?;
        let mut job = timer.job.take()?;
        if let Some(run) = timer.rhythm.and(run_periodic) {
            me.timer = Some(TakenTimer::Periodic(slot, rank, run));
        } else {
            me.timer = Some(TakenTimer::Once);
            timers.take(slot);
        }
        self.publish_earliest(state);
        if let Some(submitted) = job.submitted() {
            *submitted = rank.deadline();
        }
        Some(job)
    }

    /// Frees a timer's slot, and returns its job unless that is running.
    pub(super) fn remove_timer(&self, state: &mut State<S>, slot: Slot) -> Option<StoredJob<S>> {
        let timer = state.agenda()?.timers.take(slot)?;
        self.publish_earliest(state);
        timer.job
    }

    pub(super) fn due(state: &mut State<S>, slot: Slot) -> Instant {
        state
            .agenda()
            .and_then(|agenda| agenda.timers.rank(slot))
            .map_or(Instant::NEVER, Rank::deadline)
    }

    /// Once the last timer is gone, wakes the workers that stayed only for timers.
    pub(super) fn release_timekeepers(&self, state: &mut Locked<'_, S>) {
        let settings = state.settings;
        let held_back = self.run_state() > RunState::Running
            || (self.confirmed(state) == 1 && (settings.core_timeout || settings.core == 0));
        if held_back && state.timer_count() == 0 {
            self.wake_workers(state);
        }
    }

    pub(super) fn move_timer(&self, ticket: Ticket, due: Instant) -> Result<(), NotPending> {
        let mut state = self.state.lock();
        let moved = (|| {
            let cells = self.cells().filter(|cells| !cells.is_settled(ticket))?;
            let slot = cells.timer(ticket)?;
            let mut timers = state.agenda()?.timers;
            let timer = timers.get_mut(slot).filter(|timer| timer.ticket == ticket)?;
            if timer.job.is_none() {
                timer.moved_to = Some(due);
                return Some(Wakeup::NOBODY);
            }
            let rank = timers.unlist(slot)?;
            timers.list(slot, rank.at(due));
            Some(self.timer_set(&mut state, due))
        })();
        drop(state);
        moved.map(Wakeup::send).ok_or(NotPending)
    }

    /// Called before a periodic job is scheduled.
    pub fn link_periodic(&self) {
        self.state.lock().run_periodic = Some(Self::run_periodic);
    }

    fn run_periodic(
        &self,
        mut job: StoredJob<S>,
        slot: Slot,
        rank: Rank,
        me: &mut Worker<'_, S>,
    ) -> Health {
        let (Ending { result, .. }, health) =
            me.observe(job.submitted().copied(), |token, before| Ending {
                result: before.map_err(JoinError::HookPanicked).and_then(|()| {
                    match self.is_stopping() {
                        true => Ok(()),
                        false => job.repeat(token).unwrap_or(Ok(())),
                    }
                }),
                member: None,
            });
        self.account_if(me, |_| true);

        // A cancel takes this lock too, so it comes wholly before the decision or after.
        let mut state = self.state.lock();
        let cancelled = me.runner.cancelled().get();
        let kept = self.keeps_timer(&state, true);
        if let Some(mut agenda) = state.agenda().filter(|_| kept && !cancelled)
            && let Some(timer) = agenda.timers.get_mut(slot)
            && let Some(rhythm) =
                timer.rhythm.filter(|rhythm| result.is_ok() || rhythm.survives_panics)
        {
            let due = timer
                .moved_to
                .take()
                .unwrap_or_else(|| rhythm.next::<S::Platform>(rank.deadline()));
            timer.job = Some(job);
            agenda.timers.list(slot, rank.at(due));
            let notice = me.runner.rewind();
            let wakeup = self.timer_set(&mut state, due);
            drop(state);
            wakeup.send();
            self.deliver(notice);
            discard(result);
            return health;
        }
        let _no_job = self.remove_timer(&mut state, slot);
        state.cancelled += u64::from(!cancelled && result.is_ok());
        self.release_timekeepers(&mut state);
        drop(state);
        job.throw_away();
        let ending = Ending { result: result.and(Err(JoinError::Cancelled)), member: None };
        self.publish(ending, &me.runner, &mut Output::none());
        health
    }

    /// Whether a timer of this kind may still become due.
    fn keeps_timer(&self, state: &State<S>, periodic: bool) -> bool {
        match (self.run_state(), state.settings.timers_at_shutdown) {
            (RunState::Running, _) | (RunState::Shutdown, TimersAtShutdown::KeepAll) => true,
            (RunState::Shutdown, TimersAtShutdown::KeepDelayed) => !periodic,
            (RunState::Shutdown, TimersAtShutdown::KeepPeriodic) => periodic,
            _ => false,
        }
    }

    /// Cancels the waiting timers that a pool in `Shutdown` does not keep.
    pub(super) fn cancel_unkept_timers(&self) {
        if !Self::HAS_TIMERS || self.run_state() != RunState::Shutdown {
            return;
        }
        let slots = self.state.lock().agenda().map(|agenda| agenda.timers.slots());
        for slot in slots.into_iter().flatten() {
            let mut state = self.state.lock();
            let waiting = state.agenda().and_then(|mut agenda| {
                Some((agenda.timers.rank(slot)?, agenda.timers.get_mut(slot)?.rhythm.is_some()))
            });
            if let Some((rank, periodic)) = waiting
                && self.run_state() == RunState::Shutdown
                && !self.keeps_timer(&state, periodic)
                && (periodic || !platform::has_passed::<S::Platform>(rank.deadline()))
                && let Some(job) = self.remove_timer(&mut state, slot)
            {
                self.cancel_withdrawn(state, job, Some(slot));
            }
        }
    }
}
