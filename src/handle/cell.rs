//! Where a job and its handle meet.
//!
//! A cell belongs to the handle, not to the job: dropping the handle frees it at once. The job has
//! only a [`Ticket`], which no longer fits once the cell is freed, and then it drops its own result.
//!
//! ```text
//! Free ─reserve→ Waiting ─begin→ Running ─finish→ Done or Failed ─take→ Free
//!                   │  ↖─rewind──╯ │
//!                   ╰────fail──────┴→ Failed
//! ```
//!
//! Every step is made under the cell's own lock. The scheduler begins a job under the lock that it
//! takes the job out with, so a cell that is `Waiting` has a job that can still be withdrawn.

use core::mem::{self, MaybeUninit};
use core::sync::atomic::Ordering::Relaxed;
use core::task::Waker;

use super::Cancelled;
use super::runner::RunnerRef;
use crate::error::JoinError;
use crate::heap::Slot;
use crate::job::{Room, Ticket};
use crate::panic::discard;
use crate::platform::{Platform, Traits};
use crate::sync::{Empty, Guard, Key, Mutex, Padded, Word};

/// A cell's index plus one, or zero for none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CellLink(pub u32);

impl CellLink {
    pub const NONE: Self = Self(0);

    /// The cell that is probably three jobs further on, or none. Handles that are made in a loop
    /// tend to get neighbouring cells, in one direction or the other.
    #[inline]
    pub fn guess_ahead(self, previous: Self) -> Self {
        match self.0.wrapping_sub(previous.0).cast_signed() {
            step @ (-1 | 1) => Self(self.0.wrapping_add_signed(3 * step)),
            _ => Self::NONE,
        }
    }
}

#[repr(u8)]
pub(super) enum Phase<V> {
    Free = 0,
    Waiting,
    Running,
    Done(V),
    Failed(JoinError),
    /// No job's cell, but the list of a group's settled members.
    Anchor {
        first: CellLink,
        last: CellLink,
    },
}

#[repr(C)]
pub(super) struct State<V> {
    pub ticket: Ticket,
    /// Set while the job's body runs, even once it is cancelled.
    pub runner: Option<RunnerRef>,
    /// The job's timer slot plus one, or zero.
    timer: u32,
    pub anchor: CellLink,
    /// Whether a thread may be asleep on this cell's key.
    pub watched: bool,
    pub phase: Phase<V>,
    waker: Option<Waker>,
    /// The job's position in its group.
    pub position: usize,
}

/// The state of one handle.
#[repr(C)]
pub struct Cell<P: Platform, V> {
    line: [<P::Scale as Traits>::Line; 0],
    /// The low bit says that the job has settled, for waiters that poll. The rest is the next cell
    /// in the free list or a group's list, under that list's lock.
    tag: Word,
    pub(super) state: Mutex<P, State<V>>,
}

const SETTLED: usize = 1;

impl<P: Platform, V> Empty for Cell<P, V> {
    const EMPTY: Self = Self {
        line: [],
        tag: Word::zero(),
        state: Mutex::new(State {
            ticket: Ticket(0),
            runner: None,
            timer: 0,
            anchor: CellLink::NONE,
            watched: false,
            phase: Phase::Free,
            waker: None,
            position: 0,
        }),
    };
}

impl<P: Platform, V> Cell<P, V> {
    pub(super) fn next(&self) -> CellLink {
        CellLink((self.tag.load(Relaxed) >> 1) as u32)
    }

    /// Only for a cell that has settled or is free.
    pub(super) fn set_next(&self, next: CellLink) {
        self.tag.store((next.0 as usize) << 1 | SETTLED, Relaxed);
    }

    pub(super) fn set_settled(&self, settled: bool) {
        self.tag.store(usize::from(settled), Relaxed);
    }
}

struct FreeList {
    first: CellLink,
    /// Cells from here on have never been used, and are in no list.
    used: u32,
    held: u32,
}

/// All the cells of a pool.
pub struct Cells<P: Platform, V, C: ?Sized = [Cell<P, V>]> {
    free: Padded<P::Scale, Mutex<P, FreeList>>,
    room: core::marker::PhantomData<fn(V)>,
    cells: C,
}

impl<P: Platform, V, const N: usize> Empty for Cells<P, V, [Cell<P, V>; N]> {
    const EMPTY: Self = {
        assert!(N < (u32::MAX / 2) as usize, "a capacity must be below 2^31");
        Self {
            free: Padded::new(Mutex::new(FreeList { first: CellLink::NONE, used: 0, held: 0 })),
            room: core::marker::PhantomData,
            cells: Empty::EMPTY,
        }
    };
}

/// Who has to hear that a cell has changed, once no lock is held.
#[derive(Clone, Copy)]
#[must_use = "waiters sleep until they are told"]
pub struct Notice {
    /// Threads that watch this key.
    pub threads: Option<Key>,
    /// The task that awaits this ticket's cell.
    pub task: Option<Ticket>,
}

