//! What a pool promises, one module for each subject.
//!
//! Most tests run in a simulated world (see [`support`]), where time moves only when the test moves
//! it. So none sleeps, and "this has not happened" is checked as exactly as "this has".

#[macro_use]
mod support;

mod admission;
mod bulk;
mod cancelling;
mod configuration;
mod futures;
mod handles;
mod hooks;
mod keep_alive;
mod nesting;
mod parallel;
mod periodic;
mod queues;
mod rejection;
mod scope;
mod shutdown;
mod statistics;
mod timers;
mod tuning;
mod workers;
