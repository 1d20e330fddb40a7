//! Jobs, results, hooks, the handler and wakers. Each may call the pool again, or panic.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use crewpool::{Hooks, Instant, Job, JobReport, JoinError, Overflow, PeriodicJob, Token};
use crewpool_models::assert_no_lock_is_held;
use crewpool_models::engine::{self, one_in, pick};

use crate::ledger::{Record, ledger, record, trace};

/// From this many jobs on, user code submits no more, so that every run ends.
const MOST_JOBS: usize = 40;
/// A periodic job panics on this run.
const LAST_RUN: u32 = 3;

/// The payload of a panic that is meant.
struct Injected;

/// Runs `action`, and says `None` if an injected panic came out of it.
pub fn survive<R>(action: impl FnOnce() -> R) -> Option<R> {
    let outcome = catch_unwind(AssertUnwindSafe(action));
    outcome.map_err(|payload| assert!(payload.is::<Injected>(), "a panic lost its payload")).ok()
}

pub fn some_time() -> Duration {
    Duration::from_micros(pick(&[0, 20, 500, 3_000]))
}

fn has_budget() -> bool {
    ledger(|ledger| ledger.jobs.len() < MOST_JOBS)
}

/// What all user code does. It calls `note_panic` just before it panics.
fn misbehave_noting(note_panic: impl FnOnce()) {
    assert_no_lock_is_held();
    engine::step();
    let (client, reentry_odds, panic_odds) =
        ledger(|ledger| (ledger.client, ledger.reentry_odds, ledger.panic_odds));
    if one_in(reentry_odds) && has_budget() {
        survive(|| client.unwrap().reenter());
    }
    // A destructor that panics during a panic aborts, whatever the pool does.
    if one_in(panic_odds) && !std::thread::panicking() {
        trace!("panics");
        note_panic();
        resume_unwind(Box::new(Injected));
    }
}

pub fn misbehave() {
    misbehave_noting(|| ());
}

/// Where an action is taken from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    Client,
    /// A client's job.
    Job,
    /// That job's job, which may sleep but takes no action.
    Child,
    /// A job from a hook, handler, waker or destructor, which does not even sleep.
    Leaf,
}

/// A job that keeps its own record.
pub struct Work {
    pub id: usize,
    depth: Depth,
    pub start_by: Option<Instant>,
}

impl Work {
    pub fn new(submitter: Depth) -> Self {
        let depth = match submitter {
            Depth::Client => Depth::Job,
            Depth::Job => Depth::Child,
            Depth::Child | Depth::Leaf => Depth::Leaf,
        };
        let id = ledger(|ledger| {
            ledger.jobs.push(Record::default());
            ledger.jobs.len() - 1
        });
        trace!("makes job {id}");
        Self { id, depth, start_by: None }
    }

    fn note_panic(&self) {
        record(self.id, |record| record.panicked = true);
    }

    fn perform(&self, token: &Token<'_>, most_runs: u32) {
        let (id, now) = (self.id, engine::now());
        trace!("starts job {id}");
        // Whoever is handed a timer back may run it early.
        let from_backlog = ledger(|ledger| ledger.counts.run_from_backlog > 0);
        record(id, |record| {
            let is_over = record.barred || record.refused || record.runs == most_runs;
            let is_due = now >= record.not_before || from_backlog;
            let may_start = is_due && !is_over && !record.running;
            assert!(may_start, "job {id} must not start at {now:?}: {record:?}");
            (record.runs, record.running) = (record.runs + 1, true);
        });
        let survived = survive(|| {
            if self.depth < Depth::Leaf {
                self.take_time(token);
            }
            misbehave_noting(|| self.note_panic());
        });
        trace!("ends job {id}");
        record(id, |record| record.running = false);
        survived.unwrap_or_else(|| resume_unwind(Box::new(Injected)));
    }

    fn take_time(&self, token: &Token<'_>) {
        if self.depth == Depth::Job && one_in(3) && has_budget() {
            ledger(|ledger| ledger.client).unwrap().act(Depth::Job);
        }
        if one_in(3) {
            engine::sleep(some_time());
        } else if one_in(4) {
            let (duration, began) = (some_time(), engine::now());
            let cut_short = token.sleep(duration).is_err();
            assert!(cut_short || engine::now() >= began + duration, "a sleep ended early");
        }
    }
}

impl Job for Work {
    type Output = Value;

    fn run(self, token: &Token<'_>) -> Value {
        self.perform(token, 1);
        let id = self.id;
        drop(self);
        record(id, |record| record.live_results += 1);
        Value(id)
    }

    fn start_deadline(&self) -> Option<Instant> {
        record(self.id, |record| record.reached = true);
        self.start_by
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        trace!("drops job {}", self.id);
        record(self.id, |record| record.drops += 1);
        misbehave_noting(|| self.note_panic());
    }
}

/// A job without a result.
pub struct Plain(pub Work);

impl Job for Plain {
    type Output = ();

    fn run(self, token: &Token<'_>) {
        self.0.perform(token, 1);
    }

    fn start_deadline(&self) -> Option<Instant> {
        self.0.start_deadline()
    }
}

/// A periodic job. It ends its series with a panic, unless the series survives those.
pub struct Series {
    pub work: Work,
    pub survives_panics: bool,
}

impl PeriodicJob for Series {
    fn run(&mut self, token: &Token<'_>) {
        self.work.perform(token, if self.survives_panics { u32::MAX } else { LAST_RUN });
        if record(self.work.id, |record| record.runs) >= LAST_RUN {
            self.work.depth = Depth::Leaf;
            self.work.note_panic();
            resume_unwind(Box::new(Injected));
        }
    }
}

/// The result of the job with this id.
#[derive(Debug)]
pub struct Value(pub usize);

impl Drop for Value {
    fn drop(&mut self) {
        record(self.0, |record| record.live_results -= 1);
        misbehave();
    }
}

pub struct CountingHooks;

impl Hooks for CountingHooks {
    fn before_job(&self, _: usize) {
        ledger(|ledger| {
            assert_eq!(ledger.counts.terminated_hooks, 0, "a job started after termination");
            ledger.counts.before_hooks += 1;
        });
        misbehave_noting(|| ledger(|ledger| ledger.counts.before_hook_panics += 1));
    }

    fn after_job(&self, report: &JobReport<'_>) {
        let job_panicked = report.failure.is_some_and(JoinError::is_panic);
        ledger(|ledger| {
            let stopped = report.failure.is_some_and(JoinError::is_cancelled);
            assert!(!stopped || ledger.stop_requested, "a worker cancelled a job for no reason");
            ledger.counts.stopped_timers += u64::from(stopped);
            ledger.counts.after_hooks += 1;
            ledger.counts.later_panics += u64::from(job_panicked);
        });
        misbehave_noting(|| {
            ledger(|ledger| ledger.counts.later_panics += u64::from(!job_panicked));
        });
    }

    fn terminated(&self) {
        ledger(|ledger| ledger.counts.terminated_hooks += 1);
        misbehave();
    }
}

pub fn handler(overflow: Overflow<'_>) {
    misbehave();
    let choices: [fn(Overflow<'_>); _] = [
        |overflow| overflow.run(),
        |overflow| overflow.discard(),
        |overflow| overflow.discard_oldest(),
        |overflow| overflow.wait(some_time()),
        |_| (),
    ];
    pick(&choices)(overflow);
}
