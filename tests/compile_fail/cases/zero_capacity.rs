use crewpool::{Config, Fifo, OwnedPool, Pool, platform::Std};

fn main() {
    // error: worker slots
    let _no_workers = Pool::<Std, 0>::new();
    // error: at least one job ... `Handoff`
    let _no_queue = OwnedPool::<Fifo<0>>::new(Config::single());
}
