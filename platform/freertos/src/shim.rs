//! The functions of `shim/crewpool_freertos.c`, and the two of the kernel's that need no shim.

use core::cell::UnsafeCell;
use core::ffi::{c_char, c_long, c_void};

/// What one task sleeps on until another task or an interrupt notifies it.
#[derive(Debug)]
#[repr(transparent)]
pub struct Signal(UnsafeCell<*mut c_void>);

impl Signal {
    pub(crate) const fn new() -> Self {
        // The shim's `UNWATCHED`.
        Self(UnsafeCell::new(core::ptr::without_provenance_mut(1)))
    }
}

/// `taskSCHEDULER_RUNNING`.
pub const SCHEDULER_RUNNING: c_long = 2;

unsafe extern "C" {
    #[link_name = "xTaskGetCurrentTaskHandle"]
    pub safe fn current_task() -> *const c_void;

    #[link_name = "xTaskGetSchedulerState"]
    pub safe fn scheduler_state() -> c_long;

    #[link_name = "crewpool_freertos_tick_nanos"]
    pub safe fn tick_nanos() -> u32;

    /// Of a stack and a control block together.
    #[link_name = "crewpool_freertos_least_bytes"]
    pub safe fn least_bytes() -> usize;

    #[link_name = "crewpool_freertos_priorities"]
    pub safe fn priorities() -> u32;

    /// In nanoseconds.
    #[link_name = "crewpool_freertos_now"]
    pub safe fn now() -> u64;

    /// The caller is a task that may block, and the only one to wait for `signal`.
    #[link_name = "crewpool_freertos_wait"]
    pub fn wait(signal: &Signal);

    /// As [`wait`], and says whether the signal was notified.
    #[link_name = "crewpool_freertos_wait_until"]
    pub fn wait_until(signal: &Signal, deadline: u64) -> bool;

    /// `signal` is alive and has not been notified.
    #[link_name = "crewpool_freertos_notify"]
    pub fn notify(signal: *const Signal);

    /// `memory` is `bytes` long, both are multiples of 8, and it is the task's until [`delete`].
    #[link_name = "crewpool_freertos_spawn"]
    pub fn spawn(
        memory: *mut u8,
        bytes: usize,
        name: *const c_char,
        priority: u32,
        body: unsafe extern "C" fn(*const c_void) -> !,
        argument: *const c_void,
    ) -> bool;

    /// `memory` holds a task from [`spawn`], which is not the caller.
    #[link_name = "crewpool_freertos_delete"]
    pub fn delete(memory: *mut u8, bytes: usize);

    /// `memory` is as for [`spawn`], and was all zeros at first. Negative if it never held a task.
    #[link_name = "crewpool_freertos_unused_stack_needs_INCLUDE_uxTaskGetStackHighWaterMark"]
    pub fn unused_stack(memory: *mut u8, bytes: usize) -> isize;
}
