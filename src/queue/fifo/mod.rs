//! Oldest first, on a `heapless::spsc` ring with a lock at each end.
//!
//! The ring's checked operations read the other end's index every time, which moves a cache line
//! for each job. So each end publishes a count of its own, remembers the other's, and reads that
//! again only when what it remembers is used up.
//!
//! A ring of `N` cells holds `N - 1` items. The `N`th waits in the back as the *spare*, and moves
//! into the ring when the back next sees room there.

#![allow(unsafe_code, reason = "shares the ring between two locks")]

use core::cell::UnsafeCell;
use core::convert::identity;
use core::mem::{ManuallyDrop, MaybeUninit};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use heapless::spsc::{Consumer, Producer, Queue};

use super::{Storage, Urgency};
use crate::platform::Traits;
use crate::sync::{Maybe, Padded, Word};

/// The cells, and what each end tells the other.
#[repr(C)]
pub struct Ring<C: Traits, T, const N: usize> {
    pushed: Padded<C, Word>,
    popped: Padded<C, Word>,
    /// Ends a cache line between the ring's two indices, so that each end keeps its own.
    offset: MaybeUninit<C::AllButAWord>,
    /// Reached through the two ends, or directly by whoever holds both.
    cells: UnsafeCell<ManuallyDrop<Queue<T, N>>>,
}

/// Both counts go up in twos. The low bit of `pushed` says that there is a spare, so that moving it
/// into the ring is one store, and the queue never looks empty on the way.
const ITEM: usize = 2;
const SPARE: usize = 1;

/// How many cells ahead each end asks for the cache line that it will need.
const LOOKAHEAD: usize = 24;

/// A front that has fewer items than this to go on is close enough to disturb the back.
const CLOSE_BEHIND: usize = 128;

// SAFETY: items are moved between threads but never shared, and the counts keep the ends apart.
unsafe impl<C: Traits, T: Send, const N: usize> Sync for Ring<C, T, N> {}

pub struct Back<T: 'static> {
    producer: Option<Producer<'static, T>>,
    /// An upper bound on the length, the spare included.
    len: usize,
    spare: Maybe<T>,
}

pub struct Front<T: 'static> {
    consumer: Option<Consumer<'static, T>>,
    /// A lower bound on the items in the ring.
    ready: usize,
    /// Whether the last look at `pushed` found a stream of items, but only a few.
    trailing: bool,
}

impl<C: Traits, T: Send + 'static, const N: usize> Ring<C, T, N> {
    /// # Safety
    ///
    /// The ring holds fewer than `N - 1` items.
    #[inline(always)]
    unsafe fn enqueue(&self, back: &mut Back<T>, item: T) {
        // SAFETY: `open` comes before any push, and there is room.
        unsafe { back.producer.as_mut().unwrap_unchecked().enqueue_unchecked(item) };
        // Release pairs with the Acquire in `pop_front`, and publishes the item.
        let pushed = self.pushed.load(Relaxed) & !SPARE;
        self.pushed.store(pushed.wrapping_add(ITEM), Release);
        if back.len + LOOKAHEAD < N {
            C::prefetch_to_write(self.cell(pushed / ITEM + LOOKAHEAD));
        }
    }

    /// Where the item with this number probably is. A wrong guess only wastes a prefetch.
    #[inline]
    fn cell(&self, number: usize) -> *const u8 {
        self.cells.get().cast::<usize>().wrapping_add(2).cast::<T>().wrapping_add(number % N).cast()
    }

    fn take_spare(&self, back: &mut Back<T>) -> Option<T> {
        let spare = back.spare.take()?;
        self.pushed.store(self.pushed.load(Relaxed) & !SPARE, Release);
        Some(spare)
    }

    /// Uses the ring directly, and then makes its two ends anew, since that invalidates them.
    fn with_cells<R>(
        &self,
        back: &mut Back<T>,
        front: &mut Front<T>,
        action: impl FnOnce(&mut Queue<T, N>) -> R,
    ) -> R {
        // SAFETY: the caller holds both ends. They are used only with this ring, so never after it
        // is gone, and `open` fixed its address.
        let cells: &'static mut Queue<T, N> = unsafe { &mut *self.cells.get() };
        let result = action(cells);
        let (producer, consumer) = cells.split();
        (back.producer, front.consumer) = (Some(producer), Some(consumer));
        result
    }

    /// Takes out the item at the position in the ring that `find` gives.
    fn remove_at(
        &self,
        back: &mut Back<T>,
        front: &mut Front<T>,
        find: impl FnOnce(&Queue<T, N>) -> Option<usize>,
    ) -> Option<T> {
        self.with_cells(back, front, |cells| {
            let position = find(cells)?;
            super::bring_to_start(cells.iter_mut().take(position + 1));
            Some(())
        })?;
        self.pop_front(front, identity)
    }

    fn remove_spare(&self, back: &mut Back<T>, wanted: impl FnOnce(&T) -> bool) -> Option<T> {
        back.spare.get().is_some_and(wanted).then(|| self.take_spare(back))?
    }
}

