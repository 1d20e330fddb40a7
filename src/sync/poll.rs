//! Waiting a moment without sleeping.

use core::marker::PhantomData;

use crate::platform::Platform;

/// Paces a thread that looks for something a bounded number of times before it sleeps.
///
/// It spins at first, for a quick answer from another CPU. Then it yields between looks, since the
/// system often queues a thread that has just been woken on the CPU of its waker.
///
/// Time is counted in spin hints, of which a CPU takes from 10 to 40 ns for one.
pub struct Poller<P> {
    spent: u32,
    budget: u32,
    platform: PhantomData<fn(P)>,
}

/// About what a sleep and a wake-up cost together.
const BUDGET: u32 = if cfg!(any(loom, shuttle)) { 1 } else { 1024 };
const SPINNING: u32 = 32;
const COST_OF_YIELD: u32 = 16;

impl<P: Platform> Poller<P> {
    /// A poller that gives up at once unless `worthwhile`.
    #[inline]
    pub fn new(worthwhile: bool) -> Self {
        Self { spent: 0, budget: if worthwhile { BUDGET } else { 0 }, platform: PhantomData }
    }

    #[inline]
    pub fn has_time(&self) -> bool {
        self.spent < self.budget
    }

    /// Pauses before the next look, or says that it is time to sleep.
    #[inline]
    pub fn pause(&mut self) -> bool {
        self.pause_for(1)
    }

    /// As [`pause`](Self::pause), but for longer. Each look takes a cache line away from the thread
    /// that is about to write it, so staying away lets that one get ahead.
    #[inline]
    pub fn pause_for(&mut self, hints: u32) -> bool {
        if !self.has_time() {
            return false;
        }
        if self.spent < SPINNING {
            self.spent += hints;
            (0..hints).for_each(|_| core::hint::spin_loop());
        } else {
            self.spent += COST_OF_YIELD;
            P::yield_now();
        }
        true
    }

    /// Pauses and looks until `found` says so or the budget is spent, and says which.
    #[inline]
    pub fn finds(mut self, mut found: impl FnMut() -> bool) -> bool {
        while self.pause() {
            if found() {
                return true;
            }
        }
        false
    }
}
