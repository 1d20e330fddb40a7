//! The rows of the table.

mod borrowing;
mod latency;
mod queues;
mod results;
mod throughput;
mod timers;

use crate::contest::{Contender, Row};

pub fn all() -> Vec<Row> {
    [throughput::rows, results::rows, borrowing::rows, queues::rows, latency::rows, timers::rows]
        .iter()
        .flat_map(|rows| rows())
        .collect()
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Beside the two workers that most rows have.
const OTHER_SIZES: [usize; 3] = [1, 8, 64];

fn other_sizes(
    name: &str,
    unit: &'static str,
    target: &'static str,
    contenders: fn(usize) -> Vec<Contender>,
) -> [Row; 3] {
    OTHER_SIZES.map(|workers| {
        Row::new(format!("{name}, {}", count(workers, "worker")), unit, target, move || {
            contenders(workers)
        })
    })
}
