//! The tests, which run in order in one task and stop at the first failure.

#![no_std]
#![no_main]

#[macro_use]
mod support;

mod bulk;
mod handles;
mod interrupts;
mod policies;
mod port;
mod queues;
mod shutdown;
mod timers;
mod workers;

use firmware::rtos;
use semihosting::{print, println};

firmware::main_task!(run_tests);
firmware::report_panics!();

#[cortex_m_rt::exception]
unsafe fn DefaultHandler(_number: i16) {
    firmware::timer::on_interrupt();
}

fn run_tests() {
    // The timers come first, since the tick counter is about to wrap.
    let modules = [
        timers::TESTS,
        port::TESTS,
        workers::TESTS,
        policies::TESTS,
        queues::TESTS,
        shutdown::TESTS,
        interrupts::TESTS,
        handles::TESTS,
        bulk::TESTS,
    ];
    let tasks = rtos::uxTaskGetNumberOfTasks();
    for (name, test) in modules.into_iter().flatten() {
        print!("test {name} ... ");
        test();
        assert_eq!(rtos::uxTaskGetNumberOfTasks(), tasks, "a task was left behind");
        println!("ok");
    }
    println!("{} tests passed", modules.into_iter().flatten().count());
}
