//! Real threads that are known to be busy or asleep, and a clock that moves only when told to.
//!
//! Whoever wakes or starts a thread counts it as busy there and then. So once the script's own thread
//! is the only busy one, nothing more can happen. There is one count, so scripts run one at a time.

#![allow(unsafe_code, reason = "implements `Platform`")]

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard};
use std::thread::{self, Thread};
use std::time::Duration;

use crewpool::platform::{Entry, Instant, Platform, SpawnError, Std, Wake};

struct World {
    busy: usize,
    now: Instant,
    sleepers: Vec<Sleeper>,
}

struct Sleeper {
    signal: usize,
    deadline: Option<Instant>,
    thread: Thread,
}

static WORLD: Mutex<World> =
    Mutex::new(World { busy: 1, now: Instant::ZERO, sleepers: Vec::new() });
static QUIET: Condvar = Condvar::new();

fn world() -> MutexGuard<'static, World> {
    WORLD.lock().unwrap()
}

impl World {
    fn count_out(&mut self) {
        self.busy -= 1;
        if self.busy == 1 {
            QUIET.notify_one();
        }
    }

    fn wake(&mut self, is_due: impl Fn(&Sleeper) -> bool) {
        for sleeper in self.sleepers.extract_if(.., |sleeper| is_due(sleeper)) {
            self.busy += 1;
            sleeper.thread.unpark();
        }
    }
}

pub fn await_quiet() {
    drop(QUIET.wait_while(world(), |world| world.busy > 1).unwrap());
}

pub fn pass(time: Duration) {
    let mut world = world();
    let now = world.now + time;
    world.now = now;
    world.wake(|sleeper| sleeper.deadline.is_some_and(|deadline| deadline <= now));
}

/// Whether it has been notified. It is used only under the world's lock.
#[derive(Default)]
pub struct Signal(AtomicBool);

impl Signal {
    pub fn wait(&self, deadline: Option<Instant>) -> Wake {
        let signal = std::ptr::from_ref(self).addr();
        loop {
            let mut world = world();
            if self.0.load(Relaxed) {
                return Wake::Notified;
            }
            if deadline.is_some_and(|deadline| deadline <= world.now) {
                return Wake::TimedOut;
            }
            if world.sleepers.iter().all(|sleeper| sleeper.signal != signal) {
                world.sleepers.push(Sleeper { signal, deadline, thread: thread::current() });
                world.count_out();
            }
            drop(world);
            thread::park();
        }
    }

    pub fn notify(&self) {
        // SAFETY: the signal is borrowed for the whole call.
        unsafe { Watched::notify(self) }
    }
}

#[derive(Clone)]
pub struct Watched(Std);

impl Default for Watched {
    fn default() -> Self {
        Self(Std::new().on_stop(|_| world().count_out()))
    }
}

fn counted(start: impl FnOnce() -> Result<(), SpawnError>) -> Result<(), SpawnError> {
    world().busy += 1;
    start().inspect_err(|_| world().count_out())
}

// SAFETY: the threads are those of `Std`. Signals and the clock are used under one lock.
unsafe impl Platform for Watched {
    type Scale = <Std as Platform>::Scale;
    type Lock = <Std as Platform>::Lock;
    type Thread = <Std as Platform>::Thread;
    type Signal = Signal;

    #[allow(clippy::declare_interior_mutable_const, reason = "an initialiser")]
    const VACANT: Self::Thread = Std::VACANT;

    unsafe fn spawn(&self, thread: &Self::Thread, entry: Entry) -> Result<(), SpawnError> {
        // SAFETY: the caller's promise is passed on.
        counted(|| unsafe { self.0.spawn(thread, entry) })
    }

    unsafe fn replace(&self, thread: &Self::Thread, entry: Entry) -> Result<(), SpawnError> {
        // SAFETY: the caller's promise is passed on.
        counted(|| unsafe { self.0.replace(thread, entry) })
    }

    unsafe fn reap(thread: &Self::Thread) {
        // SAFETY: the caller's promise is passed on.
        unsafe { Std::reap(thread) }
    }

    fn current_thread() -> *const () {
        Std::current_thread()
    }

    fn with_signal<R>(wait: impl FnOnce(&Signal) -> R) -> R {
        wait(&Signal::default())
    }

    unsafe fn wait(signal: &Signal, deadline: Option<Instant>) -> Wake {
        signal.wait(deadline)
    }

    unsafe fn notify(signal: *const Signal) {
        let mut world = world();
        // SAFETY: the waiter cannot see the notification, and so cannot leave, while the lock is held.
        unsafe { &*signal }.0.store(true, Relaxed);
        world.wake(|sleeper| sleeper.signal == signal.addr());
    }

    fn now() -> Instant {
        world().now
    }

    /// More than one, so that workers poll before they sleep, whatever the machine.
    fn cpus() -> Option<NonZeroUsize> {
        NonZeroUsize::new(2)
    }
}
