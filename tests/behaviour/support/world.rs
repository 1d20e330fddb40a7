//! A world of threads with a manual clock, which knows when all of them are asleep.
//!
//! Each test has its own. A thread finds it through a thread-local, and passes it on to the threads
//! that it starts. All their sleeps go through [`World::sleep`].

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle, Thread};
use std::time::Duration;

use crewpool::Instant;
use crewpool::platform::{Wake, WrappingClock};

use super::watchdog::PATIENCE;

#[derive(Default)]
pub struct World {
    state: Mutex<State>,
    /// Notified when at most one thread is left awake.
    quiet: Condvar,
}

#[derive(Default)]
pub struct State {
    pub knobs: Knobs,
    pub counts: Counts,
    pub notes: Vec<String>,
    /// Broken promises that were seen where a panic would be swallowed or unsound.
    pub faults: Vec<String>,
    pub gates: Vec<Gate>,
    pub teardown: Vec<Box<dyn FnOnce() + Send>>,
    pub elapsed: Duration,
    clock: WrappingClock,
    threads: usize,
    sleepers: Vec<Sleeper>,
}

/// How the platform behaves.
#[derive(Clone, Copy, Default)]
pub struct Knobs {
    pub cpus: usize,
    pub refuses_threads: bool,
    /// A starter waits here inside `spawn`, before it learns whether it is refused.
    pub stall_starters: Option<Gate>,
    /// A starter waits here inside `spawn`, after its thread has started.
    pub stall_spawned: Option<Gate>,
    /// A new thread waits here before it enters the pool.
    pub stall_entries: Option<Gate>,
    /// A thread waits here after it has left the pool.
    pub stall_exits: Option<Gate>,
    /// A worker waits here after it has been woken, so that its wake-up stays in flight.
    pub stall_wakeups: Option<Gate>,
    /// The next thread that notifies another waits here afterwards.
    pub stall_next_notifier: Option<Gate>,
    /// What happens while a thread that polls yields its CPU.
    pub on_yield: Option<&'static (dyn Fn() + Sync)>,
    /// What the next thread to leave the pool does then, like a thread-local's destructor.
    pub on_next_exit: Option<&'static (dyn Fn() + Sync)>,
    /// Opened when a thread that waits for a lock really gives up the CPU.
    pub open_on_nap: Option<Gate>,
    /// Makes the clock a 32-bit counter of milliseconds that starts at this value.
    pub first_tick: Option<u32>,
    /// Whether `tracing` events go into the notes.
    #[cfg(feature = "tracing")]
    pub notes_events: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Worker threads that have been started.
    pub spawns: usize,
    /// Worker threads that have ended.
    pub exits: usize,
    /// Times that a worker went to sleep in the platform.
    pub sleeps: usize,
    /// Times that it came back.
    pub wakeups: usize,
    /// Times that any thread looked at its signal without sleeping.
    pub polls: usize,
    /// Times that any thread that polled yielded its CPU.
    pub yields: usize,
}

struct Sleeper {
    flag: usize,
    deadline: Option<Instant>,
    thread: Thread,
}

thread_local! {
    static WORLD: Cell<Option<&'static World>> = const { Cell::new(None) };
}

/// Like a static, the value stays reachable, so a leak checker reports only what a pool has lost.
pub fn forever<T>(value: T) -> &'static T {
    static KEPT: Mutex<Vec<AtomicPtr<()>>> = Mutex::new(Vec::new());
    let value: &T = Box::leak(Box::new(value));
    KEPT.lock().unwrap().push(AtomicPtr::new(std::ptr::from_ref(value).cast_mut().cast()));
    value
}

pub fn world() -> &'static World {
    WORLD.get().expect("the thread belongs to a `simulate` call")
}

#[cfg(feature = "tracing")]
pub fn is_simulated() -> bool {
    WORLD.get().is_some()
}

pub fn state() -> MutexGuard<'static, State> {
    world().lock()
}

impl State {
    pub fn now(&self) -> Instant {
        let Some(first) = self.knobs.first_tick else { return Instant::ZERO + self.elapsed };
        let counter = first.wrapping_add(self.elapsed.as_millis() as u32);
        Instant::ZERO + Duration::from_millis(self.clock.ticks(|| counter))
    }

    /// Takes them off the list at once, so that the world does not seem quiet before they have run.
    fn wake(&mut self, due: impl Fn(&Sleeper) -> bool) {
        self.sleepers.extract_if(.., |sleeper| due(sleeper)).for_each(|due| due.thread.unpark());
    }

    fn awake(&self) -> usize {
        self.threads - self.sleepers.len()
    }
}

