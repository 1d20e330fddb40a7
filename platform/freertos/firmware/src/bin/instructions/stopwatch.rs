//! Counting instructions with the MPS2 board's timers, under `-icount shift=10`.
//!
//! An instruction then takes 1,024 ns and a timer's cycle 40, so single instructions can be told apart.

use core::sync::atomic::{AtomicU32, Ordering::SeqCst};

use firmware::timer;

const CONTROL: *mut u32 = 0x4000_1000 as _;
const VALUE: *mut u32 = 0x4000_1004 as _;
const RELOAD: *mut u32 = 0x4000_1008 as _;
const SYSTICK_CONTROL: *mut u32 = 0xe000_e010_usize as _;

const CYCLE_NANOS: u32 = 40;
const INSTRUCTION_NANOS: u32 = 1_024;

/// Starts the stopwatch, and stops the kernel's tick so that it is not counted.
pub fn start() {
    // SAFETY: nothing else uses this timer, and no measurement waits for a tick.
    unsafe {
        SYSTICK_CONTROL.write_volatile(0);
        RELOAD.write_volatile(u32::MAX);
        CONTROL.write_volatile(1);
    }
}

fn cycles() -> u32 {
    // SAFETY: reading the timer has no effect. It counts down.
    !unsafe { VALUE.read_volatile() }
}

fn to_cycles(instructions: u32) -> u32 {
    instructions * INSTRUCTION_NANOS / CYCLE_NANOS
}

fn to_instructions(cycles: u32) -> u32 {
    (cycles * CYCLE_NANOS + INSTRUCTION_NANOS / 2) / INSTRUCTION_NANOS
}

/// The instructions that the whole system executes during `action`.
#[inline(never)]
pub fn count(action: &dyn Fn()) -> u32 {
    let before = cycles();
    action();
    to_instructions(cycles() - before)
}

/// The most instructions by which `action` can hold up an interrupt that may call the kernel.
///
/// It repeats `action`, each time with the interrupt due a little later, so that
/// the interrupt falls on every instruction in turn.
pub fn longest_mask(action: &dyn Fn()) -> u32 {
    /// Instructions before the action: enough for the interrupt to be over before it is due again.
    const LEAD: u32 = 200;
    static ARRIVED: AtomicU32 = AtomicU32::new(0);

    let (mut least, mut most) = (u32::MAX, 0);
    // The first few land before the action, and give the delay with nothing masked.
    for instruction in LEAD - 30..LEAD + count(action) + 30 {
        let due = to_cycles(instruction) + to_cycles(1) / 2;
        ARRIVED.store(0, SeqCst);
        timer::start(due, timer::KERNEL_AWARE, || {
            ARRIVED.store(cycles(), SeqCst);
            timer::stop();
        });
        let started = cycles();
        while cycles() - started < to_cycles(LEAD) {}
        action();
        while ARRIVED.load(SeqCst) == 0 {
            core::hint::spin_loop();
        }
        let delay = ARRIVED.load(SeqCst) - started - due;
        (least, most) = (least.min(delay), most.max(delay));
    }
    to_instructions(most - least)
}
