//! Most urgent first, on the heap that timers also use.

use super::{Order, Urgency};
use crate::heap::{Heap, HeapStorage, Rank};

impl<T: Send + 'static, const N: usize> Order<T> for HeapStorage<T, N> {
    const EMPTY: Self = Self::EMPTY;

    #[inline]
    fn len(&mut self) -> usize {
        self.heap().len()
    }

    #[inline]
    fn push(&mut self, item: T, urgency: Urgency) {
        // The heap yields the lowest key first.
        let inserted = self.heap().insert(i32::MAX.abs_diff(urgency.0).into(), item);
        debug_assert!(inserted.is_ok());
    }

    #[inline]
    fn pop(&mut self) -> Option<T> {
        let (_, slot) = self.heap().first()?;
        self.heap().take(slot)
    }

    fn remove(&mut self, wanted: impl FnMut(&T) -> bool) -> Option<T> {
        take_lowest(self.heap(), wanted, |rank| Rank { key: !rank.key, ..rank })
    }

    fn withdraw(&mut self, mut wanted: impl FnMut(&T) -> bool) -> Option<T> {
        if wanted(self.heap().listed().next()?.2) {
            return self.pop();
        }
        take_lowest(self.heap(), wanted, |rank| rank)
    }
}

fn take_lowest<T>(
    mut heap: Heap<'_, T>,
    mut wanted: impl FnMut(&T) -> bool,
    order: impl Fn(Rank) -> Rank,
) -> Option<T> {
    let candidates = heap.listed().filter(|(_, _, item)| wanted(item));
    let (_, lowest, _) = candidates.min_by_key(|&(rank, ..)| order(rank))?;
    heap.take(lowest)
}
