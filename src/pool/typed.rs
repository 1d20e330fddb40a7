//! Where typed jobs go into the scheduler, and where they and their results come back out.
//!
//! Each function here relies on a [`Refusal`] holding the very job that was offered.

#![allow(unsafe_code, reason = "gives jobs and results their types back")]

use core::marker::PhantomData;

use crate::capacity::{HandleLayout, TimerLayout};
use crate::error::{JoinError, Reason, Rejected};
use crate::handle::{Handle, Lease, Otherwise, Receipt};
use crate::job::{Job, PeriodicJob, RawJob, Room, Ticket};
use crate::scheduler::{Origin, Parts, Refusal, Scheduler, StoredJob, Terms};

type Admission<R, V> = Result<(), Refusal<RawJob<R, V>>>;

/// A free handle cell, and the pool that it is in.
pub struct Reservation(Lease, Ticket);

impl Reservation {
    #[inline]
    pub fn new<S: Parts>(scheduler: &Scheduler<S>) -> Result<Self, Reason> {
        let reserved = scheduler.check_running().and_then(|()| {
            let lease = S::lease(scheduler).ok_or(Reason::NotStarted)?;
            let ticket = scheduler.cells().and_then(|cells| cells.reserve());
            Ok(Self(lease, ticket.ok_or(Scheduler::<S>::NO_HANDLE)?))
        });
        reserved.map_err(|reason| scheduler.refuse(reason, Origin::User))
    }
}

/// What a call needs of a pool. Mentioning one stops the build if the pool lacks it.
pub struct Needs<S>(PhantomData<S>);

impl<S: Parts> Needs<S> {
    pub const HANDLES: () = assert!(
        S::Handles::CAPACITY > 0,
        "this pool has no handles: declare some, as in `Pool<P, 2, Fifo<16>, Handles<8>>`, or use `execute`"
    );
    pub const TIMERS: () = assert!(
        S::Timers::CAPACITY > 0,
        "this pool has no timers: use `crewpool::scheduled`, or declare some, as in \
         `Pool<P, 2, Fifo<16>, Handles<8>, Timers<8>>`"
    );
}

/// # Safety
///
/// The refused job was made from a `J`.
#[inline]
unsafe fn hand_back<J, R: Room, V: Room>(refusal: Refusal<RawJob<R, V>>) -> Rejected<J> {
    // SAFETY: as the caller promises.
    Rejected::new(refusal.reason, unsafe { refusal.job.recover() })
}

#[inline]
pub fn plain<J: Job<Output = ()> + 'static, R: Room, V: Room>(
    job: J,
    admit: impl FnOnce(RawJob<R, V>) -> Admission<R, V>,
) -> Result<(), Rejected<J>> {
    // SAFETY: the refused job is the one made here.
    admit(RawJob::plain(job)).map_err(|refusal| unsafe { hand_back(refusal) })
}

/// `admit` must lead to the pool that made the reservation.
#[inline]
pub fn tracked<J: Job<Output: 'static> + 'static, R: Room, V: Room>(
    job: J,
    reservation: Result<Reservation, Reason>,
    admit: impl FnOnce(RawJob<R, V>) -> Admission<R, V>,
) -> Result<Handle<J::Output>, Rejected<J>> {
    // SAFETY: the job is stored with its own type, and returns a `J::Output`.
    unsafe { with_handle(job, reservation, RawJob::tracked, admit) }
}

/// As [`tracked`].
pub fn periodic<J: PeriodicJob + 'static, R: Room, V: Room>(
    job: J,
    reservation: Result<Reservation, Reason>,
    admit: impl FnOnce(RawJob<R, V>) -> Admission<R, V>,
) -> Result<Handle<!>, Rejected<J>> {
    // SAFETY: the job is stored with its own type, and a series only ever ends in an error.
    unsafe { with_handle(job, reservation, RawJob::periodic, admit) }
}

