//! Running one job: the hooks around it, the counters, and its outcome.

use core::pin::{Pin, pin};
use core::time::Duration;

use super::{Parts, ResultRoom, Scheduler, State, StoredJob, Taking};
use crate::config::Count;
use crate::error::JoinError;
use crate::handle::Runner;
use crate::heap::{Rank, Slot};
use crate::job::{Ending, Link, Member, Output, Surroundings, Token};
use crate::observe::{Event, Hooks, JobReport, Times};
use crate::panic::{Panic, contain, discard};
use crate::platform::{self, Platform};
use crate::sync::{Flag, Key, Poller};
use crate::time::{Instant, Span};

/// Whether a worker's thread can still be trusted after a job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Health {
    Sound,
    /// A hook panicked, or a job that nobody waits for.
    Panicked,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    Outermost,
    /// Inside another job, which waits for this one. The worker already counts as active.
    Nested,
}

/// A finished job that the counters do not show yet.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Debt {
    None,
    Completed,
    Panicked,
}

/// [`Scheduler::run_periodic`].
pub(super) type RunPeriodic<S> =
    fn(&Scheduler<S>, StoredJob<S>, Slot, Rank, &mut Worker<'_, S>) -> Health;

pub(super) enum TakenTimer<S: Parts> {
    Once,
    /// With the place that it returns to.
    Periodic(Slot, Rank, RunPeriodic<S>),
}

/// What a worker keeps on its own stack.
pub(super) struct Worker<'a, S: Parts> {
    pub slot: usize,
    pub runner: Pin<&'a Runner<'a, S::Platform, ResultRoom<S>>>,
    pub token: Token<'a>,
    hooks: Option<&'static dyn Hooks>,
    depth: Depth,
    /// Paid under the take lock, which the worker takes for its next job anyway.
    debt: Debt,
    /// How long the last job waited and ran, if the pool keeps time.
    spans: [Span; 2],
    /// Whether a blocked submitter is to be woken, once no lock is held.
    pub made_room: bool,
    /// Whether polling has been paying off.
    pub polls: bool,
    /// How many polls in a row have found the CPU shared.
    pub shared_polls: u8,
    /// The pool's count of jobs when this worker last looked at the queue.
    pub completed_seen: u64,
    /// When the worker ran out of jobs.
    pub idle_since: Option<Instant>,
    pub poll_limit: Count,
    /// When the present run of timers began. See `take_due_timer`.
    pub timer_round: Option<Instant>,
    /// Set if the job just taken is a timer's.
    pub timer: Option<TakenTimer<S>>,
}

impl<'a, S: Parts> Worker<'a, S> {
    #[inline]
    pub fn new(
        pool: &'a Scheduler<S>,
        state: &State<S>,
        slot: usize,
        runner: Pin<&'a Runner<'a, S::Platform, ResultRoom<S>>>,
        depth: Depth,
    ) -> Self {
        Self {
            slot,
            runner,
            token: Token { cancelled: runner.get_ref().cancelled(), pool },
            hooks: state.hooks.get().copied(),
            depth,
            debt: Debt::None,
            spans: [Span::ZERO; 2],
            made_room: false,
            polls: true,
            shared_polls: 0,
            completed_seen: 0,
            idle_since: None,
            poll_limit: state.poll_limit,
            timer_round: None,
            timer: None,
        }
    }

    /// Tells a job's handle that it has been taken. The lock that it was taken under is still held.
    #[inline(always)]
    pub fn begin(&self, job: &StoredJob<S>) {
        if let Some(ticket) = Scheduler::<S>::ticket_of(job) {
            self.runner.begin(ticket);
        }
    }

    #[inline(always)]
    pub fn pay(&mut self, taking: &mut Taking<S>) {
        let debt = core::mem::replace(&mut self.debt, Debt::None);
        if debt != Debt::None {
            taking.completed += 1;
            if cfg!(feature = "std") && debt == Debt::Panicked {
                taking.panicked += 1;
            }
            taking.active -= Count::from(self.depth == Depth::Outermost);
            for (total, span) in taking.times.as_mut().iter_mut().zip(self.spans) {
                *total = total.saturating_add(span.0);
            }
        }
    }

