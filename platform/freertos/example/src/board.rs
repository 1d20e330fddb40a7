//! The parts of Arm's MPS2 board that the example uses. Replace this file for your own.

use cortex_m::interrupt::InterruptNumber;
use cortex_m::peripheral::NVIC;

const CLOCK_HZ: u32 = 25_000_000;

const TIMER_CONTROL: *mut u32 = 0x4000_0000 as _;
const TIMER_RELOAD: *mut u32 = 0x4000_0008 as _;
const TIMER_CLEAR_INTERRUPT: *mut u32 = 0x4000_000c as _;
const RUN_WITH_INTERRUPT: u32 = 0b1001;

#[derive(Clone, Copy)]
struct TimerInterrupt;

// SAFETY: this is the timer's line on the board.
unsafe impl InterruptNumber for TimerInterrupt {
    fn number(self) -> u16 {
        8
    }
}

/// Raises an interrupt `rate` times a second.
pub fn start_sampling(nvic: &mut NVIC, rate: u32) {
    // SAFETY: nothing else uses the timer. An interrupt that uses the pool must be no more urgent
    // than configMAX_SYSCALL_INTERRUPT_PRIORITY, and the priority after reset is the most urgent.
    unsafe {
        nvic.set_priority(TimerInterrupt, 0x80);
        NVIC::unmask(TimerInterrupt);
        TIMER_RELOAD.write_volatile(CLOCK_HZ / rate - 1);
        TIMER_CONTROL.write_volatile(RUN_WITH_INTERRUPT);
    }
}

/// Ends the interrupts.
pub fn stop_sampling() {
    NVIC::mask(TimerInterrupt);
}

/// Acknowledges the interrupt. The board has no converter, so the signal is a made-up sawtooth.
pub fn read_sample(number: u32) -> u16 {
    // SAFETY: nothing else uses the timer.
    unsafe { TIMER_CLEAR_INTERRUPT.write_volatile(1) };
    (number * 37 % 4096) as u16
}
