//! A worker's life: finding the next job, sleeping, and retiring.

use core::pin::pin;
use core::time::Duration;

use super::run::{Depth, Health, Worker};
use super::{Locked, Parts, QueueOf, RunState, Scheduler, State, StoredJob, Taking};
use crate::config::Count;
use crate::handle::Runner;
use crate::observe::Event;
use crate::platform::{self, Body, Platform};
use crate::queue::Storage;
use crate::sync::{Line, Poller, Wakeup};
use crate::time::{Instant, Span};

/// After a sleep shorter than this, polling would probably have found the job.
const SHORT_SLEEP: Span = Span::of(Duration::from_micros(100));

/// Why a worker got no job without the state lock.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Miss {
    Empty,
    /// There is something to do under the state lock.
    Detour,
}

impl<S: Parts> Body for Scheduler<S> {
    fn run(&self, slot: usize) {
        let runner = pin!(Runner::new(self.cells()));
        let mut state = self.state.lock();
        self.confirm(&mut state, slot);
        let mut me = Worker::new(self, &state, slot, runner.as_ref(), Depth::Outermost);
        drop(state);
        Event::WorkerStarted(slot).report();

        // The first job may be in the mailbox, which only the state lock shows.
        let mut next = self.seek(&mut me, Miss::Detour);
        while let Some(job) = next {
            if self.run_job(job, &mut me) == Health::Panicked {
                me.pay(&mut self.taking.lock());
                if self.replace_self(slot) {
                    return;
                }
            }
            next = match self.take_quickly(&mut me) {
                Ok(job) => Some(job),
                Err(miss) => self.seek(&mut me, miss),
            };
        }
    }
}

impl<S: Parts> Scheduler<S> {
    /// All that a busy worker does between two jobs.
    #[inline]
    fn take_quickly(&self, me: &mut Worker<'_, S>) -> Result<StoredJob<S>, Miss> {
        let one_ended = !QueueOf::<S>::TWO_ENDED;
        if Self::HANDS_OFF || (one_ended && !self.queue.seems_empty()) || self.timer_seems_due() {
            return Err(Miss::Detour);
        }
        let mut taking = self.taking.lock();
        me.pay(&mut taking);
        if taking.detour {
            return Err(Miss::Detour);
        }
        let Some(job) = self.queue.pop_front(&mut taking.front) else {
            return Err(if taking.idle_wanted { Miss::Detour } else { Miss::Empty });
        };
        taking.count_active();
        me.begin(&job);
        if taking.made_room() {
            drop(taking);
            self.wake_blocked();
        }
        Ok(job)
    }

    /// Watches the queue for a moment. After `Empty` it is time to sleep.
    fn poll(&self, me: &mut Worker<'_, S>, poller: &mut Poller) -> Result<StoredJob<S>, Miss> {
        if !poller.has_time() || !self.start_polling(me.poll_limit.into()) {
            return Err(Miss::Empty);
        }
        let mut found = Err(Miss::Empty);
        while poller.pause() {
            if !self.queue.seems_empty() {
                found = self.take_quickly(me).or(Err(Miss::Detour));
                break;
            }
        }
        if self.stop_polling() && found.is_ok() {
            let wakeup = self.call_worker(&mut self.state.lock());
            wakeup.send();
        }
        found
    }

