//! A pool's settings: those that can change while it runs, and those that cannot.

use core::fmt;
use core::num::NonZeroUsize;
use core::time::Duration;

use crate::error::ConfigError;
use crate::observe::Hooks;
use crate::platform::Platform;
use crate::time::Span;

/// What [`execute`](crate::Executor::execute) and [`submit`](crate::Executor::submit) do when the
/// queue is full and the pool cannot grow.
///
/// After shutdown a submission gets an error, whatever the policy.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "snake_case"))]
#[non_exhaustive]
#[repr(u8)]
pub enum Rejection {
    /// Hands the job back in an error.
    #[default]
    Abort = 0,
    /// Runs the job on the submitting thread, without hooks or statistics. If a job without a
    /// handle panics, so does the submitting call.
    CallerRuns,
    /// Drops the job.
    Discard,
    /// Drops the oldest waiting job, or the least urgent in a [`Priority`](crate::Priority) queue,
    /// and queues this one. The jobs of a scope are never dropped. With nothing to drop, it aborts.
    DiscardOldest,
    /// Waits for room. A job that submits to its own pool gets an error instead.
    Block,
    /// Calls a function on the submitting thread. If that leaves the job alone, it is handed back.
    #[cfg_attr(feature = "serde", serde(skip))]
    Handler(fn(Overflow<'_>)),
}

/// A job that found no room, in the hands of a [`Rejection::Handler`].
pub struct Overflow<'a>(pub(crate) &'a mut dyn FnMut(Rejection, Option<Duration>));

impl Overflow<'_> {
    /// Runs the job now, as [`Rejection::CallerRuns`] would.
    pub fn run(self) {
        (self.0)(Rejection::CallerRuns, None);
    }

    /// Drops the job, as [`Rejection::Discard`] would.
    pub fn discard(self) {
        (self.0)(Rejection::Discard, None);
    }

    /// Drops a waiting job instead, as [`Rejection::DiscardOldest`] would.
    pub fn discard_oldest(self) {
        (self.0)(Rejection::DiscardOldest, None);
    }

    /// Waits for room as [`Rejection::Block`] would, but no longer than `timeout`.
    pub fn wait(self, timeout: Duration) {
        (self.0)(Rejection::Block, Some(timeout));
    }
}

impl fmt::Debug for Overflow<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Overflow").finish_non_exhaustive()
    }
}

/// When a pool grows beyond its core size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "snake_case"))]
pub enum Growth {
    /// Only once the queue is full, as in Java.
    #[default]
    QueueFirst,
    /// As soon as no worker is free. Jobs queue only at the maximum size.
    GrowFirst,
}

/// What [`shutdown`](crate::Executor::shutdown) does to timers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(rename_all = "snake_case"))]
pub enum TimersAtShutdown {
    /// Delayed jobs still run when they are due. Periodic jobs are cancelled.
    #[default]
    KeepDelayed,
    /// Periodic jobs go on. Delayed jobs that are not yet due are cancelled.
    KeepPeriodic,
    /// Both kinds go on.
    KeepAll,
    /// Both kinds are cancelled, except delayed jobs that are already due.
    CancelAll,
}

/// Changes to a running pool, for [`Executor::tune`](crate::Executor::tune). What is not set stays.
///
/// With the `serde` feature it can be read from a file. The keys are the names of the methods,
/// except that the keep-alive is `keep_alive_ms`, and policies are in `snake_case`.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Deserialize), serde(default, deny_unknown_fields))]
#[must_use]
pub struct Tuning {
    core: Option<usize>,
    max: Option<usize>,
    #[cfg_attr(
        feature = "serde",
        serde(rename = "keep_alive_ms", deserialize_with = "milliseconds")
    )]
    keep_alive: Option<Span>,
    core_timeout: Option<bool>,
    growth: Option<Growth>,
    rejection: Option<Rejection>,
    queue_limit: Option<usize>,
    timers_at_shutdown: Option<TimersAtShutdown>,
}

