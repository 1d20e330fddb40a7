//! Where jobs wait, and in which order they leave.

mod compact;
mod fifo;
mod lifo;
mod priority;

use core::marker::PhantomData;

pub use compact::Compact;
pub use fifo::Ring;

use crate::job::{DEFAULT_WORDS, Room, Stamped, Words};
use crate::platform::Traits;
use crate::sync::{Flag, Padded};

/// How urgent a job is. The higher runs first, and the default is 0.
///
/// Only a [`Priority`] queue takes notice of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Urgency(pub i32);

impl From<i32> for Urgency {
    fn from(urgency: i32) -> Self {
        Self(urgency)
    }
}

/// A pool's queue: [`Fifo`], [`Lifo`], [`Priority`] or [`Handoff`], perhaps inside [`Timed`].
/// It is sealed.
///
/// In each, `N` is exactly how many jobs can wait, and `WORDS` is the room for one job's captures,
/// in `usize`s. A handle, a scope and a start deadline each take 8 bytes of that room. The default
/// leaves six words to a job with a handle.
pub trait Queue: QueueLayout + 'static {}

impl<Q: QueueLayout + 'static> Queue for Q {}

/// What a [`Queue`] stands for.
pub trait QueueLayout {
    const CAPACITY: usize;
    type Room: Room;
    type Storage<C: Traits, T: Send + 'static>: Storage<T>;
}

/// Runs the oldest job first. This is the fastest queue: on a desktop its two ends have separate locks.
#[derive(Debug)]
pub enum Fifo<const N: usize, const WORDS: usize = DEFAULT_WORDS> {}

impl<const N: usize, const WORDS: usize> QueueLayout for Fifo<N, WORDS> {
    const CAPACITY: usize = at_least_one(N);
    type Room = Words<WORDS>;
    type Storage<C: Traits, T: Send + 'static> = C::Fifo<T, N>;
}

/// Runs the newest job first.
#[derive(Debug)]
pub enum Lifo<const N: usize, const WORDS: usize = DEFAULT_WORDS> {}

impl<const N: usize, const WORDS: usize> QueueLayout for Lifo<N, WORDS> {
    const CAPACITY: usize = at_least_one(N);
    type Room = Words<WORDS>;
    type Storage<C: Traits, T: Send + 'static> = OneEnded<C, heapless::Deque<T, N>>;
}

/// Runs the most urgent job first, and the oldest among equals.
/// See [`Request::priority`](crate::Request::priority).
#[derive(Debug)]
pub enum Priority<const N: usize, const WORDS: usize = DEFAULT_WORDS> {}

impl<const N: usize, const WORDS: usize> QueueLayout for Priority<N, WORDS> {
    const CAPACITY: usize = at_least_one(N);
    type Room = Words<WORDS>;
    type Storage<C: Traits, T: Send + 'static> = OneEnded<C, crate::heap::HeapStorage<T, N>>;
}

/// No queue: a job goes straight to a free or new worker, or is rejected.
#[derive(Debug)]
pub enum Handoff<const WORDS: usize = DEFAULT_WORDS> {}

impl<const WORDS: usize> QueueLayout for Handoff<WORDS> {
    const CAPACITY: usize = 0;
    type Room = Words<WORDS>;
    type Storage<C: Traits, T: Send + 'static> = OneEnded<C, ()>;
}

/// The queue `Q`, in a pool that measures how long jobs wait and run.
///
/// The times appear in [`Stats`](crate::Stats) and [`JobReport`](crate::JobReport). They cost three
/// readings of the clock and eight bytes for each job.
#[derive(Debug)]
pub struct Timed<Q>(PhantomData<Q>);

impl<Q: Queue> QueueLayout for Timed<Q> {
    const CAPACITY: usize = Q::CAPACITY;
    type Room = Stamped<Q::Room>;
    type Storage<C: Traits, T: Send + 'static> = Q::Storage<C, T>;
}

const fn at_least_one(capacity: usize) -> usize {
    assert!(capacity > 0, "a queue needs room for at least one job: use `Handoff` for no queue");
    capacity
}

