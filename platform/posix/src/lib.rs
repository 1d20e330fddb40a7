//! Runs [`crewpool`] on POSIX threads whose stacks are part of the pool, each above a guard page.
//!
//! It is for Linux with glibc 2.30 or later, and is empty on other systems. Panics are caught only
//! with the `std` feature.
//!
//! ```
//! use crewpool::{Config, Fifo, Pool};
//! use crewpool_posix::Posix;
//!
//! static POOL: Pool<Posix<{ 256 * 1024 }>, 4, Fifo<64>> = Pool::new();
//!
//! POOL.start(Config::fixed(4).platform(Posix::new().name("resize")))?;
//! assert_eq!(POOL.submit(|| 6 * 7)?.join()?, 42);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![no_std]
#![cfg(all(target_os = "linux", target_env = "gnu"))]
#![allow(unsafe_code, reason = "a port is calls to the C library")]

mod clock;
mod linux;
mod signal;
mod stack;
mod thread;

use core::num::NonZeroUsize;
use core::time::Duration;

use crewpool::platform::{Backoff, Entry, Hosted, Instant, Platform, SpawnError, SpinLock, Wake};

pub use signal::Signal;
pub use thread::Thread;

#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Guide;

/// The POSIX platform, and the settings for its workers.
///
/// Each worker has `BYTES` of the pool for its stack. The guard page and alignment take two pages
/// of that, and the C library takes room for the program's thread-locals. If too little is left,
/// no worker starts; a size that is too small on any machine does not compile:
///
/// ```compile_fail,E0080
/// static POOL: crewpool::Pool<crewpool_posix::Posix<4096>, 1> = crewpool::Pool::new();
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Posix<const BYTES: usize> {
    name: &'static str,
    on_start: Option<fn(usize)>,
}

impl<const BYTES: usize> Posix<BYTES> {
    /// Threads named `crewpool-0`, `crewpool-1` and so on.
    pub const fn new() -> Self {
        Self { name: "crewpool", on_start: None }
    }

    /// Names each thread `name`, a hyphen and its slot's number. `name` is cut so that all of it
    /// fits the 15 bytes that Linux keeps.
    #[must_use]
    pub const fn name(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    /// Calls `callback` with the slot's number on each new thread, before its first job. A panic in
    /// it ends the program.
    ///
    /// This is the place to set a priority, an affinity or a signal mask, which a worker otherwise
    /// inherits from whichever thread made the pool grow.
    #[must_use]
    pub const fn on_start(self, callback: fn(usize)) -> Self {
        Self { on_start: Some(callback), ..self }
    }
}

impl<const BYTES: usize> Default for Posix<BYTES> {
    fn default() -> Self {
        Self::new()
    }
}

impl<const BYTES: usize> Backoff for Posix<BYTES> {
    fn yield_now() {
        // SAFETY: it has no preconditions.
        unsafe { libc::sched_yield() };
    }

    fn nap() {
        clock::sleep(Duration::from_micros(20));
    }
}

// SAFETY: `thread` and `signal` argue each promise where they keep it. Nothing here unwinds.
unsafe impl<const BYTES: usize> Platform for Posix<BYTES> {
    type Scale = Hosted;
    type Lock = SpinLock<Self>;
    type Thread = Thread<BYTES>;
    type Signal = Signal;

    const VACANT: Thread<BYTES> = Thread::vacant();

    fn check(&self) -> Result<(), &'static str> {
        stack::Stack::<BYTES>::check()
    }

    unsafe fn spawn(&self, thread: &Thread<BYTES>, entry: Entry) -> Result<(), SpawnError> {
        // SAFETY: the caller's promises are passed on.
        unsafe { thread.spawn(*self, entry) }
    }

    unsafe fn reap(thread: &Thread<BYTES>) {
        // SAFETY: the caller's promises are passed on.
        unsafe { thread.join() }
    }

    #[inline]
    fn current_thread() -> *const () {
        thread::current()
    }

    #[inline]
    fn with_signal<R>(wait: impl FnOnce(&Signal) -> R) -> R {
        Signal::with(wait)
    }

    #[inline]
    unsafe fn wait(signal: &Signal, deadline: Option<Instant>) -> Wake {
        signal.wait(deadline)
    }

    #[inline]
    unsafe fn notify(signal: *const Signal) {
        // SAFETY: the caller's promises are passed on.
        unsafe { Signal::notify(signal) }
    }

    #[inline]
    fn now() -> Instant {
        clock::now()
    }

    fn resolution() -> Duration {
        clock::resolution()
    }

    fn cpus() -> Option<NonZeroUsize> {
        linux::cpus()
    }

    fn yield_now() {
        <Self as Backoff>::yield_now();
    }
}
