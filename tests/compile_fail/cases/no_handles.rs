use crewpool::{Fifo, NoHandles, Pool, platform::Std};

static POOL: Pool<Std, 1, Fifo<1>, NoHandles> = Pool::new();

fn main() {
    // error: has no handles ... Handles<8>
    // error: result is too large ... Declare handles ... Handles<8>
    POOL.submit(|| 42).unwrap();
}
