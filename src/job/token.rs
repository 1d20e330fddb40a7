//! How a running job learns that it should stop.

use core::fmt;
use core::time::Duration;

use crate::error::Interrupted;
use crate::sync::Flag;
use crate::time::Instant;

/// The pool, as a running job sees it.
pub trait Surroundings: Sync {
    fn is_stopping(&self) -> bool;
    fn now(&self) -> Instant;
    /// Sleeps until `duration` has passed, `cancelled` is raised or the pool stops.
    fn sleep(&self, cancelled: &Flag, duration: Duration);
}

/// Lets a [`cancellable`](crate::cancellable) job ask whether to give up.
///
/// Nothing stops a job by force: it ends when its closure returns.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub(crate) cancelled: &'a Flag,
    pub(crate) pool: &'a dyn Surroundings,
}

impl Token<'_> {
    /// Whether this job was cancelled or its pool was told to
    /// [`shutdown_now`](crate::Executor::shutdown_now). It costs two atomic loads.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.get() || self.pool.is_stopping()
    }

    /// Sleeps for `duration`.
    ///
    /// # Errors
    ///
    /// Ends early, with an error, as soon as [`is_cancelled`](Self::is_cancelled) holds.
    pub fn sleep(&self, duration: Duration) -> Result<(), Interrupted> {
        self.pool.sleep(self.cancelled, duration);
        if self.is_cancelled() { Err(Interrupted) } else { Ok(()) }
    }
}

impl fmt::Debug for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Token").field("is_cancelled", &self.is_cancelled()).finish()
    }
}
