//! A mock of a small kernel whose tasks must all be created before its scheduler starts.
//!
//! It has the usual sharp edges: a 32-bit counter of 1 ms ticks, which wraps soon after the start,
//! and timeouts that count the tick which has already begun.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{ptr, thread};

static STARTED: OnceLock<Instant> = OnceLock::new();
/// Guards every semaphore's count.
static KERNEL: Mutex<()> = Mutex::new(());
static GIVEN: Condvar = Condvar::new();

thread_local! {
    static TASK: Cell<*const ()> = const { Cell::new(ptr::null()) };
}

/// Creates a task, which runs once the scheduler has started.
pub fn create_task<T: Sync>(body: fn(&'static T) -> !, argument: &'static T) {
    assert!(!is_running(), "the scheduler has started");
    thread::spawn(move || {
        STARTED.wait();
        TASK.set(ptr::from_ref(argument).cast());
        body(argument)
    });
}

/// Starts the scheduler. The test's own threads count as tasks from here on.
pub fn start() {
    STARTED.set(Instant::now()).unwrap();
}

pub fn is_running() -> bool {
    STARTED.get().is_some()
}

/// The calling task's argument, or some address of its own if it has none.
pub fn task_argument() -> *const () {
    TASK.with(|task| if task.get().is_null() { task.as_ptr().cast() } else { task.get() })
}

fn uptime() -> Duration {
    STARTED.get().map_or(Duration::ZERO, Instant::elapsed)
}

pub fn ticks() -> u32 {
    (uptime().as_millis() as u32).wrapping_sub(100)
}

pub fn sleep(duration: Duration) {
    thread::sleep(duration);
}

/// A counting semaphore.
pub struct Semaphore(AtomicU32);

impl Semaphore {
    pub const fn new() -> Self {
        Self(AtomicU32::new(0))
    }

    /// Takes a token, or gives up once the counter has advanced by `ticks`.
    pub fn take(&self, ticks: Option<u32>) -> bool {
        let end = ticks.map(|ticks| uptime().as_millis() as u64 + u64::from(ticks));
        let timeout = end.map_or(Duration::MAX, Duration::from_millis).saturating_sub(uptime());
        let is_empty = |_: &mut ()| self.0.load(Relaxed) == 0;
        let _kernel = GIVEN.wait_timeout_while(KERNEL.lock().unwrap(), timeout, is_empty).unwrap();
        self.0.try_update(Relaxed, Relaxed, |tokens| tokens.checked_sub(1)).is_ok()
    }

    /// Adds a token.
    ///
    /// # Safety
    ///
    /// The semaphore lives until the token can be taken.
    pub unsafe fn give(semaphore: *const Self) {
        let _kernel = KERNEL.lock().unwrap();
        // SAFETY: nobody can take the token before `KERNEL` is released.
        unsafe { &*semaphore }.0.fetch_add(1, Relaxed);
        GIVEN.notify_all();
    }
}
