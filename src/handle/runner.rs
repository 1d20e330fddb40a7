//! The thread's side of a running job.
//!
//! A cancelled job's handle is often dropped at once, which frees its cell. So the mark that tells
//! the job to stop lives on the stack of the thread that runs it, and the cell only points there.

#![allow(unsafe_code, reason = "a cell points into the stack of the thread that runs its job")]

use core::cell::Cell;
use core::marker::PhantomPinned;
use core::pin::Pin;
use core::ptr::NonNull;

use super::cell::{CellLink, Cells, Notice, Phase};
use crate::error::JoinError;
use crate::job::{Output, Room, Ticket};
use crate::platform::{Platform, Traits};
use crate::sync::{Flag, Key};

struct Mark {
    cancelled: Flag,
    thread: usize,
}

/// Runs one job at a time on behalf of its cell.
pub struct Runner<'a, P: Platform, V: Room> {
    mark: Mark,
    cells: Option<&'a Cells<P, V>>,
    /// The cell that may point to `mark`.
    ticket: Cell<Option<Ticket>>,
    /// The cell of the job before, for guessing the next ones.
    previous: Cell<CellLink>,
    _pinned: PhantomPinned,
}

/// A cell's pointer to its runner. It stays inside the cell, and so is used under the cell's lock.
pub(super) struct RunnerRef(NonNull<Mark>);

// SAFETY: it acts as a `&Mark`, and `Mark` is `Sync`.
unsafe impl Send for RunnerRef {}

impl RunnerRef {
    fn mark(&self) -> &Mark {
        // SAFETY: the runner is pinned, and clears this pointer under the lock before it is dropped.
        unsafe { self.0.as_ref() }
    }

    pub fn is_on(&self, thread: *const ()) -> bool {
        self.mark().thread == thread.addr()
    }

    /// Marks the job as cancelled, and returns the key that it may be asleep on.
    pub fn cancel(&self) -> Key {
        self.mark().cancelled.set(true);
        Key::of(&self.mark().cancelled)
    }
}

impl<'a, P: Platform, V: Room> Runner<'a, P, V> {
    #[inline]
    pub fn new(cells: Option<&'a Cells<P, V>>) -> Self {
        Self {
            mark: Mark {
                cancelled: Flag::lowered(),
                thread: cells.map_or(0, |_| P::current_thread().addr()),
            },
            cells,
            ticket: Cell::new(None),
            previous: Cell::new(CellLink::NONE),
            _pinned: PhantomPinned,
        }
    }

    /// Raised if the present job is cancelled.
    #[inline]
    pub fn cancelled(&self) -> &Flag {
        &self.mark.cancelled
    }

    /// Marks the ticket's job as running here.
    #[inline]
    pub fn begin(self: Pin<&Self>, ticket: Ticket) {
        self.leave(|_, _, _| ());
        if let Some(cells) = self.cells.filter(|_| P::Scale::POLLS) {
            let link = cells.link_to(ticket);
            cells.prefetch(link);
            cells.prefetch(link.guess_ahead(self.previous.replace(link)));
        }
        if let Some((_, mut state)) = self.cells.and_then(|cells| cells.lock(ticket)) {
            state.phase = Phase::Running;
            state.runner = Some(RunnerRef(NonNull::from(&self.mark)));
            self.ticket.set(Some(ticket));
        }
    }

    /// Moves the job's outcome to its handle, or says `None` if the handle is gone. Then, and if the
    /// job was cancelled, `result` and `output` keep their values.
    #[inline]
    pub fn finish(
        &self,
        result: &mut Result<(), JoinError>,
        output: &mut Output<V>,
    ) -> Option<Notice> {
        self.leave(|cells, cell, state| {
            if !matches!(state.phase, Phase::Running) {
                return Cells::notice(cell, state);
            }
            if result.is_ok() {
                state.phase = Phase::Done(output.take());
            } else if let Err(error) = core::mem::replace(result, Ok(())) {
                state.phase = Phase::Failed(error);
            }
            cells.settle(cell, state)
        })
    }

    /// Marks a periodic job that was not cancelled as waiting again.
    pub fn rewind(&self) -> Notice {
        let rewound = self.leave(|_, cell, state| {
            state.phase = Phase::Waiting;
            // A worker that joins it may have to make the next run itself.
            Notice { task: None, ..Cells::notice(cell, state) }
        });
        rewound.unwrap_or(Notice::NOBODY)
    }

    /// Ends the present run, and passes its cell to `conclude` if the handle still has it.
    #[inline(always)]
    fn leave<R>(
        &self,
        conclude: impl FnOnce(&Cells<P, V>, &super::Cell<P, V>, &mut super::cell::State<V>) -> R,
    ) -> Option<R> {
        let (cells, ticket) = self.cells.zip(self.ticket.take())?;
        let concluded = cells.lock(ticket).map(|(cell, mut state)| {
            state.runner = None;
            conclude(cells, cell, &mut state)
        });
        self.mark.cancelled.set(false);
        concluded
    }
}

impl<P: Platform, V: Room> Drop for Runner<'_, P, V> {
    #[inline(always)]
    fn drop(&mut self) {
        self.leave(|_, _, _| ());
    }
}
