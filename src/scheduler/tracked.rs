//! Waiting for jobs and cancelling them, on behalf of handles, groups and scopes.

use core::mem::MaybeUninit;
use core::pin::pin;
use core::sync::atomic::Ordering::Relaxed;
use core::time::Duration;

use super::run::{Depth, Worker};
use super::{CellsOf, Locked, Parts, RunState, Scheduler, State, StoredJob, Taking};
use crate::capacity::HandleLayout;
use crate::error::{JoinError, NotPending, Reason, WaitError};
use crate::handle::{Cancelled, Goal, Host, Otherwise, Runner, Sighting};
use crate::heap::Slot;
use crate::job::{Latch, Link, Ticket};
use crate::platform::{self, Platform};
use crate::queue::Storage;
use crate::sync::{Key, Poller};
use crate::time::{Instant, Span};

/// After an `.await` has spun in vain, this many do not, so that long jobs cost an executor little.
const SKIPS_AFTER_A_MISS: usize = 8;
/// After one has yielded, one does not for each such span that the yield took, up to a limit.
const COST_OF_A_WAKER: Span = Span::of(Duration::from_micros(8));
const LONGEST_YIELD: Span = Span::of(Duration::from_millis(8));

/// Which waiting jobs someone is after.
#[derive(Clone, Copy)]
enum Wanted {
    Job(Link),
    Timer(Slot),
    /// Any member of the group with this anchor.
    Member(Ticket),
}

impl<S: Parts> Scheduler<S> {
    pub const NO_HANDLE: Reason = Reason::NoHandle { capacity: S::Handles::CAPACITY as u32 };

    #[inline]
    pub(super) fn ticket_of(job: &StoredJob<S>) -> Option<Ticket> {
        match job.link() {
            Link::Handle(ticket) if S::Handles::CAPACITY > 0 => Some(ticket),
            _ => None,
        }
    }

    /// Where the job's handle is, if it has one.
    #[inline]
    pub(super) fn handle_of(&self, job: &StoredJob<S>) -> Option<(&CellsOf<S>, Ticket)> {
        self.cells().zip(Self::ticket_of(job))
    }

