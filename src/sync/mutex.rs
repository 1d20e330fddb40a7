//! Data behind a platform's [`Lock`].
//!
//! A critical section does not detect misuse, so the crate keeps two rules: guards are dropped in
//! reverse order, and no mutex is locked twice. The second follows from running no user code under
//! a lock, and from the order in `scheduler`.

#![allow(unsafe_code, reason = "turns a raw lock into exclusive access")]

use core::cell::UnsafeCell;
use core::marker::PhantomData;
use core::mem::DropGuard;
use core::ops::{Deref, DerefMut};

use crate::platform::{Lock, Platform};

/// A `T` that one thread at a time may use.
#[repr(C)]
pub struct Mutex<P: Platform, T> {
    lock: P::Lock,
    data: UnsafeCell<T>,
}

// SAFETY: the lock hands the data to one thread at a time.
unsafe impl<P: Platform, T: Send> Sync for Mutex<P, T> {}

impl<P: Platform, T> Mutex<P, T> {
    pub const fn new(data: T) -> Self {
        Self { lock: P::Lock::UNLOCKED, data: UnsafeCell::new(data) }
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_, P, T> {
        Guard {
            mutex: self,
            // SAFETY: by the two rules above.
            restore: unsafe { self.lock.lock() },
            on_this_thread: PhantomData,
        }
    }

    /// Locks while the caller holds `_outer`, which costs nothing where one lock excludes all.
    #[inline(always)]
    pub fn lock_inside<U>(&self, _outer: &Guard<'_, P, U>) -> InnerGuard<'_, P, T> {
        InnerGuard { mutex: self, _guard: (!P::Lock::IS_GLOBAL).then(|| self.lock()) }
    }
}

/// Access to the data of a locked [`Mutex`].
pub struct Guard<'a, P: Platform, T> {
    mutex: &'a Mutex<P, T>,
    restore: <P::Lock as Lock>::Restore,
    on_this_thread: PhantomData<*mut T>,
}

impl<'a, P: Platform, T> Guard<'a, P, T> {
    /// Releases the lock, which must be the only one held, for the length of `action`.
    #[inline(always)]
    pub fn unlocked<R>(&mut self, action: impl FnOnce() -> R) -> R {
        // SAFETY: the guard holds the lock, and stays borrowed until `_relock` has it back.
        unsafe { self.mutex.lock.unlock(self.restore) };
        let _relock = DropGuard::new(self, |guard| {
            // SAFETY: the lock was released just above, and the guard will release it again.
            guard.restore = unsafe { guard.mutex.lock.lock() };
        });
        action()
    }

    pub fn mutex(&self) -> &'a Mutex<P, T> {
        self.mutex
    }
}

impl<P: Platform, T> Deref for Guard<'_, P, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the guard holds the lock.
        unsafe { &*self.mutex.data.get() }
    }
}

impl<P: Platform, T> DerefMut for Guard<'_, P, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the guard holds the lock, and is borrowed exclusively.
        unsafe { &mut *self.mutex.data.get() }
    }
}

impl<P: Platform, T> Drop for Guard<'_, P, T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the guard holds the lock, and guards are dropped in reverse order.
        unsafe { self.mutex.lock.unlock(self.restore) }
    }
}

/// Access to the data of a [`Mutex`] that was locked inside another.
pub struct InnerGuard<'a, P: Platform, T> {
    mutex: &'a Mutex<P, T>,
    _guard: Option<Guard<'a, P, T>>,
}

impl<P: Platform, T> Deref for InnerGuard<'_, P, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: this guard holds the lock, or the outer one, which is dropped later, keeps all out.
        unsafe { &*self.mutex.data.get() }
    }
}

impl<P: Platform, T> DerefMut for InnerGuard<'_, P, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `deref`, and the guard is borrowed exclusively.
        unsafe { &mut *self.mutex.data.get() }
    }
}
