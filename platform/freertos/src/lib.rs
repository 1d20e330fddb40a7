//! Runs [`crewpool`] on FreeRTOS, on one Cortex-M core, with no heap.
//!
//! Compile `shim/crewpool_freertos.c` along with your kernel; `docs/freertos.md` says how.
//!
//! ```ignore
//! use crewpool::{Config, Fifo, Pool};
//! use crewpool_freertos::FreeRtos;
//!
//! static POOL: Pool<FreeRtos<1024>, 2, Fifo<8, 2>> = Pool::new();
//!
//! POOL.start(Config::new().platform(FreeRtos::new().name(c"filter").priority(2)))?;
//! POOL.execute(|| filter(block))?;
//! ```

#![no_std]

mod interrupts;
mod shim;
mod task;

use core::ffi::{CStr, c_char};
use core::time::Duration;

use crewpool::platform::{Embedded, Entry, Instant, Platform, SpawnError, Wake};

pub use interrupts::InterruptMask;
pub use shim::Signal;
pub use task::Task;

/// The FreeRTOS platform, and the settings for its workers.
///
/// Each worker has `BYTES` of the pool for its stack and its task control block, whose size depends
/// on `FreeRTOSConfig.h`. A pool does not start if that leaves less than `configMINIMAL_STACK_SIZE`.
#[derive(Clone, Copy, Debug)]
pub struct FreeRtos<const BYTES: usize> {
    /// A `&'static CStr`, in half the room.
    name: *const c_char,
    priority: u8,
}

// SAFETY: the name is static and never written.
unsafe impl<const BYTES: usize> Send for FreeRtos<BYTES> {}
// SAFETY: as for `Send`.
unsafe impl<const BYTES: usize> Sync for FreeRtos<BYTES> {}

impl<const BYTES: usize> FreeRtos<BYTES> {
    /// Workers named `crewpool`, at priority 1, just above the idle task.
    pub const fn new() -> Self {
        Self { name: c"crewpool".as_ptr(), priority: 1 }
    }

    /// Names the workers' tasks. The kernel cuts the name to fit `configMAX_TASK_NAME_LEN`.
    #[must_use]
    pub const fn name(self, name: &'static CStr) -> Self {
        Self { name: name.as_ptr(), ..self }
    }

    /// Sets the workers' priority. A pool does not start unless it is below `configMAX_PRIORITIES`.
    #[must_use]
    pub const fn priority(self, priority: u8) -> Self {
        Self { priority, ..self }
    }
}

impl<const BYTES: usize> Default for FreeRtos<BYTES> {
    fn default() -> Self {
        Self::new()
    }
}

// SAFETY: `task` and the shim argue each promise where they keep it. Nothing here unwinds.
unsafe impl<const BYTES: usize> Platform for FreeRtos<BYTES> {
    type Scale = Embedded;
    type Lock = InterruptMask;
    type Thread = Task<BYTES>;
    type Signal = Signal;

    const VACANT: Task<BYTES> = Task::vacant();

    const SPAWN_CAN_FAIL: bool = false;

    #[inline]
    fn check(&self) -> Result<(), &'static str> {
        if BYTES < shim::least_bytes() {
            Err("FreeRtos<BYTES> is below configMINIMAL_STACK_SIZE plus a TCB")
        } else if u32::from(self.priority) >= shim::priorities() {
            Err("the priority is not below configMAX_PRIORITIES")
        } else {
            Ok(())
        }
    }

    unsafe fn spawn(&self, task: &Task<BYTES>, entry: Entry) -> Result<(), SpawnError> {
        // SAFETY: the caller's promises are passed on, and the name came from a `CStr`.
        unsafe { task.spawn(self.name, self.priority, entry) }
    }

    unsafe fn reap(task: &Task<BYTES>) {
        // SAFETY: the caller's promises are passed on.
        unsafe { task.reap() }
    }

    #[inline]
    fn current_thread() -> *const () {
        // A handle is the address of the control block. Outside a task the kernel still names one.
        if interrupts::in_task() { shim::current_task().cast() } else { core::ptr::null() }
    }

    #[inline(always)]
    fn with_signal<R>(wait: impl FnOnce(&Signal) -> R) -> R {
        wait(&Signal::new())
    }

    #[inline(always)]
    unsafe fn wait(signal: &Signal, deadline: Option<Instant>) -> Wake {
        // SAFETY: a signal cannot leave its task, and the caller may block.
        unsafe {
            match deadline {
                None => shim::wait(signal),
                Some(deadline) if shim::wait_until(signal, deadline.as_nanos()) => {}
                Some(_) => return Wake::TimedOut,
            }
        }
        Wake::Notified
    }

    #[inline(always)]
    unsafe fn notify(signal: *const Signal) {
        // SAFETY: the caller's promises are passed on.
        unsafe { shim::notify(signal) }
    }

    #[inline]
    fn now() -> Instant {
        Instant::from_nanos(shim::now())
    }

    #[inline]
    fn resolution() -> Duration {
        Duration::from_nanos(shim::tick_nanos().into())
    }

    #[inline]
    fn in_interrupt() -> bool {
        !interrupts::in_task()
    }

    fn may_block() -> bool {
        interrupts::in_task()
            && !interrupts::are_masked()
            && shim::scheduler_state() == shim::SCHEDULER_RUNNING
    }
}
