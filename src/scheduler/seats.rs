//! Starting, replacing and reaping the threads in the worker slots.
//!
//! ```text
//! Vacant ─claim→ Starting ─confirm→ Working ─retire→ Exited ─claim→ Starting, after a reap
//!    ↖──refused─────╯                                   ╰─terminated→ Reaping → Vacant
//! ```
//!
//! Whoever claims a slot is its *starter*, and alone uses the platform's storage until it lets go.
//! The worker does not retire before that, so the slot cannot be claimed again meanwhile.

#![allow(unsafe_code, reason = "keeps the promises that `Platform` asks for about slots")]

use super::wake::MILESTONE;
use super::{Locked, Parts, RunState, Scheduler, State, StoredJob};
use crate::observe::Event;
use crate::platform::{Entry, Platform, SpawnError};
use crate::sync::{Empty, Line};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Vacant = 0,
    Starting,
    Working,
    /// The worker has retired, but its thread may still be on its stack.
    Exited,
    Reaping,
}

/// The scheduler's side of a worker slot.
pub struct Seat<J> {
    status: Status,
    has_starter: bool,
    /// In a hand-off pool: the worker has no job, and will look in its mailbox next.
    pub free: bool,
    /// A job for this worker alone. It already counts as active.
    pub mailbox: Option<J>,
}

impl<J> Empty for Seat<J> {
    const EMPTY: Self =
        Self { status: Status::Vacant, has_starter: false, free: false, mailbox: None };
}

impl<J> Seat<J> {
    pub fn may_retire(&self) -> bool {
        !self.has_starter
    }

    pub fn takes_hand_off(&self) -> bool {
        self.free && self.status == Status::Working
    }
}

impl<S: Parts> State<S> {
    #[inline]
    pub(super) fn seat(&mut self, slot: usize) -> Option<&mut Seat<StoredJob<S>>> {
        self.seats.as_mut().get_mut(slot)
    }
}

impl<S: Parts> Scheduler<S> {
    /// The caller's slot, if it is one of this pool's threads.
    #[inline]
    pub fn current_slot(&self) -> Option<usize> {
        let threads = self.threads.as_ref();
        let offset = S::Platform::current_thread().addr().wrapping_sub(threads.as_ptr().addr());
        (offset < size_of_val(threads))
            .then(|| offset / size_of::<<S::Platform as Platform>::Thread>())
    }

    /// Whether the caller is a retired worker, in a thread-local's destructor or the like. Someone
    /// may be reaping it, so it must not wait for a start or reap in turn.
    pub(super) fn caller_is_exiting(&self, state: &mut State<S>) -> bool {
        self.current_slot()
            .and_then(|slot| state.seat(slot))
            .is_some_and(|seat| seat.status != Status::Working)
    }

    /// Starts a worker with `job` as its first, or leaves the job there. The caller has checked the
    /// limits. The lock is released meanwhile.
    pub(super) fn start_worker(
        &self,
        state: &mut Locked<'_, S>,
        job: &mut Option<StoredJob<S>>,
    ) -> Result<(), SpawnError> {
        let slot = self.start_and_hold(state, job)?;
        self.let_go(state, slot);
        Ok(())
    }

    /// As [`start_worker`](Self::start_worker), but the worker stays until it is [let go](Self::let_go).
    pub(super) fn start_and_hold(
        &self,
        state: &mut Locked<'_, S>,
        job: &mut Option<StoredJob<S>>,
    ) -> Result<usize, SpawnError> {
        let may_reap = !self.caller_is_exiting(state);
        let Some(platform) = state.platform.get().cloned() else { return Err(SpawnError) };
        // A vacant slot is better, since a reap can block.
        let usable = |(_, seat): &(_, &mut Seat<_>)| {
            seat.status == Status::Vacant || (may_reap && seat.status == Status::Exited)
        };
        let seats = state.seats.as_mut().iter_mut().enumerate().filter(usable);
        let Some((slot, seat)) = seats.min_by_key(|(_, seat)| seat.status as u8) else {
            return Err(SpawnError);
        };
        let Some(thread) = self.threads.as_ref().get(slot) else { return Err(SpawnError) };

        let needs_reap = seat.status == Status::Exited;
        if job.is_some() {
            self.taking.lock().count_active();
        }
        *seat = Seat {
            status: Status::Starting,
            has_starter: true,
            free: job.is_none(),
            mailbox: job.take(),
        };
        state.unconfirmed += 1;
        self.set_workers(state, self.workers() + 1);

        let started = state.unlocked(|| {
            // SAFETY: the claim gives this call sole use of the slot. A started pool stays in place
            // until its threads are reaped, and callers have checked that they may block.
            let started = unsafe {
                if needs_reap {
                    S::Platform::reap(thread);
                }
                platform.spawn(thread, Entry::new(self, slot))
            };
            drop(platform);
            started.inspect_err(|_| Event::SpawnFailed(slot).report())
        });
        if S::Platform::SPAWN_CAN_FAIL && started.is_err() {
            *job = self.undo_start(state, slot);
            return Err(SpawnError);
        }
        self.confirm(state, slot);
        Ok(slot)
    }

