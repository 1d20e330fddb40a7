//! The rows of the table.

mod borrowing;
mod latency;
mod queues;
mod results;
mod throughput;
mod timers;

use crate::contest::Row;

pub fn all() -> Vec<Row> {
    [throughput::rows, results::rows, borrowing::rows, queues::rows, latency::rows, timers::rows]
        .iter()
        .flat_map(|rows| rows())
        .collect()
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
