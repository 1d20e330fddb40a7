//! How soon a job starts, and what a pool costs when there is little to do.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::count;
use crate::contest::{Contender, Row, quantile};
use crate::measure::{Counter, Work, cpu_time, leak, nanos_each, sleeps, until};
use crate::pools::{Pool, Workload};

const TRIPS: u64 = 1000;

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::from([1, 2, 8, 64].map(|workers| {
        let row =
            Row::new(format!("round trip, {}", count(workers, "worker")), "ns", "1.3", move || {
                RoundTrip
                    .on_all(workers)
                    .into_iter()
                    .chain([Contender::reference("ping-pong", ping_pong)])
                    .collect()
            });
        if workers == 2 { row.headline("Round trip to a warm worker") } else { row }
    }));
    rows.extend([Trickle::Latency, Trickle::Cpu].map(|trickle| {
        let what = if trickle == Trickle::Latency { "latency" } else { "CPU" };
        Row::new(format!("one job a millisecond, {what}"), "µs", "`unpark`", move || {
            let bare = Sleeper::start();
            let floor =
                Contender::reference("`unpark`", move || trickle.measure(|stamp| bare.wake(stamp)));
            trickle.on_all(2).into_iter().chain([floor]).collect()
        })
    }));
    rows.push(
        Row::new("wake-ups in an idle second", "times", "none", || Idle.on_all(2)).isolated(),
    );
    rows.push(Row::new("99th percentile to start, at half load", "µs", "1", || {
        HalfLoad.on_all(2)
    }));
    rows
}

#[derive(Clone, Copy)]
struct RoundTrip;

impl Workload for RoundTrip {
    fn sample(self, pool: &'static impl Pool) -> f64 {
        let answer = leak(Counter::default());
        nanos_each(TRIPS, || {
            for trip in 1..=TRIPS {
                pool.execute(move || answer.store(trip, Release));
                until(|| answer.load(Acquire) == trip);
            }
        })
    }
}

/// Two threads that answer each other through two cache lines.
fn ping_pong() -> f64 {
    let (ping, pong) = (Counter::default(), Counter::default());
    let trip = |number| {
        ping.store(number, Release);
        until(|| pong.load(Acquire) == number);
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            for number in 1..=2 * TRIPS {
                until(|| ping.load(Acquire) == number);
                pong.store(number, Release);
            }
        });
        (1..=TRIPS).for_each(trip);
        nanos_each(TRIPS, || (TRIPS + 1..=2 * TRIPS).for_each(trip))
    })
}

/// The wait of one job, from its submission to its start.
struct Stamp {
    submitted: std::sync::OnceLock<Instant>,
    nanos: AtomicU64,
}

impl Stamp {
    /// Submits `jobs` jobs, with `pause` after each, and returns their waits in microseconds.
    fn series(jobs: usize, submit: impl Fn(&'static Self), pause: impl Fn(Instant)) -> Vec<f64> {
        let stamps = Vec::from_iter(
            (0..jobs).map(|_| Self { submitted: Default::default(), nanos: AtomicU64::new(0) }),
        )
        .leak();
        for stamp in &*stamps {
            let submitted = *stamp.submitted.get_or_init(Instant::now);
            submit(stamp);
            pause(submitted);
        }
        until(|| stamps.iter().all(|stamp| stamp.nanos.load(Relaxed) > 0));
        stamps.iter().map(|stamp| stamp.nanos.load(Relaxed) as f64 / 1000.0).collect()
    }

    fn start(&self) {
        self.nanos.store(self.submitted.wait().elapsed().as_nanos() as u64 + 1, Relaxed);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Trickle {
    Latency,
    Cpu,
}

impl Trickle {
    /// The CPU time is the whole process's, the submitter's sleeps included.
    fn measure(self, submit: impl Fn(&'static Stamp)) -> f64 {
        let before = cpu_time();
        let waits = Stamp::series(25, submit, |_| thread::sleep(Duration::from_millis(1)));
        match self {
            Self::Cpu => (cpu_time() - before).as_secs_f64() * 1e6 / waits.len() as f64,
            Self::Latency => quantile(waits, 0.5),
        }
    }
}

impl Workload for Trickle {
    fn sample(self, pool: &'static impl Pool) -> f64 {
        self.measure(|stamp| pool.execute(|| stamp.start()))
    }
}

/// A thread that does nothing but wake up.
struct Sleeper {
    thread: Thread,
    inbox: &'static crossbeam_utils::atomic::AtomicCell<Option<&'static Stamp>>,
}

impl Sleeper {
    fn start() -> Self {
        let inbox = leak(crossbeam_utils::atomic::AtomicCell::new(None::<&Stamp>));
        let sleeper = thread::spawn(|| {
            loop {
                thread::park();
                inbox.take().into_iter().for_each(Stamp::start);
            }
        });
        Self { thread: sleeper.thread().clone(), inbox }
    }

    fn wake(&self, stamp: &'static Stamp) {
        // The previous one is still there only if the sleeper has had no CPU for a millisecond.
        self.inbox.swap(Some(stamp)).into_iter().for_each(Stamp::start);
        self.thread.unpark();
    }
}

#[derive(Clone, Copy)]
struct Idle;

impl Workload for Idle {
    fn sample(self, pool: &'static impl Pool) -> f64 {
        RoundTrip.sample(pool);
        thread::sleep(Duration::from_millis(20));
        let before = sleeps();
        thread::sleep(Duration::from_secs(1));
        // One sleep is this thread's.
        sleeps() - before - 1.0
    }
}

/// Jobs of 10 µs at random times, on average 20 µs apart. Keeping that pace takes one CPU, so this
/// is half of what is left on a machine with two.
#[derive(Clone, Copy)]
struct HalfLoad;

impl Workload for HalfLoad {
    fn sample(self, pool: &'static impl Pool) -> f64 {
        let work = Work::micros(10.0);
        let submit = |stamp: &'static Stamp| pool.execute(move || _ = (stamp.start(), work.run()));
        let pause = |since: Instant| {
            let gap = Duration::from_nanos(fastrand::u64(10_000..30_000));
            until(|| since.elapsed() >= gap);
        };
        quantile(Stamp::series(1000, submit, pause), 0.99)
    }
}
