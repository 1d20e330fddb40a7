//! The rejection policies.

use core::time::Duration;

use super::admit::Offer;
use super::{Locked, Parts, Scheduler, StoredJob};
use crate::config::{Overflow, Rejection};
use crate::error::{JoinError, Reason};
use crate::panic::contain;
use crate::platform;
use crate::queue::Storage;
use crate::sync::Wakeup;
use crate::time::Instant;

impl<S: Parts> Scheduler<S> {
    /// Applies a policy to a job that found no room.
    #[inline]
    pub(super) fn reject(
        &self,
        mut state: Locked<'_, S>,
        offer: &mut Offer<S>,
        policy: Rejection,
        timeout: Option<Duration>,
    ) -> Result<(), Reason> {
        match policy {
            Rejection::Abort => {
                return Err(Self::count_refusal(state, Reason::Saturated, offer.origin));
            }
            Rejection::CallerRuns => {
                drop(state);
                offer.consume(|job| self.run_on_caller(job));
            }
            Rejection::Discard => offer.consume(|job| self.discard(state, job, Wakeup::NOBODY)),
            Rejection::DiscardOldest => return self.displace(state, offer),
            Rejection::Block => {
                let deadline = timeout.map_or(Instant::NEVER, platform::deadline::<S::Platform>);
                let placement = self.block(&mut state, offer, deadline);
                return Self::conclude(state, placement, offer.origin);
            }
            Rejection::Handler(handler) => {
                drop(state);
                return self.ask(handler, offer);
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn ask(&self, handler: fn(Overflow<'_>), offer: &mut Offer<S>) -> Result<(), Reason> {
        let mut decided = None;
        let mut decide = |policy, timeout| {
            // The handler may have masked interrupts, and these two can sleep or start a thread.
            let may_sleep = matches!(policy, Rejection::Block | Rejection::DiscardOldest);
            decided = Some(if may_sleep && Self::may_block().is_err() {
                Err(self.refuse(Reason::InInterrupt, offer.origin))
            } else {
                self.reject(self.state.lock(), offer, policy, timeout)
            });
        };
        if let Err(panic) = contain(|| handler(Overflow(&mut decide))) {
            // The job cannot be handed back through a panic.
            offer.consume(|job| self.discard(self.state.lock(), job, Wakeup::NOBODY));
            panic.resume();
        }
        decided.unwrap_or_else(|| Err(self.refuse(Reason::Saturated, offer.origin)))
    }

    /// Queues the job, in place of the oldest if there is still no room.
    #[inline(never)]
    fn displace(&self, mut state: Locked<'_, S>, offer: &mut Offer<S>) -> Result<(), Reason> {
        if !self.has_only_the_queue(&state) {
            let placement = self.offer(&mut state, offer);
            if !matches!(placement, Err(Reason::Saturated)) {
                return Self::conclude(state, placement, offer.origin);
            }
        }
        let mut taking = self.taking.lock();
        // Workers may have made room up to this moment.
        let full = !self.has_room(&mut state);
        let mut oldest = None;
        if full {
            oldest = self.queue.remove(&mut state.back, &mut taking.front, |job| !job.is_scoped());
        }
        drop(taking);
        if full && oldest.is_none() {
            return Err(Self::count_refusal(state, Reason::Saturated, offer.origin));
        }
        // The queue takes a push only once it has seen the room.
        self.queue.len(&mut state.back);
        let wakeup = self.enqueue_offer(&mut state, offer);
        match &mut oldest {
            Some(job) => self.discard(state, job, wakeup),
            None => return Self::conclude(state, Ok(wakeup), offer.origin),
        }
        Ok(())
    }

    /// Settles a job as discarded under the lock that it was last seen under, and then drops it.
    #[inline(always)]
    fn discard(
        &self,
        mut state: Locked<'_, S>,
        job: &mut StoredJob<S>,
        wakeup: Wakeup<S::Platform>,
    ) {
        state.discarded += 1;
        let notice = self
            .handle_of(job)
            .map(|(cells, ticket)| cells.fail(ticket, JoinError::Discarded).notice);
        drop(state);
        wakeup.send();
        job.throw_away();
        notice.into_iter().for_each(|notice| self.deliver(notice));
    }
}
