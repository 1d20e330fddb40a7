//! Every atomic of the pool is one of these, so that a model checker can stand in for them.
//! They all start at zero.

use core::sync::atomic::Ordering::{self, Relaxed};

cfg_select! {
    any(loom, shuttle) => {
        #[path = "model.rs"]
        mod backend;
    }
    _ => {
        use portable_atomic as backend;
    }
}

pub use backend::fence;
use backend::{AtomicBool, AtomicUsize};

/// An atomic `usize`.
pub struct Word(AtomicUsize);

impl Word {
    pub const fn zero() -> Self {
        Self(AtomicUsize::new(0))
    }

    #[inline]
    pub fn load(&self, order: Ordering) -> usize {
        self.0.load(order)
    }

    #[inline]
    pub fn store(&self, value: usize, order: Ordering) {
        self.0.store(value, order);
    }

    /// Adds with wrap-around, and returns the value before.
    #[inline]
    pub fn fetch_add(&self, value: usize, order: Ordering) -> usize {
        self.0.fetch_add(value, order)
    }

    /// Subtracts with wrap-around, and returns the value before.
    #[inline]
    pub fn fetch_sub(&self, value: usize, order: Ordering) -> usize {
        self.0.fetch_sub(value, order)
    }
}

/// An atomic `bool` that orders nothing: what it announces is read under a lock.
pub struct Flag(AtomicBool);

impl Flag {
    pub const fn lowered() -> Self {
        Self(AtomicBool::new(false))
    }

    #[inline]
    pub fn get(&self) -> bool {
        self.0.load(Relaxed)
    }

    #[inline]
    pub fn set(&self, raised: bool) {
        self.0.store(raised, Relaxed);
    }
}
