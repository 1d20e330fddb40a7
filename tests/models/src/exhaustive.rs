//! Every schedule and every stale read, up to a number of preemptions, on loom.
//!
//! Time passes only when a model calls [`advance`], and threads are refused only on its request.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::{self, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use crewpool::platform::{Instant, Wake};
use loom::sync::{Condvar, Mutex, MutexGuard, atomic};
use loom::thread::ThreadId;

use crate::OnOneRealThread;
use crate::platform::Local;

/// More than a model touches.
const ATOMICS: usize = 64;

/// The state of one execution.
struct World {
    /// Made up front, since loom takes the making of an atomic for a write by its maker.
    atomics: Vec<atomic::AtomicUsize>,
    atomics_used: Cell<usize>,
    readers: RefCell<Vec<Reader>>,
    locks: RefCell<Vec<Rc<LockState>>>,
    now: Cell<Instant>,
    /// Touched along with `now`, so that loom tries both orders of a reading and a tick.
    clock: atomic::AtomicBool,
    sleepers: RefCell<Vec<(Signal, Option<Instant>)>>,
    /// Threads other than the model's own that have not ended.
    unfinished: Cell<usize>,
    cpus: usize,
    refusals: Cell<usize>,
}

/// A thread that has loaded an atomic.
///
/// Loom races a store only against the atomic's latest access, so the writer's own load just before
/// hides every other thread's. So loads and stores also touch a `mark` for each reader.
#[derive(Clone, Copy)]
struct Reader {
    atomic: usize,
    thread: ThreadId,
    mark: usize,
}

thread_local! {
    static WORLD: RefCell<Option<Rc<World>>> = const { RefCell::new(None) };
}

loom::thread_local! {
    static LOCAL: RefCell<Local> = RefCell::default();
}

fn world() -> Rc<World> {
    WORLD.with_borrow(Clone::clone).expect("a model is running")
}

/// Calls `model` once for each execution. It starts the exploration itself, with [`loom::explore`].
/// `LOOM_MAX_PREEMPTIONS` overrides `preemptions`.
pub fn check(cpus: usize, preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    crate::exit_on_panic(|| std::thread::current().name().unwrap_or("a model").into());
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.expect_explicit_explore = true;
    builder.max_branches = 5_000;
    builder.check(move || {
        WORLD.set(Some(Rc::new(World {
            atomics: (0..ATOMICS).map(|_| atomic::AtomicUsize::new(0)).collect(),
            atomics_used: Cell::new(0),
            readers: RefCell::default(),
            locks: RefCell::default(),
            now: Cell::new(Instant::from_nanos(1)),
            clock: atomic::AtomicBool::new(false),
            sleepers: RefCell::default(),
            unfinished: Cell::new(0),
            cpus,
            refusals: Cell::new(0),
        })));
        model();
    });
}

pub fn spawn(body: impl FnOnce() + 'static) {
    let body = OnOneRealThread(body);
    world().unfinished.update(|threads| threads + 1);
    loom::thread::spawn(move || {
        { body }.0();
        world().unfinished.update(|threads| threads - 1);
    });
}

/// Lets the other threads run until each has ended or sleeps. This orders no memory.
pub fn let_others_settle() {
    let world = world();
    let asleep = || {
        let sleepers = world.sleepers.borrow();
        sleepers.iter().filter(|(signal, deadline)| signal.outcome(*deadline).is_none()).count()
    };
    while asleep() < world.unfinished.get() {
        loom::thread::yield_now();
    }
}

pub fn advance(duration: Duration) {
    let world = world();
    world.clock.store(true, Relaxed);
    world.now.update(|now| now + duration);
    let sleepers = world.sleepers.borrow().clone();
    for (signal, _) in sleepers.iter().filter(|(_, deadline)| has_passed(*deadline)) {
        let _guard = signal.0.lock.lock().unwrap();
        signal.0.changed.notify_all();
    }
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| deadline <= world().now.get())
}

/// Has the next few thread starts fail.
pub fn refuse_threads(starts: usize) {
    world().refusals.set(starts);
}

pub(crate) fn refuses_thread() -> bool {
    let refusals = &world().refusals;
    refusals.replace(refusals.get().saturating_sub(1)) > 0
}

pub(crate) fn now() -> Instant {
    world().clock.load(Relaxed);
    world().now.get()
}

pub(crate) fn cpus() -> usize {
    world().cpus
}

pub(crate) fn local<R>(action: impl FnOnce(&mut Local) -> R) -> R {
    LOCAL.with(|local| action(&mut local.borrow_mut()))
}

