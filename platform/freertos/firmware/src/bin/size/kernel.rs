//! The kernel with one task and no pool, which the other images' sizes are compared with.

#![no_std]
#![no_main]

firmware::main_task!(|| firmware::rtos::vTaskDelay(10));
firmware::silent_panics!();