    /// Lets a newly started worker retire when it likes.
    pub(super) fn let_go(&self, state: &mut Locked<'_, S>, slot: usize) {
        if let Some(seat) = state.seat(slot) {
            seat.has_starter = false;
        }
        self.wake_all(state, Line::Watching, Some(MILESTONE));
    }

    #[cold]
    fn undo_start(&self, state: &mut Locked<'_, S>, slot: usize) -> Option<StoredJob<S>> {
        let job = state.seat(slot).and_then(|seat| core::mem::replace(seat, Seat::EMPTY).mailbox);
        if job.is_some() {
            self.taking.lock().active -= 1;
        }
        state.unconfirmed -= 1;
        self.set_workers(state, self.workers() - 1);
        self.wake_all(state, Line::Watching, Some(MILESTONE));
        // A blocked submitter may have counted on this worker to wake it.
        if self.workers() == 0 {
            self.wake_blocked(state);
        }
        self.announce_if_idle(state);
        self.try_terminate(state);
        job
    }

    /// Records that the thread in `slot` has started. Its starter and the thread itself both do.
    pub(super) fn confirm(&self, state: &mut State<S>, slot: usize) {
        if let Some(seat) = state.seat(slot).filter(|seat| seat.status == Status::Starting) {
            seat.status = Status::Working;
            state.unconfirmed -= 1;
            state.peak_workers = state.peak_workers.max(self.confirmed(state));
            self.refresh(state);
        }
    }

    /// Counts the calling worker out. It must have been [let go](Self::let_go).
    pub(super) fn vacate(&self, state: &mut State<S>, slot: usize) {
        if let Some(seat) = state.seat(slot) {
            (seat.status, seat.free) = (Status::Exited, false);
        }
        self.set_workers(state, self.workers() - 1);
    }

    fn set_workers(&self, state: &mut State<S>, workers: crate::config::Count) {
        self.shared.control.set_workers(workers);
        self.refresh(state);
    }

    /// Hands the calling worker's slot to a fresh thread, and says whether it could. If so, the
    /// caller must return from its entry at once.
    #[cold]
    pub(super) fn replace_self(&self, slot: usize) -> bool {
        let platform = self.state.lock().platform.get().cloned();
        let (Some(platform), Some(thread)) = (platform, self.threads.as_ref().get(slot)) else {
            return false;
        };
        // SAFETY: the caller is the worker in this slot and holds no lock. Reaping covers both threads.
        self.run_state() < RunState::Stop
            && unsafe { platform.replace(thread, Entry::new(self, slot)) }.is_ok()
    }

    /// Waits until every thread of a terminated pool has left its stack. The caller is none of them.
    pub(super) fn reap_all(&self, state: &mut Locked<'_, S>) {
        for (slot, thread) in self.threads.as_ref().iter().enumerate() {
            while let Some(seat) = state.seat(slot).filter(|seat| seat.status != Status::Vacant) {
                if core::mem::replace(&mut seat.status, Status::Reaping) == Status::Reaping {
                    self.await_milestone(state);
                    continue;
                }
                // SAFETY: the thread has retired, and `Reaping` keeps everyone else away.
                state.unlocked(|| unsafe { S::Platform::reap(thread) });
                if let Some(seat) = state.seat(slot) {
                    seat.status = Status::Vacant;
                }
                self.wake_all(state, Line::Watching, Some(MILESTONE));
            }
        }
    }

    /// Gives an owned pool its slots, before it starts.
    #[cfg(feature = "std")]
    pub fn set_seats(&self, seats: super::Seats<S>) {
        self.state.lock().seats = seats;
    }
}