/// The index that a word of the pool stands for. On first use, `allot` gives it one, plus one.
fn index(word: &AtomicUsize, allot: impl FnOnce() -> usize) -> usize {
    if word.load(Relaxed) == 0 {
        word.store(allot(), Relaxed);
    }
    word.load(Relaxed) - 1
}

#[derive(Default)]
struct LockState {
    /// Declared first, so that it is dropped before the mutex that it borrows.
    guard: Cell<Option<MutexGuard<'static, ()>>>,
    mutex: Mutex<()>,
}

pub(crate) struct Lock(AtomicUsize);

impl Lock {
    pub const fn new() -> Self {
        Self(AtomicUsize::new(0))
    }

    fn state(&self) -> Rc<LockState> {
        let world = world();
        let mut locks = world.locks.borrow_mut();
        let index = index(&self.0, || {
            locks.push(Rc::default());
            locks.len()
        });
        locks[index].clone()
    }

    pub fn lock(&self) {
        let state = self.state();
        // SAFETY: the guard is kept beside the mutex, in an `Rc`.
        let mutex = unsafe { &*std::ptr::from_ref(&state.mutex) };
        state.guard.set(Some(mutex.lock().unwrap()));
    }

    pub fn unlock(&self) {
        self.state().guard.take();
    }
}

#[derive(Default)]
struct SignalState {
    lock: Mutex<()>,
    changed: Condvar,
    notified: AtomicBool,
}

/// Stays notified once it has been. Clones are the same signal.
#[derive(Clone, Default)]
pub struct Signal(Arc<SignalState>);

impl Signal {
    fn outcome(&self, deadline: Option<Instant>) -> Option<Wake> {
        if self.0.notified.load(Relaxed) {
            return Some(Wake::Notified);
        }
        has_passed(deadline).then_some(Wake::TimedOut)
    }

    pub fn wait(&self, deadline: Option<Instant>) -> Wake {
        let sleepers = &world().sleepers;
        let mut guard = self.0.lock.lock().unwrap();
        loop {
            if let Some(wake) = self.outcome(deadline) {
                return wake;
            }
            sleepers.borrow_mut().push((self.clone(), deadline));
            guard = self.0.changed.wait(guard).unwrap();
            sleepers.borrow_mut().retain(|(signal, _)| !Arc::ptr_eq(&signal.0, &self.0));
        }
    }

    pub fn notify(&self) {
        let _guard = self.0.lock.lock().unwrap();
        self.0.notified.store(true, Relaxed);
        self.0.changed.notify_all();
    }
}

impl World {
    /// The index of an unused atomic, plus one.
    fn allot(&self) -> usize {
        self.atomics_used.update(|used| used + 1);
        assert!(self.atomics_used.get() <= ATOMICS, "raise `ATOMICS`");
        self.atomics_used.get()
    }

    /// The atomic that `word` stands for, and the calling thread.
    fn access(&self, word: &AtomicUsize) -> (usize, ThreadId) {
        (index(word, || self.allot()), loom::thread::current().id())
    }

    fn to_read(&self, word: &AtomicUsize) -> &atomic::AtomicUsize {
        let (atomic, thread) = self.access(word);
        let mut readers = self.readers.borrow_mut();
        let known =
            readers.iter().find(|reader| (reader.atomic, reader.thread) == (atomic, thread));
        let mark = known.map(|reader| reader.mark).unwrap_or_else(|| {
            let mark = self.allot() - 1;
            readers.push(Reader { atomic, thread, mark });
            mark
        });
        drop(readers);
        self.atomics[mark].fetch_add(0, Relaxed);
        &self.atomics[atomic]
    }

    fn to_write(&self, word: &AtomicUsize) -> &atomic::AtomicUsize {
        let (atomic, thread) = self.access(word);
        let readers = self.readers.borrow().clone();
        for reader in readers.iter().filter(|it| it.atomic == atomic && it.thread != thread) {
            self.atomics[reader.mark].fetch_add(0, Relaxed);
        }
        &self.atomics[atomic]
    }
}

#[unsafe(no_mangle)]
fn crewpool_model_load(word: &AtomicUsize, order: Ordering) -> usize {
    world().to_read(word).load(order)
}

#[unsafe(no_mangle)]
fn crewpool_model_store(word: &AtomicUsize, value: usize, order: Ordering) {
    world().to_write(word).store(value, order);
}

#[unsafe(no_mangle)]
fn crewpool_model_fetch_add(word: &AtomicUsize, value: usize, order: Ordering) -> usize {
    world().to_write(word).fetch_add(value, order)
}

#[unsafe(no_mangle)]
fn crewpool_model_fence(order: Ordering) {
    atomic::fence(order);
}
