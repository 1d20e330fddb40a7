//! The other queue orders, and the cost of each policy in a saturated pool.

use std::collections::VecDeque;
use std::hint::black_box;
use std::time::Duration;

use crewpool::{Config, Executor, Fifo, Handoff, Lifo, Priority, Rejection};

use super::throughput::Flood;
use crate::contest::{Contender, Row};
use crate::locked_pool::{ByUrgency, LockedPool, next_urgency};
use crate::measure::nanos_each;
use crate::pools::{Boxed, Crossbeam, LONG, Pool, StaticPool, Task, Workload, ours};

pub fn rows() -> Vec<Row> {
    let flood = Flood::<3>::ONE;
    let mut rows = vec![
        Row::new("LIFO queue, flood", "ns", "2", move || {
            vec![
                flood.on(ours::<Lifo<LONG>>(Config::fixed(2))),
                flood.on(LockedPool::<Vec<Boxed>>::start(2, LONG)),
            ]
        }),
        Row::new("priority queue, flood", "ns", "2", move || {
            vec![
                flood.on(Urgent(ours(Config::fixed(2)))),
                flood.on(LockedPool::<ByUrgency>::start(2, LONG)),
            ]
        }),
        Row::new("hand-off, flood", "ns", "2", move || {
            let flood = Flood::<3> { jobs: 2000, ..flood };
            let threadfin = threadfin::builder().size(2).queue_limit(0).build();
            vec![
                flood.on(ours::<Handoff>(Config::fixed(2))),
                flood.on(Crossbeam::new(2, 0)),
                flood.on(threadfin),
            ]
        }),
    ];
    let policies =
        [Rejection::Abort, Rejection::CallerRuns, Rejection::Discard, Rejection::DiscardOldest];
    rows.extend(policies.map(|policy| {
        Row::new(format!("saturated, {policy:?}"), "ns", "2", move || saturated(policy))
    }));
    rows
}

struct Urgent(&'static Executor<StaticPool<Priority<LONG>>>);

impl Pool for Urgent {
    const NAME: &'static str = "crewpool";

    fn execute(&self, job: impl Task<()>) {
        self.0.job(job).priority(next_urgency()).execute().unwrap();
    }
}

/// The time for one submission to a pool whose worker is stuck and whose queue is full.
fn saturated(policy: Rejection) -> Vec<Contender> {
    fn stuck<P: Pool>(pool: P) -> P {
        pool.execute(|| std::thread::sleep(Duration::MAX));
        (0..16).for_each(|_| pool.execute(|| ()));
        pool
    }
    fn job(number: u64) -> impl Task<()> {
        let capture = [number; 3];
        move || _ = black_box(capture)
    }
    fn sampler(submit: impl Fn(u64)) -> impl FnMut() -> f64 {
        move || nanos_each(20_000, || (0..20_000).for_each(&submit))
    }
    let runs = matches!(policy, Rejection::CallerRuns);
    let pool = stuck(ours::<Fifo<16>>(Config::single()));
    pool.tune(crewpool::Tuning::new().rejection(policy)).unwrap();
    let mut contenders = vec![Contender::ours(sampler(move |number| {
        _ = black_box(Executor::execute(pool, job(number)))
    }))];
    if matches!(policy, Rejection::DiscardOldest) {
        let locked = stuck(LockedPool::<VecDeque<Boxed>>::start(1, 16));
        contenders.push(Contender::peer(
            "Mutex pool",
            sampler(move |number| locked.execute_displacing(job(number))),
        ));
        return contenders;
    }
    let crossbeam = stuck(Crossbeam::new(1, 16));
    let threadfin = stuck(threadfin::builder().size(1).queue_limit(16).build());
    let locked = stuck(LockedPool::<VecDeque<Boxed>>::start(1, 16));
    contenders.extend([
        Contender::peer(
            "crossbeam",
            sampler(move |number| match crossbeam.0.try_send(Box::new(job(number))) {
                Err(full) if runs => full.into_inner()(),
                other => drop(black_box(other)),
            }),
        ),
        Contender::peer(
            "threadfin",
            sampler(move |number| match threadfin.try_execute(job(number)) {
                Err(full) if runs => full.into_inner()(),
                other => drop(black_box(other)),
            }),
        ),
        Contender::reference(
            "Mutex pool",
            sampler(move |number| match locked.try_execute(job(number)) {
                Err(job) if runs => job(),
                other => drop(black_box(other)),
            }),
        ),
    ]);
    contenders
}
