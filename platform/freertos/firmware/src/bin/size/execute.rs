//! Adds a pool that uses `execute` and `shutdown`.

#![no_std]
#![no_main]

use core::hint::black_box;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crewpool::{Config, Fifo, Pool};
use crewpool_freertos::FreeRtos;

static POOL: Pool<FreeRtos<1024>, 2, Fifo<8, 2>> = Pool::new();
static RESULT: AtomicU32 = AtomicU32::new(0);

firmware::main_task!(|| {
    let value = black_box(42);
    assert!(POOL.start(Config::new()).is_ok());
    assert!(POOL.execute(move || RESULT.store(value, Relaxed)).is_ok());
    POOL.shutdown();
    firmware::rtos::vTaskDelay(10);
    assert!(RESULT.load(Relaxed) == value);
});
firmware::silent_panics!();
