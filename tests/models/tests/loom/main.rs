//! Each protocol of the pool, explored by loom. A model that hangs fails as a deadlock.

mod backpressure;
mod borrowing;
mod handles;
mod lifecycle;
mod stage;
mod timers;
mod waking;
