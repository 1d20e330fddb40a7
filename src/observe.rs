//! Seeing what a pool does: hooks, statistics, memory and log events.

use core::time::Duration;

use crate::error::JoinError;

/// Code that a pool calls around jobs. See [`Config::hooks`](crate::Config::hooks).
///
/// Hooks run under no lock, and may use the pool. A panic in one is handled like a job's.
pub trait Hooks: Sync {
    /// Called on the worker in slot `worker`, before each job. If it panics, the job is dropped and
    /// [`after_job`](Self::after_job) is not called.
    fn before_job(&self, worker: usize) {
        let _ = worker;
    }

    /// Called on the worker after each job, before the job's handle has its outcome.
    fn after_job(&self, report: &JobReport<'_>) {
        let _ = report;
    }

    /// Called once, when the pool has shut down and its last worker has left, on whichever thread
    /// brought that about.
    fn terminated(&self) {}
}

/// How one job went.
#[derive(Debug)]
#[non_exhaustive]
pub struct JobReport<'a> {
    /// The slot of the worker that handled it.
    pub worker: usize,
    /// Why it has no result: it panicked or had expired.
    pub failure: Option<&'a JoinError>,
    /// How long it took, in a pool whose queue is [`Timed`](crate::Timed).
    pub times: Option<Times>,
}

/// Time spent by one job, or by all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Times {
    /// From submission, or from a timer's deadline, to the start.
    pub waiting: Duration,
    /// From the start to the end, without the hooks.
    pub running: Duration,
}

/// A pool at one moment. The counts of jobs never fall.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Stats {
    /// The core size in force.
    pub core: usize,
    /// The maximum size in force.
    pub max: usize,
    /// Workers, including those being started.
    pub workers: usize,
    /// Workers that have a job.
    pub active: usize,
    /// Workers that have none.
    pub idle: usize,
    /// Jobs in the queue.
    pub queued: usize,
    /// Timer slots in use.
    pub timers: usize,
    /// The most workers so far.
    pub peak_workers: usize,
    /// The most active workers so far.
    pub peak_active: usize,
    /// The most idle workers so far.
    pub peak_idle: usize,
    /// The most queued jobs so far.
    pub peak_queued: usize,
    /// Jobs that a worker has handled, however they ended. Each run of a periodic job counts.
    pub completed: u64,
    /// Of those, the ones in which the job or a hook panicked.
    pub panicked: u64,
    /// Submissions that came back with an error once the pool had started.
    pub rejected: u64,
    /// Jobs that the rejection policy dropped.
    pub discarded: u64,
    /// Jobs that were cancelled, waiting or running, or handed back by `shutdown_now`. A timer that
    /// a worker had already taken when the pool stopped counts as completed instead.
    pub cancelled: u64,
    /// The total over all completed jobs, in a pool whose queue is [`Timed`](crate::Timed).
    pub times: Option<Times>,
}

/// The bytes that a pool takes, by part. See [`Pool::MEMORY`](crate::Pool::MEMORY).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Memory {
    /// The worker slots: what the platform keeps in each, such as a stack, and one job.
    pub workers: usize,
    /// The queue.
    pub queue: usize,
    /// The handles.
    pub handles: usize,
    /// The timers.
    pub timers: usize,
    /// Settings, counters, locks and padding.
    pub scheduler: usize,
    /// All of it: the pool's `size_of`.
    pub total: usize,
}

/// What the `tracing` and `defmt` features report.
#[derive(Clone, Copy)]
pub enum Event {
    Started,
    WorkerStarted(usize),
    WorkerRetired(usize),
    SpawnFailed(usize),
    Panicked(usize),
    Saturated,
    ShutDown,
    Stopped,
    Terminated,
}

impl Event {
    pub const ENABLED: bool = cfg!(any(feature = "tracing", feature = "defmt"));

    /// A subscriber is user code, so no lock may be held.
    #[inline]
    pub fn report(self) {
        macro_rules! log {
            ($level:ident, $message:literal $(, $worker:ident)?) => {{
                $(let _ = $worker;)?
                #[cfg(feature = "tracing")]
                crate::panic::swallow(|| tracing::$level!(target: "crewpool", $($worker,)? $message));
                #[cfg(feature = "defmt")]
                log!(@defmt $level, $message $(, $worker)?);
            }};
            (@defmt $level:ident, $message:literal) => { defmt::$level!("crewpool: {=str}", $message) };
            (@defmt $level:ident, $message:literal, $worker:ident) => {
                defmt::$level!("crewpool: {=str} (worker {=usize})", $message, $worker)
            };
        }
        match self {
            Self::Started => log!(info, "pool started"),
            Self::WorkerStarted(worker) => log!(debug, "worker started", worker),
            Self::WorkerRetired(worker) => log!(debug, "worker retired", worker),
            Self::SpawnFailed(worker) => log!(warn, "thread could not be started", worker),
            Self::Panicked(worker) => log!(error, "job or hook panicked", worker),
            Self::Saturated => log!(trace, "pool saturated"),
            Self::ShutDown => log!(info, "pool shut down"),
            Self::Stopped => log!(info, "pool stopped"),
            Self::Terminated => log!(info, "pool terminated"),
        }
    }
}