impl<C: Traits, T: Send + 'static, const N: usize> Storage<T> for Ring<C, T, N> {
    type Back = Back<T>;
    type Front = Front<T>;
    const EMPTY: Self = Self {
        pushed: Padded::new(Word::zero()),
        popped: Padded::new(Word::zero()),
        offset: MaybeUninit::uninit(),
        // SAFETY: an empty ring is two zero indices and uninitialised cells. `Queue::new` gives the
        // same, but refuses `N = 1`, where the spare is the whole queue.
        cells: unsafe { core::mem::zeroed() },
    };
    const BACK: Back<T> = Back { producer: None, len: 0, spare: Maybe::None };
    const FRONT: Front<T> = Front { consumer: None, ready: 0, trailing: false };
    const TWO_ENDED: bool = true;

    fn open(&'static self, back: &mut Back<T>, front: &mut Front<T>) {
        self.with_cells(back, front, |_| ());
    }

    #[inline]
    fn seems_empty(&self) -> bool {
        self.pushed.load(Relaxed) == self.popped.load(Relaxed)
    }

    fn len(&self, back: &mut Back<T>) -> usize {
        // Acquire pairs with the Release in `pop_front`: the cells that it counts have been read.
        let in_ring = self.pushed.load(Relaxed).wrapping_sub(self.popped.load(Acquire)) / ITEM;
        back.len = in_ring + usize::from(back.spare.get().is_some());
        if in_ring < N - 1
            && let Some(spare) = back.spare.take()
        {
            // SAFETY: as just checked.
            unsafe { self.enqueue(back, spare) };
        }
        back.len
    }

    #[inline]
    fn len_at_most(&self, back: &mut Back<T>) -> usize {
        back.len
    }

    #[inline(always)]
    fn push(&self, back: &mut Back<T>, item: T, _: Urgency) {
        if back.len < N - 1 {
            // SAFETY: `len` is an upper bound.
            unsafe { self.enqueue(back, item) };
        } else {
            // A spare keeps the bound at `N` until `len` has moved it on, so this place is free.
            debug_assert!(back.spare.get().is_none());
            back.spare = Maybe::Some(item);
            self.pushed.store(self.pushed.load(Relaxed) | SPARE, Release);
        }
        back.len += 1;
    }

    #[inline(always)]
    fn pop_front<R>(&self, front: &mut Front<T>, receive: impl FnOnce(T) -> R) -> Option<R> {
        let popped = self.popped.load(Relaxed);
        if front.ready == 0 {
            front.ready = self.pushed.load(Acquire).wrapping_sub(popped) / ITEM;
            front.trailing = C::POLLS && (2..CLOSE_BEHIND.min(N / 2)).contains(&front.ready);
            (0..front.ready.min(LOOKAHEAD))
                .for_each(|ahead| C::prefetch(self.cell(popped / ITEM + ahead)));
        }
        if front.ready > LOOKAHEAD {
            C::prefetch(self.cell(popped / ITEM + LOOKAHEAD));
        }
        front.ready = front.ready.checked_sub(1)?;
        // SAFETY: an item has been pushed, so the ring is open, and it has not been popped.
        let item = unsafe { front.consumer.as_mut().unwrap_unchecked().dequeue_unchecked() };
        let received = receive(item);
        self.popped.store(popped.wrapping_add(ITEM), Release);
        Some(received)
    }

    #[inline]
    fn stand_back(&self, front: &mut Front<T>) -> Option<u32> {
        // About a spin hint for every four items that the back could push meanwhile.
        (front.ready == 0 && core::mem::take(&mut front.trailing))
            .then_some((CLOSE_BEHIND.min(N) / 4) as u32)
    }

    #[inline]
    fn pop(&self, back: &mut Back<T>, front: &mut Front<T>) -> Option<T> {
        self.pop_front(front, identity).or_else(|| self.take_spare(back))
    }

    fn remove(
        &self,
        back: &mut Back<T>,
        front: &mut Front<T>,
        mut wanted: impl FnMut(&T) -> bool,
    ) -> Option<T> {
        self.remove_at(back, front, |cells| cells.iter().position(&mut wanted))
            .or_else(|| self.remove_spare(back, wanted))
    }

    fn withdraw(
        &self,
        back: &mut Back<T>,
        front: &mut Front<T>,
        wanted: impl FnMut(&T) -> bool,
    ) -> Option<T> {
        self.remove(back, front, wanted)
    }
}

#[cfg(test)]
#[cfg(feature = "std")]
mod tests;
