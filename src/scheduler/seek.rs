//! A worker's life: finding the next job, sleeping, and retiring.

use core::pin::pin;
use core::time::Duration;

use super::cruise::Exit;
use super::polling::SHARED_POLLS;
use super::run::{Depth, Health, Worker};
use super::{Locked, Parts, QueueOf, RunState, Scheduler, State, StoredJob};
use crate::handle::Runner;
use crate::observe::Event;
use crate::platform::{self, Body, Platform};
use crate::queue::Storage;
use crate::sync::{Line, Poller};
use crate::time::{Instant, Span};

/// After a sleep shorter than this, polling would probably have found the job.
const SHORT_SLEEP: Span = Span::of(Duration::from_micros(100));

/// Why a worker got no job without the state lock.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Miss {
    Empty,
    /// It is better to wait this many spin hints before looking.
    StandBack(u32),
    /// There is something to do under the state lock.
    Detour,
}

struct Retired;

impl<S: Parts> Body for Scheduler<S> {
    fn run(&self, slot: usize) {
        let runner = pin!(Runner::new(self.cells()));
        let mut state = self.state.lock();
        self.confirm(&mut state, slot);
        let mut me = Worker::new(self, &state, slot, runner.as_ref(), Depth::Outermost);
        drop(state);
        Event::WorkerStarted(slot).report();

        // The first job may be in the mailbox, which only the state lock shows.
        let mut job = StoredJob::<S>::spent();
        let mut found = self.seek(&mut me, &mut job, Miss::Detour);
        while found.is_ok() {
            if core::mem::take(&mut me.made_room) {
                self.wake_blocked(&mut self.state.lock());
            }
            let mut health = self.run_job(&mut job, &mut me);
            me.idle_since = None;
            found = loop {
                if core::mem::replace(&mut health, Health::Panicked) == Health::Panicked {
                    self.account_if(&mut me, |_| true);
                    if self.replace_self(slot) {
                        return;
                    }
                }
                let taken = match Self::CRUISES.then(|| self.cruise(&mut me)) {
                    None => self.take_quickly(&mut me, &mut job),
                    Some(Exit::Took(taken)) => {
                        job = taken;
                        Ok(())
                    }
                    Some(Exit::Seek) => Err(Miss::Detour),
                    Some(Exit::Panicked) => continue,
                };
                break taken.or_else(|miss| self.seek(&mut me, &mut job, miss));
            };
        }
    }
}

impl<S: Parts> Scheduler<S> {
    /// All that a busy worker does between two jobs.
    #[inline(always)]
    pub(super) fn take_quickly(
        &self,
        me: &mut Worker<'_, S>,
        job: &mut StoredJob<S>,
    ) -> Result<(), Miss> {
        let one_ended = !QueueOf::<S>::TWO_ENDED;
        if Self::HANDS_OFF || (one_ended && !self.queue.seems_empty()) || self.timer_seems_due() {
            return Err(Miss::Detour);
        }
        let mut taking = self.taking.lock();
        me.pay(&mut taking);
        if Self::POLLS {
            me.completed_seen = taking.completed;
        }
        if taking.detour {
            return Err(Miss::Detour);
        }
        if Self::POLLS
            && me.polls
            && !taking.idle_wanted
            && let Some(hints) = self.queue.stand_back(&mut taking.front)
        {
            return Err(Miss::StandBack(hints));
        }
        if self.queue.pop_front(&mut taking.front, |taken| *job = taken).is_none() {
            return Err(if taking.idle_wanted { Miss::Detour } else { Miss::Empty });
        }
        taking.count_active();
        me.begin(job);
        me.made_room = taking.made_room();
        Ok(())
    }

