//! Sixteen threads submit, cancel and join, while another keeps changing the pool's settings. Each
//! job must meet exactly one fate, the pool's counters must agree, and memory must stay flat.
//!
//! `SOAK_JOBS` is how many jobs the workers must run. `.ci/run soak` runs an optimised build.

mod ledger;
mod memory;
mod submitter;
mod tally;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

use crewpool::platform::Std;
use crewpool::{
    Config, Fifo, Growth, Handles, Handoff, Lifo, Pool, Priority, Queue, Rejection, Tuning,
};

use ledger::{IS_WORKER, Ledger};
use memory::Usage;
use submitter::Client;
use tally::Tally;

const SUBMITTERS: usize = 16;
const SLOTS: usize = 8;
/// Not a power of two.
const QUEUE: usize = 1000;
/// The most jobs between two comparisons with the pool's counters.
const LAP: u64 = 200_000;
/// A lap that takes longer has hung.
const PATIENCE: Duration = Duration::from_secs(120);

/// With no more handles than the submitters hold, so that a cell which is not given back shows.
type SoakPool<Q> = Pool<Std, SLOTS, Q, Handles<{ SUBMITTERS * submitter::HANDLES }>>;

static LEDGERS: [Ledger; SUBMITTERS] = [const { Ledger::new() }; SUBMITTERS];
static THREADS_STARTED: AtomicU64 = AtomicU64::new(0);
static THREADS_ENDED: AtomicU64 = AtomicU64::new(0);

fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|value| value.replace('_', "").parse().expect(name))
}

/// One test, since the memory that it measures is the whole process's.
#[test]
fn every_job_is_accounted_for() {
    static FIFO: SoakPool<Fifo<QUEUE>> = Pool::new();
    static LIFO: SoakPool<Lifo<QUEUE>> = Pool::new();
    static PRIORITY: SoakPool<Priority<QUEUE>> = Pool::new();
    static HANDOFF: SoakPool<Handoff> = Pool::new();

    let percent = setting("SOAK_JOBS").unwrap_or(200_000).div_ceil(100);
    let began = Instant::now();
    let mut total = soak("Fifo", &FIFO, QUEUE, 70 * percent);
    total += soak("Lifo", &LIFO, QUEUE, 14 * percent);
    total += soak("Priority", &PRIORITY, QUEUE, 14 * percent);
    // Each of its jobs costs a switch of threads.
    total += soak("Handoff", &HANDOFF, 0, 2 * percent);

    let (seconds, threads) = (began.elapsed().as_secs_f64(), THREADS_STARTED.load(Relaxed));
    let rate = total.ran_on_worker as f64 / seconds;
    println!("{total:#?}\n{threads} threads started, {seconds:.1} s, {rate:.0} jobs run a second");
}

fn soak<Q: Queue>(name: &str, pool: &'static SoakPool<Q>, capacity: usize, jobs: u64) -> Tally {
    let threads = Std::new()
        .on_start(|_| {
            IS_WORKER.set(true);
            THREADS_STARTED.fetch_add(1, Relaxed);
        })
        .on_stop(|_| _ = THREADS_ENDED.fetch_add(1, Relaxed));
    pool.start(Config::fixed(2).platform(threads)).unwrap();
    let retune = || pool.tune(random_tuning(capacity)).unwrap();
    let lap_jobs = (jobs / 4).clamp(1, LAP);

    let (mut tally, mut first) = (Tally::default(), None);
    while tally.ran_on_worker < jobs {
        tally += lap(pool, lap_jobs, retune);
        pool.wait_idle(PATIENCE).unwrap();
        tally.assert_matches(pool.stats(), 0);
        retire_all(pool);
        let usage = Usage::now();
        usage.assert_flat_since(*first.get_or_insert(usage));
        retune();
    }
    println!("{name}: {} jobs run, from {first:?} to {:?}", tally.ran_on_worker, Usage::now());

    // In the last lap the submitters race with both kinds of shutdown.
    let mut handed_back = 0;
    let mut stop = || handed_back += pool.shutdown_now().count() as u64;
    tally += lap(pool, lap_jobs, || match fastrand::u8(..4) {
        0 => stop(),
        1 => pool.shutdown(),
        _ => retune(),
    });
    pool.shutdown();
    pool.wait_terminated(PATIENCE).unwrap();
    tally.assert_matches(pool.stats(), handed_back);
    assert_eq!(THREADS_STARTED.load(Relaxed), THREADS_ENDED.load(Relaxed));
    LEDGERS.iter().for_each(Ledger::assert_untouched);
    tally
}

/// Has the submitters share `jobs` jobs, and calls `disturb` until the first is done. It stops there
/// because tuning wakes every sleeper, which would make up for a lost wake-up.
fn lap<Q: Queue>(pool: &'static SoakPool<Q>, jobs: u64, mut disturb: impl FnMut()) -> Tally {
    let deadline = Instant::now() + PATIENCE;
    let (done, ends) = mpsc::channel();
    let submitters = LEDGERS.each_ref().map(|ledger| {
        let (client, done) = (Client::new(pool.submitter(), ledger), done.clone());
        thread::spawn(move || {
            let tally = client.submit_all((jobs as usize).div_ceil(SUBMITTERS));
            done.send(tally).unwrap();
        })
    });
    drop(done);

    let (mut tally, mut first_is_done) = (Tally::default(), false);
    loop {
        match ends.recv_timeout(Duration::from_millis(1)) {
            Ok(share) => {
                tally += share;
                first_is_done = true;
            }
            Err(RecvTimeoutError::Timeout) if !first_is_done => disturb(),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
        assert!(Instant::now() < deadline, "a submitter is left hanging by {pool:?}");
    }
    submitters.into_iter().for_each(|submitter| submitter.join().unwrap());
    tally
}

fn random_tuning(capacity: usize) -> Tuning {
    let max = fastrand::usize(1..=SLOTS);
    let keep_alive = Duration::from_micros([0, 20, 1000, 60_000_000][fastrand::usize(..4)]);
    let rejection = match fastrand::u8(..16) {
        0 => Rejection::Abort,
        1 => Rejection::CallerRuns,
        2 => Rejection::Discard,
        3 => Rejection::DiscardOldest,
        4 => Rejection::Handler(|overflow| overflow.wait(Duration::from_micros(100))),
        _ => Rejection::Block,
    };
    let limit = if fastrand::u8(..4) == 0 { fastrand::usize(1..16) } else { capacity };
    Tuning::new()
        .core(fastrand::usize(..=max))
        .max(max)
        .keep_alive(keep_alive)
        .core_timeout(!keep_alive.is_zero() && fastrand::bool())
        .growth(if fastrand::bool() { Growth::QueueFirst } else { Growth::GrowFirst })
        .rejection(rejection)
        .queue_limit(limit.min(capacity))
}

/// Lets the keep-alive take every worker, so that the next lap must reap them and grow from nothing.
fn retire_all<Q: Queue>(pool: &SoakPool<Q>) {
    let deadline = Instant::now() + PATIENCE;
    pool.tune(Tuning::new().core(0).keep_alive(Duration::from_micros(100))).unwrap();
    while pool.stats().workers > 0 || THREADS_ENDED.load(Relaxed) < THREADS_STARTED.load(Relaxed) {
        assert!(Instant::now() < deadline, "an idle worker never left {pool:?}");
        thread::sleep(Duration::from_micros(100));
    }
}
