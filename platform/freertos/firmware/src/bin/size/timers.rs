//! Adds a pool that also uses handles and timers.

#![no_std]
#![no_main]

use core::hint::black_box;
use core::time::Duration;

use crewpool::{Config, Fifo, Handles, Pool, Timers};
use crewpool_freertos::FreeRtos;

static POOL: Pool<FreeRtos<1024>, 2, Fifo<8, 4>, Handles<4, 1>, Timers<4>> = Pool::new();

firmware::main_task!(|| {
    let value = black_box(42_u32);
    assert!(POOL.start(Config::new()).is_ok());
    assert!(POOL.execute(move || _ = black_box(value)).is_ok());
    let Ok(now) = POOL.submit(move || value) else { panic!() };
    let Ok(later) = POOL.schedule(Duration::from_millis(5), move || value) else { panic!() };
    assert!(now.join().ok() == Some(value) && later.join().ok() == Some(value));
    POOL.shutdown();
    firmware::rtos::vTaskDelay(10);
});
firmware::silent_panics!();
