//! The Rust half of a firmware whose kernel, `main` and link step belong to a Makefile.

#![no_std]

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use core::time::Duration;

use crewpool::{Config, Fifo, Pool};
use crewpool_freertos::FreeRtos;

static POOL: Pool<FreeRtos<1024>, 2, Fifo<4, 1>> = Pool::new();
static SUM: AtomicU32 = AtomicU32::new(0);

unsafe extern "C" {
    safe fn finish(succeeded: bool) -> !;
}

/// Adds up the numbers from 1 to `last` on the pool's workers.
#[unsafe(no_mangle)]
pub extern "C" fn sum_on_pool(last: u32) -> u32 {
    assert!(POOL.start(Config::new().rejection(crewpool::Rejection::Block)).is_ok());
    for number in 1..=last {
        assert!(POOL.execute(move || _ = SUM.fetch_add(number, Relaxed)).is_ok());
    }
    POOL.shutdown();
    assert!(POOL.await_termination(Duration::from_secs(1)));
    SUM.load(Relaxed)
}

#[panic_handler]
fn fail(_: &core::panic::PanicInfo<'_>) -> ! {
    finish(false)
}
