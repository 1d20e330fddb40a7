//! FreeRTOS, called directly as an application would.

use core::ffi::{CStr, c_char, c_void};
use core::mem::MaybeUninit;
use core::ptr;
use core::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

/// `TickType_t`. A tick is a millisecond.
#[cfg(microbit)]
pub type Ticks = u16;
/// `TickType_t`. A tick is a millisecond.
#[cfg(not(microbit))]
pub type Ticks = u32;

/// A `TaskHandle_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Task(usize);

const THIS_TASK: Task = Task(0);

/// The priority of the task that [`start`] makes.
pub const MAIN_PRIORITY: u8 = 3;

// The safe ones are safe for a task, and the firmware keeps no handle beyond its task's life.
#[allow(missing_docs, reason = "the kernel documents them")]
unsafe extern "C" {
    fn xTaskCreateStatic(
        body: unsafe extern "C" fn(*const c_void) -> !,
        name: *const c_char,
        stack_words: usize,
        argument: *const c_void,
        priority: u32,
        stack: *mut c_void,
        control_block: *mut c_void,
    ) -> Task;
    fn vTaskStartScheduler() -> !;
    fn vTaskDelete(task: Task);
    safe fn pcTaskGetName(task: Task) -> *const c_char;
    safe fn uxTaskPriorityGet(task: Task) -> u32;
    safe fn vTaskPrioritySet(task: Task, priority: u32);
    safe fn xTaskGenericNotify(
        task: Task,
        index: u32,
        value: u32,
        action: u8,
        previous: Option<&mut u32>,
    ) -> i32;
    safe fn ulTaskGenericNotifyTake(index: u32, clear: i32, timeout: Ticks) -> u32;
    pub safe fn vTaskDelay(ticks: Ticks);
    pub safe fn vTaskSuspend(task: Task);
    pub safe fn vTaskResume(task: Task);
    pub safe fn vTaskSuspendAll();
    pub safe fn xTaskResumeAll() -> i32;
    pub safe fn xTaskAbortDelay(task: Task) -> i32;
    pub safe fn xTaskGetCurrentTaskHandle() -> Task;
    pub safe fn xTaskGetTickCount() -> Ticks;
    pub safe fn uxTaskGetNumberOfTasks() -> u32;
    pub safe fn vPortEnterCritical();
    pub safe fn vPortExitCritical();
}

#[repr(C, align(8))]
struct TaskMemory<const STACK_WORDS: usize> {
    stack: [u32; STACK_WORDS],
    control_block: [u32; 48],
}

/// # Safety
///
/// `memory` is the task's until it is deleted, and `body` may be called with `argument`.
unsafe fn create<const STACK_WORDS: usize>(
    memory: *mut TaskMemory<STACK_WORDS>,
    priority: u8,
    body: unsafe extern "C" fn(*const c_void) -> !,
    argument: *const c_void,
) -> Task {
    // SAFETY: as the caller promises.
    unsafe {
        let (stack, control_block) =
            ((&raw mut (*memory).stack).cast(), (&raw mut (*memory).control_block).cast());
        xTaskCreateStatic(
            body,
            c"test".as_ptr(),
            STACK_WORDS,
            argument,
            priority.into(),
            stack,
            control_block,
        )
    }
}

/// Starts the scheduler, runs `body` in a task and then ends the emulation.
///
/// # Safety
///
/// Call it once, from `main`.
pub unsafe fn start<F: Fn() + Copy + 'static>(body: F) -> ! {
    static mut MEMORY: MaybeUninit<TaskMemory<8192>> = MaybeUninit::uninit();

    unsafe extern "C" fn run<F: Fn()>(body: *const c_void) -> ! {
        // SAFETY: `F` has no bytes, so it outlasts the stack that the scheduler takes from `main`.
        unsafe { (*body.cast::<F>())() };
        semihosting::process::exit(0)
    }

    const { assert!(size_of::<F>() == 0) };
    // SAFETY: this runs once, so the memory is free.
    unsafe {
        create::<8192>(
            (&raw mut MEMORY).cast(),
            MAIN_PRIORITY,
            run::<F>,
            ptr::from_ref(&body).cast(),
        );
        vTaskStartScheduler()
    }
}

/// Runs `there` in a new task while the caller runs `here`, and waits for both.
pub fn alongside<R>(priority: u8, there: impl Fn() + Sync, here: impl FnOnce(Task) -> R) -> R {
    type Shared<'a> = (&'a dyn Fn(), AtomicBool);

    unsafe extern "C" fn run(shared: *const c_void) -> ! {
        // SAFETY: `alongside` keeps this alive until it has deleted the task.
        let (body, finished) = unsafe { &*shared.cast::<Shared<'_>>() };
        body();
        finished.store(true, SeqCst);
        loop {
            vTaskSuspend(THIS_TASK);
        }
    }

    let mut memory = MaybeUninit::<TaskMemory<512>>::uninit();
    let shared: Shared<'_> = (&there, AtomicBool::new(false));
    // SAFETY: panics do not unwind, so the task is deleted before this frame ends.
    let task = unsafe { create(memory.as_mut_ptr(), priority, run, ptr::from_ref(&shared).cast()) };
    let result = here(task);
    while !shared.1.load(SeqCst) {
        vTaskDelay(1);
    }
    // SAFETY: the task has finished with all that it borrows.
    unsafe { vTaskDelete(task) };
    result
}

/// Whether the calling task has this name.
pub fn is_named(name: &CStr) -> bool {
    // SAFETY: the kernel ends each name with a zero.
    unsafe { CStr::from_ptr(pcTaskGetName(THIS_TASK)) == name }
}

/// The calling task's priority.
pub fn priority() -> u32 {
    uxTaskPriorityGet(THIS_TASK)
}

/// Changes the calling task's priority.
pub fn set_priority(priority: u8) {
    vTaskPrioritySet(THIS_TASK, priority.into());
}

/// `xTaskNotifyGive`.
pub fn give_notification(task: Task) {
    const INCREMENT: u8 = 2;
    xTaskGenericNotify(task, 0, 0, INCREMENT, None);
}

/// `ulTaskNotifyTake`, clearing the count.
pub fn take_notifications(timeout: Ticks) -> u32 {
    ulTaskGenericNotifyTake(0, 1, timeout)
}

static IDLE_RUNS: AtomicU32 = AtomicU32::new(0);

/// How often the idle task has gone round its loop.
pub fn idle_runs() -> u32 {
    IDLE_RUNS.load(SeqCst)
}

#[unsafe(no_mangle)]
extern "C" fn vApplicationIdleHook() {
    IDLE_RUNS.store(idle_runs().wrapping_add(1), SeqCst);
    cortex_m::asm::wfi();
}

#[unsafe(no_mangle)]
extern "C" fn vApplicationStackOverflowHook(task: Task, _name: *const c_char) -> ! {
    panic!("{task:x?} overflowed its stack")
}

#[unsafe(no_mangle)]
extern "C" fn kernel_assertion_failed(line: u32) -> ! {
    panic!("configASSERT failed at line {line}")
}
