//! The platform, which also checks that the pool keeps its side of the contract.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::ptr;
use std::sync::Mutex;

use crewpool::platform::{Entry, Hosted, Instant, Lock, Platform, Scale, SpawnError, Wake};

use crate::engine;

/// The model checker's threads, locks and clock. A [`Hosted`] pool polls if the engine has several CPUs.
pub struct Model<S = Hosted>(PhantomData<fn() -> S>);

impl<S> Clone for Model<S> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<S> Default for Model<S> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

/// What the platform knows about one modelled thread.
#[derive(Default)]
pub(crate) struct Local {
    slot: Option<*const ()>,
    /// Innermost last.
    locks: Vec<*const CheckedLock>,
}

thread_local! {
    static LIVE_WORKERS: Cell<usize> = const { Cell::new(0) };
    /// The signals that may be notified.
    static ARMED: RefCell<Vec<*const engine::Signal>> = const { RefCell::new(Vec::new()) };
}

/// Worker threads that have been started and have not ended.
pub fn live_workers() -> usize {
    LIVE_WORKERS.get()
}

#[track_caller]
pub fn assert_no_lock_is_held() {
    assert!(engine::local(|local| local.locks.is_empty()), "a lock of the pool is held");
}

/// Removes a signal from [`ARMED`], and says whether it was there.
fn disarm(signal: *const engine::Signal) -> bool {
    ARMED.with_borrow_mut(|armed| armed.extract_if(.., |armed| *armed == signal).count() > 0)
}

pub struct CheckedLock(engine::Lock);

// SAFETY: the engine's lock excludes, and orders.
unsafe impl Lock for CheckedLock {
    const UNLOCKED: Self = Self(engine::Lock::new());
    type Restore = ();

    unsafe fn lock(&self) {
        engine::local(|local| {
            assert!(!local.locks.contains(&ptr::from_ref(self)), "a lock was taken twice");
            local.locks.push(self);
        });
        self.0.lock();
    }

    unsafe fn unlock(&self, (): ()) {
        let innermost = engine::local(|local| local.locks.pop());
        assert_eq!(innermost, Some(ptr::from_ref(self)), "locks were released out of order");
        self.0.unlock();
    }
}

/// For each thread that has had the slot since it was reaped, a signal that it has ended.
pub struct Slot(Mutex<Vec<engine::Signal>>);

impl Slot {
    fn start(&self, entry: Entry) -> Result<(), SpawnError> {
        assert_no_lock_is_held();
        if engine::refuses_thread() {
            return Err(SpawnError);
        }
        let (slot, ended) = (ptr::from_ref(self).cast(), engine::Signal::default());
        self.0.lock().unwrap().push(ended.clone());
        LIVE_WORKERS.set(live_workers() + 1);
        engine::spawn(move || {
            engine::local(|local| local.slot = Some(slot));
            entry.run();
            LIVE_WORKERS.set(live_workers() - 1);
            ended.notify();
        });
        Ok(())
    }

    fn take_thread(&self) -> Option<engine::Signal> {
        self.0.lock().unwrap().pop()
    }
}

// SAFETY: a reap waits for every thread of the slot, and the engines' signals and clocks do as asked.
unsafe impl<S: Scale> Platform for Model<S> {
    type Scale = S;
    type Lock = CheckedLock;
    type Thread = Slot;
    type Signal = engine::Signal;

    const VACANT: Slot = Slot(Mutex::new(Vec::new()));

    unsafe fn spawn(&self, slot: &Slot, entry: Entry) -> Result<(), SpawnError> {
        assert!(slot.take_thread().is_none(), "a slot was used again without a reap");
        slot.start(entry)
    }

    unsafe fn reap(slot: &Slot) {
        assert_no_lock_is_held();
        assert_ne!(Self::current_thread(), ptr::from_ref(slot).cast(), "a thread reaped itself");
        slot.take_thread().expect("a vacant slot was reaped").wait(None);
        while let Some(ended) = slot.take_thread() {
            ended.wait(None);
        }
    }

    unsafe fn replace(&self, slot: &Slot, entry: Entry) -> Result<(), SpawnError> {
        slot.start(entry)
    }

    fn current_thread() -> *const () {
        engine::local(|local| local.slot.unwrap_or(ptr::from_ref(local).cast()))
    }

    fn with_signal<R>(wait: impl FnOnce(&engine::Signal) -> R) -> R {
        let signal = engine::Signal::default();
        ARMED.with_borrow_mut(|armed| armed.push(&signal));
        let result = wait(&signal);
        disarm(&signal);
        result
    }

    unsafe fn wait(signal: &engine::Signal, deadline: Option<Instant>) -> Wake {
        assert_no_lock_is_held();
        signal.wait(deadline)
    }

    unsafe fn notify(signal: *const engine::Signal) {
        assert!(disarm(signal), "a signal was notified twice, or after its waiter had left");
        // SAFETY: it was still armed, and no other thread runs before the clone is made.
        unsafe { &*signal }.clone().notify();
    }

    fn now() -> Instant {
        engine::now()
    }

    fn cpus() -> Option<NonZeroUsize> {
        NonZeroUsize::new(engine::cpus())
    }
}
