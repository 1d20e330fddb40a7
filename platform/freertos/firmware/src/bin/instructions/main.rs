//! Counts the instructions that a job costs on Cortex-M3, beside a hand-written pool.
//!
//! Prints one `name value` line for each figure. Run it with `SHIFT=10`.

#![no_std]
#![no_main]

mod by_hand;
mod stopwatch;

use core::arch::asm;
use core::hint::black_box;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crewpool::{Config, Fifo, Lifo, Pool, Priority};
use crewpool_freertos::FreeRtos;
use firmware::rtos::{self, MAIN_PRIORITY};
use semihosting::println;

firmware::main_task!(measure);
firmware::report_panics!();

#[cortex_m_rt::exception]
unsafe fn DefaultHandler(_number: i16) {
    firmware::timer::on_interrupt();
}

/// What each job captures.
type Payload = [u32; 2];

const QUEUE: usize = 32;
const WORKER_PRIORITY: u8 = MAIN_PRIORITY + 1;

static SUM: AtomicU32 = AtomicU32::new(0);

#[inline(never)]
fn work([a, b]: Payload) {
    SUM.store(SUM.load(Relaxed) + a + b, Relaxed);
}

/// Submits `jobs` jobs from a task of this priority, and returns once the worker has run them.
#[inline(never)]
fn run_jobs(submit: &impl Fn(Payload) -> bool, priority: u8, jobs: u32) {
    SUM.store(0, Relaxed);
    rtos::set_priority(priority);
    for job in 0..jobs {
        assert!(submit([job, black_box(1)]));
    }
    rtos::set_priority(MAIN_PRIORITY);
    assert!(SUM.load(Relaxed) == jobs * (jobs + 1) / 2, "a job was lost");
}

/// Prints the figures of a pool whose one worker sleeps at [`WORKER_PRIORITY`].
fn report(name: &str, submit: impl Fn(Payload) -> bool) {
    const HALF: u32 = QUEUE as u32 / 2;
    // Above the worker, jobs pile up and then run back to back. Below it, each runs at once.
    let (piling_up, one_by_one) = (WORKER_PRIORITY + 1, MAIN_PRIORITY);

    // The difference between two batches leaves out what is paid once for each.
    let per_job = |priority| {
        let batch = |jobs| stopwatch::count(&|| run_jobs(&submit, priority, jobs));
        (batch(2 * HALF) - batch(HALF)).div_ceil(HALF)
    };
    let masked = |priority, jobs| stopwatch::longest_mask(&|| run_jobs(&submit, priority, jobs));
    println!("{name}_queued {}", per_job(piling_up));
    println!("{name}_handed {}", per_job(one_by_one));
    println!("{name}_masked {}", masked(piling_up, 2 * HALF).max(masked(one_by_one, 2)));
}

macro_rules! report_pool {
    ($name:literal, $queue:ident, $execute:ident, $config:expr) => {{
        static POOL: Pool<FreeRtos<1024>, 1, $queue<QUEUE, 2>> = Pool::new();
        assert!(POOL.start($config.platform(FreeRtos::new().priority(WORKER_PRIORITY))).is_ok());
        assert!(POOL.execute(|| ()).is_ok());
        report($name, |payload| POOL.$execute(move || work(payload)).is_ok());
    }};
}

/// Checks both instruments against code of a known length.
fn calibrate() {
    // SAFETY: these only pass time, and leave interrupts enabled as they found them.
    let (nops, masked_nops) = unsafe {
        (
            || asm!(".rept 200", "nop", ".endr"),
            || asm!("cpsid i", ".rept 199", "nop", ".endr", "cpsie i"),
        )
    };
    assert_eq!(stopwatch::count(&nops) - stopwatch::count(&|| ()), 200, "run this with SHIFT=10");
    assert_eq!(stopwatch::longest_mask(&nops), 0);
    assert_eq!(stopwatch::longest_mask(&masked_nops), 200);
}

fn measure() {
    stopwatch::start();
    calibrate();

    by_hand::Queue::with::<QUEUE, _>(|queue| {
        let submit = |_| {
            report("by_hand", |payload| queue.send(Some(work), payload));
            queue.send(None, Payload::default());
        };
        rtos::alongside(WORKER_PRIORITY, || queue.serve(), submit);
    });
    report_pool!("fifo", Fifo, execute, Config::new());
    report_pool!("interrupt", Fifo, execute_from_interrupt, Config::new());
    report_pool!("keepalive", Fifo, execute, Config::new().core_timeout(true));
    report_pool!("lifo", Lifo, execute, Config::new());
    report_pool!("priority", Priority, execute, Config::new());
}
