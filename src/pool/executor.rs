//! Submitting, tuning, observing and shutting down.

use core::fmt;
use core::time::Duration;

use super::typed::Needs;
use super::{Backlog, Request, Submitter, typed};
use crate::config::Tuning;
use crate::error::{ConfigError, Rejected, WaitError};
use crate::handle::Handle;
use crate::job::{Fit, Job};
use crate::observe::Stats;
use crate::platform::Platform;
use crate::scheduler::{JobRoom, Parts, ResultRoom, RunState, Scheduler};
use crate::time::Instant;

/// Any [`Pool`](crate::Pool) or `OwnedPool` type, for code that works with all of them. It is sealed.
///
/// ```
/// use crewpool::{Executor, Shape};
///
/// fn backlog(pool: &Executor<impl Shape>) -> usize {
///     pool.stats().queued
/// }
/// assert_eq!(backlog(&crewpool::single().unwrap()), 0);
/// ```
pub trait Shape: Parts {}

impl<S: Parts> Shape for S {}

/// What every pool can do. A [`Pool`](crate::Pool) and an `OwnedPool` both dereference to this.
#[repr(transparent)]
pub struct Executor<S: Shape> {
    pub(super) scheduler: Scheduler<S>,
}

/// # Submitting jobs
impl<S: Shape> Executor<S> {
    /// Runs `job` on a worker. If there is no room, the [`Rejection`](crate::Rejection) policy decides.
    ///
    /// If the job panics, the hooks and statistics hear of it. Its worker carries on, on a fresh
    /// thread where the platform [can](crate::platform::Platform::replace).
    ///
    /// # Errors
    ///
    /// Hands the job back with the [`Reason`](crate::Reason) that it was not taken.
    #[inline]
    pub fn execute<J: Job<Output = ()> + 'static>(&self, job: J) -> Result<(), Rejected<J>> {
        let () = Fit::<J, JobRoom<S>>::PLAIN_JOB;
        self.job(job).execute()
    }

    /// As [`execute`](Self::execute), with a handle to the job's result.
    ///
    /// # Errors
    ///
    /// Also if all the pool's handles are in use, whatever the policy.
    #[inline]
    pub fn submit<J: Job<Output: 'static> + 'static>(
        &self,
        job: J,
    ) -> Result<Handle<J::Output>, Rejected<J>> {
        let ((), ()) = (Needs::<S>::HANDLES, Fit::<J, JobRoom<S>>::TRACKED_JOB);
        let () = Fit::<J::Output, ResultRoom<S>>::RESULT;
        self.job(job).submit()
    }

    /// As [`execute`](Self::execute), but never waits for room or applies the policy.
    ///
    /// # Errors
    ///
    /// Hands the job back with the reason that it was not taken.
    #[inline]
    pub fn try_execute<J: Job<Output = ()> + 'static>(&self, job: J) -> Result<(), Rejected<J>> {
        self.job(job).no_wait().execute()
    }

    /// As [`submit`](Self::submit), but never waits for room or applies the policy.
    ///
    /// # Errors
    ///
    /// Hands the job back with the reason that it was not taken.
    #[inline]
    pub fn try_submit<J: Job<Output: 'static> + 'static>(
        &self,
        job: J,
    ) -> Result<Handle<J::Output>, Rejected<J>> {
        self.job(job).no_wait().submit()
    }

    /// Prepares `job` for submission with a priority, a start deadline, a timeout or `.await`.
    #[inline]
    pub fn job<J: Job + 'static>(&self, job: J) -> Request<&Self, J> {
        Request::new(self, job)
    }

    /// Queues `job` from an interrupt handler. It never blocks, starts a thread, applies the policy,
    /// or runs or drops a job. So the pool needs a worker already: see
    /// [`Config::prestart`](crate::Config::prestart).
    ///
    /// The platform's lock must mask that interrupt. `Std` has none that does, so this is not for
    /// signal handlers.
    ///
    /// # Errors
    ///
    /// Hands the job back if the pool is not running, is full or has no worker.
    #[inline]
    pub fn execute_from_interrupt<J: Job<Output = ()> + 'static>(
        &self,
        job: J,
    ) -> Result<(), Rejected<J>> {
        typed::plain(job, |job| self.scheduler.admit_from_interrupt(job))
    }

    /// A small `Copy` value that submits to this pool, for code that should not know its type.
    pub fn submitter(&self) -> Submitter<'_> {
        Submitter::new(self)
    }
}

