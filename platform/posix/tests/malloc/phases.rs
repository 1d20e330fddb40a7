//! What each phase of a pool's life allocates.

use std::hint::black_box;
use std::time::Duration;

use crewpool::{Config, Fifo, Handles, Pool, Timers};
use crewpool_posix::Posix;

use crate::counter::{Use, during};

const WORKERS: usize = 4;
const PATIENCE: Duration = Duration::from_secs(30);

static POOL: Pool<Posix<{ 256 * 1024 }>, WORKERS, Fifo<8>, Handles<8>, Timers<2>> = Pool::new();

fn work() {
    for round in 0..10_000_u64 {
        POOL.execute(move || _ = black_box(round)).unwrap();
        assert_eq!(POOL.submit(move || round * 2).unwrap().join().unwrap(), round * 2);
    }
    POOL.schedule(Duration::from_millis(2), || ()).unwrap().join().unwrap();
    let mut halves = [0, 0];
    POOL.scope(|scope| halves.iter_mut().for_each(|half| scope.spawn(move || *half = 1)));
    assert_eq!(halves, [1, 1]);
    POOL.wait_idle(PATIENCE).unwrap();
}

pub fn check_each() {
    // SAFETY: the string is valid, and its copy is freed once.
    let control = during(|| unsafe {
        libc::free(black_box(libc::strdup(black_box(c"seen").as_ptr())).cast())
    });
    assert_eq!(control, Use { calls: 1, bytes: 5, frees: 1 }, "calls within libc go uncounted");

    assert_eq!(during(|| POOL.start(Config::fixed(WORKERS)).unwrap()), Use::default());

    let starting = during(|| assert_eq!(POOL.prestart(WORKERS), WORKERS));
    println!("starting {WORKERS} threads: {starting:?}");
    assert_eq!(starting.calls, WORKERS, "glibc allocates one table of thread-locals a thread");

    assert_eq!(during(work), Use::default());

    let ending = during(|| {
        POOL.shutdown();
        assert!(POOL.await_termination(PATIENCE));
    });
    assert_eq!(ending, Use { frees: WORKERS, ..Use::default() });
    println!("nothing else was allocated, and all of that was freed");
}