impl Notice {
    pub const NOBODY: Self = Self { threads: None, task: None };
}

/// What a waiter waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// The handle has its outcome.
    Settled,
    /// Besides, the job's body is not running.
    Returned,
}

/// Where a job is, for someone about to wait for it.
pub enum Sighting {
    GoalReached,
    RunningOnThisThread,
    Running,
    Waiting(Option<Slot>),
}

/// What to do about a job that has not settled when its handle asks for the result.
pub enum Otherwise {
    Nothing,
    Wake(Waker),
    LetGo,
}

/// What [`Cells::fail`] found.
pub struct Failure {
    pub was: Cancelled,
    pub timer: Option<Slot>,
    /// The key that a running job sleeps on.
    pub sleeper: Option<Key>,
    pub notice: Notice,
}

pub(super) type Locked<'a, P, V> = (&'a Cell<P, V>, Guard<'a, P, State<V>>);

impl<P: Platform, V: Room> Cells<P, V> {
    /// A ticket is a cell's index in its low bits, and a count of the cell's uses above them.
    #[inline]
    fn stride(&self) -> u64 {
        self.cells.len().next_power_of_two() as u64
    }

    #[inline]
    pub(super) fn link_to(&self, ticket: Ticket) -> CellLink {
        CellLink((ticket.0 & (self.stride() - 1)) as u32 + 1)
    }

    #[inline]
    pub(super) fn follow(&self, link: CellLink) -> Option<&Cell<P, V>> {
        self.cells.get(link.0.wrapping_sub(1) as usize)
    }

