//! Starting FreeRTOS, and the hook that it calls.

use core::ffi::{c_char, c_void};
use core::mem::MaybeUninit;
use core::ptr;

unsafe extern "C" {
    fn xTaskCreateStatic(
        body: extern "C" fn(*mut c_void) -> !,
        name: *const c_char,
        stack_words: usize,
        argument: *mut c_void,
        priority: u32,
        stack: *mut c_void,
        control_block: *mut c_void,
    ) -> *mut c_void;
    fn vTaskStartScheduler() -> !;
    fn vTaskDelay(ticks: u32);
}

/// Starts the scheduler with one task, at priority 1.
///
/// # Safety
///
/// Call it once, from `main`.
pub unsafe fn start(body: extern "C" fn(*mut c_void) -> !) -> ! {
    const STACK_WORDS: usize = 512;
    static mut STACK: MaybeUninit<[u32; STACK_WORDS]> = MaybeUninit::uninit();
    static mut CONTROL_BLOCK: MaybeUninit<[u32; 32]> = MaybeUninit::uninit();

    let (stack, control_block) = ((&raw mut STACK).cast(), (&raw mut CONTROL_BLOCK).cast());
    // SAFETY: this runs once, and a `StaticTask_t` of this configuration fits the control block.
    unsafe {
        xTaskCreateStatic(
            body,
            c"app".as_ptr(),
            STACK_WORDS,
            ptr::null_mut(),
            1,
            stack,
            control_block,
        );
        vTaskStartScheduler()
    }
}

/// Blocks the calling task.
pub fn sleep_ms(milliseconds: u32) {
    // SAFETY: only tasks call this, and a tick is a millisecond.
    unsafe { vTaskDelay(milliseconds) }
}

#[unsafe(no_mangle)]
extern "C" fn kernel_assertion_failed(line: u32) -> ! {
    panic!("configASSERT failed at line {line}");
}
