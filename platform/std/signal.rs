//! A one-shot signal on top of `thread::park`.
//!
//! The thread's own token is shared with whatever else runs on it, so it only ends the sleep: the
//! notification itself is in `state`.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread::{self, Thread};

use super::{Instant, Platform, Std, Wake};

/// The waiter is awake and will look at the state again, so notifying it takes no system call.
const AWAKE: u8 = 0;
/// The waiter may be parked. It has set `thread`.
const PARKED: u8 = 1;
const NOTIFIED: u8 = 2;

/// What a thread of [`Std`] sleeps on.
pub struct Signal {
    state: AtomicU8,
    thread: OnceLock<Thread>,
}

/// Asking panics once `std` has cleaned up after the thread. A wait must not unwind, so that aborts.
#[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
extern "C" fn current_thread() -> Thread {
    thread::current()
}

impl Signal {
    #[inline]
    pub(super) fn new() -> Self {
        Self { state: AtomicU8::new(AWAKE), thread: OnceLock::new() }
    }

    pub(super) fn wait(&self, deadline: Option<Instant>) -> Wake {
        // Acquire pairs with the Release of either write of `NOTIFIED`.
        while self.state.load(Acquire) != NOTIFIED {
            let timeout = match deadline {
                Some(Instant::ZERO) => return Wake::TimedOut,
                deadline => deadline.map(|deadline| deadline - Std::now()),
            };
            if timeout.is_some_and(|timeout| timeout.is_zero()) {
                return Wake::TimedOut;
            }
            self.thread.get_or_init(|| current_thread());
            // Release publishes `thread` to the notifier that sees `PARKED`.
            if self.state.compare_exchange(AWAKE, PARKED, Release, Acquire) != Err(NOTIFIED) {
                timeout.map_or_else(thread::park, thread::park_timeout);
            }
        }
        Wake::Notified
    }

    /// # Safety
    ///
    /// The signal must live until its waiter has seen the notification.
    pub(super) unsafe fn notify(signal: *const Self) {
        // SAFETY: `NOTIFIED` is not written yet. The reference covers only the atomic, which may be
        // freed as soon as it is.
        let state = unsafe { &(*signal).state };
        if state.compare_exchange(AWAKE, NOTIFIED, Release, Acquire).is_err() {
            // SAFETY: `NOTIFIED` is still not written.
            let thread = unsafe { &(*signal).thread }.get().cloned();
            state.store(NOTIFIED, Release);
            thread.iter().for_each(Thread::unpark);
        }
    }
}
