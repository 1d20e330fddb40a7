//! Newest first, on a `heapless::Deque` whose back is the newest.

use heapless::Deque;

use super::{Order, Urgency};

impl<T: Send + 'static, const N: usize> Order<T> for Deque<T, N> {
    const EMPTY: Self = Self::new();

    #[inline]
    fn len(&mut self) -> usize {
        Deque::len(self)
    }

    #[inline]
    fn push(&mut self, item: T, _: Urgency) {
        let pushed = self.push_back(item);
        debug_assert!(pushed.is_ok());
    }

    #[inline]
    fn pop(&mut self) -> Option<T> {
        self.pop_back()
    }

    fn remove(&mut self, wanted: impl FnMut(&T) -> bool) -> Option<T> {
        let position = self.iter().position(wanted)?;
        super::bring_to_start(self.iter_mut().take(position + 1));
        self.pop_front()
    }

    fn withdraw(&mut self, wanted: impl FnMut(&T) -> bool) -> Option<T> {
        let position = self.iter().rev().position(wanted)?;
        super::bring_to_start(self.iter_mut().rev().take(position + 1));
        self.pop_back()
    }
}
