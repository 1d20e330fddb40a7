//! The run state and the number of workers, in one word.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::config::Count;
use crate::sync::Word;

/// Where a pool is in its life. It only ever moves forward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(u8)]
pub enum RunState {
    /// It has not been started.
    New,
    /// It takes jobs.
    Running,
    /// It takes no more jobs, and runs those that it has.
    Shutdown,
    /// It starts no more jobs, and has asked the running ones to stop.
    Stop,
    /// Its workers have left, and its terminated hook is running.
    Tidying,
    /// It has ended.
    Terminated,
}

/// Written only under the state lock, and read anywhere.
pub struct Control(Word);

const STATE_BITS: u32 = 3;
const STATE_MASK: usize = (1 << STATE_BITS) - 1;

impl Control {
    #[allow(clippy::declare_interior_mutable_const, reason = "an initialiser")]
    pub const NEW: Self = Self(Word::zero());

    #[inline]
    pub fn run_state(&self) -> RunState {
        // Acquire pairs with the Release in `advance_to`: whoever sees `Terminated` sees all jobs' work.
        match self.0.load(Acquire) & STATE_MASK {
            0 => RunState::New,
            1 => RunState::Running,
            2 => RunState::Shutdown,
            3 => RunState::Stop,
            4 => RunState::Tidying,
            _ => RunState::Terminated,
        }
    }

    /// Counts those being started too.
    #[inline]
    pub fn workers(&self) -> Count {
        (self.0.load(Relaxed) >> STATE_BITS) as Count
    }

    /// Moves on to `state`, and says whether it had not been reached before.
    #[inline]
    pub fn advance_to(&self, state: RunState) -> bool {
        let advances = self.run_state() < state;
        if advances {
            self.0.store(self.0.load(Relaxed) & !STATE_MASK | state as usize, Release);
        }
        advances
    }

    #[inline]
    pub fn set_workers(&self, workers: Count) {
        self.0
            .store(self.0.load(Relaxed) & STATE_MASK | usize::from(workers) << STATE_BITS, Release);
    }
}
