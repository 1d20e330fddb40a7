//! Scripts: their steps, the text that the Java driver reads, and the seeded generator.

use std::fmt;

use crewpool::Rejection;
use fastrand::Rng;

use crate::snapshot::{Id, Outcome, Phase, Snapshot, State};

pub const MOST_WORKERS: usize = 5;
pub const MOST_QUEUED: usize = 5;
pub const MOST_STEPS: usize = 80;
/// In seconds. The only other keep-alive is zero.
pub const KEEP_ALIVE: u64 = 60;

const QUEUES: [QueueKind; 4] =
    [QueueKind::Fifo, QueueKind::Lifo, QueueKind::Priority, QueueKind::Handoff];
const POLICIES: [Rejection; 4] =
    [Rejection::Abort, Rejection::CallerRuns, Rejection::Discard, Rejection::DiscardOldest];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueKind {
    Fifo,
    Lifo,
    Priority,
    Handoff,
}

/// How a script's pool starts.
#[derive(Clone, Copy)]
pub struct Setup {
    pub queue: QueueKind,
    pub queue_limit: usize,
    pub core: usize,
    pub max: usize,
    pub keep_alive: u64,
    pub policy: Rejection,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tracking {
    None,
    /// The outcome is collected as soon as there is one.
    Prompt,
    /// The outcome is collected once the pool has terminated, so a cancel can meet it.
    Late,
}

#[derive(Clone, Copy)]
pub struct JobSpec {
    pub tracking: Tracking,
    pub priority: i32,
    pub fails: bool,
}

#[derive(Clone, Copy)]
pub enum Step {
    Submit(JobSpec),
    /// Opens the gate of a running job.
    Release(Id),
    Cancel(Id),
    Tune(Change),
    Prestart {
        all: bool,
    },
    /// Lets one keep-alive pass.
    Expire,
    Shutdown,
    ShutdownNow,
    /// Asks without waiting.
    AwaitTermination,
}

#[derive(Clone, Copy)]
pub enum Change {
    Core(usize),
    Max(usize),
    Sizes(usize, usize),
    KeepAlive(u64),
    CoreTimeout(bool),
    Policy(Rejection),
}

impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { queue, queue_limit, core, max, keep_alive, policy } = self;
        write!(f, "new {queue:?} {queue_limit} {core} {max} {keep_alive} {policy:?}")
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Submit(JobSpec { tracking, priority, fails }) => {
                let call = if tracking == Tracking::None { "execute" } else { "submit" };
                write!(f, "{call} {priority} {}", if fails { "fails" } else { "succeeds" })
            }
            Self::Release(id) => write!(f, "release {id}"),
            Self::Cancel(id) => write!(f, "cancel {id}"),
            Self::Tune(Change::Core(core)) => write!(f, "core {core}"),
            Self::Tune(Change::Max(max)) => write!(f, "max {max}"),
            Self::Tune(Change::Sizes(core, max)) => write!(f, "resize {core} {max}"),
            Self::Tune(Change::KeepAlive(seconds)) => write!(f, "keep-alive {seconds}"),
            Self::Tune(Change::CoreTimeout(enabled)) => write!(f, "core-timeout {enabled}"),
            Self::Tune(Change::Policy(policy)) => write!(f, "policy {policy:?}"),
            Self::Prestart { all } => write!(f, "prestart {}", if all { "all" } else { "one" }),
            Self::Expire => f.write_str("expire"),
            Self::Shutdown => f.write_str("shutdown"),
            Self::ShutdownNow => f.write_str("shutdown-now"),
            Self::AwaitTermination => f.write_str("await-termination"),
        }
    }
}

/// Writes a script step by step, so that it releases and cancels jobs for which that means something.
pub struct Generator {
    pub setup: Setup,
    rng: Rng,
    steps: usize,
    shutdown_at: usize,
    /// Some scripts keep the pool saturated, and others leave it idle.
    submit_weight: u32,
}

impl Generator {
    /// Any 16 seeds in a row start with every pair of queue and policy.
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (core, max) = sizes(&mut rng);
        let setup = Setup {
            queue: QUEUES[(seed % 4) as usize],
            queue_limit: rng.usize(1..=MOST_QUEUED),
            core,
            max,
            keep_alive: keep_alive(&mut rng),
            policy: POLICIES[(seed / 4 % 4) as usize],
        };
        let (shutdown_at, submit_weight) = (rng.usize(..MOST_STEPS - 10), rng.u32(15..80));
        Self { setup, rng, steps: 0, shutdown_at, submit_weight }
    }

    /// The step to take at the quiet point `now`. Every script ends with its pool terminated.
    pub fn next(&mut self, now: &Snapshot) -> Option<Step> {
        self.steps += 1;
        if self.steps > self.shutdown_at + 10 {
            return now.jobs_in(Phase::Running).first().copied().map(Step::Release);
        }
        if self.steps > self.shutdown_at && now.state == State::Running {
            return Some(self.shutdown());
        }
        std::iter::repeat_with(|| self.draw(now)).flatten().next()
    }

    fn shutdown(&mut self) -> Step {
        if self.rng.bool() { Step::Shutdown } else { Step::ShutdownNow }
    }

    fn draw(&mut self, now: &Snapshot) -> Option<Step> {
        let rng = &mut self.rng;
        Some(match rng.u32(..60 + self.submit_weight) {
            0..26 => Step::Release(rng.choice(now.jobs_in(Phase::Running))?),
            26..36 => {
                let settled_too = rng.u8(..4) == 0;
                let is_target = |&id: &Id| match now.outcomes[id] {
                    Outcome::NoHandle => false,
                    outcome => settled_too || outcome == Outcome::Pending,
                };
                let targets: Vec<Id> = (0..now.outcomes.len()).filter(is_target).collect();
                Step::Cancel(rng.choice(targets)?)
            }
            36..50 => Step::Tune(change(rng)),
            50..52 => Step::Prestart { all: rng.bool() },
            52..56 => Step::Expire,
            56 => Step::AwaitTermination,
            57..60 => (now.state != State::Running).then(|| self.shutdown())?,
            _ => Step::Submit(JobSpec {
                tracking: rng.choice([Tracking::None, Tracking::Prompt, Tracking::Late])?,
                priority: rng.i32(-1..=2),
                fails: rng.u8(..6) == 0,
            }),
        })
    }
}

/// A change of one setting may be invalid, and must then be refused by both.
fn change(rng: &mut Rng) -> Change {
    match rng.u8(..14) {
        0..4 => Change::Core(rng.usize(..=MOST_WORKERS)),
        4..7 => Change::Max(rng.usize(..=MOST_WORKERS)),
        7..10 => {
            let (core, max) = sizes(rng);
            Change::Sizes(core, max)
        }
        10 => Change::KeepAlive(keep_alive(rng)),
        11..13 => Change::CoreTimeout(rng.bool()),
        _ => Change::Policy(POLICIES[rng.usize(..4)]),
    }
}

fn sizes(rng: &mut Rng) -> (usize, usize) {
    let max = rng.usize(1..=MOST_WORKERS);
    (rng.usize(..=max), max)
}

fn keep_alive(rng: &mut Rng) -> u64 {
    if rng.u8(..3) == 0 { 0 } else { KEEP_ALIVE }
}
