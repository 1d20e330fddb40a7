//! Runs a script's steps on the pool.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::thread::{self, ThreadId};
use std::time::Duration;

use crewpool::{
    Config, Handle, Handles, Hooks, JobReport, JoinError, Pool, Queue, Reason, Token, Tuning,
    cancellable,
};

use crate::script::{
    Change, JobSpec, KEEP_ALIVE, MOST_STEPS, MOST_WORKERS, QueueKind, Setup, Step, Tracking,
};
use crate::snapshot::{Id, Outcome, Phase, Snapshot, State};
use crate::watched::{self, Signal, Watched};

/// What a job that is meant to fail panics with.
struct Failure;

/// What the script shares with a job's body.
struct Gate {
    opened: Signal,
    phase: Mutex<Phase>,
    submitter: ThreadId,
}

/// A job's capture, which notes if it is dropped unused.
struct Body(Arc<Gate>);

impl Body {
    fn run(self, token: &Token<'_>, fails: bool) {
        let enter = |phase| *self.0.phase.lock().unwrap() = phase;
        if thread::current().id() == self.0.submitter {
            enter(Phase::RanOnCaller);
        } else {
            enter(Phase::Running);
            self.0.opened.wait(None);
            enter(if token.is_cancelled() { Phase::RanInterrupted } else { Phase::Ran });
        }
        if fails {
            drop(self);
            resume_unwind(Box::new(Failure));
        }
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        let mut phase = self.0.phase.lock().unwrap();
        if *phase == Phase::Waiting {
            *phase = Phase::Dropped;
        }
    }
}

struct Job {
    gate: Arc<Gate>,
    tracking: Tracking,
    handle: Option<Handle<Id>>,
    collected: Option<Outcome>,
}

impl Job {
    fn phase(&self) -> Phase {
        *self.gate.phase.lock().unwrap()
    }

    fn outcome(&mut self, state: State) -> Outcome {
        let Some(handle) = &mut self.handle else { return Outcome::NoHandle };
        if !handle.is_finished() {
            return Outcome::Pending;
        }
        if self.tracking == Tracking::Late && state != State::Terminated {
            return Outcome::Uncollected;
        }
        // Unlike a join, a poll leaves the handle for a later cancel.
        let mut context = Context::from_waker(Waker::noop());
        *self.collected.get_or_insert_with(|| match Pin::new(handle).poll(&mut context) {
            Poll::Ready(Ok(value)) => Outcome::Value(value),
            Poll::Ready(Err(JoinError::Panicked(_))) => Outcome::Failed,
            Poll::Ready(Err(JoinError::Cancelled)) => Outcome::Cancelled,
            Poll::Ready(Err(JoinError::Discarded)) => Outcome::Discarded,
            Poll::Ready(Err(JoinError::HandedBack)) => Outcome::HandedBack,
            other => panic!("a finished handle gave {other:?}"),
        })
    }
}

#[derive(Default)]
struct HookCounts {
    failures: AtomicUsize,
    terminations: AtomicUsize,
}

impl Hooks for HookCounts {
    fn after_job(&self, report: &JobReport<'_>) {
        self.failures.fetch_add(report.failure.is_some().into(), Relaxed);
    }

    fn terminated(&self) {
        self.terminations.fetch_add(1, Relaxed);
    }
}

pub struct Subject<Q: Queue> {
    pool: &'static Pool<Watched, MOST_WORKERS, Q, Handles<MOST_STEPS>>,
    hooks: &'static HookCounts,
    jobs: Vec<Job>,
}

impl<Q: Queue> Subject<Q> {
    pub fn start(setup: Setup) -> Self {
        // Only a pool that lives for ever can have a platform of its own.
        let subject = Self {
            pool: Box::leak(Box::default()),
            hooks: Box::leak(Box::default()),
            jobs: Vec::new(),
        };
        let config = Config::new()
            .core(setup.core)
            .max(setup.max)
            .keep_alive(Duration::from_secs(setup.keep_alive))
            .queue_limit(if setup.queue == QueueKind::Handoff { 0 } else { setup.queue_limit })
            .rejection(setup.policy)
            .hooks(subject.hooks);
        subject.pool.start(config).unwrap();
        subject
    }

