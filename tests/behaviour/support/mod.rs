//! The simulated world, and the few types of pool that the tests share so as to compile quickly.

mod platform;
mod watchdog;
mod witness;
mod world;

pub use std::assert_matches;
pub use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
pub use std::time::Duration;

pub use crewpool::*;

pub use self::{platform::*, watchdog::*, witness::*, world::*};

pub const SLOTS: usize = 16;
pub const HANDLES: usize = 32;
pub const QUEUE: usize = 8;

pub type PoolOf<Q = Fifo<QUEUE>, T = NoTimers> = Pool<Sim, SLOTS, Q, Handles<HANDLES>, T>;
pub type Plain = PoolOf;
pub type Timing = PoolOf<Timed<Fifo<QUEUE>>, Timers<24>>;

pub const FOREVER: Duration = Duration::MAX;
pub const HOUR: Duration = Duration::from_secs(3600);
pub const MICROSECOND: Duration = Duration::from_micros(1);
pub const NANOSECOND: Duration = Duration::from_nanos(1);

pub const POLICIES: [Rejection; 6] = [
    Rejection::Abort,
    Rejection::CallerRuns,
    Rejection::Discard,
    Rejection::DiscardOldest,
    Rejection::Block,
    Rejection::Handler(|overflow| overflow.discard()),
];

pub const fn ms(milliseconds: u64) -> Duration {
    Duration::from_millis(milliseconds)
}

pub fn sized(core: usize, max: usize) -> Config<Sim> {
    Config::new().core(core).max(max)
}

/// A pool that is stopped at the end of the test.
pub fn unstarted<Q: Queue, T: TimerCapacity>() -> &'static PoolOf<Q, T> {
    let pool: &PoolOf<Q, T> = forever(Default::default());
    state().teardown.push(Box::new(|| {
        pool.shutdown_now();
        assert_eq!(pool.wait_terminated(FOREVER), Ok(()));
    }));
    pool
}

#[track_caller]
pub fn start_with<Q: Queue, T: TimerCapacity>(config: Config<Sim>) -> &'static PoolOf<Q, T> {
    let pool = unstarted();
    pool.start(config).unwrap();
    settle();
    pool
}

#[track_caller]
pub fn start_on<Q: Queue>(config: Config<Sim>) -> &'static PoolOf<Q> {
    start_with(config)
}

#[track_caller]
pub fn start(config: Config<Sim>) -> &'static Plain {
    start_with(config)
}

#[track_caller]
pub fn start_timing(config: Config<Sim>) -> &'static Timing {
    start_with(config)
}

/// Gives the pool this many jobs that wait at one gate, each once the last has found its place.
#[track_caller]
pub fn occupy(pool: &Executor<impl Shape>, jobs: usize) -> Gate {
    let gate = Gate::closed();
    for _ in 0..jobs {
        pool.try_execute(move || gate.wait()).unwrap();
        settle();
    }
    gate
}

/// A pool whose one worker waits at the gate.
pub fn busy(config: Config<Sim>) -> (&'static Plain, Gate) {
    let pool = start(config.core(1).max(1));
    (pool, occupy(pool, 1))
}

/// A [`busy`] pool whose queue is full, with one job that notes "queued".
pub fn saturated(policy: Rejection) -> (&'static Plain, Gate) {
    let (pool, gate) = busy(Config::new().queue_limit(1).rejection(policy));
    pool.execute(noting("queued")).unwrap();
    (pool, gate)
}

/// The statistics once the world is at rest.
pub fn stats(pool: &Executor<impl Shape>) -> Stats {
    settle();
    pool.stats()
}

/// The platform's counts once the world is at rest.
pub fn counts() -> Counts {
    settle();
    state().counts
}

/// By how much `action`, and all that follows from it, raises one of the [`counts`].
pub fn rise(count: fn(Counts) -> usize, action: impl FnOnce()) -> usize {
    let before = count(counts());
    action();
    count(counts()) - before
}

pub fn wakeups(action: impl FnOnce()) -> usize {
    rise(|counts| counts.wakeups, action)
}

pub fn refuse_threads(refuses: bool) {
    state().knobs.refuses_threads = refuses;
}

#[track_caller]
pub fn reason<T, J>(submission: Result<T, Rejected<J>>) -> Reason {
    submission.err().expect("the job is refused").reason()
}

/// Shuts the pool down, and waits for it.
#[track_caller]
pub fn finish(pool: &Executor<impl Shape>) {
    pool.shutdown();
    assert_eq!(pool.wait_terminated(FOREVER), Ok(()));
}

/// Runs `body` as a job of the pool.
#[track_caller]
pub fn in_job<T: Send + 'static>(
    pool: &Executor<impl Shape>,
    body: impl FnOnce() -> T + Send + 'static,
) -> T {
    let body = Box::new(body);
    *pool.submit(move || Box::new(body())).unwrap().join().unwrap()
}

/// Runs `body` on this many threads, which start together.
pub fn race<T: Send + 'static>(
    threads: usize,
    body: impl Fn(usize) -> T + Copy + Send + 'static,
) -> Vec<T> {
    let go = Gate::closed();
    let racer = |index| {
        background(move || {
            go.wait();
            body(index)
        })
    };
    let racers: Vec<_> = (0..threads).map(racer).collect();
    go.open();
    racers.into_iter().map(Task::join).collect()
}

/// Checks that a call waits for exactly `timeout`, and gives its result.
#[track_caller]
pub fn times_out<T: Send + 'static>(
    timeout: Duration,
    call: impl FnOnce(Duration) -> T + Send + 'static,
) -> T {
    let waiter = blocked(move || call(timeout));
    advance(timeout - NANOSECOND);
    assert!(!waiter.is_finished(), "the wait ended early");
    advance(NANOSECOND);
    waiter.join()
}

pub fn counter() -> &'static AtomicUsize {
    forever(Default::default())
}

/// Numbers that look random, and are the same on every run.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % bound
    }
}
