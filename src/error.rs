//! What can go wrong, and why.

use core::error::Error;
use core::fmt;

use crate::panic::Panic;

/// Why a pool did not take a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Reason {
    /// The pool has not been started.
    NotStarted,
    /// The pool has been shut down.
    ShutDown,
    /// The queue is full and the pool cannot grow.
    Saturated,
    /// No room came free in time.
    TimedOut,
    /// The pool has no worker, and could not start one.
    NoWorker,
    /// A worker would have had to wait for room in its own pool.
    WouldDeadlock,
    /// The call may block, and was made from an interrupt, with interrupts masked, or before the
    /// system's scheduler has started.
    InInterrupt,
    /// Every handle is in use.
    NoHandle {
        /// How many the pool has.
        capacity: u32,
    },
    /// Every timer slot is in use.
    NoTimer {
        /// How many the pool has.
        capacity: u32,
    },
    /// A periodic job was given a period of zero.
    ZeroPeriod,
    /// A submission that is awaited was given a timeout.
    AsyncTimeout,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotStarted => "the pool has not been started: call `start` first",
            Self::ShutDown => "the pool has been shut down",
            Self::Saturated => "the pool's queue is full and all its workers are busy",
            Self::TimedOut => "timed out waiting for room in the pool's queue",
            Self::NoWorker => "the pool has no worker and could not start one; for an interrupt, use `Config::prestart`",
            Self::WouldDeadlock => "a job cannot wait for room in its own pool's queue: run it with `error.into_job()`, or use `scope` or `Rejection::CallerRuns`",
            Self::InInterrupt => "this call may block, so it needs a running task with interrupts unmasked; an interrupt must use `execute_from_interrupt`",
            Self::ZeroPeriod => "a periodic job needs a period above zero",
            Self::AsyncTimeout => "an awaited submission cannot keep `wait_up_to`: put the executor's own timeout around it",
            Self::NoHandle { capacity } => {
                return write!(
                    f,
                    "all {capacity} handles of the pool are in use: join or drop some, declare more \
                     with `Handles<N>`, or use `map` or `scope`, which need none"
                );
            }
            Self::NoTimer { capacity } => {
                return write!(
                    f,
                    "all {capacity} timers of the pool are in use: cancel some, or declare more with \
                     `Timers<N>`"
                );
            }
        })
    }
}

impl Error for Reason {}

/// A job that the pool did not take, and why.
///
/// It is `Sync` whatever the job is, so `?` turns it into any common error type.
pub struct Rejected<J> {
    reason: Reason,
    job: Exclusive<J>,
}

/// A value that a shared reference gives no access to.
struct Exclusive<T>(T);

#[allow(unsafe_code, reason = "the one way to be `Sync` without a lock")]
// SAFETY: the value is only ever moved out, by `into_job`.
unsafe impl<T> Sync for Exclusive<T> {}

impl<J> Rejected<J> {
    #[inline]
    pub(crate) fn new(reason: Reason, job: J) -> Self {
        Self { reason, job: Exclusive(job) }
    }

    /// Why the job was not taken.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The job, which has not run.
    pub fn into_job(self) -> J {
        self.job.0
    }
}

impl<J> fmt::Debug for Rejected<J> {
    // `main` and `unwrap` print this form, so it too has to say what to do.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Rejected({:?}: {})", self.reason, self.reason)
    }
}

impl<J> fmt::Display for Rejected<J> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reason.fmt(f)
    }
}

#[cfg(feature = "defmt")]
impl<J> defmt::Format for Rejected<J> {
    fn format(&self, f: defmt::Formatter<'_>) {
        self.reason.format(f);
    }
}

impl<J> Error for Rejected<J> {}

impl<J> From<Rejected<J>> for Reason {
    fn from(rejected: Rejected<J>) -> Self {
        rejected.reason
    }
}

/// Why a handle has no result.
#[derive(Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum JoinError {
    /// The job panicked.
    Panicked(Panic),
    /// [`Hooks::before_job`](crate::Hooks::before_job) panicked, so the job was dropped.
    HookPanicked(Panic),
    /// The job was cancelled, through its handle or as a timer at shutdown.
    Cancelled,
    /// The rejection policy dropped the job.
    Discarded,
    /// The job's start deadline passed while it waited.
    Expired,
    /// [`shutdown_now`](crate::Executor::shutdown_now) handed the job back to its caller.
    HandedBack,
    /// A bulk call could not submit the job.
    Rejected(Reason),
    /// The job tried to join itself.
    WouldDeadlock,
    /// An interrupt tried to wait for the job, which goes on.
    InInterrupt,
    /// The handle has already given its result to an `.await`.
    Taken,
}

impl JoinError {
    /// Whether the job or the hook before it panicked.
    pub fn is_panic(&self) -> bool {
        matches!(self, Self::Panicked(_) | Self::HookPanicked(_))
    }

    /// Whether the job was cancelled, or handed back by `shutdown_now`.
    pub fn is_cancelled(&self) -> bool {
        matches!(self, Self::Cancelled | Self::HandedBack)
    }
}

