//! Random clients use random pools under random schedules, and every promise is checked.
//!
//! `CREWPOOL_SCHEDULES` is the number of runs, and `CREWPOOL_FIRST_SEED` the seed of the first.
//! `CREWPOOL_SEED` replays one run, and prints what its threads do.

mod client;
mod ledger;
mod run;
mod user_code;

use std::time::Instant;

use crewpool::platform::{Embedded, Hosted};
use crewpool::{Fifo, Handoff, Lifo, Priority, Timed};
use crewpool_models::engine;

fn setting(name: &str) -> Option<u64> {
    let value = std::env::var(name).ok()?;
    Some(value.parse().unwrap_or_else(|_| panic!("{name} must be a number, not {value:?}")))
}

fn main() {
    let first = setting("CREWPOOL_FIRST_SEED").unwrap_or(0);
    let seeds = match setting("CREWPOOL_SEED") {
        Some(seed) => {
            ledger::TRACES.set(true);
            seed..seed + 1
        }
        None => first..first + setting("CREWPOOL_SCHEDULES").unwrap_or(100_000),
    };
    let began = Instant::now();
    engine::check(seeds.clone(), || {
        let shapes: [fn(); _] = [
            run::once::<Hosted, Fifo<1>>,
            run::once::<Hosted, Fifo<2>>,
            run::once::<Hosted, Fifo<64>>,
            run::once::<Embedded, Fifo<3>>,
            run::once::<Hosted, Lifo<2>>,
            run::once::<Hosted, Timed<Priority<3>>>,
            run::once::<Hosted, Handoff>,
        ];
        engine::pick(&shapes)();
    });
    println!("schedules {seeds:?} passed in {:.1?}", began.elapsed());
}
