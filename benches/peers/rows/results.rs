//! Jobs with handles.

use std::hint::black_box;
use std::sync::Barrier;

use crewpool::{Config, Fifo};
use futures_lite::future::block_on;

use super::other_sizes;
use crate::contest::{Contender, Row};
use crate::measure::{leak, nanos_each};
use crate::pools::{LONG, Pool, Workload, ours, ours_owned, rayon};

const JOBS: u64 = 1280;

/// Enough batches that waking the workers, once for each sample, is a small part of the time.
fn batches(size: u64) -> u64 {
    if size == 1 { JOBS } else { 200 }
}

pub fn rows() -> Vec<Row> {
    let row = |name, contenders: fn() -> Vec<Contender>| Row::new(name, "ns", "2", contenders);
    let mut rows = vec![
        row("submit and join, one at a time", || {
            let rayon = rayon(2);
            let install = move || {
                nanos_each(JOBS, || {
                    (0..JOBS).for_each(|number| _ = black_box(rayon.install(|| number)))
                })
            };
            Join(1)
                .on_all(2)
                .into_iter()
                .chain([Contender::peer("rayon `install`", install)])
                .collect()
        })
        .headline("Submit and join, one at a time"),
        row("submit and join, 64 at a time", || Join(64).on_all(2))
            .headline("Submit and join, 64 at a time"),
        row("submit and join, 64 at a time, queue of 16", || Join(64).on_short_queues()),
        row("submit and join, 64 at a time, owned pool", || {
            Join(64).against_peers(ours_owned(2), 2)
        }),
        row("submit and `.await`, one at a time", || Await(1).on_all(2)),
        row("submit and `.await`, 64 at a time", || Await(64).on_all(2))
            .headline("Submit and .await, 64 at a time"),
        row("`run_all` of 64, against joining 64", || {
            let pool = ours::<Fifo<LONG>>(Config::fixed(2));
            let run_all = move || {
                black_box(
                    pool.run_all::<_, Vec<_>>((0..64_u64).map(|number| move || number)).unwrap(),
                )
            };
            let ours = Contender::ours(move || {
                nanos_each(batches(64) * 64, || (0..batches(64)).for_each(|_| drop(run_all())))
            });
            Join(64).on_all(2).into_iter().skip(1).chain([ours]).collect()
        }),
        row("submit and cancel, 64 waiting", cancellers),
    ];
    let sized = |name, contenders: fn(usize) -> _| other_sizes(name, "ns", "2", contenders);
    rows.extend(sized("submit and join, one at a time", |workers| Join(1).on_all(workers)));
    rows.extend(sized("submit and join, 64 at a time", |workers| Join(64).on_all(workers)));
    rows.extend(sized("submit and `.await`, 64 at a time", |workers| Await(64).on_all(workers)));
    rows
}

/// Submits this many, and then joins them.
#[derive(Clone, Copy)]
struct Join(u64);

impl Workload for Join {
    fn sample(self, pool: &'static impl Pool) -> f64 {
        let mut handles = Vec::with_capacity(64);
        nanos_each(batches(self.0) * self.0, || {
            for _ in 0..batches(self.0) {
                handles.extend((0..self.0).map(|number| pool.submit(move || number)));
                assert_eq!(handles.drain(..).map(|join| join()).sum::<u64>(), (0..self.0).sum());
            }
        })
    }
}

#[derive(Clone, Copy)]
struct Await(u64);

impl Workload for Await {
    fn sample(self, pool: &'static impl Pool) -> f64 {
        let mut handles = Vec::with_capacity(64);
        let all = async {
            for _ in 0..batches(self.0) {
                handles.extend((0..self.0).map(|number| pool.submit_async(move || number)));
                for (number, handle) in (0..).zip(handles.drain(..)) {
                    assert_eq!(handle.await, number);
                }
            }
        };
        nanos_each(batches(self.0) * self.0, || block_on(all))
    }
}

/// Each cancels jobs that wait behind its one busy worker. Clearing them away is part of the time.
fn cancellers() -> Vec<Contender> {
    fn canceller<P: Pool, H>(
        pool: P,
        submit: fn(&P, u64) -> H,
        cancel: fn(H),
    ) -> impl FnMut() -> f64 {
        let gate = leak(Barrier::new(2));
        move || {
            pool.execute(|| _ = (gate.wait(), gate.wait()));
            gate.wait();
            nanos_each(JOBS * 8, || {
                for _ in 0..JOBS * 8 / 64 {
                    let handles: Vec<_> = (0..64).map(|number| submit(&pool, number)).collect();
                    handles.into_iter().for_each(cancel);
                }
                gate.wait();
                pool.submit(|| 0)();
            })
        }
    }
    blocking::set_max_blocking_threads(std::num::NonZeroUsize::MIN);
    let tokio =
        tokio::runtime::Builder::new_current_thread().max_blocking_threads(1).build().unwrap();
    let pool = ours::<Fifo<LONG>>(Config::single());
    vec![
        Contender::ours(canceller(
            pool,
            |pool, number| pool.job(move || number).submit().unwrap(),
            |handle| _ = handle.cancel(),
        )),
        Contender::peer(
            "tokio",
            canceller(
                tokio,
                |pool, number| pool.spawn_blocking(move || number),
                |handle| handle.abort(),
            ),
        ),
        Contender::peer(
            "blocking",
            canceller(crate::pools::Blocking, |_, number| blocking::unblock(move || number), drop),
        ),
    ]
}
