//! Checks that a port keeps the rules of [`Platform`].
//!
//! ```
//! use crewpool::platform::{Std, conformance::Suite};
//!
//! static SUITE: Suite<Std> = Suite::new();
//!
//! SUITE.run(Std::new(), std::thread::sleep)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The suite needs no allocator, and works with a coarse tick and strict priorities. It cannot
//! check calls from an interrupt, and finds races only as often as they happen.

// Three threads take part. The *lead*, in slot 0, makes the calls that a broken port could hang
// in. Its *partner*, in slot 1, is started for the checks that need two. The *caller* of `run`
// watches the lead, and trusts nothing of the port's until the lead has tried it.

mod check;
mod clock;
mod lock;
mod rule;
mod signals;
mod stage;
mod threads;

use core::fmt;
use core::time::Duration;

use super::Platform;
pub use rule::{Broken, Rule};
use stage::Stage;

/// The conformance suite for `P`, to be kept in a `static`. It is two worker slots and a few words.
pub struct Suite<P: Platform>(Stage<P>);

impl<P: Platform> Suite<P> {
    /// A suite that has not run.
    pub const fn new() -> Self {
        Self(Stage::new())
    }

    /// The suite's worker slots, for a port whose threads must be created beforehand.
    pub fn threads(&self) -> &[P::Thread] {
        self.0.threads()
    }

    /// Checks each [`Rule`] on threads with the settings in `platform`, in about a second.
    ///
    /// `sleep` is the system's own way to let other threads run for a while, rounded up to ticks.
    /// It must not go through the port, since it is what the port is measured against.
    ///
    /// A suite that has passed can run again. Under strict priorities, run it with workers below
    /// the caller's priority and with workers above it.
    ///
    /// # Errors
    ///
    /// The first rule that the port broke, or that took over ten seconds to check. The suite's
    /// threads are then left asleep, and further runs give the same error.
    pub fn run(&'static self, platform: P, sleep: fn(Duration)) -> Result<(), Broken> {
        if !P::may_block() {
            return Err(Broken { rule: Rule::NotInterrupt, hung: false });
        }
        self.0.run(platform, sleep)
    }
}

impl<P: Platform> Default for Suite<P> {
    fn default() -> Self {
        Self::new()
    }
}

impl<P: Platform> fmt::Debug for Suite<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Suite").finish_non_exhaustive()
    }
}