/// A queue in three parts: a back for the scheduler's state lock, a front for its take lock, and
/// `Self`, which anyone may read. A method's arguments show which locks it needs.
pub trait Storage<T>: Send + Sync + Sized + 'static {
    type Back: Send;
    type Front: Send;
    const EMPTY: Self;
    const BACK: Self::Back;
    const FRONT: Self::Front;
    /// Whether [`pop_front`](Self::pop_front) ever finds anything.
    const TWO_ENDED: bool;

    /// Ties the three parts together. Called once, before any other method.
    fn open(&'static self, _: &mut Self::Back, _: &mut Self::Front) {}

    /// A recent answer, for deciding whether to take a lock.
    fn seems_empty(&self) -> bool;

    /// The exact length. Without the take lock, it may have fallen since.
    fn len(&self, back: &mut Self::Back) -> usize;

    /// The length or more, but cheaper to know.
    #[inline]
    fn len_at_most(&self, back: &mut Self::Back) -> usize {
        self.len(back)
    }

    /// Adds an item. The caller has checked that there is room.
    fn push(&self, back: &mut Self::Back, item: T, urgency: Urgency);

    /// Takes the next item, if that can be done without the back. It goes straight to `receive`,
    /// since returning it would copy it twice more.
    #[inline]
    fn pop_front<R>(&self, _: &mut Self::Front, _receive: impl FnOnce(T) -> R) -> Option<R> {
        None
    }

    /// How many spin hints to wait before the next [`pop_front`](Self::pop_front), if the front is so
    /// close behind a busy back that the two would fight over cache lines.
    #[inline]
    fn stand_back(&self, _: &mut Self::Front) -> Option<u32> {
        None
    }

    fn pop(&self, back: &mut Self::Back, front: &mut Self::Front) -> Option<T>;

    /// Takes out the first item that is `wanted`, and keeps the order of the rest. The search starts
    /// at the item that [`Rejection::DiscardOldest`](crate::Rejection) would drop.
    fn remove(
        &self,
        back: &mut Self::Back,
        front: &mut Self::Front,
        wanted: impl FnMut(&T) -> bool,
    ) -> Option<T>;

    /// As [`remove`](Self::remove), but the search starts at the item that would run next.
    fn withdraw(
        &self,
        back: &mut Self::Back,
        front: &mut Self::Front,
        wanted: impl FnMut(&T) -> bool,
    ) -> Option<T>;
}

/// A collection that serves as a queue under a single lock. The methods are those of [`Storage`].
pub trait Order<T>: Send + 'static {
    const EMPTY: Self;
    fn len(&mut self) -> usize;
    fn push(&mut self, item: T, urgency: Urgency);
    fn pop(&mut self) -> Option<T>;
    fn remove(&mut self, wanted: impl FnMut(&T) -> bool) -> Option<T>;
    fn withdraw(&mut self, wanted: impl FnMut(&T) -> bool) -> Option<T>;
}

/// The queue of a hand-off pool, which never has room.
impl<T> Order<T> for () {
    const EMPTY: Self = ();

    fn len(&mut self) -> usize {
        0
    }

    fn push(&mut self, _: T, _: Urgency) {}

    fn pop(&mut self) -> Option<T> {
        None
    }

    fn remove(&mut self, _: impl FnMut(&T) -> bool) -> Option<T> {
        None
    }

    fn withdraw(&mut self, _: impl FnMut(&T) -> bool) -> Option<T> {
        None
    }
}

/// An [`Order`] that lives wholly in the back.
pub struct OneEnded<C: Traits, O> {
    occupied: Padded<C, Flag>,
    order: PhantomData<fn(O)>,
}

impl<C: Traits, O> OneEnded<C, O> {
    /// Writes the flag only when it changes, so that polling workers keep it in their caches.
    #[inline]
    fn changed<T, R>(&self, order: &mut O, change: impl FnOnce(&mut O) -> R) -> R
    where
        O: Order<T>,
    {
        let was_empty = order.len() == 0;
        let result = change(order);
        if was_empty != (order.len() == 0) {
            self.occupied.set(was_empty);
        }
        result
    }
}

impl<C: Traits, T, O: Order<T>> Storage<T> for OneEnded<C, O> {
    type Back = O;
    type Front = ();
    const EMPTY: Self = Self { occupied: Padded::new(Flag::lowered()), order: PhantomData };
    const BACK: O = O::EMPTY;
    const FRONT: () = ();
    const TWO_ENDED: bool = false;

    #[inline]
    fn seems_empty(&self) -> bool {
        !self.occupied.get()
    }

    #[inline]
    fn len(&self, order: &mut O) -> usize {
        order.len()
    }

    #[inline]
    fn push(&self, order: &mut O, item: T, urgency: Urgency) {
        self.changed(order, |order| order.push(item, urgency));
    }

    #[inline]
    fn pop(&self, order: &mut O, (): &mut ()) -> Option<T> {
        self.changed(order, O::pop)
    }

    fn remove(&self, order: &mut O, (): &mut (), wanted: impl FnMut(&T) -> bool) -> Option<T> {
        self.changed(order, |order| order.remove(wanted))
    }

    fn withdraw(&self, order: &mut O, (): &mut (), wanted: impl FnMut(&T) -> bool) -> Option<T> {
        self.changed(order, |order| order.withdraw(wanted))
    }
}

/// Moves the last of `items` to the first place, and each of the others one place on.
fn bring_to_start<'a, T: 'a>(mut items: impl Iterator<Item = &'a mut T>) {
    if let Some(first) = items.next() {
        items.for_each(|item| core::mem::swap(first, item));
    }
}
