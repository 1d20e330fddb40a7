//! The capacities of a pool beside its workers and its queue.

use crate::handle::{Cell, Cells};
use crate::job::{DEFAULT_RESULT_WORDS, Room, Words};
use crate::platform::Platform;
use crate::sync::{Empty, Word};
use crate::timer::{Agenda, AgendaStorage};

/// [`Handles`] or [`NoHandles`]. It is sealed.
pub trait HandleCapacity: HandleLayout + 'static {}

impl<H: HandleLayout + 'static> HandleCapacity for H {}

/// What a [`HandleCapacity`] stands for.
pub trait HandleLayout {
    const CAPACITY: usize;
    type Room: Room;
    type Storage<P: Platform>: Empty + Send + Sync;
    fn cells<P: Platform>(storage: &Self::Storage<P>) -> Option<&Cells<P, Self::Room>>;
}

/// Room for `N` handles at a time, each for a result of up to `WORDS` `usize`s.
///
/// A handle has its room from `submit` or `schedule` until it is joined or dropped.
#[derive(Debug)]
pub enum Handles<const N: usize, const WORDS: usize = DEFAULT_RESULT_WORDS> {}

impl<const N: usize, const WORDS: usize> HandleLayout for Handles<N, WORDS> {
    const CAPACITY: usize = N;
    type Room = Words<WORDS>;
    type Storage<P: Platform> = Cells<P, Self::Room, [Cell<P, Self::Room>; N]>;

    #[inline]
    fn cells<P: Platform>(storage: &Self::Storage<P>) -> Option<&Cells<P, Self::Room>> {
        Some(storage)
    }
}

/// No handles, and none of their code or memory.
#[derive(Debug)]
pub enum NoHandles {}

impl HandleLayout for NoHandles {
    const CAPACITY: usize = 0;
    type Room = Words<0>;
    type Storage<P: Platform> = ();

    #[inline]
    fn cells<P: Platform>((): &()) -> Option<&Cells<P, Self::Room>> {
        None
    }
}

/// [`Timers`] or [`NoTimers`]. It is sealed.
pub trait TimerCapacity: TimerLayout + 'static {}

impl<T: TimerLayout + 'static> TimerCapacity for T {}

/// What a [`TimerCapacity`] stands for.
pub trait TimerLayout {
    const CAPACITY: usize;
    type Storage<J: Send>: Empty + Send;
    /// One word for the earliest deadline, or none.
    type Hint: Empty + AsRef<[Word]> + Send + Sync;
    fn agenda<J: Send>(storage: &mut Self::Storage<J>) -> Option<Agenda<'_, J>>;
}

/// Room for `N` delayed or periodic jobs. Each also takes a handle, until that is dropped.
#[derive(Debug)]
pub enum Timers<const N: usize> {}

impl<const N: usize> TimerLayout for Timers<N> {
    const CAPACITY: usize = N;
    type Storage<J: Send> = AgendaStorage<J, N>;
    type Hint = [Word; 1];

    #[inline]
    fn agenda<J: Send>(storage: &mut Self::Storage<J>) -> Option<Agenda<'_, J>> {
        Some(storage.agenda())
    }
}

/// No timers, and none of their code or memory.
#[derive(Debug)]
pub enum NoTimers {}

impl TimerLayout for NoTimers {
    const CAPACITY: usize = 0;
    type Storage<J: Send> = ();
    type Hint = [Word; 0];

    #[inline]
    fn agenda<J: Send>((): &mut ()) -> Option<Agenda<'_, J>> {
        None
    }
}
