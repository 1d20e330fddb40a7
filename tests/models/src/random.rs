//! Seeded random schedules on shuttle, with a virtual clock and injected faults.
//!
//! The [`World`] knows what each thread waits for, and shuttle is told to run only one that can go
//! on. So it also knows when all are asleep, and the clock then jumps to the next deadline.
//! Memory is sequentially consistent here; orderings are loom's part.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{self, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

use crewpool::platform::{Instant, Wake};
use shuttle::scheduler::{Schedule, Scheduler, Task, TaskId};

use crate::OnOneRealThread;
use crate::platform::Local;

/// Far more than any run takes, unless it is stuck in a loop.
const MOST_STEPS: u64 = 1_000_000;
/// The thread that starts a run, and looks at it whenever all others are asleep.
const OBSERVER: usize = 0;

static SEED: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
struct World {
    random: u64,
    now: Instant,
    steps: u64,
    #[allow(clippy::vec_box, reason = "a thread's address is its identity")]
    threads: Vec<Box<Thread>>,
    current: usize,
    /// Threads other than the observer that have not ended.
    unfinished: usize,
    observer_waits: bool,
    cpus: usize,
    /// Each of these happens once in so many chances, or never if it is zero.
    preemption: u64,
    refusal: u64,
    clock_jump: u64,
}

#[derive(Default)]
struct Thread {
    local: Local,
    /// A flag that the thread waits to see raised, until a deadline.
    awaits: Option<(*const AtomicBool, Option<Instant>)>,
    /// Before this step it runs only if no other thread can.
    stalled_until: u64,
}

thread_local! {
    static WORLD: RefCell<World> = RefCell::default();
}

fn world<R>(action: impl FnOnce(&mut World) -> R) -> R {
    WORLD.with_borrow_mut(action)
}

impl World {
    fn new(seed: u64) -> Self {
        let mut world = Self { random: seed, threads: vec![Box::default()], ..Self::default() };
        world.cpus = world.pick(&[1, 2, 4]);
        world.preemption = world.pick(&[3, 8, 24, 80]);
        world.refusal = world.pick(&[0, 0, 2, 5]);
        world.clock_jump = world.pick(&[0, 30, 300]);
        world
    }

    /// SplitMix64.
    fn below(&mut self, bound: u64) -> u64 {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.random ^ self.random >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((u128::from(mixed ^ mixed >> 31) * u128::from(bound)) >> 64) as u64
    }

    fn one_in(&mut self, chances: u64) -> bool {
        chances > 0 && self.below(chances) == 0
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    fn me(&mut self) -> &mut Thread {
        &mut self.threads[self.current]
    }

    fn can_run(&self, thread: usize) -> bool {
        !(thread == OBSERVER && self.observer_waits)
            && self.threads[thread].awaits.is_none_or(|(flag, deadline)| {
                // SAFETY: the thread borrows the flag for as long as it waits.
                unsafe { &*flag }.load(Relaxed) || deadline.is_some_and(|due| due <= self.now)
            })
    }

    /// Lets time pass, perhaps, and says whether to preempt the present thread.
    fn step(&mut self) -> bool {
        self.steps += 1;
        assert!(self.steps < MOST_STEPS, "livelock: the run does not end");
        if self.current == OBSERVER {
            return false;
        }
        if self.one_in(self.clock_jump) {
            let jump = Duration::from_micros(self.pick(&[10, 50, 1_000, 100_000]));
            self.now += jump;
        }
        self.one_in(self.preemption) && {
            self.me().stalled_until = self.steps + self.pick(&[0, 0, 10, 40, 300]);
            true
        }
    }

    fn choose(&mut self, tasks: &[&Task]) -> usize {
        let mut best = None;
        for thread in tasks.iter().map(|task| usize::from(task.id())) {
            self.threads.resize_with(self.threads.len().max(thread + 1), Box::default);
            if self.can_run(thread) {
                let is_fresh = self.threads[thread].stalled_until <= self.steps;
                best = best.max(Some((is_fresh, self.below(u64::MAX), thread)));
            }
        }
        self.current = best.map_or(OBSERVER, |(.., thread)| thread);
        self.current
    }
}

struct Seeds(Range<u64>);

impl Scheduler for Seeds {
    fn new_execution(&mut self) -> Option<Schedule> {
        let seed = self.0.next()?;
        SEED.store(seed, Relaxed);
        WORLD.set(World::new(seed));
        Some(Schedule::new(seed))
    }

    fn next_task(&mut self, tasks: &[&Task], _: Option<TaskId>, _: bool) -> Option<TaskId> {
        Some(world(|world| world.choose(tasks)).into())
    }

