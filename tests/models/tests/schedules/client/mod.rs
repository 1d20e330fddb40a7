//! What clients and their jobs do with a pool. Each action checks what it is told.

mod many;
mod single;
mod timers;

use std::time::Duration;

use crewpool::{Executor, Growth, Rejection, Shape, Stats, TimersAtShutdown, Tuning, WaitError};
use crewpool_models::engine::{self, one_in, pick};

use crate::ledger::{ledger, record, trace};
use crate::user_code::{Depth, handler, some_time, survive};

pub const SLOTS: usize = 3;

/// A pool's user, with the pool's type erased.
pub trait Client {
    fn act(&self, depth: Depth);
    /// Calls the pool from a hook, handler, waker or destructor, and waits for no job.
    fn reenter(&self);
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Execute,
    Burst,
    AwaitRoom,
    Submit,
    Scope,
    Map,
    Bulk,
    Delay,
    Repeat,
    Tune,
    Sleep,
    WaitIdle,
    Stats,
    ShutDown,
}

pub struct Actions<S: Shape> {
    pool: &'static Executor<S>,
    capacity: usize,
    /// Few kinds in each run, so that each pair of them meets often.
    repertoire: [Action; 5],
}

impl<S: Shape> Client for Actions<S> {
    fn act(&self, depth: Depth) {
        let action = pick(&self.repertoire);
        trace!("begins {action:?}");
        survive(|| match action {
            Action::Execute => self.execute(depth),
            Action::Burst => self.burst(depth),
            Action::AwaitRoom => self.await_room(depth),
            Action::Submit => self.submit(depth),
            Action::Scope => self.scope(depth),
            Action::Map => self.map(),
            Action::Bulk => self.bulk(depth),
            Action::Delay => self.delay(depth),
            Action::Repeat => self.repeat(depth),
            Action::Tune => self.tune(),
            Action::Sleep => engine::sleep(some_time()),
            Action::WaitIdle => self.wait_idle(depth),
            Action::Stats => _ = self.stats(),
            Action::ShutDown if one_in(2) => self.shut_down(depth),
            Action::ShutDown => _ = self.pool.await_termination(some_time()),
        });
        trace!("ends {action:?}");
    }

    fn reenter(&self) {
        trace!("calls the pool again");
        match pick(&self.repertoire) {
            Action::Tune => self.tune(),
            Action::ShutDown => self.shut_down(Depth::Leaf),
            Action::Execute | Action::Burst => self.execute(Depth::Leaf),
            Action::Submit => drop(self.try_submit(Depth::Leaf)),
            _ => _ = self.stats(),
        }
    }
}

impl<S: Shape> Actions<S> {
    pub fn new(pool: &'static Executor<S>, capacity: usize) -> Self {
        use Action::*;
        let all = [
            Execute, Burst, AwaitRoom, Submit, Submit, Scope, Map, Bulk, Delay, Repeat, Tune,
            Sleep, WaitIdle, Stats, ShutDown,
        ];
        let mut repertoire = [(); _].map(|()| pick(&all));
        repertoire[0] = pick(&[Execute, Submit]);
        Self { pool, capacity, repertoire }
    }

    fn tune(&self) {
        let tuning = some_tuning(self.capacity);
        trace!("{tuning:?}");
        self.pool.tune(tuning).unwrap();
    }

    pub fn stats(&self) -> Stats {
        let before = ledger(|ledger| ledger.latest_stats);
        let stats = self.pool.stats();
        let counters = |s: Stats| [s.completed, s.panicked, s.rejected, s.discarded, s.cancelled];
        let fell = counters(stats).iter().zip(counters(before)).any(|(&now, then)| now < then);
        assert!(!fell, "a counter fell from {before:?} to {stats:?}");
        let adds_up = stats.active + stats.idle == stats.workers
            && stats.workers <= SLOTS
            && stats.queued <= stats.peak_queued
            && stats.peak_queued <= self.capacity;
        assert!(adds_up, "{stats:?}");
        ledger(|ledger| ledger.latest_stats = stats);
        stats
    }

    fn wait_idle(&self, depth: Depth) {
        let earlier = 0..ledger(|ledger| ledger.jobs.len());
        let earlier: Vec<_> = earlier.filter(|&job| record(job, |job| job.accepted)).collect();
        let timeout = if depth == Depth::Client && one_in(2) { Duration::MAX } else { some_time() };
        let began = engine::now();
        match self.pool.wait_idle(timeout) {
            // Whoever stopped the pool may be running its backlog.
            Ok(()) if ledger(|ledger| ledger.stop_requested) => {}
            Ok(()) => earlier.into_iter().for_each(|job| {
                record(job, |record| {
                    assert!(!record.running, "the pool is called idle while job {job} runs");
                    record.barred = true;
                });
            }),
            Err(WaitError::TimedOut) => assert!(engine::now() >= began + timeout),
            Err(error) => assert!(depth > Depth::Client, "{error}"),
        }
    }

    pub fn shut_down(&self, depth: Depth) {
        if one_in(2) {
            trace!("calls shutdown");
            return self.pool.shutdown();
        }
        trace!("calls shutdown_now");
        ledger(|ledger| ledger.stop_requested = true);
        for job in self.pool.shutdown_now() {
            if depth == Depth::Client && one_in(2) {
                ledger(|ledger| ledger.counts.run_from_backlog += 1);
                survive(|| job.run());
            }
        }
    }
}

/// A valid tuning that sets everything.
pub fn some_tuning(capacity: usize) -> Tuning {
    use {Rejection::*, TimersAtShutdown::*};
    let (max, keep_alive) = (pick(&[1, 2, 2, SLOTS]), some_time());
    Tuning::new()
        .max(max)
        .core(pick(&[0, 1, max, max]))
        .keep_alive(keep_alive)
        .core_timeout(!keep_alive.is_zero() && one_in(4))
        .growth(pick(&[Growth::QueueFirst, Growth::GrowFirst]))
        .rejection(pick(&[Abort, CallerRuns, Discard, DiscardOldest, Block, Handler(handler)]))
        .queue_limit(pick(&[capacity, capacity, capacity.min(1)]))
        .timers_at_shutdown(pick(&[KeepDelayed, KeepPeriodic, KeepAll, CancelAll]))
}
