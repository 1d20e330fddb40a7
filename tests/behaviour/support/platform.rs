//! The simulated world as a port. It also checks the pool's side of the contract.

#![allow(unsafe_code, reason = "implements `Platform` and `Lock`")]

use std::cell::{Cell, RefCell};
use std::num::NonZeroUsize;
use std::ptr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crewpool::platform::{
    Backoff, Embedded, Entry, Hosted, Instant, Lock, Platform, SpawnError, SpinLock, Wake,
};

use super::world::{Gate, Task, background, state, world};

#[derive(Clone, Debug, Default)]
pub struct Sim;

/// Building with `CREWPOOL_TEST_EMBEDDED` set runs the same tests at the other scale.
pub const EMBEDDED: bool = option_env!("CREWPOOL_TEST_EMBEDDED").is_some();

pub trait ScaleFor<const EMBEDDED: bool> {
    type Scale;
}

impl ScaleFor<true> for Sim {
    type Scale = Embedded;
}

impl ScaleFor<false> for Sim {
    type Scale = Hosted;
}

thread_local! {
    /// The address of this thread's worker slot, or zero.
    static SLOT: Cell<usize> = const { Cell::new(0) };
    static LOCKS_HELD: Cell<usize> = const { Cell::new(0) };
    static IN_INTERRUPT: Cell<bool> = const { Cell::new(false) };
    static MASKED: Cell<bool> = const { Cell::new(false) };
    static SPENT: RefCell<Cost> = const { RefCell::new(Cost { locks: 0, clock_readings: 0 }) };
    static PREEMPTION: Cell<Option<Gate>> = const { Cell::new(None) };
}

/// Runs `handler` as if it were an interrupt handler.
pub fn interrupt<T>(handler: impl FnOnce() -> T) -> T {
    IN_INTERRUPT.set(true);
    let result = handler();
    IN_INTERRUPT.set(false);
    result
}

/// Runs `section` as if the thread had masked interrupts, and so may not block.
pub fn masked<T>(section: impl FnOnce() -> T) -> T {
    MASKED.set(true);
    let result = section();
    MASKED.set(false);
    result
}

/// The dearest steps that a thread takes without sleeping.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    pub locks: usize,
    pub clock_readings: usize,
}

/// What the calling thread has spent since it last asked.
pub fn spent() -> Cost {
    SPENT.take()
}

/// Stops the calling thread inside the next lock that it takes, until `gate` opens.
pub fn preempt_in_next_lock(gate: Gate) {
    PREEMPTION.set(Some(gate));
}

/// Fails the test if the calling thread holds one of a pool's locks.
pub fn check_unlocked(what: &str) {
    if LOCKS_HELD.get() > 0 {
        state().faults.push(format!("{what} under a lock"));
    }
}

fn check_may_block(what: &str) {
    check_unlocked(what);
    if !Sim::may_block() {
        state().faults.push(format!("{what} where it may not block"));
    }
}

fn stall(gate: Option<Gate>) {
    gate.into_iter().for_each(Gate::wait);
}

pub struct CountedLock(SpinLock<Sim>);

// SAFETY: it is a `SpinLock`.
unsafe impl Lock for CountedLock {
    const UNLOCKED: Self = Self(Lock::UNLOCKED);
    type Restore = ();

    unsafe fn lock(&self) {
        // SAFETY: as the caller promises.
        unsafe { self.0.lock() };
        LOCKS_HELD.set(LOCKS_HELD.get() + 1);
        SPENT.with_borrow_mut(|cost| cost.locks += 1);
        stall(PREEMPTION.take());
    }

    unsafe fn unlock(&self, (): ()) {
        LOCKS_HELD.set(LOCKS_HELD.get() - 1);
        // SAFETY: as the caller promises.
        unsafe { self.0.unlock(()) };
    }
}

impl Backoff for Sim {
    fn yield_now() {
        std::thread::yield_now();
    }

    fn nap() {
        let gate = state().knobs.open_on_nap;
        gate.into_iter().for_each(Gate::open);
        std::thread::sleep(Duration::from_micros(20));
    }
}

