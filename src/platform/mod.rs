//! How a pool reaches threads, sleep and time.
//!
//! Users only name a platform, as in `Pool<Std, 4>`. Everything else here is for the author of a
//! port; `docs/porting.md` walks through one.

#![allow(unsafe_code, reason = "soundness rests on the contract that a port signs here")]

mod clock;
pub mod conformance;
mod entry;
mod lock;
mod scale;
#[cfg(feature = "std")]
#[path = "../../platform/std/mod.rs"]
mod std;

use core::fmt;
use core::num::NonZeroUsize;
use core::time::Duration;

#[cfg(feature = "std")]
pub use self::std::Std;
pub use crate::time::Instant;
pub use clock::WrappingClock;
pub use entry::Entry;
pub use lock::{Backoff, CriticalSection, Lock, SpinLock};
pub use scale::{Embedded, Hosted, Scale};

pub(crate) use entry::Body;
pub(crate) use scale::Traits;

use crate::time::Span;

/// The threads, sleep and clock of one operating system.
///
/// A value of the type holds the settings for new threads, such as a name or a priority, and is
/// given to the pool through [`Config::platform`](crate::Config::platform). The pool clones it under
/// a lock, so that must be quick.
///
/// # Safety
///
/// The pool keeps waiters and borrowed jobs on threads' stacks, and is sound only if every item
/// does what its documentation says. No function may unwind.
pub unsafe trait Platform: Clone + Default + Send + 'static {
    /// [`Embedded`] or [`Hosted`]: whether memory or speed is the scarcer.
    type Scale: Scale;

    /// What guards the pool's state: [`CriticalSection`], a [`SpinLock`] or the port's own.
    type Lock: Lock;

    /// One worker slot's storage, such as a stack and a control block. It is part of the pool and
    /// does not move once the pool has started.
    type Thread: Send + Sync;

    /// A slot that holds no thread. All zeros or uninitialised, so that a pool lands in `.bss`.
    const VACANT: Self::Thread;

    /// What one thread sleeps on until another notifies it.
    type Signal;

    /// Whether [`spawn`](Self::spawn) can fail once [`check`](Self::check) has passed. Where it
    /// cannot, a submitter never has to wait to learn whether the first worker really started.
    const SPAWN_CAN_FAIL: bool = true;

    /// Says why no thread could ever start with these settings, if so. A pool then refuses to start.
    ///
    /// # Errors
    ///
    /// A sentence that names the setting.
    fn check(&self) -> Result<(), &'static str> {
        Ok(())
    }

    /// Starts a thread that calls [`Entry::run`]. What was written before the call is visible to it.
    /// After an error, `entry` must not have run and never will, and the slot is still vacant.
    ///
    /// # Safety
    ///
    /// `thread` is vacant or reaped, nothing else spawns into or reaps it during the call, and it
    /// stays in place until it is reaped. No lock is held, and [`may_block`](Self::may_block) holds.
    unsafe fn spawn(&self, thread: &Self::Thread, entry: Entry) -> Result<(), SpawnError>;

    /// Waits until the slot's thread has left its stack for good, which makes the slot vacant.
    /// The thread may not have returned from [`Entry::run`] yet, and may have a lower priority than
    /// the caller, so this must sleep rather than spin. Afterwards, all that it wrote is visible.
    ///
    /// # Safety
    ///
    /// `thread` was spawned into and not reaped since, and nothing else spawns into or reaps it
    /// during the call. The caller is another thread, holds no lock, and [may block](Self::may_block).
    unsafe fn reap(thread: &Self::Thread);

    /// Starts a fresh thread to take over the caller's slot after a panic; reaping the slot then
    /// covers both. By default this fails, as it must where the slot holds the stack, and the old
    /// thread carries on.
    ///
    /// # Safety
    ///
    /// The caller is the thread in `thread`, holds no lock, and on success returns from
    /// [`Entry::run`] at once. The `spawn` of the caller may not have returned yet, and the new thread
    /// may be replaced or reaped before this returns: a port that has this needs a lock in the slot.
    unsafe fn replace(&self, thread: &Self::Thread, entry: Entry) -> Result<(), SpawnError> {
        let _ = (thread, entry);
        Err(SpawnError)
    }

    /// An address that is the same on every call from one thread, and that no other live thread
    /// gives. For a thread started by [`spawn`](Self::spawn) it lies within its `Thread`, which
    /// therefore has a size, from before [`Entry::run`] for as long as the thread runs any code: that
    /// is how a pool knows its own workers. In an interrupt it lies in no slot.
    fn current_thread() -> *const ();

    /// Calls `wait` with a signal for the calling thread that has not been notified. A lock is held
    /// before and after `wait`, so making and destroying the signal must not block.
    fn with_signal<R>(wait: impl FnOnce(&Self::Signal) -> R) -> R;

    /// Sleeps until the signal is notified or [`now`](Self::now) has reached `deadline`.
    ///
    /// A notification that came before the call counts, even if the deadline has passed. There are no
    /// spurious returns: loop if the system has them. After [`Wake::Notified`], what the notifier wrote
    /// beforehand is visible. Only the signal's own thread calls this: perhaps again after `TimedOut`,
    /// but never after `Notified`.
    ///
    /// # Safety
    ///
    /// [`may_block`](Self::may_block) holds.
    unsafe fn wait(signal: &Self::Signal, deadline: Option<Instant>) -> Wake;

    /// Notifies a signal without blocking, from a thread or an interrupt.
    ///
    /// The waiter may see the notification and destroy the signal before this returns, so the step
    /// that publishes it must be the last to touch the signal.
    ///
    /// # Safety
    ///
    /// The signal is notified only once, and lives until [`wait`](Self::wait) reports it.
    unsafe fn notify(signal: *const Self::Signal);

    /// Reads a clock that never goes back and never wraps. [`WrappingClock`] makes one from a tick
    /// counter. It may be called with a lock held, and from an interrupt.
    fn now() -> Instant;

    /// How far [`now`](Self::now) can lag behind true time: one tick, for a tick counter. The pool
    /// adds it to each delay, so that none is cut short.
    fn resolution() -> Duration {
        Duration::ZERO
    }

    /// Whether the caller is an interrupt handler rather than a thread. It is asked for every job.
    fn in_interrupt() -> bool {
        false
    }

    /// Whether the caller may sleep: it is a thread, and has not masked interrupts or stopped the
    /// scheduler. On the [`Embedded`] scale it is asked only off the fast path. No lock is held.
    fn may_block() -> bool {
        !Self::in_interrupt()
    }

    /// How many CPUs this program may use, if it is known. It sets the default size of a pool, and
    /// the threads of a [`Hosted`] pool spin briefly before they sleep only if there are several.
    fn cpus() -> Option<NonZeroUsize> {
        None
    }

    /// Lets another runnable thread have the CPU. A thread that polls calls this, since the one that
    /// it waits for may be queued behind it.
    fn yield_now() {}
}

