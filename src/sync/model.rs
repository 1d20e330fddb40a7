//! Atomics that hand every operation to a model checker, under `--cfg loom` or `--cfg shuttle`.
//!
//! `tests/models` defines the four functions, so that this crate depends on no checker. An atomic
//! is one word that starts at zero and means what the checker likes, which keeps `new` const.

#![allow(unsafe_code, reason = "declares functions that another crate defines")]

use core::sync::atomic::{AtomicUsize as Storage, Ordering};

unsafe extern "Rust" {
    safe fn crewpool_model_load(atomic: &Storage, order: Ordering) -> usize;
    safe fn crewpool_model_store(atomic: &Storage, value: usize, order: Ordering);
    safe fn crewpool_model_fetch_add(atomic: &Storage, value: usize, order: Ordering) -> usize;
    safe fn crewpool_model_fence(order: Ordering);
}

pub fn fence(order: Ordering) {
    crewpool_model_fence(order);
}

pub struct AtomicUsize(Storage);

impl AtomicUsize {
    pub const fn new(value: usize) -> Self {
        assert!(value == 0, "the models' atomics start at zero");
        Self(Storage::new(0))
    }

    pub fn load(&self, order: Ordering) -> usize {
        crewpool_model_load(&self.0, order)
    }

    pub fn store(&self, value: usize, order: Ordering) {
        crewpool_model_store(&self.0, value, order);
    }

    pub fn fetch_add(&self, value: usize, order: Ordering) -> usize {
        crewpool_model_fetch_add(&self.0, value, order)
    }

    pub fn fetch_sub(&self, value: usize, order: Ordering) -> usize {
        self.fetch_add(value.wrapping_neg(), order)
    }
}

pub struct AtomicBool(AtomicUsize);

impl AtomicBool {
    pub const fn new(value: bool) -> Self {
        Self(AtomicUsize::new(value as usize))
    }

    pub fn load(&self, order: Ordering) -> bool {
        self.0.load(order) != 0
    }

    pub fn store(&self, value: bool, order: Ordering) {
        self.0.store(value.into(), order);
    }
}
