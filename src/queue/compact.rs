//! Oldest first under one lock, which is smaller and faster than two where both mask interrupts.

#![allow(unsafe_code, reason = "the length is checked once, not at each step")]

use core::sync::atomic::Ordering::Relaxed;

use heapless::Deque;

use super::{Order, Storage, Urgency};
use crate::sync::Word;

/// The length of the deque in the back, which is dearer to work out than to keep.
pub struct Compact<const N: usize>(Word);

impl<const N: usize> Compact<N> {
    #[inline(always)]
    fn count_out<T>(&self, item: Option<T>) -> Option<T> {
        item.inspect(|_| self.0.store(self.0.load(Relaxed) - 1, Relaxed))
    }
}

impl<T: Send + 'static, const N: usize> Storage<T> for Compact<N> {
    type Back = Deque<T, N>;
    type Front = ();
    const EMPTY: Self = Self(Word::zero());
    const BACK: Deque<T, N> = Deque::new();
    const FRONT: () = ();
    const TWO_ENDED: bool = false;

    #[inline(always)]
    fn seems_empty(&self) -> bool {
        self.0.load(Relaxed) == 0
    }

    #[inline(always)]
    fn len(&self, _: &mut Deque<T, N>) -> usize {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    fn push(&self, deque: &mut Deque<T, N>, item: T, _: Urgency) {
        self.0.store(self.0.load(Relaxed) + 1, Relaxed);
        // SAFETY: the caller has checked that there is room.
        unsafe { deque.push_back_unchecked(item) }
    }

    #[inline(always)]
    fn pop(&self, deque: &mut Deque<T, N>, (): &mut ()) -> Option<T> {
        self.0.store(self.0.load(Relaxed).checked_sub(1)?, Relaxed);
        // SAFETY: the length was not zero.
        Some(unsafe { deque.pop_front_unchecked() })
    }

    fn remove(
        &self,
        deque: &mut Deque<T, N>,
        (): &mut (),
        wanted: impl FnMut(&T) -> bool,
    ) -> Option<T> {
        self.count_out(Order::remove(deque, wanted))
    }

    fn withdraw(
        &self,
        deque: &mut Deque<T, N>,
        front: &mut (),
        wanted: impl FnMut(&T) -> bool,
    ) -> Option<T> {
        self.remove(deque, front, wanted)
    }
}
