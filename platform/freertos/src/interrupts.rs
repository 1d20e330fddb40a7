//! Masking interrupts, and knowing whether they are masked.

use core::arch::asm;

use crewpool::platform::Lock;

/// Masks the interrupts that may call FreeRTOS, as the kernel's own critical sections do.
///
/// Those more urgent than `configMAX_SYSCALL_INTERRUPT_PRIORITY` stay enabled and must not use a
/// pool. Where there is no BASEPRI, or with the `mask-all-interrupts` feature, all are masked.
#[derive(Debug)]
pub struct InterruptMask;

// SAFETY: there is one core, which the shim checks, and the mask keeps out the scheduler and every
// interrupt that may use a pool. The blocks are not `nomem`, so no access moves across them.
unsafe impl Lock for InterruptMask {
    const UNLOCKED: Self = Self;
    const IS_GLOBAL: bool = true;
    type Restore = u32;

    #[inline(always)]
    unsafe fn lock(&self) -> u32 {
        let previous;
        // SAFETY: this only raises the execution priority, which takes effect without a barrier.
        unsafe {
            #[cfg(all(has_basepri, not(feature = "mask-all-interrupts")))]
            asm!(
                "mrs {previous}, basepri",
                "movw {mask}, #:lower16:crewpool_freertos_basepri",
                "msr basepri_max, {mask}",
                previous = out(reg) previous,
                mask = out(reg) _,
                options(nostack, preserves_flags),
            );
            #[cfg(any(not(has_basepri), feature = "mask-all-interrupts"))]
            asm!("mrs {}, primask", "cpsid i", out(reg) previous, options(nostack, preserves_flags));
        }
        previous
    }

    #[inline(always)]
    unsafe fn unlock(&self, previous: u32) {
        // SAFETY: the caller passes the mask from before its innermost `lock`.
        unsafe {
            #[cfg(all(has_basepri, not(feature = "mask-all-interrupts")))]
            asm!("msr basepri, {}", in(reg) previous, options(nostack, preserves_flags));
            #[cfg(any(not(has_basepri), feature = "mask-all-interrupts"))]
            asm!("msr primask, {}", in(reg) previous, options(nostack, preserves_flags));
        }
    }
}

macro_rules! read_register {
    ($name:literal) => {{
        let value: u32;
        // SAFETY: reading a special register has no effect.
        unsafe { asm!(concat!("mrs {}, ", $name), out(reg) value, options(nomem, nostack, preserves_flags)) };
        value
    }};
}

/// Whether the caller is a task, rather than a handler or the code that starts the scheduler.
#[inline(always)]
pub fn in_task() -> bool {
    // Only tasks run on the process stack.
    const PROCESS_STACK: u32 = 1 << 1;
    read_register!("control") & PROCESS_STACK != 0
}

/// Whether a mask keeps the kernel from switching tasks.
#[inline(always)]
pub fn are_masked() -> bool {
    let masks = read_register!("primask");
    #[cfg(has_basepri)]
    let masks = masks | read_register!("basepri");
    masks != 0
}