    /// Locks the ticket's cell, unless it has been freed since.
    #[inline]
    pub(super) fn lock(&self, ticket: Ticket) -> Option<Locked<'_, P, V>> {
        let cell = self.follow(self.link_to(ticket))?;
        let state = cell.state.lock();
        (state.ticket == ticket && !matches!(state.phase, Phase::Free)).then_some((cell, state))
    }

    /// Asks for the cache lines of a cell.
    #[inline]
    pub(super) fn prefetch(&self, link: CellLink) {
        if let Some(cell) = self.follow(link) {
            P::Scale::prefetch_to_write(core::ptr::from_ref(cell).cast());
            P::Scale::prefetch_to_write(
                core::ptr::from_ref(cell).wrapping_add(1).wrapping_byte_sub(1).cast(),
            );
        }
    }

    /// The latest ticket of each cell that has ever been used.
    pub fn tickets(&self) -> impl Iterator<Item = Ticket> {
        let used = self.free.lock().used;
        self.cells.iter().take(used as usize).map(|cell| cell.state.lock().ticket)
    }

    /// Takes a free cell for a job that is about to be submitted.
    #[inline]
    pub fn reserve(&self) -> Option<Ticket> {
        let mut free = self.free.lock();
        let link = if free.first == CellLink::NONE { CellLink(free.used + 1) } else { free.first };
        let cell = self.follow(link)?;
        free.used = free.used.max(link.0);
        free.first = cell.next();
        free.held += 1;
        drop(free);

        let mut state = cell.state.lock();
        cell.set_settled(false);
        state.ticket = Ticket((state.ticket.0 | u64::from(link.0 - 1)).wrapping_add(self.stride()));
        (state.phase, state.timer, state.anchor) = (Phase::Waiting, 0, CellLink::NONE);
        Some(state.ticket)
    }

    /// If the job has settled, frees its cell and gives its outcome, copying a result to `result`.
    pub fn take(
        &self,
        ticket: Ticket,
        result: &mut [MaybeUninit<u8>],
        otherwise: Otherwise,
    ) -> Option<Result<(), JoinError>> {
        let Some((cell, mut state)) = self.lock(ticket) else { return Some(Err(JoinError::Taken)) };
        if matches!(state.phase, Phase::Waiting | Phase::Running)
            && !matches!(otherwise, Otherwise::LetGo)
        {
            let stale = match otherwise {
                Otherwise::Wake(waker) => state.waker.replace(waker),
                Otherwise::Nothing | Otherwise::LetGo => None,
            };
            drop(state);
            discard(stale);
            return None;
        }
        let outcome = match mem::replace(&mut state.phase, Phase::Free) {
            Phase::Done(value) => {
                result.iter_mut().zip(value.bytes()).for_each(|(to, from)| *to = *from);
                Some(Ok(()))
            }
            Phase::Failed(error) => Some(Err(error)),
            _ => None,
        };
        (state.runner, state.watched) = (None, false);
        let stale = state.waker.take();
        drop(state);

        let mut free = self.free.lock();
        cell.set_next(mem::replace(&mut free.first, self.link_to(ticket)));
        free.held -= 1;
        drop(free);
        discard((stale, otherwise));
        outcome
    }

    /// How many cells are in use.
    pub fn held(&self) -> u32 {
        self.free.lock().held
    }

    /// Frees a cell that no job has been given a chance to settle.
    pub fn release(&self, ticket: Ticket) {
        self.take(ticket, &mut [], Otherwise::LetGo);
    }

    /// Whether the job has settled. Only for a ticket whose cell has not been freed.
    #[inline]
    pub fn is_settled(&self, ticket: Ticket) -> bool {
        self.follow(self.link_to(ticket)).is_none_or(|cell| cell.tag.load(Relaxed) & SETTLED != 0)
    }

    /// The key that threads wait on for this ticket.
    pub fn key(&self, ticket: Ticket) -> Key {
        self.follow(self.link_to(ticket)).map_or(Key(0), |cell| Key::of(cell))
    }

    /// Says where the job is. Unless the goal is reached, its next change sends a [`Notice`].
    pub fn watch(&self, ticket: Ticket, goal: Goal) -> Sighting {
        let Some((_, mut state)) = self.lock(ticket) else { return Sighting::GoalReached };
        let sighting = match (&state.phase, &state.runner) {
            (Phase::Waiting, _) => Sighting::Waiting(state.timer.checked_sub(1).map(Slot)),
            (Phase::Anchor { first: CellLink::NONE, .. }, _) => Sighting::Waiting(None),
            (phase, Some(runner)) if matches!(phase, Phase::Running) || goal == Goal::Returned => {
                if runner.is_on(P::current_thread()) {
                    Sighting::RunningOnThisThread
                } else {
                    Sighting::Running
                }
            }
            _ => return Sighting::GoalReached,
        };
        state.watched = true;
        sighting
    }

    pub fn set_timer(&self, ticket: Ticket, slot: Slot) {
        if let Some((_, mut state)) = self.lock(ticket) {
            state.timer = slot.0 + 1;
        }
    }

    /// The slot that the job had when it was scheduled, if it was.
    pub fn timer(&self, ticket: Ticket) -> Option<Slot> {
        self.lock(ticket)?.1.timer.checked_sub(1).map(Slot)
    }

    /// Settles a job that has not settled, and tells it to stop if it is running.
    /// `error` holds no panic, so dropping it runs no user code.
    pub fn fail(&self, ticket: Ticket, error: JoinError) -> Failure {
        let mut failure = Failure {
            was: Cancelled::Finished,
            timer: None,
            sleeper: None,
            notice: Notice::NOBODY,
        };
        if let Some((cell, mut state)) = self.lock(ticket) {
            failure.was = match state.phase {
                Phase::Waiting => Cancelled::Waiting,
                Phase::Running => Cancelled::Running,
                _ => return failure,
            };
            failure.timer = state.timer.checked_sub(1).map(Slot);
            failure.sleeper = state.runner.as_ref().map(RunnerRef::cancel);
            state.phase = Phase::Failed(error);
            failure.notice = self.settle(cell, &mut state);
        }
        failure
    }

    /// Announces the outcome that the cell has just been given.
    #[inline]
    pub(super) fn settle(&self, cell: &Cell<P, V>, state: &mut State<V>) -> Notice {
        cell.set_settled(true);
        match self.follow(state.anchor) {
            Some(anchor) => self.list_settled(anchor, state.ticket),
            None => Self::notice(cell, state),
        }
    }

    #[inline]
    pub(super) fn notice(cell: &Cell<P, V>, state: &mut State<V>) -> Notice {
        Notice {
            threads: mem::take(&mut state.watched).then(|| Key::of(cell)),
            task: state.waker.is_some().then_some(state.ticket),
        }
    }

    /// The waker of the task that awaits this ticket. Waking it is right at any time.
    pub fn take_waker(&self, ticket: Ticket) -> Option<Waker> {
        self.lock(ticket)?.1.waker.take()
    }
}

#[cfg(test)]
#[cfg(feature = "std")]
mod tests {
    use super::*;
    use crate::job::Words;
    use crate::platform::Std;

    #[test]
    fn only_neighbouring_cells_give_a_guess() {
        let guesses = [9, 11, 10, 8].map(|previous| CellLink(10).guess_ahead(CellLink(previous)));
        assert_eq!(guesses, [CellLink(13), CellLink(7), CellLink::NONE, CellLink::NONE]);
    }

    #[test]
    fn cells_are_counted_while_they_are_held() {
        let storage = Cells::<Std, Words<1>, [Cell<Std, Words<1>>; 4]>::EMPTY;
        let cells: &Cells<Std, Words<1>> = &storage;
        let [first, _, _] = [(); 3].map(|()| cells.reserve().unwrap());
        cells.release(first);
        assert_eq!(cells.held(), 2);
    }
}
