//! Counting the jobs of a scope.
//!
//! Spawners and workers count on different cache lines while the scope's body runs. When it ends,
//! the owner *closes* the latch by moving the spawners' count over to `balance`. From then on
//! `balance` is the number of jobs alive, and only a live job can add to it.

#![allow(unsafe_code, reason = "a job refers to its latch on the scope's stack")]

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use spin::mutex::SpinMutex;

use crate::error::JoinError;
use crate::panic::{Panic, discard};
use crate::sync::{Key, Word};

/// The low bit of `spawned`. Jobs count in twos, so that wrapping around leaves it alone.
const CLOSED: usize = 1;
const JOB: usize = 2;

/// The jobs of one scope that have not ended, and the first panic among those that have.
#[repr(C)]
pub struct Latch {
    spawned: Word,
    /// Only ever tried: whoever fails to get it has lost to another panic.
    panic: SpinMutex<Option<Panic>>,
    apart: [core::mem::MaybeUninit<usize>; 16],
    balance: Word,
}

impl Latch {
    pub fn new() -> Self {
        Self {
            spawned: Word::zero(),
            panic: SpinMutex::new(None),
            apart: [core::mem::MaybeUninit::uninit(); 16],
            balance: Word::zero(),
        }
    }

    #[inline]
    pub fn count_in(&self) {
        // Relaxed: the job that calls this is counted out later, on the same thread.
        if self.spawned.fetch_add(JOB, Relaxed) & CLOSED != 0 {
            self.balance.fetch_add(JOB, Relaxed);
        }
    }

    /// Whether the owner may be waiting. It closes the latch before it takes the state lock, so
    /// whoever has held that lock since sees it closed.
    pub fn is_closed(&self) -> bool {
        self.spawned.load(Relaxed) & CLOSED != 0
    }

    /// Called once, by the owner, before it asks [`is_done`](Self::is_done).
    pub fn close(&self) {
        self.balance.fetch_add(self.spawned.fetch_add(CLOSED, Relaxed), Relaxed);
    }

    pub fn is_done(&self) -> bool {
        // Acquire pairs with the Release in `count_out`.
        self.balance.load(Acquire) == 0
    }

    /// Keeps `panic` if it is the first.
    fn record(&self, panic: Panic) {
        let mut panic = Some(panic);
        if let Some(mut first) = self.panic.try_lock().filter(|first| first.is_none()) {
            *first = panic.take();
        }
        discard(panic);
    }

    pub fn take_panic(&self) -> Option<Panic> {
        self.panic.try_lock()?.take()
    }
}

/// A job that has ended but is still counted in its latch.
#[must_use = "the scope waits until this is counted out"]
pub struct Member(*const Latch);

impl Member {
    /// # Safety
    ///
    /// The job is counted in `latch`, which lives until it is counted out, and this is its only
    /// `Member`. Its captures are gone.
    #[inline]
    pub unsafe fn new(latch: *const Latch) -> Self {
        Self(latch)
    }

    /// Passes the job's panic on to the scope, if that is how it failed.
    #[cold]
    pub fn report(&self, error: JoinError) {
        if let JoinError::Panicked(panic) | JoinError::HookPanicked(panic) = error {
            // SAFETY: the job is still counted.
            unsafe { &*self.0 }.record(panic);
        }
    }

    /// Counts the job out. Returns the key to wake if it was the last.
    #[inline]
    pub fn count_out(self) -> Option<Key> {
        // SAFETY: the job is still counted. The reference covers only the atomic, which may be
        // freed as soon as it is written.
        let balance = unsafe { &(*self.0).balance };
        (balance.fetch_sub(JOB, Release) == JOB).then(|| Key::of(self.0))
    }
}
