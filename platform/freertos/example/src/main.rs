//! An interrupt takes samples, and a pool processes them a block at a time.
//!
//! Run it in QEMU with `cargo run --release`.

#![no_std]
#![no_main]

mod board;
mod rtos;

use core::ffi::c_void;
use core::sync::atomic::{AtomicU16, AtomicU32, Ordering::Relaxed};
use core::time::Duration;

use cortex_m_rt::{entry, exception};
use crewpool::{Config, Fifo, Pool};
use crewpool_freertos::FreeRtos;
use semihosting::{println, process};

const SAMPLES_PER_SECOND: u32 = 8_000;
const BLOCK: usize = 8;

/// Two workers of 1 KiB each, and room for 16 waiting jobs that capture four words: one block.
static POOL: Pool<FreeRtos<1024>, 2, Fifo<16, 4>> = Pool::new();

static PROCESSED: AtomicU32 = AtomicU32::new(0);
static MISSED: AtomicU32 = AtomicU32::new(0);
static LOUDEST: AtomicU32 = AtomicU32::new(0);

/// The slow part, which runs on a worker with interrupts enabled.
fn process_block(block: [u16; BLOCK]) {
    let power: u32 = block.iter().map(|&sample| u32::from(sample).pow(2)).sum();
    LOUDEST.fetch_max((power / BLOCK as u32).isqrt(), Relaxed);
    PROCESSED.fetch_add(1, Relaxed);
}

/// The sampling timer's interrupt. With a device crate this would be an `#[interrupt]`.
#[exception]
unsafe fn DefaultHandler(_number: i16) {
    static SAMPLES: [AtomicU16; BLOCK] = [const { AtomicU16::new(0) }; BLOCK];
    static TAKEN: AtomicU32 = AtomicU32::new(0);

    let number = TAKEN.fetch_add(1, Relaxed);
    let position = number as usize % BLOCK;
    SAMPLES[position].store(board::read_sample(number), Relaxed);

    if position == BLOCK - 1 {
        let block = SAMPLES.each_ref().map(|sample| sample.load(Relaxed));
        if POOL.execute_from_interrupt(move || process_block(block)).is_err() {
            MISSED.fetch_add(1, Relaxed);
        }
    }
}

extern "C" fn application(_: *mut c_void) -> ! {
    let workers = FreeRtos::new().name(c"filter").priority(2);
    // An interrupt cannot start a worker, so they must be there before the first sample.
    POOL.start(Config::new().platform(workers).prestart()).expect("the configuration is valid");

    let mut core = cortex_m::Peripherals::take().expect("taken only here");
    board::start_sampling(&mut core.NVIC, SAMPLES_PER_SECOND);
    rtos::sleep_ms(1_000);
    board::stop_sampling();

    POOL.shutdown();
    assert!(POOL.await_termination(Duration::from_secs(1)));

    let (processed, missed) = (PROCESSED.load(Relaxed), MISSED.load(Relaxed));
    println!(
        "processed {processed} blocks and missed {missed}; the loudest was {}",
        LOUDEST.load(Relaxed)
    );
    for unused in POOL.threads().iter().filter_map(|task| task.stack_high_water_mark()) {
        println!("a worker had {unused} bytes of stack to spare");
    }
    process::exit(i32::from(processed == 0 || missed != 0))
}

#[entry]
fn main() -> ! {
    // SAFETY: this is `main`, which runs once.
    unsafe { rtos::start(application) }
}
