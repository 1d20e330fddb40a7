//! What the tests have in common.

use core::time::Duration;

use crewpool::Config;
use crewpool_freertos::FreeRtos;
use firmware::rtos::{self, MAIN_PRIORITY, Ticks};
use portable_atomic::{AtomicU32, Ordering::SeqCst};

pub type Kernel = FreeRtos<3072>;

/// Priorities on either side of the test's own.
pub const BELOW: u8 = MAIN_PRIORITY - 1;
pub const ABOVE: u8 = MAIN_PRIORITY + 1;

/// A timeout that only a failure reaches.
pub const LONG: Duration = Duration::from_secs(5);

pub const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub fn workers_at(priority: u8) -> Config<Kernel> {
    Config::new().platform(Kernel::new().priority(priority))
}

/// A started pool of this use's own, which is shut down and awaited when the value is dropped.
macro_rules! pool {
    ($config:expr) => {
        pool!($config, 3, crewpool::Fifo<4>)
    };
    ($config:expr, $workers:literal, $queue:ty) => {{
        use crewpool::{Handles, Pool, Timers};
        static POOL: Pool<$crate::support::Kernel, $workers, $queue, Handles<8>, Timers<4>> =
            Pool::new();
        POOL.start($config).unwrap();
        let finish = $crate::support::OnDrop(|| {
            POOL.shutdown();
            assert!(POOL.await_termination($crate::support::LONG), "the pool did not terminate");
        });
        (&POOL, finish)
    }};
}

/// Declares functions as the tests of a module, and lists them in `TESTS`.
macro_rules! tests {
    ($($(#[$attribute:meta])* fn $name:ident() $body:block)*) => {
        $($(#[$attribute])* fn $name() $body)*
        pub const TESTS: &[(&str, fn())] = &[$($(#[$attribute])* (stringify!($name), $name)),*];
    };
}

/// A started pool whose one worker is busy until the counter that comes with it is bumped.
macro_rules! busy_pool {
    ($config:expr, $queue:ty) => {{
        let (pool, finish) = pool!($config, 1, $queue);
        let release = counter!();
        pool.execute(move || release.reaches(1)).unwrap();
        (pool, release, finish)
    }};
}

pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

pub struct Counter(AtomicU32);

impl Counter {
    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    /// Returns the count from before.
    pub fn add(&self, amount: u32) -> u32 {
        self.0.fetch_add(amount, SeqCst)
    }

    pub fn bump(&self) {
        self.add(1);
    }

    /// Appends a decimal digit, so that the count spells out the order of events.
    pub fn log(&self, digit: u32) {
        self.0.fetch_update(SeqCst, SeqCst, |log| Some(log * 10 + digit)).unwrap();
    }

    pub fn get(&self) -> u32 {
        self.0.load(SeqCst)
    }

    /// Sleeps until the count is `count` or more. As a job, it keeps a worker busy until then.
    #[track_caller]
    pub fn reaches(&self, count: u32) {
        eventually(|| self.get() >= count);
    }
}

/// A capture that counts how often it is dropped.
pub struct CountsDrop(pub &'static Counter);

impl Drop for CountsDrop {
    fn drop(&mut self) {
        self.0.bump();
    }
}

/// A [`Counter`] of this use's own.
macro_rules! counter {
    () => {{
        static COUNTER: $crate::support::Counter = $crate::support::Counter::new();
        &COUNTER
    }};
}

#[track_caller]
pub fn eventually(condition: impl Fn() -> bool) {
    let stopwatch = Stopwatch::start();
    while !condition() {
        assert!(u128::from(stopwatch.ticks()) < LONG.as_millis(), "waited in vain");
        rtos::vTaskDelay(1);
    }
}

/// Time by the kernel's own count, which owes nothing to the pool's clock.
#[derive(Clone, Copy)]
pub struct Stopwatch(Ticks);

impl Stopwatch {
    pub fn start() -> Self {
        Self(rtos::xTaskGetTickCount())
    }

    pub fn ticks(self) -> Ticks {
        rtos::xTaskGetTickCount().wrapping_sub(self.0)
    }
}

pub fn timed<R>(action: impl FnOnce() -> R) -> (R, Ticks) {
    // At the start of a tick, so that the action's own instructions do not reach the next.
    rtos::vTaskDelay(1);
    let stopwatch = Stopwatch::start();
    (action(), stopwatch.ticks())
}
