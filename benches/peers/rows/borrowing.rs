//! Scopes and maps, beside rayon, the one peer that has them.

use std::hint::black_box;

use crewpool::{Config, Executor, Fifo};
use rayon::prelude::*;

use super::{OTHER_SIZES, count, other_sizes};
use crate::contest::{Contender, Row};
use crate::measure::{Work, nanos_each};
use crate::pools::{LONG, StaticPool, ours, rayon};

type Ours = Executor<StaticPool<Fifo<LONG>>>;

pub fn rows() -> Vec<Row> {
    let cheap = |count: u64| move || (0..count).collect::<Vec<_>>();
    // A few items cost a thousand times as much as most.
    let uneven = || {
        let mut random = fastrand::Rng::with_seed(7);
        (0..1000).map(|_| Work::micros(if random.u32(..50) == 0 { 500.0 } else { 0.5 })).collect()
    };
    let mut rows = vec![
        Row::new("scope of 1,000 tiny jobs", "ns", "2", || scopes(2))
            .headline("Scope of 1,000 tiny jobs"),
        map_slice("a million cheap items", 2, cheap(1_000_000), mix)
            .headline("map_slice, a million cheap items"),
        map_slice("1,000 cheap items", 2, cheap(1000), mix),
        map_slice("1,000 uneven items", 2, uneven, |work| work.run())
            .headline("map_slice, 1,000 uneven items"),
        map("a million cheap items", cheap(1_000_000), mix),
        map("1,000 uneven items", uneven, |work| work.run()),
        duel(
            "`for_each` over a million cheap items".into(),
            2,
            cheap(1_000_000),
            |pool, _, outputs| pool.for_each(outputs, |output| *output = mix(output)),
            |_, outputs| outputs.par_iter_mut().for_each(|output| *output = mix(output)),
        ),
    ];
    rows.extend(other_sizes("scope of 1,000 tiny jobs", "ns", "2", scopes));
    for workers in OTHER_SIZES {
        let name = |items| format!("{items}, {}", count(workers, "worker"));
        rows.push(map_slice(&name("a million cheap items"), workers, cheap(1_000_000), mix));
        rows.push(map_slice(&name("1,000 uneven items"), workers, uneven, |work| work.run()));
    }
    rows
}

fn mix(number: &u64) -> u64 {
    (number ^ number >> 31).wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

fn map_slice<T: Sync + 'static>(
    items: &str,
    workers: usize,
    inputs: impl Fn() -> Vec<T> + 'static,
    function: impl Fn(&T) -> u64 + Copy + Send + Sync + 'static,
) -> Row {
    duel(
        format!("`map_slice` over {items}"),
        workers,
        inputs,
        move |pool, inputs, outputs| pool.map_slice(inputs, outputs, function).unwrap(),
        move |inputs, outputs| {
            inputs.par_iter().zip(outputs).for_each(|(input, output)| *output = function(input))
        },
    )
}

fn map<T: Sync + 'static>(
    items: &str,
    inputs: impl Fn() -> Vec<T> + 'static,
    function: impl Fn(&T) -> u64 + Copy + Send + Sync + 'static,
) -> Row {
    duel(
        format!("`map` to a `Vec` over {items}"),
        2,
        inputs,
        move |pool, inputs, _| drop(black_box(pool.map::<_, _, Vec<_>>(inputs, function))),
        move |inputs, _| drop(black_box(inputs.par_iter().map(function).collect::<Vec<_>>())),
    )
}

fn duel<T: Sync + 'static>(
    name: String,
    workers: usize,
    inputs: impl Fn() -> Vec<T> + 'static,
    with_ours: impl Fn(&Ours, &[T], &mut [u64]) + Copy + 'static,
    with_rayon: impl Fn(&[T], &mut [u64]) + Copy + Sync + 'static,
) -> Row {
    Row::new(name, "µs", "1", move || {
        let inputs: &[T] = inputs().leak();
        let (pool, rayon) = (ours(Config::fixed(workers)), rayon(workers));
        let (mut our_outputs, mut their_outputs) = (vec![1; inputs.len()], vec![1; inputs.len()]);
        vec![
            Contender::ours(move || micros_each(|| with_ours(pool, inputs, &mut our_outputs))),
            Contender::peer("rayon", move || {
                micros_each(|| rayon.install(|| with_rayon(inputs, &mut their_outputs)))
            }),
        ]
    })
}

fn micros_each(mut call: impl FnMut()) -> f64 {
    nanos_each(5 * 1000, || (0..5).for_each(|_| call()))
}

fn scopes(workers: usize) -> Vec<Contender> {
    fn sampler(scope: impl Fn(&mut [u64])) -> impl FnMut() -> f64 {
        let mut cells = vec![0; 1000];
        move || nanos_each(20 * 1000, || (0..20).for_each(|_| scope(&mut cells)))
    }
    fn spawn_all<'a>(scope: &rayon::Scope<'a>, cells: &'a mut [u64]) {
        cells.iter_mut().for_each(|cell| scope.spawn(move |_| *cell += 1));
    }
    let pool: &Ours = ours(Config::fixed(workers));
    let (inside, outside) = (rayon(workers), rayon(workers));
    vec![
        Contender::ours(sampler(move |cells| {
            pool.scope(|scope| cells.iter_mut().for_each(|cell| scope.spawn(move || *cell += 1)))
        })),
        Contender::peer(
            "rayon",
            sampler(move |cells| inside.scope(|scope| spawn_all(scope, cells))),
        ),
        Contender::peer(
            "rayon, in place",
            sampler(move |cells| outside.in_place_scope(|scope| spawn_all(scope, cells))),
        ),
    ]
}