/// Why [`Platform::wait`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wake {
    /// The signal was notified.
    Notified,
    /// The deadline has passed.
    TimedOut,
}

/// The platform could not start a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpawnError;

impl fmt::Display for SpawnError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the platform could not start a thread")
    }
}

impl core::error::Error for SpawnError {}

/// [`Platform::wait`], for code in this crate that has asked [`Platform::may_block`] on its way here.
#[inline(always)]
pub(crate) fn wait<P: Platform>(signal: &P::Signal, deadline: Option<Instant>) -> Wake {
    // SAFETY: every public call that can sleep asks first, and a worker may always block.
    unsafe { P::wait(signal, deadline) }
}

/// The first reading of `P`'s clock at which `delay` has surely passed since the reading `start`.
pub(crate) fn after<P: Platform>(start: Instant, delay: Span) -> Instant {
    if delay == Span::ZERO { start } else { start.plus(delay) + P::resolution() }
}

/// When a timeout that starts now runs out.
pub(crate) fn deadline<P: Platform>(timeout: Duration) -> Instant {
    after::<P>(P::now(), timeout.into())
}

/// Whether `deadline` has come. Does not read the clock for a wait without one.
pub(crate) fn has_passed<P: Platform>(deadline: Instant) -> bool {
    deadline != Instant::NEVER && P::now() >= deadline
}
