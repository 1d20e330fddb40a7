//! A stable priority queue from which any item can be removed in logarithmic time.
//!
//! Items stay in their slots, and only small entries move. `heapless::BinaryHeap` can neither
//! remove by position nor keep ties in order.

use crate::sync::Maybe;

/// Where an item is, for as long as it is in the heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(pub u32);

/// An item's place in the order: the lowest comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub key: u64,
    pub arrival: u64,
}

#[derive(Clone, Copy)]
struct Entry {
    rank: Rank,
    slot: Slot,
}

struct Place<T> {
    item: Maybe<T>,
    /// With an item, its entry's position; without, the next vacant slot, plus one.
    link: u32,
}

struct Counts {
    listed: u32,
    len: u32,
    /// Slots from here on have never been used.
    used: u32,
    /// A vacant slot below `used`, plus one.
    vacant: u32,
    arrivals: u64,
}

/// The memory of a [`Heap`] of up to `N` items.
pub struct HeapStorage<T, const N: usize> {
    counts: Counts,
    entries: [Entry; N],
    places: [Place<T>; N],
}

impl<T, const N: usize> HeapStorage<T, N> {
    pub const EMPTY: Self = {
        assert!(N < (u32::MAX / 2) as usize, "a capacity must be below 2^31");
        Self {
            counts: Counts { listed: 0, len: 0, used: 0, vacant: 0, arrivals: 0 },
            entries: [Entry { rank: Rank { key: 0, arrival: 0 }, slot: Slot(0) }; N],
            places: [const { Place { item: Maybe::None, link: 0 } }; N],
        }
    };

    #[inline]
    pub fn heap(&mut self) -> Heap<'_, T> {
        Heap { counts: &mut self.counts, entries: &mut self.entries, places: &mut self.places }
    }
}

/// Items in order of rank. An item can be *unlisted*: out of the order, but still in its slot.
pub struct Heap<'a, T> {
    counts: &'a mut Counts,
    entries: &'a mut [Entry],
    places: &'a mut [Place<T>],
}

const UNLISTED: u32 = u32::MAX;

impl<T> Heap<'_, T> {
    /// The number of items, listed or not.
    #[inline]
    pub fn len(&self) -> usize {
        self.counts.len as usize
    }

    /// Every slot that may hold an item.
    pub fn slots(&self) -> impl Iterator<Item = Slot> + use<T> {
        (0..self.counts.used).map(Slot)
    }

    #[inline]
    pub fn first(&self) -> Option<(Rank, Slot)> {
        self.entries
            .first()
            .filter(|_| self.counts.listed > 0)
            .map(|entry| (entry.rank, entry.slot))
    }

    /// The listed items: the first, and then the others in no set order.
    pub fn listed(&self) -> impl Iterator<Item = (Rank, Slot, &T)> {
        let entries = self.entries.iter().take(self.counts.listed as usize);
        entries.filter_map(|entry| {
            Some((entry.rank, entry.slot, self.places.get(entry.slot.0 as usize)?.item.get()?))
        })
    }

    #[inline]
    pub fn get_mut(&mut self, slot: Slot) -> Option<&mut T> {
        self.places.get_mut(slot.0 as usize)?.item.get_mut()
    }

    /// Adds an item behind all others with the same key, or gives it back if the heap is full.
    #[inline]
    pub fn insert(&mut self, key: u64, item: T) -> Result<Slot, T> {
        let slot = Slot(self.counts.vacant.checked_sub(1).unwrap_or(self.counts.used));
        let Some(place) = self.places.get_mut(slot.0 as usize) else { return Err(item) };
        if self.counts.vacant == 0 {
            self.counts.used += 1;
        } else {
            self.counts.vacant = place.link;
        }
        place.item = Maybe::Some(item);
        self.counts.len += 1;
        self.counts.arrivals += 1;
        self.list(slot, Rank { key, arrival: self.counts.arrivals });
        Ok(slot)
    }

    /// Takes an item out and frees its slot.
    #[inline]
    pub fn take(&mut self, slot: Slot) -> Option<T> {
        self.unlist(slot);
        let place = self.places.get_mut(slot.0 as usize)?;
        let item = place.item.take()?;
        place.link = core::mem::replace(&mut self.counts.vacant, slot.0 + 1);
        self.counts.len -= 1;
        Some(item)
    }

    /// The rank of a listed item.
    #[inline]
    pub fn rank(&self, slot: Slot) -> Option<Rank> {
        let place = self.places.get(slot.0 as usize).filter(|place| place.item.get().is_some())?;
        self.entries.get(place.link as usize).map(|entry| entry.rank)
    }

    /// Takes an item out of the order, if it is in it, and returns the rank that it had.
    pub fn unlist(&mut self, slot: Slot) -> Option<Rank> {
        let rank = self.rank(slot)?;
        let hole = core::mem::replace(&mut self.places.get_mut(slot.0 as usize)?.link, UNLISTED);
        self.counts.listed -= 1;
        if hole < self.counts.listed {
            self.fill(hole, self.entry(self.counts.listed)?);
        }
        Some(rank)
    }

    /// Puts an unlisted item into the order.
    pub fn list(&mut self, slot: Slot, rank: Rank) {
        self.counts.listed += 1;
        self.fill(self.counts.listed - 1, Entry { rank, slot });
    }

    /// Moves a hole up or down to where `entry` belongs, and puts it there.
    fn fill(&mut self, mut hole: u32, entry: Entry) {
        while let Some(parent) = hole.checked_sub(1).map(|hole| hole / 2)
            && let Some(above) = self.entry(parent).filter(|above| entry.rank < above.rank)
        {
            self.put(hole, above);
            hole = parent;
        }
        while let Some((child, below)) =
            self.first_child(hole).filter(|(_, below)| below.rank < entry.rank)
        {
            self.put(hole, below);
            hole = child;
        }
        self.put(hole, entry);
    }

    #[inline]
    fn first_child(&self, parent: u32) -> Option<(u32, Entry)> {
        let child = |position| {
            Some((position, self.entry(position).filter(|_| position < self.counts.listed)?))
        };
        let left = child(2 * parent + 1)?;
        Some(child(2 * parent + 2).filter(|right| right.1.rank < left.1.rank).unwrap_or(left))
    }

    #[inline]
    fn entry(&self, position: u32) -> Option<Entry> {
        self.entries.get(position as usize).copied()
    }

    #[inline]
    fn put(&mut self, position: u32, entry: Entry) {
        if let Some(target) = self.entries.get_mut(position as usize)
            && let Some(place) = self.places.get_mut(entry.slot.0 as usize)
        {
            *target = entry;
            place.link = position;
        }
    }
}