/// Makes `address` the caller's [`Platform::current_thread`].
pub fn pose_as(address: usize) {
    SLOT.set(address);
}

/// A slot's thread, and those that it has replaced.
type Slot = Mutex<Vec<Task<()>>>;

fn start(slot: &Slot, entry: Entry) -> Result<(), SpawnError> {
    check_may_block("a thread start");
    let gate = state().knobs.stall_starters;
    stall(gate);
    let knobs = state().knobs;
    if knobs.refuses_threads {
        return Err(SpawnError);
    }
    state().counts.spawns += 1;
    let address = ptr::from_ref(slot).addr();
    slot.lock().unwrap().push(background(move || {
        SLOT.set(address);
        stall(knobs.stall_entries);
        entry.run();
        let destructor = state().knobs.on_next_exit.take();
        destructor.into_iter().for_each(|destructor| destructor());
        let gate = state().knobs.stall_exits;
        stall(gate);
        state().counts.exits += 1;
    }));
    stall(knobs.stall_spawned);
    Ok(())
}

// SAFETY: reaping joins every thread of the slot, a signal is raised and awaited under the world's
// lock, and the world's clock only moves forward.
unsafe impl Platform for Sim {
    type Scale = <Self as ScaleFor<EMBEDDED>>::Scale;
    type Lock = CountedLock;
    type Thread = Slot;
    type Signal = AtomicBool;

    const VACANT: Slot = Mutex::new(Vec::new());

    unsafe fn spawn(&self, slot: &Slot, entry: Entry) -> Result<(), SpawnError> {
        if !slot.lock().unwrap().is_empty() {
            state().faults.push("a slot was reused before it was reaped".into());
        }
        start(slot, entry)
    }

    unsafe fn reap(slot: &Slot) {
        check_may_block("a reap");
        let threads = std::mem::take(&mut *slot.lock().unwrap());
        threads.into_iter().for_each(Task::join);
    }

    unsafe fn replace(&self, slot: &Slot, entry: Entry) -> Result<(), SpawnError> {
        start(slot, entry)
    }

    fn current_thread() -> *const () {
        SLOT.with(|slot| match slot.get() {
            0 => ptr::from_ref(slot).cast(),
            address => ptr::without_provenance(address),
        })
    }

    fn with_signal<R>(wait: impl FnOnce(&AtomicBool) -> R) -> R {
        wait(&AtomicBool::new(false))
    }

    unsafe fn wait(signal: &AtomicBool, deadline: Option<Instant>) -> Wake {
        check_may_block("a sleep");
        let polls = deadline == Some(Instant::ZERO);
        let counts = usize::from(SLOT.get() != 0 && !polls);
        state().counts.polls += usize::from(polls);
        state().counts.sleeps += counts;
        let wake = world().sleep(signal, deadline);
        state().counts.wakeups += counts;
        let stall = state().knobs.stall_wakeups.filter(|_| counts > 0);
        stall.into_iter().for_each(Gate::wait);
        wake
    }

    unsafe fn notify(signal: *const AtomicBool) {
        world().raise(|| {
            // SAFETY: the waiter has not seen the flag, and cannot while the world is locked.
            unsafe { &*signal }.store(true, Relaxed);
            signal
        });
        let gate = state().knobs.stall_next_notifier.take();
        stall(gate);
    }

    fn now() -> Instant {
        SPENT.with_borrow_mut(|cost| cost.clock_readings += 1);
        state().now()
    }

    fn resolution() -> Duration {
        Duration::from_millis(state().knobs.first_tick.is_some().into())
    }

    fn in_interrupt() -> bool {
        IN_INTERRUPT.get()
    }

    fn may_block() -> bool {
        !IN_INTERRUPT.get() && !MASKED.get()
    }

    fn cpus() -> Option<NonZeroUsize> {
        NonZeroUsize::new(state().knobs.cpus)
    }

    fn yield_now() {
        state().counts.yields += 1;
        let meanwhile = state().knobs.on_yield;
        meanwhile.into_iter().for_each(|meanwhile| meanwhile());
    }
}
