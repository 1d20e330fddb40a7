//! Jobs that borrow from the caller's stack.

#![allow(unsafe_code, reason = "lets the pool hold jobs that are not `'static`")]

use core::fmt;
use core::marker::PhantomData;

use super::{Executor, Shape};
use crate::job::{Fit, Job, Latch, RawJob};
use crate::panic::{contain, discard};
use crate::scheduler::{JobRoom, Origin, Patience, Scheduler, Terms};
use crate::sync::Key;

/// Spawns jobs that may borrow anything that outlives it. See [`Executor::scope`].
pub struct Scope<'scope, 'env: 'scope, S: Shape> {
    scheduler: &'scope Scheduler<S>,
    owner_is_worker: bool,
    latch: Latch,
    /// Invariant, so that neither lifetime can be shrunk to let a shorter borrow in.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

/// # Borrowing
impl<S: Shape> Executor<S> {
    /// Calls `body` with a scope to spawn jobs in, and returns when all of them have ended.
    ///
    /// It takes any number of jobs and uses no handles: results go to places that the jobs borrow.
    /// No job is lost, under any policy or at shutdown. Scopes nest, since a worker that waits for
    /// one runs its queued jobs itself.
    ///
    /// ```
    /// let pool = crewpool::fixed(2)?;
    /// let words = ["fixed", "memory"];
    /// let mut lengths = [0; 2];
    /// pool.scope(|scope| {
    ///     for (word, length) in words.iter().zip(&mut lengths) {
    ///         scope.spawn(move || *length = word.len());
    ///     }
    /// });
    /// assert_eq!(lengths, [5, 6]);
    /// # Ok::<(), crewpool::ConfigError>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Once all jobs have ended, continues the panic of `body`, or else the first among the jobs.
    pub fn scope<'env, R>(
        &'env self,
        body: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env, S>) -> R,
    ) -> R {
        let scope = Scope {
            scheduler: &self.scheduler,
            owner_is_worker: self.scheduler.current_slot().is_some(),
            latch: Latch::new(),
            lifetimes: PhantomData,
        };
        let outcome = contain(|| body(&scope));
        self.scheduler.wait_for_scope(&scope.latch);
        match (outcome, scope.latch.take_panic()) {
            (Ok(value), None) => value,
            (Err(panic), other) => {
                discard(other);
                panic.resume()
            }
            (Ok(value), Some(panic)) => {
                discard(value);
                panic.resume()
            }
        }
    }
}

/// What becomes of a scoped job that the pool does not take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    MustRun,
    /// It would only have helped with work that gets done anyway.
    MayBeDropped,
}

impl<'scope, S: Shape> Scope<'scope, '_, S> {
    /// Runs `job` on a worker, before the scope ends.
    ///
    /// If there is no room, this waits under [`Rejection::Block`](crate::Rejection) unless it is
    /// called from a job. Otherwise, and if the pool is not running, it runs `job` itself. So jobs of
    /// a scope should not wait for each other.
    #[inline]
    pub fn spawn<J: Job<Output = ()> + 'scope>(&'scope self, job: J) {
        let () = Fit::<J, JobRoom<S>>::SCOPED_JOB;
        self.spawn_if(Need::MustRun, job);
    }

    #[inline]
    pub(super) fn spawn_if<J: Job<Output = ()> + 'scope>(&'scope self, need: Need, job: J) {
        self.latch.count_in();
        // SAFETY: the job was just counted. `scope` does not return, even by a panic, before the latch
        // is done, and all that lives for `'scope` outlives that.
        let job = unsafe { RawJob::scoped(job, &self.latch) };
        let patience = if need == Need::MustRun { Patience::Policy } else { Patience::None };
        match self.scheduler.admit(job, &Terms::new(Origin::Pool, patience)) {
            Err(mut refusal) if need == Need::MustRun => {
                self.scheduler.run_on_caller(&mut refusal.job)
            }
            Err(refusal) => self.scheduler.drop_scoped(refusal.job),
            // The owner may be the only worker that is free to run it.
            Ok(()) if self.owner_is_worker && self.latch.is_closed() => {
                self.scheduler.wake(Key::of(&self.latch))
            }
            Ok(()) => {}
        }
    }
}

impl<S: Shape> fmt::Debug for Scope<'_, '_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}
