//! A clock that never wraps, from a counter that does.

use core::cell::Cell;

use critical_section::Mutex;

/// Widens a 32-bit tick counter to 64 bits, for [`Platform::now`](super::Platform::now).
///
/// It counts a wrap only if it is read at least once between two. So a port's
/// [`wait`](super::Platform::wait) sleeps at most [`MAX_SLEEP`](Self::MAX_SLEEP) ticks at a time
/// when it has a deadline. Wraps that pass while nothing has a deadline do not matter.
///
/// ```
/// use crewpool::platform::WrappingClock;
///
/// static CLOCK: WrappingClock = WrappingClock::new();
/// let before = CLOCK.ticks(|| u32::MAX - 1);
/// assert_eq!(CLOCK.ticks(|| 3) - before, 5);
/// ```
#[derive(Debug)]
pub struct WrappingClock(Mutex<Cell<u64>>);

impl WrappingClock {
    /// The most ticks to sleep between two readings.
    pub const MAX_SLEEP: u32 = u32::MAX / 2;

    /// A clock at zero.
    pub const fn new() -> Self {
        Self(Mutex::new(Cell::new(0)))
    }

    /// The ticks so far. `read_counter` is called inside a critical section, so that readings
    /// arrive in order.
    #[inline]
    pub fn ticks(&self, read_counter: impl FnOnce() -> u32) -> u64 {
        critical_section::with(|section| {
            let ticks = self.0.borrow(section);
            let elapsed = read_counter().wrapping_sub(ticks.get() as u32);
            ticks.set(ticks.get() + u64::from(elapsed));
            ticks.get()
        })
    }
}

impl Default for WrappingClock {
    fn default() -> Self {
        Self::new()
    }
}
