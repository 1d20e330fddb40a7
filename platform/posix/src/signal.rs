//! A one-shot signal on an unnamed semaphore.
//!
//! Unlike a condition variable, a semaphore remembers an early notification and needs no mutex, so
//! notifying never waits for a thread of lower priority.

use core::cell::UnsafeCell;
use core::ffi::{c_int, c_long};
use core::mem::MaybeUninit;

use crewpool::platform::{Instant, Wake};
use libc::{clockid_t, sem_t, timespec};

use crate::clock;

// The `libc` crate does not declare it.
unsafe extern "C" {
    fn sem_clockwait(semaphore: *mut sem_t, clock: clockid_t, deadline: *const timespec) -> c_int;
}

const _: () = assert!(
    size_of::<libc::time_t>() == size_of::<c_long>(),
    "with a 64-bit `time_t` on a 32-bit CPU, `sem_clockwait` may need another symbol"
);

/// What a thread of [`Posix`](crate::Posix) sleeps on.
#[derive(Debug)]
#[repr(transparent)]
pub struct Signal(UnsafeCell<MaybeUninit<sem_t>>);

impl Signal {
    /// Lends a signal, since a semaphore must not move once it is initialised.
    #[inline]
    pub(crate) fn with<R>(wait: impl FnOnce(&Self) -> R) -> R {
        let signal = Self(UnsafeCell::new(MaybeUninit::uninit()));
        // SAFETY: the memory is this call's own. A private semaphore at zero cannot fail to start.
        unsafe { libc::sem_init(signal.semaphore(), 0, 0) };
        wait(&signal)
    }

    fn semaphore(&self) -> *mut sem_t {
        self.0.get().cast()
    }

    pub(crate) fn wait(&self, deadline: Option<Instant>) -> Wake {
        // A call fails at the deadline or for a signal handler. The clock tells which.
        loop {
            // The pool polls with `Instant::ZERO`, so that costs no reading of the clock.
            let is_late = deadline.is_some_and(|at| at == Instant::ZERO || clock::now() >= at);
            // SAFETY: `with` initialised the semaphore, and the time is valid.
            let status = unsafe {
                match deadline.map(|at| clock::to_timespec(at - Instant::ZERO)) {
                    _ if is_late => libc::sem_trywait(self.semaphore()),
                    Some(at) => sem_clockwait(self.semaphore(), clock::CLOCK, &at),
                    None => libc::sem_wait(self.semaphore()),
                }
            };
            if status == 0 {
                return Wake::Notified;
            }
            if is_late {
                return Wake::TimedOut;
            }
        }
    }

    /// # Safety
    ///
    /// The signal must live until its waiter has seen the notification.
    pub(crate) unsafe fn notify(signal: *const Self) {
        // SAFETY: a `Signal` is its semaphore. Once glibc has added the token, it uses only the
        // address, to wake a futex, so the waiter is free to destroy it.
        unsafe { libc::sem_post(signal.cast_mut().cast()) };
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        // SAFETY: `with` initialised it, and the only thread that waits on it is this one.
        unsafe { libc::sem_destroy(self.semaphore()) };
    }
}