    /// Whoever holds many handles will want the next result too, so it is better to let the workers
    /// get ahead than to watch the very cell that one of them is writing.
    fn result_poller(&self) -> Poller<'_, S::Platform> {
        let held = self.cells().filter(|_| Self::POLLS).map_or(0, |cells| cells.held());
        self.poller().looking_every(held / 2)
    }

    /// Takes a job that has not begun out of the queue or a mailbox.
    fn withdraw(
        &self,
        state: &mut State<S>,
        taking: &mut Taking<S>,
        wanted: Wanted,
    ) -> Option<StoredJob<S>> {
        let is_wanted = |job: &StoredJob<S>| match wanted {
            Wanted::Job(link) => job.link() == link,
            Wanted::Member(anchor) => {
                self.handle_of(job).is_some_and(|(cells, ticket)| cells.is_member(ticket, anchor))
            }
            Wanted::Timer(_) => false,
        };
        // In a stopping pool the queue is the caller's of `shutdown_now`, but for the jobs of scopes.
        let queue_is_ours =
            self.run_state() < RunState::Stop || matches!(wanted, Wanted::Job(Link::Scope(_)));
        let queued = queue_is_ours
            .then(|| self.queue.withdraw(&mut state.back, &mut taking.front, is_wanted));
        queued.flatten().or_else(|| {
            let job = state.seats.as_mut().iter_mut().find_map(|seat| {
                let job = seat.mailbox.take_if(|job| is_wanted(job))?;
                seat.free = true;
                Some(job)
            })?;
            taking.active -= 1;
            Some(job)
        })
    }

    /// Runs a wanted job inside the calling worker's present one, and says whether there was any.
    fn run_nested(&self, state: &mut Locked<'_, S>, slot: usize, wanted: Wanted) -> bool {
        let runner = pin!(Runner::new(self.cells()));
        let mut me = Worker::new(self, state, slot, runner.as_ref(), Depth::Nested);
        let job = match wanted {
            Wanted::Timer(timer) => self.take_timer(state, timer, &mut me),
            _ => self.withdraw(state, &mut self.taking.lock(), wanted),
        };
        let Some(mut job) = job else { return false };
        me.begin(&job);
        self.wake_blocked(state);
        state.unlocked(|| {
            // The thread cannot be replaced in the middle of the outer job.
            let _ = self.run_job(&mut job, &mut me);
        });
        me.pay(&mut self.taking.lock());
        true
    }

    /// Waits for a handle's job, or for the next member of a group if `ticket` is its anchor.
    fn wait_for(
        &self,
        ticket: Ticket,
        goal: Goal,
        timeout: Option<Duration>,
        wanted: Wanted,
    ) -> Result<(), WaitError> {
        let Some(cells) = self.cells() else { return Ok(()) };
        let seems_reached = || goal == Goal::Settled && cells.is_settled(ticket);
        if seems_reached() {
            return Ok(());
        }
        if timeout == Some(Duration::ZERO) {
            return Err(WaitError::TimedOut);
        }
        let deadline = timeout.map_or(Instant::NEVER, platform::deadline::<S::Platform>);
        let may_block = Self::may_block();
        let slot = self.current_slot().filter(|_| may_block.is_ok());
        if slot.is_none() && goal == Goal::Settled && self.result_poller().finds(seems_reached) {
            return Ok(());
        }
        let mut state = self.state.lock();
        loop {
            let mut wake_at = deadline;
            match cells.watch(ticket, goal) {
                Sighting::GoalReached => return Ok(()),
                _ if may_block.is_err() => return may_block,
                Sighting::RunningOnThisThread => return Err(WaitError::WouldDeadlock),
                Sighting::Running => {}
                _ if platform::has_passed::<S::Platform>(deadline) => {
                    return Err(WaitError::TimedOut);
                }
                // Running the job here could overrun a deadline that another worker would meet.
                Sighting::Waiting(timer) => {
                    if let Some(slot) =
                        slot.filter(|_| deadline == Instant::NEVER || self.workers() == 1)
                    {
                        let due = timer.map_or(Instant::ZERO, |timer| Self::due(&mut state, timer));
                        if timer.is_some() && !platform::has_passed::<S::Platform>(due) {
                            wake_at = wake_at.min(due);
                        } else if self.run_nested(
                            &mut state,
                            slot,
                            timer.map_or(wanted, Wanted::Timer),
                        ) {
                            continue;
                        }
                    }
                }
            }
            let poller = self.poller_if(slot.is_some());
            if self.watch(&mut state, cells.key(ticket), wake_at, poller).is_err()
                && wake_at == deadline
            {
                return Err(WaitError::TimedOut);
            }
        }
    }

    /// Waits until a member of the group has settled.
    pub fn wait_for_member(
        &self,
        anchor: Ticket,
        timeout: Option<Duration>,
    ) -> Result<(), WaitError> {
        self.wait_for(anchor, Goal::Settled, timeout, Wanted::Member(anchor))
    }

    /// Cancels every member of the group. The waiting go first, so that none starts in place of
    /// a running one that has given up.
    pub fn cancel_members(&self, anchor: Ticket) {
        let Some(cells) = self.cells() else { return };
        loop {
            let mut state = self.state.lock();
            let Some(job) =
                self.withdraw(&mut state, &mut self.taking.lock(), Wanted::Member(anchor))
            else {
                break;
            };
            self.cancel_withdrawn(state, job, None);
        }
        for ticket in cells.tickets().filter(|&ticket| cells.is_member(ticket, anchor)) {
            self.cancel(ticket);
        }
    }

    /// Settles and drops a job that was taken out under `state`, of the queue or of `timer`.
    pub(super) fn cancel_withdrawn(
        &self,
        mut state: Locked<'_, S>,
        mut job: StoredJob<S>,
        timer: Option<Slot>,
    ) {
        let failure =
            self.handle_of(&job).map(|(cells, ticket)| cells.fail(ticket, JoinError::Cancelled));
        state.cancelled += 1;
        self.announce_withdrawal(&mut state, timer);
        drop(state);
        job.throw_away();
        failure.into_iter().for_each(|failure| self.deliver(failure.notice));
    }

    /// Wakes whoever waited for a timer to go, or else for room in the queue.
    fn announce_withdrawal(&self, state: &mut Locked<'_, S>, timer: Option<Slot>) {
        match timer {
            Some(_) => self.release_timekeepers(state),
            None => self.wake_blocked(state),
        }
    }

    /// Returns once every job of the scope has ended. The caller runs those that would otherwise
    /// wait for it or for ever: any if it is a worker, and all that are left in a stopping pool.
    pub fn wait_for_scope(&self, latch: &Latch) {
        latch.close();
        let slot = self.current_slot();
        if latch.is_done() || (slot.is_none() && self.poller().finds(|| latch.is_done())) {
            return;
        }
        let wanted = Wanted::Job(Link::Scope(latch));
        let mut state = self.state.lock();
        while !latch.is_done() {
            if slot.is_some_and(|slot| self.run_nested(&mut state, slot, wanted)) {
                continue;
            }
            let stopping = self.run_state() >= RunState::Stop;
            let leftover = stopping.then(|| {
                self.queue.withdraw(&mut state.back, &mut self.taking.lock().front, |job| {
                    job.link() == Link::Scope(latch)
                })
            });
            match leftover.flatten() {
                Some(mut job) => state.unlocked(|| self.run_on_caller(&mut job)),
                None => {
                    let poller = self.poller_if(slot.is_some());
                    // Without a deadline it cannot time out.
                    let _ = self.watch(&mut state, Key::of(latch), Instant::NEVER, poller);
                }
            }
        }
    }
}