#[cfg(feature = "serde")]
fn milliseconds<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Span>, D::Error> {
    let milliseconds: Option<u64> = serde::Deserialize::deserialize(input)?;
    Ok(milliseconds.map(|milliseconds| Duration::from_millis(milliseconds).into()))
}

/// How a pool starts. See [`Pool::start`](crate::Pool::start).
///
/// With no sizes set, the pool has one worker for each CPU that the process may use, as far as its
/// slots allow. Where the platform does not know its CPUs, it uses every slot.
#[derive(Clone)]
#[must_use]
pub struct Config<P> {
    pub(crate) tuning: Tuning,
    pub(crate) prestart: bool,
    pub(crate) hooks: Option<&'static dyn Hooks>,
    pub(crate) platform: P,
}

/// Defines each setter on both [`Tuning`] and [`Config`].
macro_rules! setters {
    ($($(#[$doc:meta])* $name:ident($value:ident: $type:ty);)*) => {
        impl Tuning {
            $($(#[$doc])*
            #[inline]
            pub fn $name(mut self, $value: $type) -> Self {
                self.$name = Some($value.into());
                self
            })*

            #[inline]
            fn or(self, earlier: Self) -> Self {
                Self { $($name: self.$name.or(earlier.$name),)* }
            }
        }

        impl<P> Config<P> {
            $($(#[$doc])*
            #[inline]
            pub fn $name(mut self, $value: $type) -> Self {
                self.tuning = self.tuning.$name($value);
                self
            })*
        }
    };
}

setters! {
    /// Below this many workers, each job starts a new one, and none retires. It may be zero.
    core(workers: usize);
    /// The most workers. A pool starts with the core size, or 1, if this is not set.
    max(workers: usize);
    /// How long a worker beyond the core size may be idle before it retires. At first, 60 seconds.
    keep_alive(idle: Duration);
    /// Whether the keep-alive also applies within the core size. At first, no.
    core_timeout(enabled: bool);
    /// When the pool grows beyond its core size.
    growth(order: Growth);
    /// What happens to a job that finds no room.
    rejection(policy: Rejection);
    /// The most jobs that may wait, up to the queue's capacity. Lowering it drops none.
    queue_limit(jobs: usize);
    /// Which timers outlive [`shutdown`](crate::Executor::shutdown).
    timers_at_shutdown(policy: TimersAtShutdown);
}

impl Tuning {
    /// No changes.
    pub fn new() -> Self {
        Self::default()
    }
}

impl<P: Platform> Config<P> {
    /// The defaults.
    #[inline]
    pub fn new() -> Self {
        Self { tuning: Tuning::new(), prestart: false, hooks: None, platform: P::default() }
    }

    /// `workers` workers that stay. Submitters wait when the queue is full.
    pub fn fixed(workers: usize) -> Self {
        Self::new().core(workers).max(workers).rejection(Rejection::Block)
    }

    /// One worker, so that jobs never overlap.
    pub fn single() -> Self {
        Self::fixed(1)
    }

    /// Up to `max` workers, started when none is free and retired after 60 idle seconds.
    /// It is meant for a [`Handoff`](crate::Handoff) queue.
    pub fn cached(max: usize) -> Self {
        Self::fixed(max).core(0).growth(Growth::GrowFirst)
    }

    /// `workers` workers for a pool with [`Timers`](crate::Timers). With zero, one worker lives
    /// for as long as there is something to do, and 10 ms more.
    pub fn scheduled(workers: usize) -> Self {
        Self::fixed(workers.max(1)).core(workers).keep_alive(Duration::from_millis(10))
    }

    /// Starts the core workers along with the pool, as far as the platform can, instead of with
    /// the first jobs.
    pub fn prestart(mut self) -> Self {
        self.prestart = true;
        self
    }

    /// Calls `hooks` around each job and at termination.
    pub fn hooks(mut self, hooks: &'static dyn Hooks) -> Self {
        self.hooks = Some(hooks);
        self
    }

    /// The settings for new threads, such as their name.
    pub fn platform(mut self, platform: P) -> Self {
        self.platform = platform;
        self
    }

    /// Applies all that `tuning` sets, for instance after reading it from a file.
    pub fn tuning(mut self, tuning: Tuning) -> Self {
        self.tuning = tuning.or(self.tuning);
        self
    }

    /// The tuning that starts a pool with this many slots, every size filled in.
    #[inline]
    pub(crate) fn sized(&self, slots: usize) -> Tuning {
        let Tuning { core, max, .. } = self.tuning;
        let core = core.unwrap_or_else(|| {
            P::cpus().map_or(slots, NonZeroUsize::get).min(max.unwrap_or(slots))
        });
        self.tuning.core(core).max(max.unwrap_or(core.max(1)))
    }

    /// The most workers that this starts a pool with.
    #[cfg(feature = "std")]
    pub(crate) fn max_workers(&self) -> usize {
        self.sized(P::cpus().map_or(1, NonZeroUsize::get)).max.unwrap_or(1)
    }
}

impl<P: Platform> Default for Config<P> {
    fn default() -> Self {
        Self::new()
    }
}

impl<P: fmt::Debug> fmt::Debug for Config<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("tuning", &self.tuning)
            .field("prestart", &self.prestart)
            .field("platform", &self.platform)
            .finish_non_exhaustive()
    }
}

/// A number of workers. Sixteen bits keep a microcontroller's pool small.
pub type Count = u16;

/// The settings in force.
#[derive(Clone, Copy)]
pub struct Settings {
    pub core: Count,
    pub max: Count,
    pub keep_alive: Span,
    pub core_timeout: bool,
    pub growth: Growth,
    pub rejection: Rejection,
    pub queue_limit: usize,
    pub timers_at_shutdown: TimersAtShutdown,
}

impl Settings {
    /// Those of a pool that has not started.
    pub const ZERO: Self = Self {
        core: 0,
        max: 0,
        keep_alive: Span::ZERO,
        core_timeout: false,
        growth: Growth::QueueFirst,
        rejection: Rejection::Abort,
        queue_limit: 0,
        timers_at_shutdown: TimersAtShutdown::KeepDelayed,
    };

    #[inline]
    pub fn defaults(queue_capacity: usize) -> Self {
        Self {
            keep_alive: Span::of(Duration::from_secs(60)),
            queue_limit: queue_capacity,
            ..Self::ZERO
        }
    }

    /// These settings with `tuning` applied, if they suit a pool of the given capacities.
    #[inline]
    pub fn tuned(
        self,
        tuning: Tuning,
        slots: usize,
        queue_capacity: usize,
    ) -> Result<Self, ConfigError> {
        let core = tuning.core.unwrap_or(self.core.into());
        let max = tuning.max.unwrap_or(self.max.into());
        let tuned = Self {
            core: core as Count,
            max: max as Count,
            keep_alive: tuning.keep_alive.unwrap_or(self.keep_alive),
            core_timeout: tuning.core_timeout.unwrap_or(self.core_timeout),
            growth: tuning.growth.unwrap_or(self.growth),
            rejection: tuning.rejection.unwrap_or(self.rejection),
            queue_limit: tuning.queue_limit.unwrap_or(self.queue_limit),
            timers_at_shutdown: tuning.timers_at_shutdown.unwrap_or(self.timers_at_shutdown),
        };
        Err(if max == 0 {
            ConfigError::ZeroMax
        } else if max > slots {
            ConfigError::TooManyWorkers { requested: max, capacity: slots }
        } else if core > max {
            ConfigError::CoreAboveMax { core, max }
        } else if tuned.queue_limit > queue_capacity {
            ConfigError::QueueLimitTooHigh {
                requested: tuned.queue_limit,
                capacity: queue_capacity,
            }
        } else if tuned.queue_limit == 0 && queue_capacity > 0 {
            ConfigError::ZeroQueueLimit
        } else if tuned.core_timeout && tuned.keep_alive == Span::ZERO {
            ConfigError::ZeroKeepAlive
        } else {
            return Ok(tuned);
        })
    }
}