    /// Waits for the next job, or retires the worker.
    #[inline(never)]
    fn seek(&self, me: &mut Worker<'_, S>, mut miss: Miss) -> Option<StoredJob<S>> {
        let mut poller = Poller::new(Self::POLLS && me.polls && !Self::HANDS_OFF);
        let mut idle_since = None;
        'polling: loop {
            if Self::POLLS && miss == Miss::Empty {
                match self.poll(me, &mut poller) {
                    Ok(job) => return Some(job),
                    Err(why) => miss = why,
                }
            }
            let mut state = self.state.lock();
            loop {
                let mut blocked = Wakeup::NOBODY;
                if let Some(job) = self.take_slowly(&mut state, me, &mut blocked) {
                    let colleague = self.pass_duties_on(&mut state);
                    drop(state);
                    colleague.send();
                    blocked.send();
                    return Some(job);
                }
                // Waking releases the lock, after which a job may have come.
                if self.announce_if_idle(&mut state) || self.announce_free(&mut state, me.slot) {
                    continue;
                }
                let now = S::Platform::now();
                let Some(stay_until) =
                    self.stay_until(&mut state, *idle_since.get_or_insert(now), now)
                else {
                    if state.seat(me.slot).is_some_and(|seat| seat.may_retire()) {
                        self.retire(state, me.slot);
                        return None;
                    }
                    self.await_milestone(&mut state);
                    continue;
                };
                if miss == Miss::Detour && poller.has_time() {
                    miss = Miss::Empty;
                    continue 'polling;
                }
                self.rest(&mut state, me, stay_until, now);
                poller = Poller::new(false);
            }
        }
    }

    /// Takes the worker's own job, a due timer or a queued job, in that order.
    #[inline]
    fn take_slowly(
        &self,
        state: &mut State<S>,
        me: &mut Worker<'_, S>,
        blocked: &mut Wakeup<S::Platform>,
    ) -> Option<StoredJob<S>> {
        let mut taking = self.taking.lock();
        me.pay(&mut taking);
        let mut made_room = false;
        let job = state.seat(me.slot)?.mailbox.take().or_else(|| {
            if taking.detour {
                return None;
            }
            let job = self.take_due_timer(state, me).or_else(|| {
                let job = self.queue.pop(&mut state.back, &mut taking.front)?;
                made_room = taking.made_room();
                Some(job)
            })?;
            taking.count_active();
            Some(job)
        });
        if Self::HANDS_OFF {
            state.seat(me.slot)?.free = job.is_none() && !taking.detour;
        }
        match &job {
            Some(job) => me.begin(job),
            None => taking.note_idle(self.workers()),
        }
        drop(taking);
        if made_room {
            *blocked = self.claim_blocked(state);
        }
        job
    }

    /// In a hand-off pool a free worker is room. Says whether it woke a submitter for that.
    #[inline]
    fn announce_free(&self, state: &mut Locked<'_, S>, slot: usize) -> bool {
        let wanted = Self::HANDS_OFF
            && state.seat(slot).is_some_and(|seat| seat.free)
            && self.taking.lock().made_room();
        if wanted {
            self.claim_blocked(state).send_unlocking(state);
        }
        wanted
    }

    /// Until when a worker that found nothing to take may sleep, or `None` if it is to retire.
    #[inline]
    fn stay_until(
        &self,
        state: &mut State<S>,
        idle_since: Instant,
        now: Instant,
    ) -> Option<Instant> {
        let has_timers = state.timer_count() > 0;
        if self.is_dismissing(state) || (self.run_state() == RunState::Shutdown && !has_timers) {
            return None;
        }
        let (settings, workers) = (&state.settings, self.confirmed(state));
        let expires =
            (settings.core_timeout || workers > settings.core) && !(has_timers && workers == 1);
        if !expires {
            return Some(Instant::NEVER);
        }
        Some(platform::after::<S::Platform>(idle_since, settings.keep_alive))
            .filter(|&expiry| now < expiry)
    }

    #[inline]
    fn rest(
        &self,
        state: &mut Locked<'_, S>,
        me: &mut Worker<'_, S>,
        stay_until: Instant,
        now: Instant,
    ) {
        let (line, deadline) = match Self::keep_time(state, stay_until) {
            Some(alarm) => (Line::Timekeeper, alarm),
            None => (Line::Idle, stay_until),
        };
        // With no queue to watch, a hand-off worker polls its own signal.
        let polls =
            Self::POLLS && Self::HANDS_OFF && me.polls && self.taking.lock().active < me.poll_limit;
        self.sleep_idle(state, line, me.slot, deadline, Poller::new(polls));
        me.polls = Self::POLLS && S::Platform::now().since(now) < SHORT_SLEEP;
    }

    #[cold]
    fn retire(&self, mut state: Locked<'_, S>, slot: usize) {
        self.vacate(&mut state, slot);
        self.pass_duties_on(&mut state).send_unlocking(&mut state);
        if Self::HAS_TIMERS {
            self.release_timekeepers(&mut state);
        }
        // A blocked submitter can now start a worker instead.
        self.claim_blocked(&mut state).send_unlocking(&mut state);
        state.unlocked(|| Event::WorkerRetired(slot).report());
        self.try_terminate(&mut state);
    }
}

impl<S: Parts> Taking<S> {
    #[inline]
    pub(super) fn count_active(&mut self) {
        self.active += 1;
        self.peak_active = self.peak_active.max(self.active);
    }

    #[inline]
    pub(super) fn note_idle(&mut self, workers: Count) {
        self.peak_idle = self.peak_idle.max(workers - self.active);
    }
}
