#![cfg_attr(feature = "std", doc = include_str!("../README.md"))]
#![cfg_attr(
    not(feature = "std"),
    doc = "A thread pool whose memory is fixed up front. Start at [`Pool`]."
)]
#![no_std]

#[cfg(feature = "std")]
extern crate std;

// Each group of modules uses only itself and those above it. All share the first.
mod error;
pub mod platform;

mod heap;
mod panic;
mod sync;
mod time;

mod job;

mod handle;
mod queue;
mod timer;

mod capacity;
mod config;
mod observe;

mod scheduler;

mod pool;

pub use capacity::{HandleCapacity, Handles, NoHandles, NoTimers, TimerCapacity, Timers};
pub use config::{Config, Growth, Overflow, Rejection, TimersAtShutdown, Tuning};
pub use error::{
    ConfigError, Interrupted, JoinError, LengthMismatch, NoSuccess, NotPending, Reason, Rejected,
    WaitError,
};
pub use handle::{Cancelled, Handle, Unfinished};
pub use job::{Cancellable, Expiring, Job, PeriodicJob, Token, cancellable};
pub use observe::{Hooks, JobReport, Memory, Stats, Times};
pub use panic::Panic;
pub use pool::{Backlog, Completions, Executor, Pool, Request, Scope, Shape, Submitter, Unstarted};
#[cfg(feature = "std")]
pub use pool::{CachedPool, OwnedPool, ScheduledPool, cached, fixed, scheduled, single};
pub use queue::{Fifo, Handoff, Lifo, Priority, Queue, Timed, Urgency};
pub use scheduler::RunState;
pub use time::Instant;
pub use timer::Periodic;

/// Compiles and runs the samples in the manual.
#[cfg(all(doctest, feature = "std"))]
#[doc = include_str!("../docs/guide.md")]
#[doc = include_str!("../docs/memory.md")]
#[doc = include_str!("../docs/java.md")]
struct Manual;
