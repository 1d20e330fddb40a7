//! What a new thread runs.

use core::fmt;

/// The life of one worker, for [`Platform::spawn`](super::Platform::spawn) to run on a new thread.
pub struct Entry {
    body: unsafe fn(*const (), usize),
    context: *const (),
    slot: usize,
}

// SAFETY: `new` takes the context as a shared reference to a `Sync` type.
unsafe impl Send for Entry {}

/// Something that threads can be started for.
pub(crate) trait Body: Sync {
    /// The whole life of the thread in `slot`.
    fn run(&self, slot: usize);
}

impl Entry {
    /// # Safety
    ///
    /// `body` must stay in place until the thread that runs the entry has been reaped.
    pub(crate) unsafe fn new<B: Body>(body: &B, slot: usize) -> Self {
        Self {
            // SAFETY: `run` passes `context`, which the caller keeps alive.
            body: |context, slot| unsafe { &*context.cast::<B>() }.run(slot),
            context: core::ptr::from_ref(body).cast(),
            slot,
        }
    }

    /// The number of the worker's slot, from zero, for use in a thread's name.
    pub fn slot(&self) -> usize {
        self.slot
    }

    /// Runs the worker until it retires. It does not unwind.
    pub fn run(self) {
        // SAFETY: `new` made `body` for this context.
        unsafe { (self.body)(self.context, self.slot) }
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entry").field("slot", &self.slot).finish()
    }
}
