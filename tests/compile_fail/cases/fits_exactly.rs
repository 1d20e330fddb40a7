//! The largest job and result that fit, as a check on the other cases.

use crewpool::{Config, Fifo, Handles, OwnedPool, Submitter};

fn main() {
    let six = [0_usize; 6];
    crewpool::single().unwrap().submit(move || six).unwrap();

    let twenty = [0_u64; 20];
    let roomy = OwnedPool::<Fifo<1, 42>, Handles<1, 40>>::new(Config::single()).unwrap();
    Submitter::<42, 40>::new(&roomy).submit(move || twenty).unwrap();
}
