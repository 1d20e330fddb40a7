//! The monotonic clock, which setting the date does not move.

use core::ffi::c_int;
use core::time::Duration;
use core::{mem, ptr};

use crewpool::platform::Instant;
use libc::{clockid_t, time_t, timespec};

pub const CLOCK: clockid_t = libc::CLOCK_MONOTONIC;

pub fn now() -> Instant {
    Instant::ZERO + query(libc::clock_gettime)
}

/// A nanosecond, or a tick on a kernel without high-resolution timers.
pub fn resolution() -> Duration {
    query(libc::clock_getres)
}

/// A signal may cut it short.
pub fn sleep(duration: Duration) {
    // SAFETY: the time is valid, and the remainder may be null.
    unsafe { libc::nanosleep(&to_timespec(duration), ptr::null_mut()) };
}

/// Saturates where `time_t` has 32 bits.
pub fn to_timespec(duration: Duration) -> timespec {
    // SAFETY: it is all integers. Some targets have private padding, which rules out a literal.
    let mut time: timespec = unsafe { mem::zeroed() };
    time.tv_sec = duration.as_secs().try_into().unwrap_or(time_t::MAX);
    time.tv_nsec = duration.subsec_nanos() as _;
    time
}

fn query(function: unsafe extern "C" fn(clockid_t, *mut timespec) -> c_int) -> Duration {
    let mut time = to_timespec(Duration::ZERO);
    // SAFETY: both functions only write to `time`. They fail only for an unknown clock.
    unsafe { function(CLOCK, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