/// # Safety
///
/// `store` stores the `J`, as a job that returns a `T` or never succeeds.
#[inline]
unsafe fn with_handle<J, T, R: Room, V: Room>(
    job: J,
    reservation: Result<Reservation, Reason>,
    store: impl FnOnce(J, Ticket) -> RawJob<R, V>,
    admit: impl FnOnce(RawJob<R, V>) -> Admission<R, V>,
) -> Result<Handle<T>, Rejected<J>> {
    let Reservation(pool, ticket) = match reservation {
        Ok(reservation) => reservation,
        Err(reason) => return Err(Rejected::new(reason, job)),
    };
    // Made first, so that the cell is freed however `admit` ends.
    // SAFETY: the ticket is fresh from this pool, and goes to that one job.
    let handle = Handle::new(pool, unsafe { Receipt::new(ticket) });
    // SAFETY: the refused job is the one made here.
    admit(store(job, ticket)).map_err(|refusal| unsafe { hand_back(refusal) })?;
    Ok(handle)
}

/// Jobs that all return a `T`, whose outcomes are collected as they come.
pub struct Group<'a, S: Parts, T> {
    scheduler: &'a Scheduler<S>,
    anchor: Ticket,
    /// Members whose outcome has not been collected.
    len: usize,
    results: PhantomData<fn(T) -> T>,
}

impl<'a, S: Parts, T: 'static> Group<'a, S, T> {
    pub fn new(scheduler: &'a Scheduler<S>) -> Result<Self, Reason> {
        scheduler.check_running()?;
        let anchor = scheduler
            .cells()
            .and_then(|cells| cells.reserve_anchor())
            .ok_or(Scheduler::<S>::NO_HANDLE)?;
        Ok(Self { scheduler, anchor, len: 0, results: PhantomData })
    }

    /// Submits a member. `refused` may deal with it after all, or give the refusal back.
    pub fn submit<J: Job<Output = T> + 'static>(
        &mut self,
        job: J,
        position: usize,
        terms: &Terms,
        refused: impl FnOnce(Refusal<StoredJob<S>>) -> Result<(), Refusal<StoredJob<S>>>,
    ) -> Result<(), Rejected<J>> {
        let Some((cells, ticket)) = self
            .scheduler
            .cells()
            .and_then(|cells| Some((cells, cells.reserve_member(self.anchor, position)?)))
        else {
            return Err(Rejected::new(Scheduler::<S>::NO_HANDLE, job));
        };
        let admitted = self.scheduler.admit(RawJob::tracked(job, ticket), terms).or_else(refused);
        self.len += usize::from(admitted.is_ok());
        admitted.map_err(|refusal| {
            cells.release(ticket);
            // SAFETY: the refused job is the one made here.
            unsafe { hand_back(refusal) }
        })
    }
}

impl<S: Parts, T> Group<'_, S, T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn anchor(&self) -> Ticket {
        self.anchor
    }

    /// The position and outcome of a member that has settled.
    pub fn collect(&mut self) -> Option<(usize, Result<T, JoinError>)> {
        let (ticket, position) = self.scheduler.cells()?.next_settled(self.anchor)?;
        self.len -= 1;
        // SAFETY: only `submit` makes members of this anchor, and each returns a `T`.
        let receipt = unsafe { Receipt::new(ticket) };
        Some((position, receipt.redeem(self.scheduler, Otherwise::LetGo)?))
    }

    /// Settles every member.
    pub fn cancel(&self) {
        if self.len > 0 {
            self.scheduler.cancel_members(self.anchor);
        }
    }
}

impl<S: Parts, T> Drop for Group<'_, S, T> {
    fn drop(&mut self) {
        self.cancel();
        while let Some(outcome) = self.collect() {
            crate::panic::discard(outcome);
        }
        self.scheduler.cells().into_iter().for_each(|cells| cells.release(self.anchor));
    }
}
