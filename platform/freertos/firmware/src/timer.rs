//! A hardware timer that interrupts, independent of the kernel's tick.

use core::cell::Cell;

use cortex_m::interrupt::{self, InterruptNumber, Mutex};
use cortex_m::peripheral::NVIC;

/// A priority that may call the kernel and the pool.
pub const KERNEL_AWARE: u8 = 0x80;
/// A priority above `configMAX_SYSCALL_INTERRUPT_PRIORITY`.
pub const URGENT: u8 = 0;

static HANDLER: Mutex<Cell<fn()>> = Mutex::new(Cell::new(stop));

#[derive(Clone, Copy)]
struct Line;

// SAFETY: timer 0 has this line on both boards.
unsafe impl InterruptNumber for Line {
    fn number(self) -> u16 {
        8
    }
}

/// Calls `handler` from an interrupt every `period` cycles of the board's clock, until [`stop`].
pub fn start(period: u32, priority: u8, handler: fn()) {
    interrupt::free(|masked| HANDLER.borrow(masked).set(handler));
    // SAFETY: only this module uses the line, and no critical section relies on its being masked.
    unsafe {
        cortex_m::Peripherals::steal().NVIC.set_priority(Line, priority);
        NVIC::unmask(Line);
    }
    board::start(period);
}

/// Ends the interrupts.
pub fn stop() {
    board::stop();
    board::acknowledge();
    NVIC::unpend(Line);
}

/// Runs the handler for the timer's interrupt. An image that uses the timer calls it from its vector.
pub fn on_interrupt() {
    board::acknowledge();
    interrupt::free(|masked| HANDLER.borrow(masked).get())();
}

fn write(register: usize, value: u32) {
    // SAFETY: the callers name registers of the board's timer, which touches no memory.
    unsafe { (register as *mut u32).write_volatile(value) }
}

#[cfg(not(microbit))]
mod board {
    use super::write;

    const CONTROL: usize = 0x4000_0000;
    const RELOAD: usize = 0x4000_0008;
    const CLEAR_INTERRUPT: usize = 0x4000_000c;
    const RUN_WITH_INTERRUPT: u32 = 0b1001;

    pub fn start(period: u32) {
        write(RELOAD, period);
        write(CONTROL, RUN_WITH_INTERRUPT);
    }

    pub fn stop() {
        write(CONTROL, 0);
    }

    pub fn acknowledge() {
        write(CLEAR_INTERRUPT, 1);
    }
}

#[cfg(microbit)]
mod board {
    use super::write;

    const START: usize = 0x4000_8000;
    const STOP: usize = 0x4000_8004;
    const CLEAR: usize = 0x4000_800c;
    const MATCHED: usize = 0x4000_8140;
    const CLEAR_ON_MATCH: usize = 0x4000_8200;
    const ENABLE_INTERRUPTS: usize = 0x4000_8304;
    const WIDTH: usize = 0x4000_8508;
    const PRESCALER: usize = 0x4000_8510;
    const COMPARE: usize = 0x4000_8540;

    pub fn start(period: u32) {
        const THIRTY_TWO_BITS: u32 = 3;
        const ON_MATCH: u32 = 1 << 16;
        write(WIDTH, THIRTY_TWO_BITS);
        write(PRESCALER, 0);
        write(COMPARE, period);
        write(CLEAR_ON_MATCH, 1);
        write(ENABLE_INTERRUPTS, ON_MATCH);
        write(CLEAR, 1);
        write(START, 1);
    }

    pub fn stop() {
        write(STOP, 1);
    }

    pub fn acknowledge() {
        write(MATCHED, 0);
    }
}
