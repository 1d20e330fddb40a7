//! What has happened to each job of a run, as its users saw it.

use std::cell::{Cell, RefCell};

use crewpool::{Instant, JoinError, Stats};

use crate::client::Client;
use crate::user_code::Value;

#[derive(Debug, Default)]
pub struct Record {
    /// Its submitter has been told that the pool took it, and it is no timer.
    pub accepted: bool,
    /// It came back in an error, or its future was dropped.
    pub refused: bool,
    /// The pool came to start it, whether or not it had expired.
    pub reached: bool,
    pub runs: u32,
    pub running: bool,
    pub panicked: bool,
    pub drops: u32,
    pub live_results: i32,
    /// Somebody has been told that it will not start, or not again.
    pub barred: bool,
    /// Whether anything but `shutdown_now` may have cancelled it.
    pub may_be_cancelled: bool,
    /// For a timer, bounds on when its first run is due.
    pub not_before: Instant,
    pub due_by: Option<Instant>,
}

#[derive(Default)]
pub struct Ledger {
    pub client: Option<&'static dyn Client>,
    pub jobs: Vec<Record>,
    /// User code panics, and calls the pool, once in so many chances.
    pub panic_odds: u64,
    pub reentry_odds: u64,
    /// Submitters that are in a call which waits for room.
    pub waiting_for_room: usize,
    pub stop_requested: bool,
    pub latest_stats: Stats,
    pub counts: Counts,
    /// The pool has dropped or refused jobs in numbers that its users cannot know.
    pub uncounted_drops: bool,
    pub uncounted_rejections: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub before_hooks: u64,
    pub before_hook_panics: u64,
    pub after_hooks: u64,
    /// Jobs that panicked or whose after hook did.
    pub later_panics: u64,
    pub terminated_hooks: u64,
    pub rejections: u64,
    pub cancelled_running: u64,
    pub run_from_backlog: u64,
    /// Timers that a worker had taken when the pool stopped. They count as completed.
    pub stopped_timers: u64,
}

thread_local! {
    pub static LEDGER: RefCell<Ledger> = RefCell::default();
    pub static TRACES: Cell<bool> = const { Cell::new(false) };
}

/// `action` must not reach a point at which another thread can run.
pub fn ledger<R>(action: impl FnOnce(&mut Ledger) -> R) -> R {
    LEDGER.with_borrow_mut(action)
}

pub fn record<R>(job: usize, action: impl FnOnce(&mut Record) -> R) -> R {
    ledger(|ledger| action(&mut ledger.jobs[job]))
}

/// Prints a line, if the run is a replay.
macro_rules! trace {
    ($($argument:tt)*) => {
        if $crate::ledger::TRACES.get() {
            let (thread, now) = (shuttle::current::me(), crewpool_models::engine::now());
            let (thread, micros) = (usize::from(thread), now.as_nanos() / 1000);
            eprintln!("{micros:>8} µs, thread {thread}: {}", format_args!($($argument)*));
        }
    };
}
pub(crate) use trace;

/// Checks that a handle tells the truth about a job that runs once.
pub fn check_outcome(job: usize, outcome: Result<Value, JoinError>) {
    trace!("job {job} has the outcome {outcome:?}");
    let stop_requested = ledger(|ledger| ledger.stop_requested);
    record(job, |record| {
        let is_true = match &outcome {
            Ok(value) => value.0 == job && record.runs == 1 && record.drops == 1,
            Err(JoinError::Panicked(_)) => record.panicked && record.drops == 1,
            Err(JoinError::Expired) => record.reached && record.runs == 0,
            Err(JoinError::HookPanicked(_) | JoinError::Discarded | JoinError::Rejected(_)) => {
                !record.reached
            }
            Err(JoinError::Cancelled) => record.may_be_cancelled,
            Err(JoinError::HandedBack) => stop_requested,
            Err(_) => false,
        };
        assert!(is_true, "job {job}: its handle says {outcome:?}, but {record:?}");
        record.barred |= !outcome.as_ref().is_err_and(JoinError::is_cancelled);
    });
}

impl Ledger {
    /// What must hold while every thread is asleep.
    pub fn check_at_rest(&self, stats: &Stats, now: Instant, submitters_nap: bool) {
        if stats.active > 0 && stats.idle == 0 {
            return;
        }
        assert!(stats.queued == 0 || self.stop_requested, "a job waits for no reason: {stats:?}");
        assert!(
            self.waiting_for_room == 0 || submitters_nap,
            "a submitter waits for no reason: {stats:?}"
        );
        let overdue = self.jobs.iter().position(|record| {
            record.due_by.is_some_and(|due| due <= now) && record.runs == 0 && record.drops == 0
        });
        // A series may outlive a hook's panic, which takes the place of a run.
        let is_excused = self.stop_requested || self.counts.before_hook_panics > 0;
        assert!(overdue.is_none() || is_excused, "timer {overdue:?} is late: {stats:?}");
    }

    /// What must hold once the pool has terminated and every handle is gone.
    pub fn check_at_end(&self, stats: &Stats) {
        for (job, record) in self.jobs.iter().enumerate() {
            let is_gone = record.drops == 1 && record.live_results == 0 && !record.running;
            assert!(is_gone, "job {job} or its result was not dropped exactly once: {record:?}");
        }
        let counts = self.counts;
        let check = |holds: bool, what: &str| assert!(holds, "{what}: {stats:?}, {counts:?}");
        check(stats.workers + stats.active + stats.queued + stats.timers == 0, "work is left");
        check(counts.terminated_hooks == 1, "the terminated hook did not run once");
        check(stats.completed == counts.before_hooks, "`completed` is wrong");
        check(
            counts.after_hooks == counts.before_hooks - counts.before_hook_panics,
            "the hooks do not pair up",
        );
        check(
            stats.panicked == counts.before_hook_panics + counts.later_panics,
            "`panicked` is wrong",
        );
        check(
            self.uncounted_rejections || stats.rejected == counts.rejections,
            "`rejected` is wrong",
        );
        let dropped = self.jobs.iter().filter(|job| !job.refused && !job.reached).count() as u64;
        let dropped_by_workers = counts.before_hook_panics + counts.stopped_timers;
        check(
            self.uncounted_drops
                || dropped + counts.cancelled_running + counts.run_from_backlog
                    == stats.discarded + stats.cancelled + dropped_by_workers,
            "the jobs that never ran are not those that the pool accounts for",
        );
    }
}