    fn next_u64(&mut self) -> u64 {
        world(|world| world.below(u64::MAX))
    }
}

/// Calls `run` as the observer, once for each seed. The seed decides all that is random.
pub fn check(seeds: Range<u64>, run: fn()) {
    let mut config = shuttle::Config::new();
    config.stack_size = 1 << 20;
    config.max_steps = shuttle::MaxSteps::None;
    config.failure_persistence = shuttle::FailurePersistence::None;
    shuttle::Runner::new(Seeds(seeds), config).run(move || {
        // Here, so as to replace the hook that shuttle has set by now.
        crate::exit_on_panic(|| {
            format!("replay with CREWPOOL_SEED={} .ci/run models", SEED.load(Relaxed))
        });
        run();
    });
}

/// Runs the other threads to their ends, and calls `at_rest` whenever all are asleep.
pub fn observe(at_rest: impl Fn()) {
    loop {
        world(|world| world.observer_waits = true);
        shuttle::thread::yield_now();
        world(|world| world.observer_waits = false);
        if world(|world| world.unfinished) == 0 {
            return;
        }
        at_rest();
        world(|world| {
            let deadlines = world.threads.iter().filter_map(|thread| thread.awaits?.1);
            world.now = deadlines.min().expect("hang: every thread sleeps without a deadline");
        });
    }
}

/// True once in so many `chances`, and never if that is zero.
pub fn one_in(chances: u64) -> bool {
    world(|world| world.one_in(chances))
}

pub fn pick<T: Copy>(choices: &[T]) -> T {
    world(|world| world.pick(choices))
}

/// A point at which another thread may run.
pub fn step() {
    if world(World::step) {
        shuttle::thread::yield_now();
    }
}

pub fn spawn(body: impl FnOnce() + 'static) {
    world(|world| world.unfinished += 1);
    let body = OnOneRealThread(body);
    shuttle::thread::spawn(move || {
        { body }.0();
        world(|world| world.unfinished -= 1);
    });
    step();
}

pub fn sleep(duration: Duration) {
    Signal::default().wait(Some(now() + duration));
}

pub fn now() -> Instant {
    world(|world| world.now)
}

pub(crate) fn cpus() -> usize {
    world(|world| world.cpus)
}

pub(crate) fn refuses_thread() -> bool {
    step();
    world(|world| world.one_in(world.refusal))
}

pub(crate) fn local<R>(action: impl FnOnce(&mut Local) -> R) -> R {
    world(|world| action(&mut world.me().local))
}

/// Waits until `flag` is raised or `deadline` has passed, and says whether it is raised.
fn await_flag(flag: &AtomicBool, deadline: Option<Instant>) -> bool {
    step();
    if !flag.load(Relaxed) && deadline.is_none_or(|deadline| now() < deadline) {
        assert_ne!(world(|world| world.current), OBSERVER, "a sleeping thread holds a lock");
        world(|world| world.me().awaits = Some((flag, deadline)));
        shuttle::thread::yield_now();
        world(|world| world.me().awaits = None);
    }
    flag.load(Relaxed)
}

pub(crate) struct Lock {
    free: AtomicBool,
}

impl Lock {
    pub const fn new() -> Self {
        Self { free: AtomicBool::new(true) }
    }

    pub fn lock(&self) {
        await_flag(&self.free, None);
        self.free.store(false, Relaxed);
    }

    pub fn unlock(&self) {
        self.free.store(true, Relaxed);
        step();
    }
}

/// Stays notified once it has been. Clones are the same signal.
#[derive(Clone, Default)]
pub struct Signal(Arc<AtomicBool>);

impl Signal {
    pub fn wait(&self, deadline: Option<Instant>) -> Wake {
        let notified = await_flag(&self.0, deadline);
        // A late wake-up: the notification may yet overtake a timeout.
        step();
        if notified { Wake::Notified } else { Wake::TimedOut }
    }

    pub fn notify(&self) {
        step();
        self.0.store(true, Relaxed);
    }
}

#[unsafe(no_mangle)]
fn crewpool_model_load(atomic: &AtomicUsize, _: Ordering) -> usize {
    step();
    atomic.load(Relaxed)
}

#[unsafe(no_mangle)]
fn crewpool_model_store(atomic: &AtomicUsize, value: usize, _: Ordering) {
    step();
    atomic.store(value, Relaxed);
}

#[unsafe(no_mangle)]
fn crewpool_model_fetch_add(atomic: &AtomicUsize, value: usize, _: Ordering) -> usize {
    step();
    atomic.fetch_add(value, Relaxed)
}

#[unsafe(no_mangle)]
fn crewpool_model_fence(_: Ordering) {}