impl World {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sleeps until `flag` is [raised](Self::raise), or until the clock reaches `deadline`.
    pub fn sleep(&self, flag: &AtomicBool, deadline: Option<Instant>) -> Wake {
        let me = thread::current();
        loop {
            let mut state = self.lock();
            state.sleepers.retain(|sleeper| sleeper.thread.id() != me.id());
            if flag.load(Relaxed) {
                return Wake::Notified;
            }
            if deadline.is_some_and(|deadline| state.now() >= deadline) {
                return Wake::TimedOut;
            }
            let flag = std::ptr::from_ref(flag).addr();
            state.sleepers.push(Sleeper { flag, deadline, thread: me.clone() });
            self.announce(state);
            thread::park();
        }
    }

    /// `raise` sets the flag under the world's lock, and returns its address.
    pub fn raise(&self, raise: impl FnOnce() -> *const AtomicBool) {
        let mut state = self.lock();
        let flag = raise().addr();
        state.wake(|sleeper| sleeper.flag == flag);
    }

    fn announce(&self, state: MutexGuard<'_, State>) {
        if state.awake() <= 1 {
            drop(state);
            self.quiet.notify_all();
        }
    }

    fn start<T: Send + 'static>(
        &'static self,
        body: impl FnOnce() -> T + Send + 'static,
    ) -> Task<T> {
        self.lock().threads += 1;
        let ended = Gate::unlisted();
        let thread = thread::spawn(move || {
            WORLD.set(Some(self));
            let outcome = catch_unwind(AssertUnwindSafe(body));
            ended.open();
            let mut state = self.lock();
            state.threads -= 1;
            self.announce(state);
            outcome.unwrap_or_else(|panic| resume_unwind(panic))
        });
        Task { thread, ended }
    }
}

/// Runs `scenario` in a new world with one CPU, and in one with several, where a pool polls before
/// it sleeps. It fails at once if every thread is asleep, since nothing can then move the clock.
pub fn simulate(scenario: impl Fn() + Copy + Send + 'static) {
    for cpus in [1, 4] {
        let world: &World = forever(Default::default());
        world.lock().knobs.cpus = cpus;
        let main = world.start(move || {
            scenario();
            tear_down();
        });
        let busy = |state: &mut State| state.awake() > 0 && !main.is_finished();
        let (state, waited) = world.quiet.wait_timeout_while(world.lock(), PATIENCE, busy).unwrap();
        let (notes, faults) = (state.notes.clone(), state.faults.clone());
        drop(state);
        assert!(!waited.timed_out(), "never came to rest with {cpus} CPUs, after {notes:?}");
        assert!(main.is_finished(), "every thread is asleep with {cpus} CPUs, after {notes:?}");
        main.thread.join().unwrap_or_else(|panic| resume_unwind(panic));
        assert!(faults.is_empty(), "{faults:?}");
    }
}

/// Whatever a test has done to its pools, they must be able to terminate.
fn tear_down() {
    let gates = std::mem::take(&mut state().gates);
    gates.into_iter().for_each(Gate::open);
    let pools = std::mem::take(&mut state().teardown);
    pools.into_iter().for_each(|stop| stop());
}

/// Waits until every other thread is asleep or has ended.
pub fn settle() {
    drop(world().quiet.wait_while(state(), |state| state.awake() > 1));
}

/// Moves the clock on in one jump, whatever the other threads are doing.
pub fn jump(by: Duration) {
    let mut state = state();
    state.elapsed += by;
    let now = state.now();
    state.wake(|sleeper| sleeper.deadline.is_some_and(|deadline| deadline <= now));
}

/// Moves the clock on in one jump, with the world at rest before and after.
pub fn advance(by: Duration) {
    settle();
    jump(by);
    settle();
}

/// A thread of the world.
pub struct Task<T> {
    thread: JoinHandle<T>,
    ended: Gate,
}

impl<T> Task<T> {
    pub fn is_finished(&self) -> bool {
        self.ended.is_open()
    }

    pub fn join(self) -> T {
        self.ended.wait();
        self.thread.join().unwrap_or_else(|panic| resume_unwind(panic))
    }
}

pub fn background<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> Task<T> {
    world().start(body)
}

/// Makes a call on another thread, and checks that it goes to sleep instead of returning.
#[track_caller]
pub fn blocked<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> Task<T> {
    let task = background(call);
    settle();
    assert!(!task.is_finished(), "the call did not wait");
    task
}

/// Holds threads back until it is opened, for good.
#[derive(Clone, Copy)]
pub struct Gate(&'static AtomicBool);

impl Gate {
    /// A gate that opens at the end of the test, if not before.
    pub fn closed() -> Self {
        let gate = Self::unlisted();
        state().gates.push(gate);
        gate
    }

    fn unlisted() -> Self {
        Self(forever(Default::default()))
    }

    pub fn is_open(self) -> bool {
        self.0.load(Relaxed)
    }

    pub fn wait(self) {
        world().sleep(self.0, None);
    }

    pub fn open(self) {
        world().raise(|| {
            self.0.store(true, Relaxed);
            self.0
        });
    }

    /// Opens the gate, and waits for all that follows from it.
    pub fn release(self) {
        self.open();
        settle();
    }
}
