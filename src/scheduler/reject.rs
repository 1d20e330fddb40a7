//! The rejection policies.

use core::time::Duration;

use super::admit::Placement;
use super::{Locked, Parts, Refusal, Scheduler, StoredJob};
use crate::config::{Overflow, Rejection};
use crate::error::{JoinError, Reason};
use crate::job::Link;
use crate::platform;
use crate::queue::{Storage, Urgency};
use crate::sync::Wakeup;
use crate::time::Instant;

impl<S: Parts> Scheduler<S> {
    /// Applies a policy to a job that found no room. No lock is held.
    pub(super) fn reject(
        &self,
        job: StoredJob<S>,
        urgency: Urgency,
        policy: Rejection,
        timeout: Option<Duration>,
    ) -> Placement<S> {
        match policy {
            Rejection::Abort => return Err(Refusal { reason: Reason::Saturated, job }),
            Rejection::CallerRuns => self.run_on_caller(job),
            Rejection::Discard => self.discard(self.state.lock(), job),
            Rejection::DiscardOldest => return self.displace(job, urgency),
            Rejection::Block => {
                return self.block(
                    job,
                    urgency,
                    timeout.map_or(Instant::NEVER, platform::deadline::<S::Platform>),
                );
            }
            Rejection::Handler(handler) => return self.ask(handler, job, urgency),
        }
        Ok(Wakeup::NOBODY)
    }

    fn ask(&self, handler: fn(Overflow<'_>), job: StoredJob<S>, urgency: Urgency) -> Placement<S> {
        let mut undecided = Some(Refusal { reason: Reason::Saturated, job });
        let asked = crate::panic::contain(|| {
            handler(Overflow(&mut |policy, timeout| {
                if let Some(refusal) = undecided.take() {
                    undecided =
                        self.reject(refusal.job, urgency, policy, timeout).map(Wakeup::send).err();
                }
            }));
        });
        if let Err(panic) = asked {
            // The job cannot be handed back through a panic.
            if let Some(refusal) = undecided {
                self.discard(self.state.lock(), refusal.job);
            }
            panic.resume();
        }
        undecided.map_or(Ok(Wakeup::NOBODY), Err)
    }

    /// Queues the job, in place of the oldest if there is still no room.
    fn displace(&self, job: StoredJob<S>, urgency: Urgency) -> Placement<S> {
        let mut state = self.state.lock();
        let job = match self.offer(&mut state, job, urgency) {
            Err(Refusal { reason: Reason::Saturated, job }) => job,
            placement => return placement,
        };
        let mut taking = self.taking.lock();
        // Workers may have made room up to this moment.
        let full = !self.has_room(&mut state);
        let oldest =
            self.queue.remove(&mut state.back, &mut taking.front, |job| full && !job.is_scoped());
        drop(taking);
        if full && oldest.is_none() {
            return Err(Refusal { reason: Reason::Saturated, job });
        }
        // The queue takes a push only once it has seen the room.
        self.queue.len(&mut state.back);
        let wakeup = self.enqueue(&mut state, job, urgency);
        let Some(oldest) = oldest else { return Ok(wakeup) };
        self.drop_unstarted(state, oldest, wakeup);
        Ok(Wakeup::NOBODY)
    }

    fn discard(&self, state: Locked<'_, S>, job: StoredJob<S>) {
        self.drop_unstarted(state, job, Wakeup::NOBODY);
    }

    /// Settles a job as discarded under the lock that it was last seen under, and then drops it.
    fn drop_unstarted(
        &self,
        mut state: Locked<'_, S>,
        job: StoredJob<S>,
        wakeup: Wakeup<S::Platform>,
    ) {
        state.discarded += 1;
        let notice = match (self.cells(), job.link()) {
            (Some(cells), Link::Handle(ticket)) => {
                Some(cells.fail(ticket, JoinError::Discarded).notice)
            }
            _ => None,
        };
        drop(state);
        wakeup.send();
        job.throw_away();
        notice.into_iter().for_each(|notice| self.deliver(notice));
    }
}
