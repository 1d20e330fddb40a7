//! What a pool promises, one module for each subject.
//!
//! Most tests run in a simulated world (see [`support`]), where time moves only when the test moves
//! it. So none sleeps, and "this has not happened" is checked as exactly as "this has".

mod support;

mod admission;
mod backpressure;
mod bulk;
mod cancelling;
mod configuration;
mod costs;
mod errors;
mod futures;
mod handles;
mod hooks;
mod keep_alive;
mod memory;
mod mixed;
mod nesting;
mod owned;
mod parallel;
mod periodic;
mod polling;
mod queues;
mod rejection;
mod scope;
#[cfg(feature = "serde")]
mod settings_file;
mod shutdown;
mod statistics;
mod std_platform;
mod submitter;
mod timers;
#[cfg(feature = "tracing")]
mod tracing_events;
mod tuning;
mod workers;