    /// Runs a plain job in a pool without hooks. Unless it panics, the caller counts it.
    #[inline(always)]
    pub fn run_plain(&mut self, job: &mut StoredJob<S>) -> Health {
        let Err(panic) = job.call_plain(&self.token) else { return Health::Sound };
        discard(panic);
        self.note_panic();
        Health::Panicked
    }

    fn note_panic(&mut self) {
        self.debt = Debt::Panicked;
        Event::Panicked(self.slot).report();
    }

    /// Runs `body` between the hooks. It is told if the first one panicked.
    #[inline(always)]
    pub fn observe(
        &mut self,
        submitted: Option<Instant>,
        body: impl FnOnce(&Token<'_>, Result<(), Panic>) -> Ending,
    ) -> (Ending, Health) {
        let before = self.hooks.map_or(Ok(()), |hooks| contain(|| hooks.before_job(self.slot)));
        let mut health = if before.is_ok() { Health::Sound } else { Health::Panicked };
        let started = submitted.map(|submitted| (submitted, S::Platform::now()));
        let ending = body(&self.token, before);
        if let Some((submitted, started)) = started {
            self.spans = [started.since(submitted), S::Platform::now().since(started)];
        }
        if let Some(hooks) = self.hooks.filter(|_| health == Health::Sound) {
            let times = submitted
                .map(|_| Times { waiting: self.spans[0].into(), running: self.spans[1].into() });
            let report =
                JobReport { worker: self.slot, failure: ending.result.as_ref().err(), times };
            if let Err(panic) = contain(|| hooks.after_job(&report)) {
                discard(panic);
                health = Health::Panicked;
            }
        }
        self.debt = Debt::Completed;
        if health == Health::Panicked || ending.result.as_ref().is_err_and(JoinError::is_panic) {
            self.note_panic();
        }
        (ending, health)
    }
}

impl<S: Parts> Scheduler<S> {
    /// Runs a job that `me` has [begun](Worker::begin).
    #[inline(always)]
    pub(super) fn run_job(&self, job: &mut StoredJob<S>, me: &mut Worker<'_, S>) -> Health {
        // A microcontroller has this shortcut in `cruise`.
        if Self::POLLS && job.is_plain() && me.hooks.is_none() && job.submitted().is_none() {
            me.debt = Debt::Completed;
            return me.run_plain(job);
        }
        self.run_observed(job, me)
    }

    fn run_observed(&self, job: &mut StoredJob<S>, me: &mut Worker<'_, S>) -> Health {
        let timer = me.timer.take_if(|_| Self::HAS_TIMERS);
        if let Some(TakenTimer::Periodic(slot, rank, run_periodic)) = timer {
            return run_periodic(
                self,
                core::mem::replace(job, StoredJob::<S>::spent()),
                slot,
                rank,
                me,
            );
        }
        let awaited = job.link() != Link::Nobody;
        let mut output = Output::none();
        let (ending, mut health) =
            me.observe(job.submitted().copied(), |token, before| match before {
                Ok(()) if timer.is_some() && self.is_stopping() => {
                    job.discard(JoinError::Cancelled)
                }
                Ok(()) => job.call(token, &mut output),
                Err(panic) => job.discard(JoinError::HookPanicked(panic)),
            });
        if awaited {
            self.account_and_publish(ending, me, &mut output);
        } else if let Err(error) = ending.result {
            if error.is_panic() {
                health = Health::Panicked;
            }
            discard(error);
        }
        health
    }

