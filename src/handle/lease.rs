//! What a handle knows of its pool and its result, with the pool's type erased.

#![allow(unsafe_code, reason = "gives a result its type back")]

use core::marker::PhantomData;
use core::mem::MaybeUninit;
use core::ops::Deref;
use core::time::Duration;

use super::{Cancelled, Goal, Otherwise};
use crate::error::{JoinError, NotPending, WaitError};
use crate::job::Ticket;

/// A pool, as its handles see it.
pub trait Host: Send + Sync {
    fn is_settled(&self, ticket: Ticket) -> bool;
    /// As `is_settled`, but may wait for a moment, which is cheaper than a waker for a short job.
    fn settles_soon(&self, ticket: Ticket) -> bool;
    fn wait(&self, ticket: Ticket, goal: Goal, timeout: Option<Duration>) -> Result<(), WaitError>;
    /// See [`Cells::take`](super::Cells::take).
    fn take(
        &self,
        ticket: Ticket,
        result: &mut [MaybeUninit<u8>],
        otherwise: Otherwise,
    ) -> Option<Result<(), JoinError>>;
    fn cancel(&self, ticket: Ticket) -> Cancelled;
    fn reschedule(&self, ticket: Ticket, delay: Duration) -> Result<(), NotPending>;
}

/// Keeps a pool's memory alive.
pub enum Lease {
    Static(&'static dyn Host),
    #[cfg(feature = "std")]
    Owned(std::sync::Arc<dyn Host>),
}

// User code never runs while the pool's state is half changed, so a panic cannot leave it so.
impl core::panic::UnwindSafe for Lease {}
impl core::panic::RefUnwindSafe for Lease {}

impl Deref for Lease {
    type Target = dyn Host;

    #[inline]
    fn deref(&self) -> &Self::Target {
        match self {
            Self::Static(pool) => *pool,
            #[cfg(feature = "std")]
            Self::Owned(pool) => &**pool,
        }
    }
}

/// A ticket whose job returns a `T`.
pub struct Receipt<T>(Ticket, PhantomData<fn() -> T>);

impl<T> Receipt<T> {
    /// # Safety
    ///
    /// The only job with this ticket returns a `T`, or never succeeds. The receipt is redeemed only
    /// with the pool that issued the ticket.
    #[inline]
    pub unsafe fn new(ticket: Ticket) -> Self {
        Self(ticket, PhantomData)
    }

    #[inline]
    pub fn ticket(&self) -> Ticket {
        self.0
    }

    /// Takes the job's outcome, if it has one. The ticket then no longer fits its cell.
    #[inline]
    pub fn redeem(
        &self,
        pool: &(impl Host + ?Sized),
        otherwise: Otherwise,
    ) -> Option<Result<T, JoinError>> {
        let mut result = MaybeUninit::<T>::uninit();
        // SAFETY: these are the bytes of `result`, which may hold anything.
        let bytes =
            unsafe { core::slice::from_raw_parts_mut(result.as_mut_ptr().cast(), size_of::<T>()) };
        let outcome = pool.take(self.0, bytes, otherwise)?;
        // SAFETY: on success `take` moved the job's result here, and that is a `T`.
        Some(outcome.map(|()| unsafe { result.assume_init() }))
    }
}
