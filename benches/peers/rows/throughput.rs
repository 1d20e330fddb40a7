//! Jobs without results, as fast as they go.

use std::hint::black_box;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::Barrier;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

use super::other_sizes;
use crate::contest::{Contender, Row, Side};
use crate::measure::{
    Counter, Work, cpus, leak, nanos_each, nanos_per_job, peak_kibibytes, tally, until,
};
use crate::pools::{LONG, Pool, Workload, ours_owned};

pub fn rows() -> Vec<Row> {
    let flood = |name: &str, contenders: fn() -> Vec<Contender>| {
        Row::new(format!("flood, {name}"), "ns", "3", contenders)
    };
    let mut rows = vec![
        flood("1 submitter", || Flood::<3>::ONE.on_all(2).into_iter().chain([java()]).collect())
            .headline("Flood of tiny jobs"),
        flood("4 submitters", || Flood::<3> { submitters: 4, ..Flood::ONE }.on_all(2))
            .headline("The same from 4 submitters"),
        flood("16 submitters", || Flood::<3> { submitters: 16, ..Flood::ONE }.on_all(2)),
        flood("1 worker", || Flood::<3>::ONE.on_all(1)),
        flood("8 workers", || Flood::<3>::ONE.on_all(8)),
        flood("64 workers", || Flood::<3>::ONE.on_all(64)),
        flood("no capture", || Flood::<0>::ONE.on_all(2)),
        flood("48-byte capture", || Flood::<6>::ONE.on_all(2)),
        flood("owned pool", || Flood::<3>::ONE.against_peers(ours_owned(2), 2)),
        flood("through a `Submitter`", || {
            Flood::<3>::ONE.against_peers(ours_owned(2).submitter(), 2)
        }),
        flood("queue of 16", || Flood::<3> { jobs: 8_000, submitters: 1 }.on_short_queues()),
        Row::new("burst of 64, then wait", "ns", "2.5", || Burst.on_all(2))
            .headline("Burst of 64, then wait"),
        Row::new("burst of 64, owned pool", "ns", "2.5", || Burst.against_peers(ours_owned(2), 2)),
        Row::new("burst of 64, queue of 16", "ns", "2.5", || Burst.on_short_queues()),
    ];
    rows.extend(other_sizes("burst of 64", "ns", "2.5", |workers| Burst.on_all(workers)));
    rows.push(
        Row::new("jobs that submit jobs", "ns", "1", || Tree.on_all(2))
            .headline("Jobs that submit jobs"),
    );
    rows.extend(other_sizes("jobs that submit jobs", "ns", "1", |workers| Tree.on_all(workers)));
    rows.extend([1, 10, 100].map(|micros| {
        Row::new(format!("jobs of {micros} µs"), "ns", "1", move || {
            let busy = Busy { work: Work::micros(micros as f64), jobs: 20_000 / micros + 200 };
            busy.on_all(2)
                .into_iter()
                .chain([Contender::reference("ideal", move || busy.ideal())])
                .collect()
        })
    }));
    rows.push(
        Row::new("memory added by a million jobs", "KiB", "flat", || {
            {
                // Bounded like ours, it is the only one to compare with. The others show what no bound costs.
                let mut contenders = Backlog.on_all(2);
                let unbounded = contenders
                    .iter_mut()
                    .filter(|pool| pool.side == Side::Peer && pool.name != "crossbeam");
                unbounded.for_each(|pool| pool.side = Side::Reference);
                contenders
            }
        })
        .isolated(),
    );
    rows
}

/// Tiny jobs that capture `WORDS` words.
#[derive(Clone, Copy)]
pub struct Flood<const WORDS: usize> {
    pub jobs: u64,
    pub submitters: u64,
}

impl<const WORDS: usize> Flood<WORDS> {
    pub const ONE: Self = Self { jobs: 64_000, submitters: 1 };
}

