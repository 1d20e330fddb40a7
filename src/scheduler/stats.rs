//! What a pool says about itself.

use super::{Back, Front, HandlesOf, Parts, QueueOf, Scheduler, Seats, Taking, TimersOf};
use crate::config::Count;
use crate::observe::{Memory, Stats, Times};
use crate::queue::Storage;
use crate::time::Span;

impl<S: Parts> Taking<S> {
    #[inline]
    pub(super) fn count_active(&mut self) {
        self.active += 1;
        raise(&mut self.peak_active, self.active);
    }

    #[inline]
    pub(super) fn count_completed(&mut self) {
        self.completed += 1;
        self.active -= 1;
    }

    #[inline]
    pub(super) fn note_idle(&mut self, workers: Count) {
        raise(&mut self.peak_idle, workers - self.active);
    }
}

/// A peak rarely rises, so a branch takes fewer instructions than `max`.
#[inline(always)]
fn raise(peak: &mut Count, value: Count) {
    if value > *peak {
        *peak = value;
    }
}

impl<S: Parts> Scheduler<S> {
    pub const MEMORY: Memory = {
        let workers = size_of::<S::Threads>() + size_of::<Seats<S>>();
        let queue = size_of::<QueueOf<S>>() + size_of::<Back<S>>() + size_of::<Front<S>>();
        let (handles, timers, total) =
            (size_of::<HandlesOf<S>>(), size_of::<TimersOf<S>>(), size_of::<Self>());
        Memory {
            workers,
            queue,
            handles,
            timers,
            scheduler: total - workers - queue - handles - timers,
            total,
        }
    };

    /// Read under both locks, so that the numbers agree with each other.
    pub fn stats(&self) -> Stats {
        let mut state = self.state.lock();
        let mut taking = self.taking.lock();
        taking.note_idle(self.workers());
        Stats {
            core: state.settings.core.into(),
            max: state.settings.max.into(),
            workers: self.workers().into(),
            active: taking.active.into(),
            idle: (self.workers() - taking.active).into(),
            queued: self.queue.len(&mut state.back),
            timers: state.timer_count(),
            peak_workers: state.peak_workers.max(self.workers()).into(),
            peak_active: taking.peak_active.into(),
            peak_idle: taking.peak_idle.into(),
            peak_queued: state.peak_queued,
            completed: taking.completed,
            panicked: taking.panicked,
            rejected: state.rejected,
            discarded: state.discarded,
            cancelled: state.cancelled,
            times: match *taking.times.as_mut() {
                [waiting, running] => {
                    Some(Times { waiting: Span(waiting).into(), running: Span(running).into() })
                }
                _ => None,
            },
        }
    }

    /// How many jobs could run at once.
    pub fn max_workers(&self) -> usize {
        self.state.lock().settings.max.into()
    }
}