impl fmt::Display for JoinError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Panicked(panic) => return write!(f, "the job panicked with: {panic}"),
            Self::HookPanicked(panic) => {
                return write!(f, "the hook before the job panicked with: {panic}");
            }
            Self::Rejected(reason) => return reason.fmt(f),
            Self::Cancelled => "the job was cancelled",
            Self::Discarded => "the job was discarded by the pool's rejection policy",
            Self::Expired => "the job's start deadline passed while it waited",
            Self::HandedBack => "the job was cancelled and handed back by `shutdown_now`",
            Self::WouldDeadlock => "a job cannot join itself",
            Self::InInterrupt => "an interrupt cannot wait for a job",
            Self::Taken => "the job's result has already been taken",
        })
    }
}

impl Error for JoinError {}

/// Why a wait ended without the event that it was for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum WaitError {
    /// The timeout passed first.
    TimedOut,
    /// The event cannot come before the caller returns, as when a job waits for its own pool.
    WouldDeadlock,
    /// The caller is an interrupt.
    InInterrupt,
}

impl fmt::Display for WaitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TimedOut => "the wait timed out",
            Self::WouldDeadlock => {
                "a job or hook cannot wait for something that needs it to return"
            }
            Self::InInterrupt => "an interrupt cannot wait",
        })
    }
}

impl Error for WaitError {}

/// A job's sleep ended early, since the job was cancelled or its pool is stopping.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the job was cancelled, or its pool is stopping")
    }
}

impl Error for Interrupted {}

/// The handle is not that of a timer with a run still to come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct NotPending;

impl fmt::Display for NotPending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the job is not a timer with a run still to come")
    }
}

impl Error for NotPending {}

/// Why [`first_success`](crate::Executor::first_success) has no value.
#[derive(Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum NoSuccess<E> {
    /// There were no jobs.
    Empty,
    /// Every job failed, and the last returned this error.
    Failed(E),
    /// Every job failed, and the last returned nothing; or one could not be submitted.
    Unfinished(JoinError),
    /// No job succeeded in time.
    TimedOut,
}

impl<E: fmt::Display> fmt::Display for NoSuccess<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => f.write_str("there were no jobs to succeed"),
            Self::Failed(error) => write!(f, "no job succeeded: {error}"),
            Self::Unfinished(error) => write!(f, "no job succeeded: {error}"),
            Self::TimedOut => f.write_str("no job succeeded in time"),
        }
    }
}

impl<E: fmt::Debug + fmt::Display> Error for NoSuccess<E> {}

/// The slices given to [`map_slice`](crate::Executor::map_slice) differ in length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct LengthMismatch {
    /// The number of inputs.
    pub inputs: usize,
    /// The number of places for outputs.
    pub outputs: usize,
}

impl fmt::Display for LengthMismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "there are {} inputs but places for {} outputs", self.inputs, self.outputs)
    }
}

impl Error for LengthMismatch {}

/// Why a pool could not be started or tuned. Nothing was changed.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ConfigError {
    /// The maximum size is zero.
    ZeroMax,
    /// The core size is above the maximum size.
    CoreAboveMax {
        /// The core size.
        core: usize,
        /// The maximum size.
        max: usize,
    },
    /// The maximum size is above the number of worker slots.
    TooManyWorkers {
        /// The size asked for.
        requested: usize,
        /// How many workers the pool has room for.
        capacity: usize,
    },
    /// The queue limit is above the queue's capacity.
    QueueLimitTooHigh {
        /// The limit asked for.
        requested: usize,
        /// How many jobs the queue has room for.
        capacity: usize,
    },
    /// The queue limit is zero, and the queue is not a [`Handoff`](crate::Handoff).
    ZeroQueueLimit,
    /// Core timeout is on and keep-alive is zero.
    ZeroKeepAlive,
    /// The platform could never start a thread with its settings, for this reason.
    Platform(&'static str),
    /// The pool has already been started or shut down.
    AlreadyStarted,
    /// The pool has not been started.
    NotStarted,
    /// The call may start threads, and the caller is an interrupt or has masked interrupts.
    InInterrupt,
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ZeroMax => f.write_str("the maximum size must be at least 1"),
            Self::CoreAboveMax { core, max } => {
                write!(f, "the core size {core} is above the maximum size {max}")
            }
            Self::TooManyWorkers { requested, capacity } => {
                write!(
                    f,
                    "{requested} workers were asked for, but the pool has room for {capacity}: declare \
                     more in `Pool<P, WORKERS>` or with `OwnedPool::with_slots`"
                )
            }
            Self::QueueLimitTooHigh { requested, capacity } => {
                write!(f, "the queue limit {requested} is above the queue's capacity of {capacity}")
            }
            Self::ZeroQueueLimit => {
                f.write_str("the queue limit must be at least 1: use `Handoff` for no queue")
            }
            Self::Platform(cause) => f.write_str(cause),
            Self::ZeroKeepAlive => f.write_str("core timeout needs a keep-alive above zero"),
            Self::AlreadyStarted => f.write_str("the pool has already been started or shut down"),
            Self::NotStarted => Reason::NotStarted.fmt(f),
            Self::InInterrupt => f.write_str("this call may start threads, so make it from a task, once the scheduler runs and with interrupts unmasked"),
        }
    }
}

impl fmt::Debug for ConfigError {
    // `main` and `unwrap` print this form.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ConfigError({self})")
    }
}

impl Error for ConfigError {}