impl<S: Parts> Host for Scheduler<S> {
    fn is_settled(&self, ticket: Ticket) -> bool {
        self.cells().is_none_or(|cells| cells.is_settled(ticket))
    }

    fn settles_soon(&self, ticket: Ticket) -> bool {
        let (skips, settled) = (&self.shared.await_skips, self.is_settled(ticket));
        if settled || !self.poller().has_time() {
            return settled;
        }
        // The count need not be exact.
        let left = skips.load(Relaxed);
        if left <= SKIPS_AFTER_A_MISS && self.shared.in_waker.get() {
            // This thread has probably preempted the worker that woke it, and would at every job.
            let before = S::Platform::now();
            self.poller().give_way();
            let away = S::Platform::now().since(before).min(LONGEST_YIELD).0 / COST_OF_A_WAKER.0;
            skips.store(SKIPS_AFTER_A_MISS + away as usize, Relaxed);
            return self.is_settled(ticket);
        }
        if left == 0 && self.result_poller().spins_until(|| self.is_settled(ticket)) {
            return true;
        }
        skips.store(left.checked_sub(1).unwrap_or(SKIPS_AFTER_A_MISS), Relaxed);
        false
    }

    fn wait(&self, ticket: Ticket, goal: Goal, timeout: Option<Duration>) -> Result<(), WaitError> {
        self.wait_for(ticket, goal, timeout, Wanted::Job(Link::Handle(ticket)))
    }

    fn take(
        &self,
        ticket: Ticket,
        result: &mut [MaybeUninit<u8>],
        otherwise: Otherwise,
    ) -> Option<Result<(), JoinError>> {
        self.cells()?.take(ticket, result, otherwise)
    }

    fn cancel(&self, ticket: Ticket) -> Cancelled {
        let Some(cells) = self.cells() else { return Cancelled::Finished };
        // With both locks held, no job is between the queue and its start.
        let mut state = self.state.lock();
        let mut taking = self.taking.lock();
        let failure = cells.fail(ticket, JoinError::Cancelled);
        let mut job = match (failure.was, failure.timer) {
            (Cancelled::Finished, _) => return Cancelled::Finished,
            (Cancelled::Running, _) => None,
            (Cancelled::Waiting, Some(timer)) => self.remove_timer(&mut state, timer),
            (Cancelled::Waiting, None) => {
                self.withdraw(&mut state, &mut taking, Wanted::Job(Link::Handle(ticket)))
            }
        };
        drop(taking);
        state.cancelled += 1;
        if job.is_some() || failure.timer.is_some() {
            self.announce_withdrawal(&mut state, failure.timer);
        }
        drop(state);
        failure.sleeper.into_iter().for_each(|key| self.wake(key));
        job.iter_mut().for_each(StoredJob::<S>::throw_away);
        self.deliver(failure.notice);
        failure.was
    }

    fn reschedule(&self, ticket: Ticket, delay: Duration) -> Result<(), NotPending> {
        self.move_timer(ticket, platform::deadline::<S::Platform>(delay))
    }
}
