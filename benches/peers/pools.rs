//! Every pool behind one interface, each through its own fastest calls.

use std::num::NonZeroUsize;
use std::time::Duration;

use crewpool::platform::Std;
use crewpool::{Config, Executor, Fifo, OwnedPool, Queue, Shape, Submitter};
use futures_lite::future::block_on;

use crate::contest::{Contender, Side};
use crate::measure::leak;

/// The long queue. Peers without a bound are only compared at this size.
pub const LONG: usize = 4096;

pub trait Task<T>: FnOnce() -> T + Send + 'static {}

impl<T, F: FnOnce() -> T + Send + 'static> Task<T> for F {}

pub trait Pool: Sync + 'static {
    const NAME: &'static str;

    fn execute(&self, job: impl Task<()>);

    /// Submits a job, and returns what waits for its result.
    fn submit(&self, job: impl Task<u64>) -> impl FnOnce() -> u64 {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        self.execute(move || _ = sender.send(job()));
        move || receiver.recv().unwrap()
    }

    fn submit_async(&self, job: impl Task<u64>) -> impl Future<Output = u64> {
        let (sender, receiver) = tokio::sync::oneshot::channel();
        self.execute(move || _ = sender.send(job()));
        async { receiver.await.unwrap() }
    }
}

/// Something to measure on any pool.
pub trait Workload: Copy + 'static {
    fn sample(self, pool: &'static impl Pool) -> f64;

    fn on<P: Pool>(self, pool: P) -> Contender {
        let pool = leak(pool);
        Contender::new(
            if P::NAME == "crewpool" { Side::Ours } else { Side::Peer },
            P::NAME,
            move || self.sample(pool),
        )
    }

    /// On a static pool with the long queue, and on every peer.
    fn on_all(self, workers: usize) -> Vec<Contender> {
        self.against_peers(ours::<Fifo<LONG>>(Config::fixed(workers)), workers)
    }

    /// With a queue of 16, and so only on the peers that can be bounded.
    fn on_short_queues(self) -> Vec<Contender> {
        vec![
            self.on(ours::<Fifo<16>>(Config::fixed(2))),
            self.on(Crossbeam::new(2, 16)),
            self.on(threadfin::builder().size(2).queue_limit(16).build()),
        ]
    }

    fn against_peers(self, ours: impl Pool, workers: usize) -> Vec<Contender> {
        blocking::set_max_blocking_threads(NonZeroUsize::new(workers).unwrap());
        let tokio =
            tokio::runtime::Builder::new_current_thread().max_blocking_threads(workers).build();
        vec![
            self.on(ours),
            self.on(rayon(workers)),
            self.on(threadpool::ThreadPool::new(workers)),
            self.on(rusty_pool::ThreadPool::new(workers, workers, Duration::from_secs(60))),
            self.on(threadfin::builder().size(workers).build()),
            self.on(Blocking),
            self.on(tokio.unwrap()),
            self.on(Crossbeam::new(workers, LONG)),
        ]
    }
}

pub type StaticPool<Q> = crewpool::Pool<Std, 64, Q>;

pub fn ours<Q: Queue>(config: Config<Std>) -> &'static Executor<StaticPool<Q>> {
    let pool = leak(StaticPool::<Q>::new());
    pool.start(config.prestart()).unwrap();
    pool
}

pub fn ours_owned(workers: usize) -> &'static Executor<OwnedPool> {
    leak::<OwnedPool>(crewpool::fixed(workers).unwrap())
}

pub fn rayon(workers: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(workers).build().unwrap()
}

impl<S: Shape> Pool for &'static Executor<S> {
    const NAME: &'static str = "crewpool";

    fn execute(&self, job: impl Task<()>) {
        Executor::execute(self, job).unwrap();
    }

    fn submit(&self, job: impl Task<u64>) -> impl FnOnce() -> u64 {
        let handle = Executor::submit(self, job).unwrap();
        || handle.join().unwrap()
    }

    fn submit_async(&self, job: impl Task<u64>) -> impl Future<Output = u64> {
        let handle = Executor::submit(self, job).unwrap();
        async { handle.await.unwrap() }
    }
}

impl Pool for Submitter<'static> {
    const NAME: &'static str = "crewpool";

    fn execute(&self, job: impl Task<()>) {
        Submitter::execute(*self, job).unwrap();
    }
}

impl Pool for rayon::ThreadPool {
    const NAME: &'static str = "rayon";

    fn execute(&self, job: impl Task<()>) {
        self.spawn(job);
    }
}

impl Pool for threadpool::ThreadPool {
    const NAME: &'static str = "threadpool";

    fn execute(&self, job: impl Task<()>) {
        self.execute(job);
    }
}

impl Pool for rusty_pool::ThreadPool {
    const NAME: &'static str = "rusty_pool";

    fn execute(&self, job: impl Task<()>) {
        self.execute(job);
    }

    fn submit(&self, job: impl Task<u64>) -> impl FnOnce() -> u64 {
        let handle = self.evaluate(job);
        || handle.await_complete()
    }

    fn submit_async(&self, job: impl Task<u64>) -> impl Future<Output = u64> {
        let handle = self.evaluate(job);
        async { handle.receiver.await.unwrap() }
    }
}

impl Pool for threadfin::ThreadPool {
    const NAME: &'static str = "threadfin";

    fn execute(&self, job: impl Task<()>) {
        drop(self.execute(job));
    }

    fn submit(&self, job: impl Task<u64>) -> impl FnOnce() -> u64 {
        let task = self.execute(job);
        || task.join()
    }

    fn submit_async(&self, job: impl Task<u64>) -> impl Future<Output = u64> {
        self.execute(job)
    }
}

pub struct Blocking;

impl Pool for Blocking {
    const NAME: &'static str = "blocking";

    fn execute(&self, job: impl Task<()>) {
        blocking::unblock(job).detach();
    }

    fn submit(&self, job: impl Task<u64>) -> impl FnOnce() -> u64 {
        let task = blocking::unblock(job);
        || block_on(task)
    }

    fn submit_async(&self, job: impl Task<u64>) -> impl Future<Output = u64> {
        blocking::unblock(job)
    }
}

impl Pool for tokio::runtime::Runtime {
    const NAME: &'static str = "tokio";

    fn execute(&self, job: impl Task<()>) {
        drop(self.spawn_blocking(job));
    }

    fn submit(&self, job: impl Task<u64>) -> impl FnOnce() -> u64 {
        let task = self.spawn_blocking(job);
        || block_on(task).unwrap()
    }

    fn submit_async(&self, job: impl Task<u64>) -> impl Future<Output = u64> {
        let task = self.spawn_blocking(job);
        async { task.await.unwrap() }
    }
}

pub type Boxed = Box<dyn FnOnce() + Send>;

/// Threads on a bounded `crossbeam-channel`.
pub struct Crossbeam(pub crossbeam_channel::Sender<Boxed>);

impl Crossbeam {
    pub fn new(workers: usize, capacity: usize) -> Self {
        let (sender, receiver) = crossbeam_channel::bounded::<Boxed>(capacity);
        for receiver in vec![receiver; workers] {
            std::thread::spawn(move || receiver.iter().for_each(|job| job()));
        }
        Self(sender)
    }
}

impl Pool for Crossbeam {
    const NAME: &'static str = "crossbeam";

    fn execute(&self, job: impl Task<()>) {
        self.0.send(Box::new(job)).unwrap();
    }
}