    /// Waits for the next job, or retires the worker.
    #[inline(never)]
    fn seek(
        &self,
        me: &mut Worker<'_, S>,
        job: &mut StoredJob<S>,
        mut miss: Miss,
    ) -> Result<(), Retired> {
        let mut poller = self.poller_if(me.polls && !Self::HANDS_OFF);
        'polling: loop {
            if Self::POLLS && miss != Miss::Detour {
                match self.poll(me, &mut poller, job, miss) {
                    Ok(()) => return Ok(()),
                    Err(why) => miss = why,
                }
            }
            let mut state = self.state.lock();
            loop {
                if let Some(taken) = self.take_slowly(&mut state, me) {
                    *job = taken;
                    let colleague = self.pass_duties_on(&mut state);
                    drop(state);
                    colleague.send();
                    return Ok(());
                }
                // Waking releases the lock, after which a job may have come.
                if core::mem::take(&mut me.made_room) {
                    self.wake_blocked(&mut state);
                    continue;
                }
                if self.announce_if_idle(&mut state) {
                    continue;
                }
                let now = S::Platform::now();
                let idle_since = *me.idle_since.get_or_insert(now);
                let Some(stay_until) = self.stay_until(&mut state, idle_since, now) else {
                    if state.seat(me.slot).is_some_and(|seat| seat.may_retire()) {
                        self.retire(state, me.slot);
                        return Err(Retired);
                    }
                    self.await_milestone(&mut state);
                    continue;
                };
                if miss == Miss::Detour && poller.has_time() {
                    miss = Miss::Empty;
                    continue 'polling;
                }
                self.rest(&mut state, me, stay_until, now);
                poller = Poller::NONE;
            }
        }
    }

    /// Takes the worker's own job, a due timer or a queued job, in that order.
    #[inline]
    fn take_slowly(&self, state: &mut State<S>, me: &mut Worker<'_, S>) -> Option<StoredJob<S>> {
        let mut taking = self.taking.lock();
        me.pay(&mut taking);
        let job = state.seat(me.slot)?.mailbox.take().or_else(|| {
            if taking.detour {
                return None;
            }
            let job = self.take_due_timer(state, me).or_else(|| {
                let job = self.queue.pop(&mut state.back, &mut taking.front)?;
                me.made_room = taking.made_room();
                Some(job)
            })?;
            taking.count_active();
            Some(job)
        });
        if Self::HANDS_OFF {
            state.seat(me.slot)?.free = job.is_none() && !taking.detour;
        }
        if let Some(job) = &job {
            me.begin(job);
        } else if !taking.detour {
            taking.note_idle(self.workers());
            // There is room now: in the empty queue, or in a hand-off pool with this very worker.
            me.made_room = core::mem::take(&mut taking.wake_blocked_after) > 0;
        }
        job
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
            None if Self::POLLS && me.shared_polls >= SHARED_POLLS => (Line::IdleLast, stay_until),
            None => (Line::Idle, stay_until),
        };
        // With no queue to watch, a hand-off worker polls its own signal.
        let polls =
            Self::POLLS && Self::HANDS_OFF && me.polls && self.taking.lock().active < me.poll_limit;
        self.sleep_idle(state, line, me.slot, deadline, self.poller_if(polls));
        me.polls = Self::POLLS && S::Platform::now().since(now) < SHORT_SLEEP;
        if line == Line::IdleLast || !me.polls {
            me.shared_polls = 0;
        }
    }

    #[cold]
    fn retire(&self, mut state: Locked<'_, S>, slot: usize) {
        self.vacate(&mut state, slot);
        self.pass_duties_on(&mut state).send_unlocking(&mut state);
        if Self::HAS_TIMERS {
            self.release_timekeepers(&mut state);
        }
        // This worker may have been roused to wake one, which can now also start a worker instead.
        // The last has just looked and owes nothing, and a future that its waker polled here could not
        // reap this thread to start another.
        if self.workers() > 0 {
            self.wake_blocked(&mut state);
        }
        state.unlocked(|| Event::WorkerRetired(slot).report());
        self.try_terminate(&mut state);
    }
}
