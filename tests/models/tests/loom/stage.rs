//! What the models share.

use std::rc::Rc;
use std::time::Duration;

use crewpool::{Config, Fifo, Handles, Pool, Queue, Timers};
use crewpool_models::engine::{self, Signal};
use crewpool_models::{OnOneRealThread, live_workers};
use loom::cell::UnsafeCell;

#[cfg(feature = "embedded")]
pub type Model = crewpool_models::Model<crewpool::platform::Embedded>;
#[cfg(not(feature = "embedded"))]
pub type Model = crewpool_models::Model;

pub type ModelPool<Q = Fifo<4>> = Pool<Model, 2, Q, Handles<3>, Timers<2>>;

pub const TICK: Duration = Duration::from_millis(1);
pub const FOR_EVER: Duration = Duration::MAX;

const PREEMPTIONS: usize = 2;

/// Explores `scene` on a started pool, with and without polling. All up to its call of [`race`]
/// only sets the stage, and takes one schedule.
pub fn model<Q: Queue>(config: fn() -> Config<Model>, scene: fn(&'static ModelPool<Q>)) {
    for cpus in [1, 3] {
        engine::check(cpus, PREEMPTIONS, move || {
            let memory = Box::new(ModelPool::new());
            // SAFETY: the pool's threads are reaped below, and a scene joins its own.
            let pool = unsafe { &*std::ptr::from_ref(&*memory) };
            pool.start(config()).unwrap();
            scene(pool);
            loom::stop_exploring();
            terminate(pool);
        });
    }
}

/// Lets the other threads fall asleep, and explores every schedule from there on.
pub fn race() {
    engine::let_others_settle();
    loom::explore();
}

pub fn terminate<Q: Queue>(pool: &ModelPool<Q>) {
    pool.shutdown();
    assert!(pool.await_termination(FOR_EVER));
    assert_eq!(live_workers(), 0);
}

/// Runs `other` on a new thread and `own` on this one, and waits for both.
pub fn together<R>(other: impl FnOnce() + 'static, own: impl FnOnce() -> R) -> R {
    let ended = Signal::default();
    let to_notify = ended.clone();
    engine::spawn(move || {
        other();
        to_notify.notify();
    });
    let result = own();
    ended.wait(None);
    result
}

/// A count in plain memory. Loom fails the model unless the pool orders each two uses of it.
#[derive(Clone)]
pub struct Tally(OnOneRealThread<Rc<UnsafeCell<u32>>>);

impl Default for Tally {
    fn default() -> Self {
        Self(OnOneRealThread(Rc::default()))
    }
}

impl Tally {
    pub fn add(&self) {
        // SAFETY: loom has just checked that nothing races with this.
        self.0.0.with_mut(|count| unsafe { *count += 1 });
    }

    pub fn get(&self) -> u32 {
        // SAFETY: as in `add`.
        self.0.0.with(|count| unsafe { *count })
    }

    /// A job that adds one.
    pub fn job(&self) -> impl Fn() + Send + use<> {
        let tally = self.clone();
        move || tally.add()
    }
}

/// A job that the model can wait for without the pool's help.
#[derive(Clone, Default)]
pub struct Errand {
    pub runs: Tally,
    done: Signal,
}

impl Errand {
    pub fn job(&self) -> impl Fn() + Send + use<> {
        let errand = self.clone();
        move || {
            errand.runs.add();
            errand.done.notify();
        }
    }

    /// Returns once the job has run, which it must do only once.
    pub fn wait(&self) {
        self.done.wait(None);
        assert_eq!(self.runs.get(), 1);
    }

    /// Another job, which keeps its worker until this one has run.
    pub fn waiter(&self) -> impl Fn() + Send + use<> {
        let errand = self.clone();
        move || errand.wait()
    }
}

pub fn execute<Q: Queue>(pool: &ModelPool<Q>) -> Errand {
    let errand = Errand::default();
    pool.execute(errand.job()).unwrap();
    errand
}

/// Keeps a worker busy until the returned function is called.
pub fn occupy<Q: Queue>(pool: &ModelPool<Q>) -> impl Fn() + use<Q> {
    let release = Errand::default();
    pool.execute(release.waiter()).unwrap();
    engine::let_others_settle();
    release.job()
}

pub fn one_worker() -> Config<Model> {
    Config::fixed(1).prestart()
}

pub fn two_workers() -> Config<Model> {
    Config::fixed(2).prestart()
}

/// At most one worker, which leaves after an idle [`TICK`].
pub fn one_expiring_worker() -> Config<Model> {
    Config::fixed(1).core(0).keep_alive(TICK)
}
