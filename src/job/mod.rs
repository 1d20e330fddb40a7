//! Units of work: what users hand in, and how it is stored without a heap.

mod fit;
mod latch;
mod raw;
mod room;
mod token;

pub use fit::Fit;
pub use latch::{Latch, Member};
pub use raw::{Ending, Link, Output, RawJob, Ticket};
pub use room::{DEFAULT_RESULT_WORDS, DEFAULT_WORDS, Room, Stamped, Words};
pub use token::{Surroundings, Token};

use crate::time::Instant;

/// Work that runs once: a closure with no arguments, or a [`cancellable`] one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a job",
    note = "a job is a closure without arguments, or `crewpool::cancellable(|token| ...)`"
)]
pub trait Job: Send {
    /// What the job returns.
    type Output: Send;

    /// Does the work.
    fn run(self, token: &Token<'_>) -> Self::Output;

    /// The time after which the job is to be dropped rather than started.
    #[inline]
    fn start_deadline(&self) -> Option<Instant> {
        None
    }
}

impl<F: FnOnce() -> T + Send, T: Send> Job for F {
    type Output = T;

    #[inline]
    fn run(self, _: &Token<'_>) -> T {
        self()
    }
}

/// Work that runs again and again: a closure with no arguments, or a [`cancellable`] one.
pub trait PeriodicJob: Send {
    /// Does the work once.
    fn run(&mut self, token: &Token<'_>);
}

impl<F: FnMut() + Send> PeriodicJob for F {
    fn run(&mut self, _: &Token<'_>) {
        self();
    }
}

/// Makes a job from a closure that wants to know when to give up.
///
/// ```
/// use std::time::Duration;
///
/// let pool = crewpool::single()?;
/// let poller = pool.submit(crewpool::cancellable(|token| {
///     while token.sleep(Duration::from_secs(60)).is_ok() {
///         println!("a minute has passed");
///     }
/// }))?;
/// poller.cancel();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn cancellable<F: FnOnce(&Token<'_>) -> T, T>(job: F) -> Cancellable<F> {
    Cancellable(job)
}

/// A job that is given a [`Token`]. See [`cancellable`].
#[derive(Clone, Copy, Debug)]
#[must_use = "a job does nothing until it is submitted"]
pub struct Cancellable<F>(F);

impl<F: FnMut(&Token<'_>)> Cancellable<F> {
    /// As [`cancellable`], for a periodic job.
    pub fn periodic(job: F) -> Self {
        Self(job)
    }
}

impl<F: FnOnce(&Token<'_>) -> T + Send, T: Send> Job for Cancellable<F> {
    type Output = T;

    #[inline]
    fn run(self, token: &Token<'_>) -> T {
        (self.0)(token)
    }
}

impl<F: FnMut(&Token<'_>) + Send> PeriodicJob for Cancellable<F> {
    fn run(&mut self, token: &Token<'_>) {
        (self.0)(token);
    }
}

/// A job with a start deadline. See [`Request::start_by`](crate::Request::start_by).
// Packed, so that the deadline costs eight bytes whatever the job's alignment.
#[repr(C, packed)]
pub struct Expiring<J> {
    pub(crate) deadline: Instant,
    pub(crate) job: J,
}

impl<J> Expiring<J> {
    /// The job without its deadline.
    pub fn into_inner(self) -> J {
        self.job
    }
}

impl<J: Job> Job for Expiring<J> {
    type Output = J::Output;

    fn run(self, token: &Token<'_>) -> J::Output {
        self.into_inner().run(token)
    }

    fn start_deadline(&self) -> Option<Instant> {
        Some(self.deadline)
    }
}

impl<J> core::fmt::Debug for Expiring<J> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Expiring").field("deadline", &{ self.deadline }).finish_non_exhaustive()
    }
}
