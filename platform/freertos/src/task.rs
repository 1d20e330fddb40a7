//! A worker's task, in memory that is part of the pool.
//!
//! A task that deletes itself stays in use until the idle task has run, which may be never. So a
//! worker only says that it has finished and then sleeps for good, and whoever reaps it deletes it.

use core::cell::UnsafeCell;
use core::ffi::{c_char, c_void};
use core::mem::MaybeUninit;

use crewpool::platform::{Entry, SpawnError};

use crate::shim::{self, Signal};

/// One worker's stack and task control block, `BYTES` in all. `Pool::threads` lists them.
#[derive(Debug)]
#[repr(C, align(8))]
pub struct Task<const BYTES: usize> {
    /// The kernel's from `spawn` to `reap`.
    memory: UnsafeCell<MaybeUninit<[u8; BYTES]>>,
    /// Written by `spawn`, and read once by the new task.
    entry: UnsafeCell<MaybeUninit<Entry>>,
    /// Written by `spawn`, notified by the task, and waited for by `reap`.
    finished: UnsafeCell<MaybeUninit<Signal>>,
}

// SAFETY: each field says who uses it, and `Platform`'s contract keeps `spawn` and `reap` apart.
unsafe impl<const BYTES: usize> Sync for Task<BYTES> {}
// SAFETY: nothing in it belongs to a particular thread.
unsafe impl<const BYTES: usize> Send for Task<BYTES> {}

impl<const BYTES: usize> Task<BYTES> {
    pub(crate) const fn vacant() -> Self {
        assert!(BYTES.is_multiple_of(8), "BYTES in `FreeRtos<BYTES>` must be a multiple of 8");
        Self {
            memory: UnsafeCell::new(MaybeUninit::zeroed()),
            entry: UnsafeCell::new(MaybeUninit::uninit()),
            finished: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }

    /// The fewest bytes of stack that this slot's latest worker has had left, even if it has since
    /// retired, or `None` if the slot has had no worker.
    ///
    /// Needs `INCLUDE_uxTaskGetStackHighWaterMark 1`.
    pub fn stack_high_water_mark(&self) -> Option<usize> {
        // SAFETY: the memory started as zeros, and the shim only reads it.
        unsafe { shim::unused_stack(self.memory.get().cast(), BYTES) }.try_into().ok()
    }

    /// # Safety
    ///
    /// As for `Platform::spawn`, and `name` is a C string.
    pub(crate) unsafe fn spawn(
        &self,
        name: *const c_char,
        priority: u8,
        entry: Entry,
    ) -> Result<(), SpawnError> {
        let this = core::ptr::from_ref(self).cast();
        // SAFETY: the slot is vacant, so nothing else uses these cells, and it stays in place.
        let started = unsafe {
            self.entry.get().write(MaybeUninit::new(entry));
            self.finished.get().write(MaybeUninit::new(Signal::new()));
            shim::spawn(self.memory.get().cast(), BYTES, name, priority.into(), Self::run, this)
        };
        started.ok_or(SpawnError)
    }

    /// # Safety
    ///
    /// As for `Platform::reap`.
    pub(crate) unsafe fn reap(&self) {
        // SAFETY: the caller may block and is the only reaper. Once the task has notified
        // `finished` it owns nothing, so it can be deleted wherever it is.
        unsafe {
            shim::wait(&*self.finished.get().cast());
            shim::delete(self.memory.get().cast(), BYTES);
        }
    }

    unsafe extern "C" fn run(this: *const c_void) -> ! {
        // SAFETY: `spawn` passed its own slot, with a fresh entry and signal. This is a task that
        // may block, and nobody else knows the signal that it ends on.
        unsafe {
            let this = &*this.cast::<Self>();
            this.entry.get().read().assume_init().run();
            shim::notify(this.finished.get().cast());
            loop {
                shim::wait(&Signal::new());
            }
        }
    }
}
