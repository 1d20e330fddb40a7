//! Clocks, counters and stand-ins for work, the same for every contender.

use std::hint::{black_box, spin_loop};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use nix::sys::resource::{UsageWho, getrusage};
use nix::time::{ClockId, clock_gettime};

pub type Counter = CachePadded<AtomicU64>;

pub fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// The time that `work` takes, divided by `count`.
pub fn nanos_each(count: u64, work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_nanos() as f64 / count as f64
}

/// Polls, and gives the CPU away between looks once it is clear that the answer is not near.
pub fn until(done: impl Fn() -> bool) {
    static SPINS: LazyLock<u32> = LazyLock::new(|| if cpus() > 1 { 200 } else { 0 });
    let mut looks = 0;
    while !done() {
        looks += 1;
        if looks < *SPINS { spin_loop() } else { std::thread::yield_now() }
    }
}

pub fn cpus() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

static TALLIES: Mutex<Vec<&'static Counter>> = Mutex::new(Vec::new());

/// Counts a job on its thread's own counter, so that counting is not what gets measured.
pub fn tally() {
    thread_local! {
        static MINE: &'static Counter = {
            let mine = leak(Counter::default());
            TALLIES.lock().unwrap().push(mine);
            mine
        };
    }
    MINE.with(|mine| mine.store(mine.load(Relaxed) + 1, Release));
}

/// The time from calling `submit` until `jobs` jobs have called [`tally`], for each job.
pub fn nanos_per_job(jobs: u64, submit: impl FnOnce()) -> f64 {
    let total = || TALLIES.lock().unwrap().iter().map(|tally| tally.load(Acquire)).sum::<u64>();
    let goal = total() + jobs;
    let began = Instant::now();
    nanos_each(jobs, || {
        submit();
        // Looking takes CPU from the workers, so sleep through half of what seems to be left.
        while let left @ 1.. = goal - total() {
            let elapsed = began.elapsed();
            let half = elapsed.mul_f64(left as f64 / (jobs - left + 1) as f64 / 2.0).min(elapsed);
            if half > Duration::from_micros(50) {
                std::thread::sleep(half)
            } else {
                std::thread::yield_now()
            }
        }
    })
}

/// A fixed amount of computing, which takes longer if the CPU is shared.
#[derive(Clone, Copy)]
pub struct Work(u64);

impl Work {
    pub fn micros(micros: f64) -> Self {
        static NANOS_PER_STEP: LazyLock<f64> = LazyLock::new(|| {
            let trials = (0..50).map(|_| nanos_each(100_000, || _ = Work(100_000).run()));
            trials.fold(f64::MAX, f64::min)
        });
        Self((micros * 1000.0 / *NANOS_PER_STEP) as u64)
    }

    #[inline(never)]
    pub fn run(self) -> u64 {
        black_box(
            (0..black_box(self.0))
                .fold(1, |state: u64, step| (state ^ state >> 7).wrapping_mul(step | 1)),
        )
    }
}

pub fn cpu_time() -> Duration {
    clock_gettime(ClockId::CLOCK_PROCESS_CPUTIME_ID).expect("the process's CPU clock").into()
}

/// Sleeps until the previous pool's workers have stopped polling, which takes 64 of them a while.
pub fn await_quiet() {
    const GLANCE: Duration = Duration::from_micros(500);
    for _ in 0..100 {
        let before = cpu_time();
        std::thread::sleep(GLANCE);
        if cpu_time() - before < GLANCE / 4 {
            break;
        }
    }
}

/// How often the process's threads have gone to sleep.
pub fn sleeps() -> f64 {
    getrusage(UsageWho::RUSAGE_SELF).expect("resource usage").voluntary_context_switches() as f64
}

/// From Linux's own count, since `getrusage` carries the parent's peak over into a new process.
pub fn peak_kibibytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
    peak.unwrap_or(f64::NAN)
}
