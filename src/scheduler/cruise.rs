//! A shortcut for a microcontroller's worker, where every instruction with interrupts masked counts.
//!
//! It covers the common case under one lock: plain jobs, no hooks, no timers, nobody waiting for room
//! or for idleness, and no reason to leave. At anything else it hands over to `seek`, which has the rules.
//! A worker checks all that on its way in, and sets `steady`. Whoever changes any of it clears that flag.

use super::run::{Health, Worker};
use super::{JobRoom, Locked, Parts, RunState, Scheduler, StoredJob};
use crate::job::Room;
use crate::platform::{self, Platform};
use crate::queue::Storage;
use crate::sync::{Line, Poller};
use crate::time::Instant;

/// Why the shortcut has ended.
pub(super) enum Exit<J> {
    /// The worker has taken a job that is not plain.
    Took(J),
    Panicked,
    Seek,
}

impl<S: Parts> Scheduler<S> {
    pub(super) const CRUISES: bool =
        !Self::POLLS && !Self::HANDS_OFF && size_of::<<JobRoom<S> as Room>::Totals>() == 0;

    /// Runs jobs and sleeps for as long as the case is the common one.
    #[inline(never)]
    pub(super) fn cruise(&self, me: &mut Worker<'_, S>) -> Exit<StoredJob<S>> {
        let mut state = self.state.lock();
        let mut taking = self.taking.lock_inside(&state);
        me.pay(&mut taking);
        state.may_expire = state.settings.core_timeout || self.workers() > state.settings.core;
        state.steady = self.run_state() == RunState::Running
            && self.workers() <= state.settings.max
            && state.hooks.get().is_none()
            && state.timer_count() == 0
            && !(state.uses_mailboxes || taking.idle_wanted || taking.wake_blocked_after > 0);
        drop(taking);
        while state.steady {
            let mut taking = self.taking.lock_inside(&state);
            let Some(mut job) = self.queue.pop(&mut state.back, &mut taking.front) else {
                taking.note_idle(self.workers());
                drop(taking);
                if self.doze(&mut state, me) {
                    continue;
                }
                break;
            };
            taking.count_active();
            drop(taking);
            if !job.is_plain() || Self::has_sleeper(&state) {
                me.begin(&job);
                self.pass_duties_on(&mut state).send_unlocking(&mut state);
                if !job.is_plain() {
                    return Exit::Took(job);
                }
            }
            let health = state.unlocked(
                #[inline(always)]
                || {
                    let health = me.run_plain(&mut job);
                    // The clock is too slow to read under the lock, or after every job.
                    me.idle_since = self.queue.seems_empty().then(S::Platform::now);
                    health
                },
            );
            if health == Health::Panicked {
                return Exit::Panicked;
            }
            self.taking.lock_inside(&state).count_completed();
        }
        Exit::Seek
    }

    /// Sleeps, or reads the clock so as to sleep next time. Says `false` if the worker may have expired.
    #[inline(always)]
    fn doze(&self, state: &mut Locked<'_, S>, me: &mut Worker<'_, S>) -> bool {
        let Some(idle_since) = me.idle_since else {
            me.idle_since = Some(state.unlocked(S::Platform::now));
            return true;
        };
        if state.may_expire {
            return self.doze_until_expiry(state, me.slot, idle_since);
        }
        self.sleep_idle(state, Line::Idle, me.slot, Instant::NEVER, Poller::NONE);
        true
    }

    #[inline(never)]
    fn doze_until_expiry(
        &self,
        state: &mut Locked<'_, S>,
        slot: usize,
        idle_since: Instant,
    ) -> bool {
        let expiry = platform::after::<S::Platform>(idle_since, state.settings.keep_alive);
        self.sleep_idle(state, Line::Idle, slot, expiry, Poller::NONE);
        !self.queue.seems_empty()
    }
}
