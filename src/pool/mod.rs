//! The public face: the two kinds of pool, and what both can do.

mod backlog;
mod bulk;
mod executor;
mod lanes;
#[cfg(feature = "std")]
mod owned;
mod parallel;
mod request;
mod schedule;
mod scope;
mod static_pool;
mod submitter;
mod typed;

pub use backlog::{Backlog, Unstarted};
pub use bulk::Completions;
pub use executor::{Executor, Shape};
#[cfg(feature = "std")]
pub use owned::{CachedPool, OwnedPool, ScheduledPool, cached, fixed, scheduled, single};
pub use request::Request;
pub use scope::Scope;
pub use static_pool::Pool;
pub use submitter::Submitter;