/// # Tuning and observing
impl<S: Shape> Executor<S> {
    /// Changes the settings, all at once, while jobs run. No job is lost or disturbed: surplus
    /// workers leave between jobs, and a queue above its new limit drains.
    ///
    /// ```
    /// use crewpool::{Config, OwnedPool, Tuning};
    ///
    /// let pool: OwnedPool = OwnedPool::with_slots(16, Config::fixed(2))?;
    /// pool.tune(Tuning::new().core(8).max(16))?;
    /// let error = pool.tune(Tuning::new().max(17)).unwrap_err();
    /// assert!(error.to_string().starts_with("17 workers were asked for, but the pool has room for 16"));
    /// # Ok::<(), crewpool::ConfigError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The settings would be invalid or beyond the pool's capacities. Then none of them changes.
    pub fn tune(&self, tuning: Tuning) -> Result<(), ConfigError> {
        self.scheduler.tune(tuning)
    }

    /// Starts up to `workers` idle workers, as far as the core size allows, and says how many.
    pub fn prestart(&self, workers: usize) -> usize {
        self.scheduler.prestart(workers)
    }

    /// The pool's numbers, all from one moment.
    pub fn stats(&self) -> Stats {
        self.scheduler.stats()
    }

    /// Reads the clock that the pool's deadlines refer to.
    pub fn now(&self) -> Instant {
        S::Platform::now()
    }

    /// Waits for a moment at which no job is queued or running. Timers that are not running do not
    /// count. [`Duration::MAX`] waits for ever.
    ///
    /// # Errors
    ///
    /// The timeout passed, or the caller is one of the pool's own jobs.
    #[doc(alias = "join")]
    pub fn wait_idle(&self, timeout: Duration) -> Result<(), WaitError> {
        self.scheduler.wait_idle(timeout)
    }
}

/// # Shutting down
impl<S: Shape> Executor<S> {
    /// Takes no more jobs, and lets those already taken run. It does not wait for them.
    /// [`TimersAtShutdown`](crate::TimersAtShutdown) says what becomes of timers.
    pub fn shutdown(&self) {
        self.scheduler.shutdown();
    }

    /// Takes and starts no more jobs, and asks the running ones to stop through their
    /// [`Token`](crate::Token). It does not wait for them.
    ///
    /// The first call gets the jobs that never started, to run or to drop. Their handles say
    /// [`HandedBack`](crate::JoinError::HandedBack) at once. The jobs of a scope are run by its owner.
    pub fn shutdown_now(&self) -> Backlog<'_, S> {
        Backlog::new(self.scheduler.stop().then_some(&self.scheduler))
    }

    /// Waits until the pool has terminated and all its threads have exited, and says whether that
    /// happened. It does not shut the pool down. [`wait_terminated`](Self::wait_terminated) says why not.
    #[must_use = "the pool may still be running"]
    pub fn await_termination(&self, timeout: Duration) -> bool {
        self.wait_terminated(timeout).is_ok()
    }

    /// As [`await_termination`](Self::await_termination). The timeout covers the jobs and the
    /// terminated hook, but not the threads' last steps, such as thread-local destructors.
    ///
    /// # Errors
    ///
    /// The timeout passed, or the caller is one of the pool's own jobs or hooks.
    pub fn wait_terminated(&self, timeout: Duration) -> Result<(), WaitError> {
        self.scheduler.wait_terminated(timeout)
    }

    /// Where the pool is in its life.
    pub fn run_state(&self) -> RunState {
        self.scheduler.run_state()
    }

    /// Whether either kind of shutdown has begun.
    pub fn is_shutdown(&self) -> bool {
        self.run_state() >= RunState::Shutdown
    }

    /// Whether a shutdown has begun and not ended.
    pub fn is_terminating(&self) -> bool {
        (RunState::Shutdown..RunState::Terminated).contains(&self.run_state())
    }

    /// Whether the last worker has left and the terminated hook has run.
    pub fn is_terminated(&self) -> bool {
        self.run_state() == RunState::Terminated
    }
}

impl<S: Shape> fmt::Debug for Executor<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pool")
            .field("run_state", &self.run_state())
            .field("stats", &self.stats())
            .finish()
    }
}
