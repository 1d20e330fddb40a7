//! Waiting a moment without sleeping.

use core::marker::PhantomData;
use core::sync::atomic::Ordering::Relaxed;

use super::Word;
use crate::platform::Platform;

/// Paces a thread that looks for something a bounded number of times before it sleeps.
///
/// It spins at first, for a quick answer from another CPU. Then it yields between looks, since the
/// system often queues a thread that has just been woken on the CPU of its waker. But a yield to an
/// unrelated busy thread loses a whole time slice, where a sleeper would be let back in at once. So
/// after one such yield the machine counts as *crowded* for a while, and the pool's pollers only spin.
///
/// Time is counted in spin hints, of which a CPU takes from 10 to 40 ns for one.
pub struct Poller<'a, P> {
    spent: u32,
    /// When the machine was last found crowded, in [`millis`]. `None` for a poller that gives up at once.
    crowded_at: Option<&'a Word>,
    platform: PhantomData<fn(P)>,
}

/// About what a sleep and a wake-up cost together.
const BUDGET: u32 = if cfg!(any(loom, shuttle)) { 1 } else { 1024 };
const SPINNING: u32 = 32;
const COST_OF_YIELD: u32 = 16;
/// So the rest of the budget is a few microseconds.
const COST_WHEN_CROWDED: u32 = 16;
const LONG_YIELD_MILLIS: usize = 2;
const CROWDED_MILLIS: usize = 128;

/// The clock in steps of about a millisecond, wrapping around. Zero is long enough ago.
fn millis<P: Platform>() -> usize {
    ((P::now().as_nanos() >> 20) as usize).wrapping_add(CROWDED_MILLIS)
}

impl<'a, P: Platform> Poller<'a, P> {
    /// A poller that gives up at once.
    pub const NONE: Self = Self::new(None);

    #[inline]
    pub const fn new(crowded_at: Option<&'a Word>) -> Self {
        Self { spent: 0, crowded_at, platform: PhantomData }
    }

    #[inline]
    pub fn has_time(&self) -> bool {
        self.crowded_at.is_some() && self.spent < BUDGET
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
            self.give_way();
        }
        true
    }

    fn give_way(&mut self) {
        let Some(crowded_at) = self.crowded_at else { return };
        let before = millis::<P>();
        if before.wrapping_sub(crowded_at.load(Relaxed)) < CROWDED_MILLIS {
            self.spent += COST_WHEN_CROWDED;
            return core::hint::spin_loop();
        }
        P::yield_now();
        self.spent += COST_OF_YIELD;
        let after = millis::<P>();
        if after.wrapping_sub(before) >= LONG_YIELD_MILLIS {
            crowded_at.store(after, Relaxed);
            self.spent = BUDGET;
        }
    }

    /// As [`finds`](Self::finds), but for a few microseconds at most, and without yielding.
    #[inline]
    pub fn spins_until(self, mut found: impl FnMut() -> bool) -> bool {
        self.has_time()
            && (0..BUDGET.min(3 * SPINNING)).any(|_| {
                core::hint::spin_loop();
                found()
            })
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