impl<const WORDS: usize> Workload for Flood<WORDS> {
    fn sample(self, pool: &'static impl Pool) -> f64 {
        let submit_share = || {
            for number in 0..self.jobs / self.submitters {
                let capture = [number; WORDS];
                pool.execute(move || {
                    black_box(capture);
                    tally();
                });
            }
        };
        let (ready, go) =
            (Barrier::new(self.submitters as usize), Barrier::new(self.submitters as usize));
        std::thread::scope(|others| {
            for _ in 1..self.submitters {
                others.spawn(|| (ready.wait(), go.wait(), submit_share()));
            }
            ready.wait();
            nanos_per_job(self.jobs, || {
                go.wait();
                submit_share();
            })
        })
    }
}

#[derive(Clone, Copy)]
struct Burst;

impl Workload for Burst {
    fn sample(self, pool: &'static impl Pool) -> f64 {
        // The last job of a burst tells the waiter, which so stays off the counter's cache line.
        let [done, bursts] = leak([Counter::default(), Counter::default()]);
        nanos_each(200, || {
            for burst in 1..=200 {
                for number in 0..64 {
                    let capture = [number; 2];
                    pool.execute(move || {
                        black_box(capture);
                        if done.fetch_add(1, AcqRel) % 64 == 63 {
                            bursts.fetch_add(1, Release);
                        }
                    });
                }
                until(|| bursts.load(Acquire) == burst);
            }
        })
    }
}

/// Each job submits two more, as deep as the long queue allows.
#[derive(Clone, Copy)]
struct Tree;

impl Workload for Tree {
    fn sample(self, pool: &'static impl Pool) -> f64 {
        fn grow(pool: &'static impl Pool, leaves: usize) {
            pool.execute(move || {
                if leaves > 1 {
                    (0..2).for_each(|_| grow(pool, leaves / 2));
                }
                tally();
            });
        }
        (0..8).map(|_| nanos_per_job(2 * LONG as u64 - 1, || grow(pool, LONG))).sum::<f64>() / 8.0
    }
}

#[derive(Clone, Copy)]
struct Busy {
    work: Work,
    jobs: u64,
}

impl Busy {
    fn job(self) {
        self.work.run();
        tally();
    }

    /// The same work split evenly over plain threads.
    fn ideal(self) -> f64 {
        let threads = cpus().min(2) as u64;
        let share = || nanos_each(self.jobs, || (0..self.jobs / threads).for_each(|_| self.job()));
        std::thread::scope(|scope| {
            let shares: Vec<_> = (0..threads).map(|_| scope.spawn(share)).collect();
            shares.into_iter().map(|share| share.join().unwrap()).fold(0.0, f64::max)
        })
    }
}

impl Workload for Busy {
    fn sample(self, pool: &'static impl Pool) -> f64 {
        nanos_per_job(self.jobs, || (0..self.jobs).for_each(|_| pool.execute(move || self.job())))
    }
}

/// A million jobs, offered faster than they run.
#[derive(Clone, Copy)]
struct Backlog;

impl Workload for Backlog {
    fn sample(self, pool: &'static impl Pool) -> f64 {
        let busy = Busy { work: Work::micros(1.0), jobs: 1_000_000 };
        let before = peak_kibibytes();
        busy.sample(pool);
        peak_kibibytes() - before
    }
}

/// The flood on Java's `ThreadPoolExecutor`, in a JVM that stays warm between samples.
fn java() -> Contender {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/peers/Flood.java");
    let jvm = Command::new("java").arg(source).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let Some((mut requests, answers)) = jvm.ok().and_then(|jvm| jvm.stdin.zip(jvm.stdout)) else {
        return Contender::reference("Java (not installed)", || f64::NAN);
    };
    let mut answers = BufReader::new(answers).lines();
    Contender::reference("Java", move || {
        writeln!(requests, "{}", Flood::<3>::ONE.jobs).unwrap();
        answers.next().unwrap().unwrap().parse().unwrap()
    })
}
