//! The jobs that `shutdown_now` hands back.

use core::fmt;
use core::marker::PhantomData;
use core::time::Duration;

use super::Shape;
use crate::error::JoinError;
use crate::job::{Output, Surroundings, Token};
use crate::platform::{self, Platform};
use crate::scheduler::{Scheduler, StoredJob};
use crate::sync::Flag;
use crate::time::Instant;

/// The jobs that never started, in the order in which they would have, and then the timers.
/// See [`Executor::shutdown_now`](crate::Executor::shutdown_now).
///
/// Dropping it drops the jobs that are left.
pub struct Backlog<'pool, S: Shape>(Option<&'pool Scheduler<S>>);

impl<'pool, S: Shape> Backlog<'pool, S> {
    pub(super) fn new(scheduler: Option<&'pool Scheduler<S>>) -> Self {
        Self(scheduler)
    }
}

impl<S: Shape> Iterator for Backlog<'_, S> {
    type Item = Unstarted<S>;

    fn next(&mut self) -> Option<Unstarted<S>> {
        self.0?.take_unstarted().map(|job| Unstarted(Some(job)))
    }
}

impl<S: Shape> core::iter::FusedIterator for Backlog<'_, S> {}

impl<S: Shape> Drop for Backlog<'_, S> {
    fn drop(&mut self) {
        self.for_each(drop);
    }
}

impl<S: Shape> fmt::Debug for Backlog<'_, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backlog").finish_non_exhaustive()
    }
}

/// A job that a stopped pool never started. It may outlive the pool.
pub struct Unstarted<S: Shape>(Option<StoredJob<S>>);

impl<S: Shape> Unstarted<S> {
    /// Runs the job on the calling thread, once, unless its start deadline has passed. Its result is
    /// dropped, since its handle has been told already, and its panic is the caller's.
    pub fn run(mut self) {
        let token =
            Token { cancelled: &Flag::lowered(), pool: &NoPool::<S::Platform>(PhantomData) };
        if let Some(Err(JoinError::Panicked(panic))) =
            self.0.take().map(|mut job| job.call(&token, &mut Output::none()).result)
        {
            panic.resume();
        }
    }
}

impl<S: Shape> Drop for Unstarted<S> {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(StoredJob::<S>::throw_away);
    }
}

impl<S: Shape> fmt::Debug for Unstarted<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unstarted").finish_non_exhaustive()
    }
}

/// The surroundings of a job that nothing can cancel any more.
struct NoPool<P>(PhantomData<fn(P)>);

impl<P: Platform> Surroundings for NoPool<P> {
    fn is_stopping(&self) -> bool {
        false
    }

    fn now(&self) -> Instant {
        P::now()
    }

    fn sleep(&self, _: &Flag, duration: Duration) {
        let deadline = platform::deadline::<P>(duration);
        if P::may_block() {
            P::with_signal(|never_notified| platform::wait::<P>(never_notified, Some(deadline)));
        }
    }
}
