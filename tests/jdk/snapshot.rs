//! All that is compared at a quiet point.

use std::fmt::Debug;
use std::str::FromStr;

/// A job's number: how many were submitted before it.
pub type Id = usize;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    /// What the step's call returned.
    pub answer: String,
    pub state: State,
    pub core: usize,
    pub max: usize,
    pub workers: usize,
    pub active: usize,
    pub peak_workers: usize,
    pub queued: usize,
    pub completed: u64,
    /// How many failures the hook after a job was told of.
    pub failures_hooked: usize,
    /// How often the terminated hook ran.
    pub terminations: usize,
    /// Each step starts only the jobs that it makes room for, so these also show the queue's order.
    pub phases: Vec<Phase>,
    pub outcomes: Vec<Outcome>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    Terminating,
    Terminated,
}

/// What has become of a job's body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Waiting,
    Running,
    Ran,
    RanInterrupted,
    RanOnCaller,
    Dropped,
}

/// What a job's handle says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    NoHandle,
    Pending,
    /// There is an outcome, which the script has yet to collect.
    Uncollected,
    Value(Id),
    Failed,
    Cancelled,
    Discarded,
    HandedBack,
}

impl Snapshot {
    pub fn jobs_in(&self, phase: Phase) -> Vec<Id> {
        (0..self.phases.len()).filter(|&id| self.phases[id] == phase).collect()
    }

    /// Reads a line of the Java driver.
    pub fn parse(line: &str) -> Self {
        use {Outcome::*, Phase::*};
        let fields: Vec<&str> = line.split(';').collect();
        let (pool, jobs) = fields.split_at(11);
        let phase = |job: &[&str]| {
            named(job[0], [Waiting, Running, Ran, RanInterrupted, RanOnCaller, Dropped])
        };
        let outcome = |job: &[&str]| match job[1].strip_prefix("Value") {
            Some(value) => Value(number(value)),
            None => named(job[1], [NoHandle, Pending, Failed, Cancelled]),
        };
        Self {
            answer: pool[0].into(),
            state: named(pool[1], [State::Running, State::Terminating, State::Terminated]),
            core: number(pool[2]),
            max: number(pool[3]),
            workers: number(pool[4]),
            active: number(pool[5]),
            peak_workers: number(pool[6]),
            queued: number(pool[7]),
            completed: number(pool[8]),
            failures_hooked: number(pool[9]),
            terminations: number(pool[10]),
            phases: jobs.chunks(2).map(phase).collect(),
            outcomes: jobs.chunks(2).map(outcome).collect(),
        }
    }
}

fn number<T: FromStr<Err: Debug>>(field: &str) -> T {
    field.parse().expect(field)
}

fn named<T: Debug>(name: &str, variants: impl IntoIterator<Item = T>) -> T {
    variants.into_iter().find(|variant| format!("{variant:?}") == name).expect(name)
}
