//! What the test and budget images share: the kernel, as an application sees it, and the board.

#![no_std]

pub mod rtos;
pub mod timer;

/// Declares `main`, which starts the kernel and runs `$body` in a task. Returning is success.
#[macro_export]
macro_rules! main_task {
    ($body:expr) => {
        #[cortex_m_rt::entry]
        fn main() -> ! {
            // SAFETY: `main` runs once.
            unsafe { $crate::rtos::start($body) }
        }
    };
}

/// Declares a panic handler that prints the panic and fails.
#[macro_export]
macro_rules! report_panics {
    () => {
        #[panic_handler]
        fn report_panic(panic: &core::panic::PanicInfo<'_>) -> ! {
            cortex_m::interrupt::disable();
            semihosting::println!("{panic}");
            semihosting::process::exit(1)
        }
    };
}

/// Declares a panic handler that only fails, and so links no formatting code of its own.
#[macro_export]
macro_rules! silent_panics {
    () => {
        #[panic_handler]
        fn fail(_: &core::panic::PanicInfo<'_>) -> ! {
            semihosting::process::exit(1)
        }
    };
}

#[cortex_m_rt::exception(trampoline = false)]
unsafe fn HardFault() -> ! {
    panic!("hard fault")
}
