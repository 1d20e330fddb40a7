//! The locks that a port can choose from.

use core::marker::PhantomData;

use spin::mutex::SpinMutex;

/// Guards a pool's state for a few dozen instructions at a time.
///
/// The pool never sleeps or runs user code while it holds one. It nests different locks, and
/// releases them in reverse order on the same thread.
///
/// # Safety
///
/// While one thread or interrupt holds a lock, no other may, on any core. Taking it has `Acquire`
/// ordering and releasing it `Release`.
pub unsafe trait Lock: Send + Sync + 'static {
    /// A lock that nobody holds. All zeros, so that a pool lands in `.bss`.
    const UNLOCKED: Self;

    /// What releasing needs to know, such as the previous interrupt mask.
    type Restore: Copy;

    /// Whether holding one such lock excludes the holders of all others, as masking interrupts does.
    const IS_GLOBAL: bool = false;

    /// Takes the lock.
    ///
    /// # Safety
    ///
    /// The caller does not hold this lock, and will release it before any that it holds already.
    unsafe fn lock(&self) -> Self::Restore;

    /// Releases the lock.
    ///
    /// # Safety
    ///
    /// `restore` comes from the caller's latest [`lock`](Self::lock) that is not yet released.
    unsafe fn unlock(&self, restore: Self::Restore);
}

/// The program's one [`critical_section`], for microcontrollers.
///
/// The final binary supplies the implementation. It must mask every interrupt that uses the pool.
#[derive(Debug)]
pub struct CriticalSection;

// SAFETY: a critical section excludes everything else, with the orderings asked for.
unsafe impl Lock for CriticalSection {
    const UNLOCKED: Self = Self;
    const IS_GLOBAL: bool = true;
    type Restore = critical_section::RestoreState;

    #[inline(always)]
    unsafe fn lock(&self) -> Self::Restore {
        // SAFETY: the caller releases in nested order.
        unsafe { critical_section::acquire() }
    }

    #[inline(always)]
    unsafe fn unlock(&self, restore: Self::Restore) {
        // SAFETY: the caller passes the state of the innermost section.
        unsafe { critical_section::release(restore) }
    }
}

/// How a thread gets out of the way of one that holds a [`SpinLock`].
pub trait Backoff: 'static {
    /// Lets another runnable thread have the CPU.
    fn yield_now();

    /// Really sleeps, so that a holder of lower priority can run: for some tens of microseconds, or
    /// for a tick where the system spins through anything shorter.
    fn nap();
}

/// A lock for threads on a time-sharing system, which costs one atomic operation when it is free.
///
/// A waiter spins briefly, then yields, then sleeps between attempts, so it is safe under strict
/// priorities. It cannot be used from an interrupt or a signal handler.
#[derive(Debug)]
pub struct SpinLock<B>(SpinMutex<()>, PhantomData<fn(B)>);

impl<B: Backoff> SpinLock<B> {
    /// Attempts after a pause that doubles each time. Staying away lets the holder take the lock
    /// many times over from its own cache, which is faster for both than taking turns.
    const SPINS: u32 = 6;
    const YIELDS: u32 = 4;

    #[inline]
    fn try_lock(&self) -> bool {
        self.0.try_lock().map(core::mem::forget).is_some()
    }

    #[cold]
    fn lock_contended(&self) {
        for attempt in (0..Self::SPINS + Self::YIELDS).chain(core::iter::repeat(u32::MAX)) {
            if attempt < Self::SPINS {
                (0..2 << attempt).for_each(|_| core::hint::spin_loop());
            } else if attempt < Self::SPINS + Self::YIELDS {
                B::yield_now();
            } else {
                B::nap();
            }
            if !self.0.is_locked() && self.try_lock() {
                return;
            }
        }
    }
}

// SAFETY: `lock` returns only with the `SpinMutex` held, which has the orderings asked for.
unsafe impl<B: Backoff> Lock for SpinLock<B> {
    const UNLOCKED: Self = Self(SpinMutex::new(()), PhantomData);
    type Restore = ();

    #[inline]
    unsafe fn lock(&self) {
        if !self.try_lock() {
            self.lock_contended();
        }
    }

    #[inline]
    unsafe fn unlock(&self, (): ()) {
        // SAFETY: the caller holds the lock, whose guard `try_lock` forgot.
        unsafe { self.0.force_unlock() }
    }
}
