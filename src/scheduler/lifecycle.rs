//! Starting, tuning and ending a pool.

use core::num::NonZeroUsize;
use core::time::Duration;

use super::wake::{IDLE, MILESTONE};
use super::{Locked, Parts, RunState, Scheduler, State, StoredJob, Taking};
use crate::config::{Config, Count, Rejection, Settings, Tuning};
use crate::error::{ConfigError, JoinError, WaitError};
use crate::handle::Notice;
use crate::observe::Event;
use crate::panic::swallow;
use crate::platform::{self, Platform};
use crate::queue::{QueueLayout, Storage};
use crate::sync::{Line, Maybe, Poller};

impl<S: Parts> Scheduler<S> {
    #[inline]
    pub fn start(&'static self, config: Config<S::Platform>) -> Result<(), ConfigError> {
        if config.prestart {
            Self::may_block().or(Err(ConfigError::InInterrupt))?;
        }
        config.platform.check().map_err(ConfigError::Platform)?;
        let slots = self.threads.as_ref().len();
        let settings = Settings::defaults(S::Queue::CAPACITY).tuned(
            config.sized(slots),
            slots,
            S::Queue::CAPACITY,
        )?;
        let cpus =
            S::Platform::cpus().map(NonZeroUsize::get).filter(|&cpus| Self::POLLS && cpus > 1);

        let mut state = self.state.lock();
        if self.run_state() != RunState::New {
            drop(state);
            return Err(ConfigError::AlreadyStarted);
        }
        self.queue.open(&mut state.back, &mut self.taking.lock().front);
        state.settings = settings;
        if !matches!(settings.rejection, Rejection::Abort) {
            state.reject = Some(Self::reject);
        }
        state.hooks = config.hooks.map_or(Maybe::None, Maybe::Some);
        state.platform = Maybe::Some(config.platform);
        state.poll_limit = cpus.unwrap_or(0).try_into().unwrap_or(Count::MAX);
        self.shared.multicore.set(cpus.is_some());
        self.shared.control.advance_to(RunState::Running);
        drop(state);
        Event::Started.report();
        if config.prestart {
            self.prestart(usize::MAX);
        }
        Ok(())
    }

    /// Whether [`start`](Self::start) has succeeded, which shows that the pool stays in place.
    #[inline]
    pub fn has_started(&self) -> bool {
        self.run_state() == RunState::Running || self.state.lock().platform.get().is_some()
    }

    /// Starts up to `most` workers towards the core size, and says how many.
    pub fn prestart(&self, most: usize) -> usize {
        if Self::may_block().is_err() {
            return 0;
        }
        let mut state = self.state.lock();
        // Bounded by the slots, since workers with a short keep-alive can leave as fast as they come.
        let attempts = 0..most.min(state.settings.core.into());
        attempts.take_while(|_| self.start_core_worker(&mut state)).count()
    }

    fn start_core_worker(&self, state: &mut Locked<'_, S>) -> bool {
        let has_use = match self.run_state() {
            RunState::Running => true,
            RunState::Shutdown => self.backlog(state) > 0,
            _ => false,
        };
        has_use
            && self.workers() < state.settings.core
            && self.start_worker(state, &mut None).is_ok()
    }

    fn backlog(&self, state: &mut State<S>) -> usize {
        self.queue.len(&mut state.back) + state.timer_count()
    }

    pub fn tune(&self, tuning: Tuning) -> Result<(), ConfigError> {
        Self::may_block().or(Err(ConfigError::InInterrupt))?;
        let mut state = self.state.lock();
        state.platform.get().ok_or(ConfigError::NotStarted)?;
        state.reject = Some(Self::reject);
        let before = state.settings;
        state.settings = before.tuned(tuning, self.threads.as_ref().len(), S::Queue::CAPACITY)?;
        self.refresh(&mut state);

        let wanted = usize::from(state.settings.core.saturating_sub(before.core))
            .min(self.backlog(&mut state));
        for _ in 0..wanted {
            if self.backlog(&mut state) == 0 || !self.start_core_worker(&mut state) {
                break;
            }
        }
        drop(state);
        self.tell_everyone();
        Ok(())
    }

    pub fn shutdown(&self) {
        if self.advance_to(&mut self.state.lock(), RunState::Shutdown) {
            Event::ShutDown.report();
            self.tell_everyone();
        }
    }

