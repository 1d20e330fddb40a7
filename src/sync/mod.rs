//! What threads share: atomics, a mutex, and lists of sleepers.

mod atomic;
mod mutex;
mod poll;
mod wait;

pub use atomic::{Flag, Word, fence};
pub use mutex::{Guard, Mutex};
pub use poll::Poller;
pub use wait::{Key, Line, Lines, TaskWaiter, Wakeup, sleep};

use crate::platform::Traits;

/// A value on cache lines of its own, where the scale `C` has caches.
#[repr(C)]
pub struct Padded<C: Traits, T> {
    line: [C::Line; 0],
    value: T,
}

impl<C: Traits, T> Padded<C, T> {
    pub const fn new(value: T) -> Self {
        Self { line: [], value }
    }
}

impl<C: Traits, T> core::ops::Deref for Padded<C, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<C: Traits, T> core::ops::DerefMut for Padded<C, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// An `Option` whose empty state is all zeros whatever `T` is, which keeps a pool in `.bss`.
#[repr(u8)]
pub enum Maybe<T> {
    None = 0,
    Some(T),
}

impl<T> Maybe<T> {
    #[inline]
    pub fn get(&self) -> Option<&T> {
        match self {
            Self::None => None,
            Self::Some(value) => Some(value),
        }
    }

    #[inline]
    pub fn get_mut(&mut self) -> Option<&mut T> {
        match self {
            Self::None => None,
            Self::Some(value) => Some(value),
        }
    }

    #[inline]
    pub fn take(&mut self) -> Option<T> {
        match core::mem::replace(self, Self::None) {
            Self::None => None,
            Self::Some(value) => Some(value),
        }
    }
}

/// A part of a pool before the pool has started: all zeros, or uninitialised.
pub trait Empty {
    const EMPTY: Self;
}

impl Empty for () {
    const EMPTY: Self = ();
}

impl Empty for Word {
    const EMPTY: Self = Self::zero();
}

impl<T: Empty, const N: usize> Empty for [T; N] {
    const EMPTY: Self = [T::EMPTY; N];
}