    /// Counts a job and settles its handle in one step. So whoever has the outcome finds the job
    /// counted and this worker free, and whoever finds the pool idle finds the handle settled.
    /// An outcome that nobody wants is dropped first, as the last part of its job.
    #[inline(always)]
    fn account_and_publish(
        &self,
        mut ending: Ending,
        me: &mut Worker<'_, S>,
        output: &mut Output<ResultRoom<S>>,
    ) {
        ending.report_to_scope();
        let (mut notice, mut unwanted) = (None, false);
        self.account_if(me, |runner| {
            // A cancel needs the take lock, so none comes between these two steps.
            unwanted = self.cells().is_some() && runner.cancelled().get();
            if !unwanted {
                notice = self.cells().and_then(|_| runner.finish(&mut ending.result, output));
            }
            notice.is_some() || ending.member.is_some()
        });
        if unwanted {
            *output = Output::none();
            discard(core::mem::replace(&mut ending.result, Ok(())));
            self.account_if(me, |runner| {
                notice = runner.finish(&mut ending.result, output);
                true
            });
        }
        notice.into_iter().for_each(|notice| self.deliver(notice));
        self.count_out(ending);
    }

    /// Counts the last job now rather than with the next, if `ready` says so under the lock.
    #[inline]
    pub(super) fn account_if(
        &self,
        me: &mut Worker<'_, S>,
        ready: impl FnOnce(&Runner<'_, S::Platform, ResultRoom<S>>) -> bool,
    ) {
        let mut state =
            (Self::HANDS_OFF && me.depth == Depth::Outermost).then(|| self.state.lock());
        let mut taking = self.taking.lock();
        if ready(&me.runner) {
            me.pay(&mut taking);
            if let Some(seat) = state.as_mut().and_then(|state| state.seat(me.slot)) {
                seat.free = !taking.detour && seat.mailbox.is_none();
            }
        }
    }

    /// Gives a job's outcome to its handle or its scope.
    pub(super) fn publish(
        &self,
        mut ending: Ending,
        runner: &Runner<'_, S::Platform, ResultRoom<S>>,
        output: &mut Output<ResultRoom<S>>,
    ) {
        ending.report_to_scope();
        self.cells()
            .and_then(|_| runner.finish(&mut ending.result, output))
            .into_iter()
            .for_each(|notice| self.deliver(notice));
        self.count_out(ending);
    }

    /// Drops what is left of the outcome, and counts the job out of its scope, if it has one.
    #[inline(always)]
    fn count_out(&self, ending: Ending) {
        ending.result.err().into_iter().for_each(discard);
        ending.member.and_then(Member::count_out).into_iter().for_each(|key| self.wake(key));
    }

    /// Drops a scoped job that the pool has refused.
    pub fn drop_scoped(&self, mut job: StoredJob<S>) {
        self.count_out(job.discard(JoinError::Discarded));
    }

    /// Runs a job that no worker has, without hooks or counters. A panic that nobody else waits for
    /// continues in the caller.
    pub fn run_on_caller(&self, job: &mut StoredJob<S>) {
        if job.is_plain() {
            let token = Token { cancelled: &Flag::lowered(), pool: self };
            return job.call_plain(&token).unwrap_or_else(|panic| panic.resume());
        }
        let runner = pin!(Runner::new(self.cells()));
        let runner = runner.as_ref();
        if let Some(ticket) = Self::ticket_of(job) {
            runner.begin(ticket);
        }
        let mut output = Output::none();
        let ending = job.call(&Token { cancelled: runner.cancelled(), pool: self }, &mut output);
        self.publish(ending, &runner, &mut output);
    }
}

impl<S: Parts> Surroundings for Scheduler<S> {
    fn is_stopping(&self) -> bool {
        self.shared.stopped.get()
    }

    fn now(&self) -> Instant {
        S::Platform::now()
    }

    fn sleep(&self, cancelled: &Flag, duration: Duration) {
        let deadline = platform::deadline::<S::Platform>(duration);
        if Self::may_block().is_ok() {
            let mut state = self.state.lock();
            while !cancelled.get()
                && !self.is_stopping()
                && self.watch(&mut state, Key::of(cancelled), deadline, Poller::NONE).is_ok()
            {
            }
        }
    }
}
