//! Handles: how a job's result reaches its caller.

mod cell;
mod group;
mod lease;
mod runner;

use core::fmt;
use core::marker::PhantomData;
use core::pin::Pin;
use core::task::{Context, Poll};
use core::time::Duration;

pub use cell::{Cell, Cells, Goal, Notice, Otherwise, Sighting};
pub use lease::{Host, Lease, Receipt};
pub use runner::Runner;

use crate::error::{JoinError, NotPending, WaitError};

/// Where a job was when it was [cancelled](Handle::cancel).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Cancelled {
    /// It had not started, and now never will. Its captures have been dropped.
    Waiting,
    /// It was running. Its [`Token`](crate::Token) now says so, and its result will be dropped.
    Running,
    /// It had an outcome already, which stands.
    Finished,
}

/// The right to one job's result: [`join`](Self::join) it or `.await` it.
///
/// Dropping a handle lets its job run on. A handle may outlive its pool.
///
/// ```
/// let pool = crewpool::fixed(2)?;
/// let answer = pool.submit(|| 6 * 7)?;
/// assert_eq!(answer.join()?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Handle<T> {
    pool: Lease,
    /// `None` once the result has been taken.
    receipt: Option<Receipt<T>>,
    result: PhantomData<T>,
}

impl<T> Handle<T> {
    #[inline]
    pub(crate) fn new(pool: Lease, receipt: Receipt<T>) -> Self {
        Self { pool, receipt: Some(receipt), result: PhantomData }
    }

    /// Waits for the job's result.
    ///
    /// A job that joins another of the same pool runs it itself if it is still queued, so nested
    /// jobs cannot use up the workers.
    ///
    /// # Errors
    ///
    /// The job panicked, or never ran, or this call could not wait; [`JoinError`] says which.
    pub fn join(mut self) -> Result<T, JoinError> {
        let waited = self.wait(Goal::Settled, None);
        self.take(Otherwise::LetGo).unwrap_or(Err(match waited {
            Err(WaitError::InInterrupt) => JoinError::InInterrupt,
            _ => JoinError::WouldDeadlock,
        }))
    }

    /// As [`join`](Self::join), but waits no longer than `timeout`.
    ///
    /// A job that calls this runs the other itself only if the pool has no other worker.
    ///
    /// # Errors
    ///
    /// There is no outcome yet. The error holds the handle, and the job is not affected.
    pub fn join_timeout(self, timeout: Duration) -> Result<Result<T, JoinError>, Unfinished<T>> {
        // Whyever the wait ends, what matters is whether there is an outcome.
        let _ = self.wait(Goal::Settled, Some(timeout));
        self.try_join()
    }

    /// As [`join`](Self::join), but does not wait.
    ///
    /// # Errors
    ///
    /// There is no outcome yet. The error holds the handle.
    pub fn try_join(mut self) -> Result<Result<T, JoinError>, Unfinished<T>> {
        self.take(Otherwise::Nothing).ok_or(Unfinished(self))
    }

    /// Whether [`join`](Self::join) would return at once.
    pub fn is_finished(&self) -> bool {
        self.receipt.as_ref().is_none_or(|receipt| self.pool.is_settled(receipt.ticket()))
    }

    /// Cancels the job unless it has an outcome, and says where it was. A periodic job never starts
    /// again. Joining now gives [`JoinError::Cancelled`] at once.
    pub fn cancel(&self) -> Cancelled {
        self.receipt
            .as_ref()
            .map_or(Cancelled::Finished, |receipt| self.pool.cancel(receipt.ticket()))
    }

    /// As [`cancel`](Self::cancel), and then waits until the job's body has returned.
    ///
    /// # Errors
    ///
    /// The caller is that job, or an interrupt, and so cannot wait. The job is still cancelled.
    pub fn cancel_and_wait(&self) -> Result<Cancelled, WaitError> {
        let was = self.cancel();
        self.wait(Goal::Returned, None).map(|()| was)
    }

    /// Makes a timer due `delay` from now. A periodic job goes on from there.
    ///
    /// # Errors
    ///
    /// The job was not scheduled, or has no run left to move.
    pub fn reschedule(&self, delay: Duration) -> Result<(), NotPending> {
        self.pool.reschedule(self.receipt.as_ref().ok_or(NotPending)?.ticket(), delay)
    }

    fn wait(&self, goal: Goal, timeout: Option<Duration>) -> Result<(), WaitError> {
        self.receipt
            .as_ref()
            .map_or(Ok(()), |receipt| self.pool.wait(receipt.ticket(), goal, timeout))
    }

    fn take(&mut self, otherwise: Otherwise) -> Option<Result<T, JoinError>> {
        let Some(receipt) = &self.receipt else { return Some(Err(JoinError::Taken)) };
        let lets_go = matches!(otherwise, Otherwise::LetGo);
        let outcome = receipt.redeem(&*self.pool, otherwise);
        if lets_go || outcome.is_some() {
            self.receipt = None;
        }
        outcome
    }
}

/// On a [`Hosted`](crate::platform::Hosted) platform a poll may spin for some microseconds, or yield
/// once to the worker that has just woken it. Where that does not pay, few polls do it.
impl<T> Future for Handle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let soon =
            self.receipt.as_ref().is_none_or(|receipt| self.pool.settles_soon(receipt.ticket()));
        let ready = soon.then(|| self.take(Otherwise::Nothing)).flatten();
        ready
            .or_else(|| self.take(Otherwise::Wake(context.waker().clone())))
            .map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T> Unpin for Handle<T> {}

impl<T> Drop for Handle<T> {
    fn drop(&mut self) {
        self.take(Otherwise::LetGo);
    }
}

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").field("is_finished", &self.is_finished()).finish()
    }
}

/// A job had no outcome yet when [`join_timeout`](Handle::join_timeout) or
/// [`try_join`](Handle::try_join) returned. Dropping this lets it run on.
pub struct Unfinished<T>(Handle<T>);

impl<T> Unfinished<T> {
    /// The job's handle, to wait again or to cancel it.
    pub fn into_handle(self) -> Handle<T> {
        self.0
    }
}

impl<T> fmt::Debug for Unfinished<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unfinished").finish_non_exhaustive()
    }
}

impl<T> fmt::Display for Unfinished<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the job did not finish in time")
    }
}

#[cfg(feature = "defmt")]
impl<T> defmt::Format for Unfinished<T> {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Unfinished");
    }
}

impl<T> core::error::Error for Unfinished<T> {}
