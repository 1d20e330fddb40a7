//! A worker that has run out of jobs, before it sleeps.

use super::run::Worker;
use super::seek::Miss;
use super::{Locked, Parts, Scheduler, StoredJob, Taking};
use crate::queue::Storage;
use crate::sync::Poller;

/// After this many polls in a row on a shared CPU, a worker sleeps instead.
pub(super) const SHARED_POLLS: u8 = 4;

/// A time slice in which the pool ran this many jobs was not spent waiting for a poller.
const BUSY_SLICE: u64 = 64;

impl<S: Parts> Scheduler<S> {
    /// Watches the queue for a moment. After `Empty` it is time to sleep.
    pub(super) fn poll(
        &self,
        me: &mut Worker<'_, S>,
        poller: &mut Poller<'_, S::Platform>,
        job: &mut StoredJob<S>,
        miss: Miss,
    ) -> Result<(), Miss> {
        if !poller.has_time() || !self.start_polling(me.poll_limit.max(1).into()) {
            return Err(Miss::Empty);
        }
        let mut found = Err(miss);
        while let Err(miss @ (Miss::Empty | Miss::StandBack(_))) = found {
            found = Err(Miss::Empty);
            if !poller.pause_for(if let Miss::StandBack(hints) = miss { hints } else { 1 }) {
                break;
            }
            if !self.queue.seems_empty() {
                // What the front cannot give is under the state lock.
                found = self
                    .take_quickly(me, job)
                    .map_err(|miss| if miss == Miss::Empty { Miss::Detour } else { miss });
            }
        }
        self.judge_slice(poller, me.completed_seen);
        // Taking turns with the submitter is slow, and the system looks for a free CPU only when it
        // wakes a thread. So sleep next time, behind any worker that may be better placed.
        let could_move = poller.shared_cpu && self.shared.multicore.get();
        me.shared_polls = if could_move { me.shared_polls.saturating_add(1) } else { 0 };
        me.polls = me.shared_polls < SHARED_POLLS;
        if self.stop_polling() && found.is_ok() {
            let wakeup = self.call_worker(&mut self.state.lock());
            wakeup.send();
        }
        found
    }

    /// Has a woken worker yield once if the others and a submitter can fill every CPU. No further
    /// worker is woken meanwhile, so short jobs are not drowned in a chain of wake-ups. If those
    /// others are blocked rather than running, the yield returns at once.
    pub(super) fn defer_to_busy_cpus(&self, state: &mut Locked<'_, S>) {
        let Taking { active, completed, .. } = *self.taking.lock();
        if state.poll_limit > 0 && active >= state.poll_limit - 1 {
            state.unlocked(|| {
                let mut poller = self.poller();
                poller.give_way();
                self.judge_slice(&mut poller, completed);
            });
        }
    }

    /// Reports a lost time slice, unless it went to the pool's own work.
    fn judge_slice(&self, poller: &mut Poller<'_, S::Platform>, completed_before: u64) {
        if poller.lost_slice && self.taking.lock().completed - completed_before < BUSY_SLICE {
            poller.report_crowding();
        }
    }
}
