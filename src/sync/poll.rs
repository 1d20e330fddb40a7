//! Waiting a moment without sleeping.

/// Paces a thread that looks for something a bounded number of times before it sleeps.
///
/// Each look takes a cache line away from the thread that is about to write it, so the pauses
/// start short, for a quick answer, and then grow.
pub struct Poller {
    /// Spin hints spent so far.
    spent: u32,
    budget: u32,
}

impl Poller {
    /// About what a sleep and a wake-up cost together: 10 to 40 µs, by the CPU.
    const BUDGET: u32 = if cfg!(any(loom, shuttle)) { 1 } else { 1024 };
    const LONGEST_PAUSE: u32 = 16;

    /// A poller that gives up at once unless `worthwhile`.
    #[inline]
    pub fn new(worthwhile: bool) -> Self {
        Self { spent: 0, budget: if worthwhile { Self::BUDGET } else { 0 } }
    }

    /// A quarter of the budget, for a thread whose CPU the others may need.
    #[inline]
    pub fn brief(self) -> Self {
        Self { budget: self.budget.div_ceil(4), ..self }
    }

    #[inline]
    pub fn has_time(&self) -> bool {
        self.spent < self.budget
    }

    /// Pauses before the next look, or says that it is time to sleep.
    #[inline]
    pub fn pause(&mut self) -> bool {
        self.pause_for((self.spent / 16).clamp(1, Self::LONGEST_PAUSE))
    }

    /// As [`pause`](Self::pause), but long enough for the other side to get well ahead.
    #[inline]
    pub fn stand_back(&mut self) -> bool {
        self.pause_for(Self::LONGEST_PAUSE)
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

    #[inline]
    fn pause_for(&mut self, hints: u32) -> bool {
        if !self.has_time() {
            return false;
        }
        self.spent += hints;
        (0..hints).for_each(|_| core::hint::spin_loop());
        true
    }
}
