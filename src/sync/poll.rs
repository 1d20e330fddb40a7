//! Waiting a moment without sleeping.

use core::marker::PhantomData;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use super::Word;
use crate::platform::{Platform, Traits};
use crate::time::{Instant, Span};

/// Paces a thread that looks for something a bounded number of times before it sleeps.
///
/// It spins at first, for a quick answer from another CPU. Then it yields between looks, since the
/// system often queues a thread that has just been woken on the CPU of its waker. But a yield to an
/// unrelated busy thread loses a whole time slice, where a sleeper would be let back in at once. So
/// after two such yields the machine counts as *crowded* for a while, and the pool's pollers only spin.
///
/// Time is counted in spin hints, of which a CPU takes from 10 to 40 ns for one.
pub struct Poller<'a, P> {
    spent: u32,
    interval: u32,
    /// Whether a yield has let another thread run, which shows that the CPU is shared.
    pub shared_cpu: bool,
    /// Whether a yield has lost a time slice, and nobody has [reported](Self::report_crowding) it.
    pub lost_slice: bool,
    /// When a yield last lost a time slice, in [`millis`]. `None` for a poller that gives up at once.
    crowded_at: Option<&'a Word>,
    platform: PhantomData<fn(P)>,
}

/// About what a sleep and a wake-up cost together.
const BUDGET: u32 = if cfg!(any(loom, shuttle)) { 1 } else { 1024 };
const SPINNING: u32 = 32;
const COST_OF_YIELD: u32 = 16;
/// So the rest of the budget is a few microseconds.
const COST_WHEN_CROWDED: u32 = 16;
/// A yield that takes this long ran another thread, or gave one a whole turn.
const SWITCH: Span = Span::of(Duration::from_nanos(1500));
const TIME_SLICE: Span = Span::of(Duration::from_micros(1500));
const CROWDED_MILLIS: usize = 128;
const SOON_MILLIS: usize = 12;
/// The low bit of `crowded_at`.
const CONFIRMED: usize = 1;

/// The clock in about milliseconds, even, and wrapping around.
fn millis(now: Instant) -> usize {
    (now.as_nanos() >> 20) as usize & !CONFIRMED
}

#[inline]
fn spin(hints: u32) {
    (0..hints).for_each(|_| core::hint::spin_loop());
}

impl<'a, P: Platform> Poller<'a, P> {
    /// A poller that gives up at once.
    pub const NONE: Self = Self::new(None);

    #[inline]
    pub const fn new(crowded_at: Option<&'a Word>) -> Self {
        Self {
            spent: 0,
            interval: 1,
            shared_cpu: false,
            lost_slice: false,
            crowded_at,
            platform: PhantomData,
        }
    }

    /// Yields once and does not spin, which on a single CPU lets the other side finish its batch.
    #[inline]
    pub fn only_yielding(self) -> Self {
        Self { spent: BUDGET - 1, ..self }
    }

    /// Pauses for about this many spin hints between looks, instead of one.
    #[inline]
    pub fn looking_every(self, hints: u32) -> Self {
        Self { interval: hints.clamp(1, SPINNING - 1), ..self }
    }

    #[inline]
    pub fn has_time(&self) -> bool {
        P::Scale::POLLS && self.crowded_at.is_some() && self.spent < BUDGET
    }

    /// Pauses before the next look, or says that it is time to sleep.
    #[inline]
    pub fn pause(&mut self) -> bool {
        self.pause_for(self.interval)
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
            spin(hints);
        } else {
            self.give_way();
        }
        true
    }

    /// Yields, unless the machine is crowded.
    pub fn give_way(&mut self) {
        let Some(crowded_at) = self.crowded_at else { return };
        let before = P::now();
        let last = crowded_at.load(Relaxed);
        if last & CONFIRMED != 0 && millis(before).wrapping_sub(last & !CONFIRMED) < CROWDED_MILLIS
        {
            self.spent += COST_WHEN_CROWDED;
            // Perhaps nothing came because this thread kept the other off the CPU.
            self.shared_cpu |= self.spent >= BUDGET;
            return spin(1);
        }
        P::yield_now();
        self.spent += COST_OF_YIELD;
        let after = P::now();
        self.shared_cpu |= after.since(before) >= SWITCH;
        if after.since(before) >= TIME_SLICE {
            (self.lost_slice, self.spent) = (true, BUDGET);
        }
    }

    /// Marks the machine as crowded if a yield has lost a time slice.
    #[inline]
    pub fn report_crowding(&mut self) {
        if let Some(crowded_at) = self.crowded_at.filter(|_| core::mem::take(&mut self.lost_slice))
        {
            // One lost slice happens anywhere, so it takes a second soon after, or soon after the last spell.
            let (now, last) = (millis(P::now()), crowded_at.load(Relaxed));
            let soon =
                if last & CONFIRMED == 0 { SOON_MILLIS } else { CROWDED_MILLIS + SOON_MILLIS };
            let confirmed = if now.wrapping_sub(last & !CONFIRMED) < soon { CONFIRMED } else { 0 };
            crowded_at.store(now | confirmed, Relaxed);
        }
    }

    /// As [`finds`](Self::finds), but for some microseconds at most, and without yielding.
    #[inline]
    pub fn spins_until(self, mut found: impl FnMut() -> bool) -> bool {
        self.has_time()
            && self.spent < SPINNING
            && (0..BUDGET.min((4 * SPINNING / self.interval).max(12))).any(|_| {
                spin(self.interval);
                found()
            })
    }

    /// Pauses and looks until `found` says so or the budget is spent, and says which.
    #[inline]
    pub fn finds(mut self, mut found: impl FnMut() -> bool) -> bool {
        while self.pause() {
            self.report_crowding();
            if found() {
                return true;
            }
        }
        false
    }
}
