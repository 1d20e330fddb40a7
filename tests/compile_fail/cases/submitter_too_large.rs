use crewpool::{Config, Fifo, OwnedPool};

fn main() {
    let pool = OwnedPool::<Fifo<1, 2>>::new(Config::single()).unwrap();
    // error: less room ... `Submitter::<WORDS, RESULT_WORDS>::new
    pool.submitter().execute(|| ()).unwrap();
}
