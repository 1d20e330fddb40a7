//! The port that `docs/porting.md` walks through.

use core::cell::Cell;
use core::time::Duration;

use crewpool::platform::{
    CriticalSection, Embedded, Entry, Instant, Platform, SpawnError, Wake, WrappingClock,
};
use critical_section::Mutex;

use crate::kernel::{self, Semaphore};

const TICK_NANOS: u64 = 1_000_000;

static CLOCK: WrappingClock = WrappingClock::new();

/// The platform. It has no settings, since its tasks exist before any pool starts.
#[derive(Clone, Default)]
pub struct Tiny;

/// A worker slot, and the mailbox of the task that serves it.
pub struct Slot {
    has_task: Mutex<Cell<bool>>,
    entry: Mutex<Cell<Option<Entry>>>,
    started: Semaphore,
    finished: Semaphore,
}

impl Slot {
    /// Creates the slot's task. Call it once, before the scheduler starts.
    pub fn create_task(&'static self) {
        kernel::create_task(Self::serve, self);
        critical_section::with(|section| self.has_task.borrow(section).set(true));
    }

    /// Runs one worker after another.
    fn serve(&'static self) -> ! {
        loop {
            self.started.take(None);
            if let Some(entry) = critical_section::with(|section| self.entry.borrow(section).take())
            {
                entry.run();
                // SAFETY: the slot is static.
                unsafe { Semaphore::give(&self.finished) };
            }
        }
    }
}

// SAFETY: a task gives `finished` only after its entry has returned. A semaphore remembers its
// token, orders memory, and is not touched once the token can be taken. Nothing here unwinds.
unsafe impl Platform for Tiny {
    type Scale = Embedded;
    type Lock = CriticalSection;
    type Thread = Slot;
    type Signal = Semaphore;

    const VACANT: Slot = Slot {
        has_task: Mutex::new(Cell::new(false)),
        entry: Mutex::new(Cell::new(None)),
        started: Semaphore::new(),
        finished: Semaphore::new(),
    };

    unsafe fn spawn(&self, slot: &Slot, entry: Entry) -> Result<(), SpawnError> {
        if !critical_section::with(|section| slot.has_task.borrow(section).get()) {
            return Err(SpawnError);
        }
        critical_section::with(|section| slot.entry.borrow(section).set(Some(entry)));
        // SAFETY: a slot that has a task is static.
        unsafe { Semaphore::give(&slot.started) };
        Ok(())
    }

    unsafe fn reap(slot: &Slot) {
        slot.finished.take(None);
    }

    fn current_thread() -> *const () {
        // For a worker, this is its slot.
        kernel::task_argument()
    }

    fn with_signal<R>(wait: impl FnOnce(&Semaphore) -> R) -> R {
        wait(&Semaphore::new())
    }

    unsafe fn wait(signal: &Semaphore, deadline: Option<Instant>) -> Wake {
        loop {
            let ticks = deadline.map(|deadline| {
                let nanos = deadline.as_nanos().saturating_sub(Self::now().as_nanos());
                nanos.div_ceil(TICK_NANOS).min(WrappingClock::MAX_SLEEP.into()) as u32
            });
            // Even with no time left, so that an early notification counts.
            if signal.take(ticks) {
                return Wake::Notified;
            }
            if ticks == Some(0) {
                return Wake::TimedOut;
            }
        }
    }

    unsafe fn notify(signal: *const Semaphore) {
        // SAFETY: the signal lives until `wait` has taken the token.
        unsafe { Semaphore::give(signal) }
    }

    fn now() -> Instant {
        Instant::from_nanos(CLOCK.ticks(kernel::ticks) * TICK_NANOS)
    }

    fn resolution() -> Duration {
        Duration::from_nanos(TICK_NANOS)
    }

    fn may_block() -> bool {
        // A kernel with interrupts adds: not in a handler, and with interrupts unmasked.
        kernel::is_running()
    }
}
