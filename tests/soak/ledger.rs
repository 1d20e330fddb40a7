//! Where each job writes what happened to it, so that none can hide behind another in a total.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::{Condvar, Mutex};
use std::thread;

/// The most jobs in one submitter's batch.
pub const BATCH: usize = 1024;

// Each event adds to a byte of its own, so one that happens twice gives no valid entry.
const DROPPED: u32 = 1;
const RAN_ON_WORKER: u32 = 1 << 8;
const RAN_ON_CALLER: u32 = 1 << 16;

thread_local! {
    pub static IS_WORKER: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    RanOnWorker,
    RanOnCaller,
    NeverRan,
}

/// One submitter's present batch.
pub struct Ledger {
    entries: [AtomicU32; BATCH],
    alive: AtomicUsize,
    lock: Mutex<()>,
    all_dropped: Condvar,
}

impl Ledger {
    pub const fn new() -> Self {
        Self {
            entries: [const { AtomicU32::new(0) }; BATCH],
            alive: AtomicUsize::new(0),
            lock: Mutex::new(()),
            all_dropped: Condvar::new(),
        }
    }

    pub fn open(&'static self, jobs: usize) -> impl Iterator<Item = Capture> {
        self.assert_untouched();
        self.alive.store(jobs, Relaxed);
        (0..jobs).map(move |index| Capture { ledger: self, index })
    }

    /// Waits until every capture has been dropped, and yields each job's fate in turn.
    pub fn close(&self) -> impl Iterator<Item = Fate> {
        let is_open = |(): &mut ()| self.alive.load(Acquire) > 0;
        drop(self.all_dropped.wait_while(self.lock.lock().unwrap(), is_open).unwrap());
        self.entries.iter().map(|entry| match entry.swap(0, Relaxed).wrapping_sub(DROPPED) {
            0 => Fate::NeverRan,
            RAN_ON_WORKER => Fate::RanOnWorker,
            RAN_ON_CALLER => Fate::RanOnCaller,
            _ => panic!("a job was run or dropped twice, or was never dropped"),
        })
    }

    pub fn assert_untouched(&self) {
        assert_eq!(self.alive.load(Relaxed), 0, "a job was dropped after its batch had ended");
    }
}

/// What a job owns.
pub struct Capture {
    ledger: &'static Ledger,
    pub index: usize,
}

impl Capture {
    pub fn run(self, lingers: bool) {
        self.note(if IS_WORKER.get() { RAN_ON_WORKER } else { RAN_ON_CALLER });
        if lingers {
            thread::yield_now();
        }
    }

    fn note(&self, event: u32) {
        self.ledger.entries[self.index].fetch_add(event, Relaxed);
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        self.note(DROPPED);
        if self.ledger.alive.fetch_sub(1, AcqRel) == 1 {
            drop(self.ledger.lock.lock().unwrap());
            self.ledger.all_dropped.notify_one();
        }
    }
}