    /// Takes one step, and returns the quiet point after it.
    pub fn run(&mut self, step: Step) -> Snapshot {
        let answer = self.apply(step).unwrap_or_else(|| "ok".into());
        watched::await_quiet();
        let stats = self.pool.stats();
        let state = match (self.pool.is_shutdown(), self.pool.is_terminated()) {
            (_, true) => State::Terminated,
            (true, _) => State::Terminating,
            _ => State::Running,
        };
        Snapshot {
            answer,
            state,
            core: stats.core,
            max: stats.max,
            workers: stats.workers,
            active: stats.active,
            peak_workers: stats.peak_workers,
            queued: stats.queued,
            completed: stats.completed,
            failures_hooked: self.hooks.failures.load(Relaxed),
            terminations: self.hooks.terminations.load(Relaxed),
            phases: self.jobs.iter().map(Job::phase).collect(),
            outcomes: self.jobs.iter_mut().map(|job| job.outcome(state)).collect(),
        }
    }

    /// Returns the call's answer, if it has more to say than that it worked.
    fn apply(&mut self, step: Step) -> Option<String> {
        match step {
            Step::Submit(job) => {
                return match catch_unwind(AssertUnwindSafe(|| self.submit(job))) {
                    Ok(submitted) => submitted.err().map(|reason| format!("{reason:?}")),
                    Err(panic) if panic.is::<Failure>() => Some("failed".into()),
                    Err(panic) => resume_unwind(panic),
                };
            }
            Step::Release(id) => self.jobs[id].gate.opened.notify(),
            Step::Cancel(id) => {
                return Some(format!("{:?}", self.jobs[id].handle.as_ref()?.cancel()));
            }
            Step::Tune(change) => {
                return self.pool.tune(tuning(change)).err().map(|_| "invalid".into());
            }
            Step::Prestart { all } => {
                return Some(self.pool.prestart(if all { usize::MAX } else { 1 }).to_string());
            }
            Step::Expire => watched::pass(Duration::from_secs(KEEP_ALIVE)),
            Step::Shutdown => self.pool.shutdown(),
            Step::ShutdownNow => return Some(format!("{:?}", self.shutdown_now())),
            Step::AwaitTermination => {
                return Some(self.pool.await_termination(Duration::ZERO).to_string());
            }
        }
        None
    }

    fn submit(&mut self, JobSpec { tracking, priority, fails }: JobSpec) -> Result<(), Reason> {
        let id = self.jobs.len();
        let gate = Arc::new(Gate {
            opened: Signal::default(),
            phase: Mutex::new(Phase::Waiting),
            submitter: thread::current().id(),
        });
        let body = Body(Arc::clone(&gate));
        self.jobs.push(Job { gate, tracking, handle: None, collected: None });
        if tracking == Tracking::None {
            let job = cancellable(move |token| body.run(token, fails));
            self.pool.job(job).priority(priority).execute()?;
        } else {
            let job = cancellable(move |token| {
                body.run(token, fails);
                id
            });
            self.jobs[id].handle = Some(self.pool.job(job).priority(priority).submit()?);
        }
        Ok(())
    }

    /// The jobs handed back, in order. Each shows which it is by being dropped.
    fn shutdown_now(&self) -> Vec<Id> {
        let identify = |job| {
            let before: Vec<Phase> = self.jobs.iter().map(Job::phase).collect();
            drop(job);
            (0..before.len())
                .find(|&id| self.jobs[id].phase() != before[id])
                .expect("no job was dropped")
        };
        self.pool.shutdown_now().map(identify).collect()
    }
}

fn tuning(change: Change) -> Tuning {
    let tuning = Tuning::new();
    match change {
        Change::Core(core) => tuning.core(core),
        Change::Max(max) => tuning.max(max),
        Change::Sizes(core, max) => tuning.core(core).max(max),
        Change::KeepAlive(seconds) => tuning.keep_alive(Duration::from_secs(seconds)),
        Change::CoreTimeout(enabled) => tuning.core_timeout(enabled),
        Change::Policy(policy) => tuning.rejection(policy),
    }
}
