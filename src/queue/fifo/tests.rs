//! The ring's hints to the cache, which nothing but its speed would otherwise show.

use std::cell::RefCell;
use std::vec::Vec;

use super::*;
use crate::platform::Hosted;

std::thread_local! {
    static ASKED: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

/// [`Hosted`], but it notes each prefetch.
enum Noting {}

impl Traits for Noting {
    type Fifo<T: Send + 'static, const N: usize> = Ring<Self, T, N>;
    type Line = <Hosted as Traits>::Line;
    type AllButAWord = <Hosted as Traits>::AllButAWord;
    const POLLS: bool = true;
    const BATCH_BYTES: usize = 0;

    fn prefetch(address: *const u8) {
        ASKED.with_borrow_mut(|asked| asked.push(address.addr()));
    }

    fn prefetch_to_write(address: *const u8) {
        Self::prefetch(address);
    }
}

const CELLS: usize = 100;

struct Ends {
    ring: std::rc::Rc<Ring<Noting, u64, CELLS>>,
    back: Back<u64>,
    front: Front<u64>,
    /// Each cell's address, as `heapless` has laid them out.
    addresses: Vec<usize>,
}

impl Ends {
    /// An empty ring whose next item goes into the first cell.
    fn new() -> Self {
        let mut ends = Self {
            ring: Ring::EMPTY.into(),
            back: Ring::<Noting, _, CELLS>::BACK,
            front: Ring::<Noting, _, CELLS>::FRONT,
            addresses: Vec::new(),
        };
        ends.ring.with_cells(&mut ends.back, &mut ends.front, |_| ());
        for _ in 0..CELLS {
            ends.push(1);
            let head =
                |cells: &mut Queue<u64, CELLS>| core::ptr::from_ref(cells.peek().unwrap()).addr();
            ends.addresses.push(ends.ring.with_cells(&mut ends.back, &mut ends.front, head));
            ends.pop(1);
        }
        ends
    }

    /// Gives the cells that were asked for meanwhile.
    fn push(&mut self, items: usize) -> Vec<usize> {
        self.ring.len(&mut self.back);
        (0..items).for_each(|_| self.ring.push(&mut self.back, 0, Urgency(0)));
        self.asked()
    }

    fn pop(&mut self, items: usize) -> Vec<usize> {
        (0..items).for_each(|_| self.ring.pop_front(&mut self.front, drop).unwrap());
        self.asked()
    }

    fn asked(&self) -> Vec<usize> {
        let cell_at = |address| self.addresses.iter().position(|&cell| cell == address);
        ASKED.take().into_iter().filter_map(cell_at).collect()
    }
}

#[test]
fn the_back_asks_for_free_cells_ahead_of_it_and_for_none_in_use() {
    let asked = Ends::new().push(CELLS - 1);
    assert_eq!(asked, Vec::from_iter(LOOKAHEAD..CELLS));
}

#[test]
fn the_front_asks_for_each_written_cell_once() {
    let mut ends = Ends::new();
    for (first, items) in [(0, 7), (7, 60)] {
        ends.push(items);
        assert_eq!(ends.pop(items), Vec::from_iter(first..first + items));
    }
}

#[test]
fn the_front_stands_back_once_after_a_short_run_of_items() {
    let mut ends = Ends::new();
    for (items, hints) in [(1, None), (2, Some(25)), (CELLS / 2 - 1, Some(25)), (CELLS / 2, None)] {
        ends.push(items);
        ends.pop(items - 1);
        assert_eq!(ends.ring.stand_back(&mut ends.front), None);
        ends.pop(1);
        assert_eq!(ends.ring.stand_back(&mut ends.front), hints);
        assert_eq!(ends.ring.stand_back(&mut ends.front), None);
    }
}