    /// Stops the pool, and says whether this call did. If so, the caller owns the jobs that are left,
    /// and gets them from [`take_unstarted`](Self::take_unstarted).
    pub fn stop(&self) -> bool {
        let mut state = self.state.lock();
        if !self.advance_to(&mut state, RunState::Stop) {
            return false;
        }
        if state.platform.get().is_none() {
            // It never started, so its queue was never opened.
            self.try_terminate(&mut state);
            return false;
        }
        self.shared.stopped.set(true);
        let mut handed_back = 0;
        let mut settle = |job: &StoredJob<S>| {
            handed_back += u64::from(!job.is_scoped());
            if let Some((cells, ticket)) = self.handle_of(job) {
                // Its waiters are among those who are all woken below.
                let _: Notice = cells.fail(ticket, JoinError::HandedBack).notice;
            }
            false
        };
        let _none = self.queue.remove(&mut state.back, &mut self.taking.lock().front, &mut settle);
        if let Some(agenda) = state.agenda() {
            agenda
                .timers
                .listed()
                .filter_map(|(_, _, timer)| timer.job.as_ref())
                .for_each(|job| _ = settle(job));
        }
        state.cancelled += handed_back;
        self.wake_all(&mut state, Line::Watching, None);
        drop(state);
        Event::Stopped.report();
        self.tell_everyone();
        for ticket in self.cells().into_iter().flat_map(|cells| cells.tickets()) {
            self.deliver(Notice { threads: None, task: Some(ticket) });
        }
        true
    }

    /// The next job that [`stop`](Self::stop) left. Those of scopes stay, for their owners to run.
    pub fn take_unstarted(&self) -> Option<StoredJob<S>> {
        let mut state = self.state.lock();
        let queued = self
            .queue
            .withdraw(&mut state.back, &mut self.taking.lock().front, |job| !job.is_scoped());
        queued.or_else(|| {
            let (_, slot) = state.agenda()?.timers.first()?;
            self.remove_timer(&mut state, slot)
        })
    }

    fn advance_to(&self, state: &mut State<S>, run_state: RunState) -> bool {
        let advanced = self.shared.control.advance_to(run_state);
        self.refresh(state);
        advanced
    }

    /// Has all who wait on the settings or the run state look at them again. The workers come first,
    /// since the wakers and destructors after them may wait for the pool to end.
    fn tell_everyone(&self) {
        let mut state = self.state.lock();
        self.wake_workers(&mut state);
        self.announce_if_idle(&mut state);
        self.try_terminate(&mut state);
        self.wake_all(&mut state, Line::Blocked, None);
        drop(state);
        self.cancel_unkept_timers();
    }

    /// Ends a pool that has shut down, if its last worker has left. In `Shutdown` that worker found
    /// nothing left to do.
    pub(super) fn try_terminate(&self, state: &mut Locked<'_, S>) {
        if self.workers() > 0
            || self.run_state() < RunState::Shutdown
            || !self.advance_to(state, RunState::Tidying)
        {
            return;
        }
        state.tidier = S::Platform::current_thread().addr();
        if let Some(&hooks) = state.hooks.get() {
            state.unlocked(|| swallow(|| hooks.terminated()));
        }
        state.unlocked(|| Event::Terminated.report());
        self.advance_to(state, RunState::Terminated);
        self.wake_all(state, Line::Watching, Some(MILESTONE));
    }

    pub fn wait_terminated(&self, timeout: Duration) -> Result<(), WaitError> {
        Self::may_block()?;
        let deadline = platform::deadline::<S::Platform>(timeout);
        let mut state = self.state.lock();
        let is_tidier = self.run_state() == RunState::Tidying
            && state.tidier == S::Platform::current_thread().addr();
        if is_tidier || self.current_slot().is_some() {
            return Err(WaitError::WouldDeadlock);
        }
        while self.run_state() != RunState::Terminated {
            self.watch(&mut state, MILESTONE, deadline, Poller::NONE)?;
        }
        self.reap_all(&mut state);
        Ok(())
    }

    pub fn wait_idle(&self, timeout: Duration) -> Result<(), WaitError> {
        Self::may_block()?;
        if self.current_slot().is_some() {
            return Err(WaitError::WouldDeadlock);
        }
        let deadline = platform::deadline::<S::Platform>(timeout);
        let mut state = self.state.lock();
        let mut taking = self.taking.lock();
        if self.is_idle(&taking) {
            return Ok(());
        }
        (taking.idle_wanted, state.steady) = (true, false);
        drop(taking);
        // The moment counts, even if the pool is busy again by the time this thread runs.
        let epoch = state.idle_epoch;
        while state.idle_epoch == epoch {
            self.watch(&mut state, IDLE, deadline, self.poller())?;
        }
        Ok(())
    }

    /// Exact with both locks held.
    fn is_idle(&self, taking: &Taking<S>) -> bool {
        taking.active == 0 && (self.queue.seems_empty() || self.run_state() >= RunState::Stop)
    }

    /// Wakes those who wait for the pool to be idle, if it is, and says whether it did.
    #[inline]
    pub(super) fn announce_if_idle(&self, state: &mut Locked<'_, S>) -> bool {
        let mut taking = self.taking.lock();
        if !(taking.idle_wanted && self.is_idle(&taking)) {
            return false;
        }
        taking.idle_wanted = false;
        drop(taking);
        state.idle_epoch = state.idle_epoch.wrapping_add(1);
        self.wake_all(state, Line::Watching, Some(IDLE));
        true
    }
}
