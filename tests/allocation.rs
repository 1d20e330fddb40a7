//! No call allocates once the workers exist, and owned pools give back all that they take.

#![allow(unsafe_code, reason = "implements `GlobalAlloc`")]

#[path = "behaviour/support/watchdog.rs"]
mod watchdog;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, Mutex, PoisonError};
use std::time::Duration;

use crewpool::platform::Std;
use crewpool::*;
use embassy_futures::block_on;

const FOREVER: Duration = Duration::MAX;
const MOMENT: Duration = Duration::from_micros(200);

/// By threads that are [`COUNTED`].
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
/// By all threads.
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Leaves out the test harness, which allocates whenever it likes.
    static COUNTED: Cell<bool> = const { Cell::new(false) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes every call on to `System`.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(COUNTED.get().into(), SeqCst);
        LIVE_BYTES.fetch_add(layout.size(), SeqCst);
        // SAFETY: as the caller promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), SeqCst);
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// The counters are global, so the tests take turns.
fn alone(test: impl FnOnce() + Send + 'static) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    watchdog::watched(test);
}

type Small<Q> = OwnedPool<Q, Handles<128>, Timers<8>>;

struct Quiet;

impl Hooks for Quiet {}

/// How often `calls` and the two workers allocate, up to the pool's termination.
fn allocations_in<Q: Queue>(calls: impl FnOnce(&'static Small<Q>)) -> usize {
    static STARTED: Barrier = Barrier::new(3);
    let threads = Std::new().on_start(|_| {
        COUNTED.set(true);
        STARTED.wait();
    });
    let config = Config::fixed(2).prestart().hooks(&Quiet).platform(threads);
    let pool = &*Box::leak(Box::new(Small::<Q>::new(config).unwrap()));
    STARTED.wait();

    let before = ALLOCATIONS.load(SeqCst);
    COUNTED.set(true);
    calls(pool);
    pool.shutdown();
    assert!(pool.await_termination(FOREVER));
    COUNTED.set(false);
    ALLOCATIONS.load(SeqCst) - before
}

#[test]
fn the_counter_sees_the_caller_and_the_workers() {
    let allocate = || drop(black_box(Box::new(0)));
    alone(move || {
        let allocations = allocations_in::<Fifo<64>>(|pool| {
            allocate();
            pool.execute(allocate).unwrap();
        });
        assert_eq!(allocations, 2);
    });
}

#[test]
fn a_million_executes_and_a_million_submits_allocate_nothing() {
    alone(|| {
        let allocations = allocations_in::<Fifo<1024>>(|pool| {
            for batch in 0..10_000 {
                (0..100).for_each(|_| pool.execute(move || _ = black_box(batch)).unwrap());
                let handles = [(); 100].map(|()| pool.submit(move || batch).unwrap());
                assert!(handles.into_iter().all(|handle| handle.join().unwrap() == batch));
            }
            pool.wait_idle(FOREVER).unwrap();
            assert_eq!(pool.stats().completed, 2_000_000);
        });
        assert_eq!(allocations, 0);
    });
}

/// A job that has started, and sleeps until it is cancelled.
fn sleeper(pool: &Executor<impl Shape>) -> Handle<()> {
    static STARTED: Barrier = Barrier::new(2);
    let handle = pool.submit(cancellable(|token| {
        STARTED.wait();
        let _ = token.sleep(FOREVER);
    }));
    STARTED.wait();
    handle.unwrap()
}

fn handles_and_futures(pool: &'static Executor<impl Shape>) {
    let nested = move || pool.try_submit(|| 1).map_or(1, |child| child.join().unwrap());
    assert_eq!(pool.submit(nested).unwrap().join().unwrap(), 1);
    let request = pool.submitter().job(|| ()).priority(1).start_by(Instant::ZERO);
    assert!(request.wait_up_to(FOREVER).submit().unwrap().join().is_err());
    block_on(async {
        for _ in 0..10 {
            pool.job(|| ()).execute_async().await.unwrap();
        }
        pool.job(|| ()).submit_async().await.unwrap().await.unwrap();
    });
    let running = sleeper(pool).join_timeout(MOMENT).unwrap_err().into_handle();
    let running = running.try_join().unwrap_err().into_handle();
    assert_eq!(running.cancel_and_wait(), Ok(Cancelled::Running));
}

fn saturation(pool: &Executor<impl Shape>) {
    let sleepers = [(); 2].map(|()| sleeper(pool));
    while pool.try_execute(|| ()).is_ok() {}
    assert!(pool.execute_from_interrupt(|| ()).is_err());
    assert!(pool.job(|| ()).wait_up_to(MOMENT).execute().is_err());
    assert!(pool.wait_idle(MOMENT).is_err() && !pool.await_termination(MOMENT));
    let handler = Rejection::Handler(|overflow| overflow.wait(MOMENT));
    for policy in [
        Rejection::Abort,
        Rejection::CallerRuns,
        Rejection::Discard,
        Rejection::DiscardOldest,
        handler,
    ] {
        pool.tune(Tuning::new().rejection(policy)).unwrap();
        drop(pool.submit(|| ()).map(|handle| handle.cancel()));
    }
    pool.tune(Tuning::new().rejection(Rejection::Block)).unwrap();
    assert_eq!(sleepers.map(|sleeper| sleeper.cancel()), [Cancelled::Running; 2]);
}

fn borrowing(pool: &Executor<impl Shape>) {
    let (mut inputs, mut outputs) = ([0; 100], [0; 100]);
    pool.scope(|scope| inputs.iter_mut().for_each(|input| scope.spawn(|| *input += 1)));
    pool.for_each(&mut inputs, |input| *input += 1);
    pool.map_slice(&inputs, &mut outputs, |input| input + 1).unwrap();
    assert_eq!(pool.map::<_, _, heapless::Vec<_, 100>>(outputs, |output| output + 1), [4; 100]);
}

fn bulk_calls(pool: &Executor<impl Shape>) {
    let jobs = || (0..100).map(|job| move || if job == 90 { Ok(job) } else { Err(()) });
    assert_eq!(pool.completions(jobs()).count(), 100);
    assert_eq!(pool.first_success(jobs()).unwrap(), 90);
    for timeout in [Duration::ZERO, FOREVER] {
        let outcomes: heapless::Vec<_, 100> = pool.run_all_timeout(jobs(), timeout).unwrap();
        assert_eq!(outcomes.len(), 100);
    }
}

fn timers_and_stopping(pool: &Executor<impl Shape>) {
    let series = pool.schedule_periodic(Periodic::fixed_rate(MOMENT), || ()).unwrap();
    let moved = pool.schedule(FOREVER, || ()).unwrap();
    moved.reschedule(MOMENT * 5).unwrap();
    moved.join().unwrap();
    series.cancel_and_wait().unwrap();
    pool.schedule(FOREVER, || ()).unwrap();
    assert!(pool.shutdown_now().map(Unstarted::run).count() > 0);
}

fn every_call<Q: Queue>() -> usize {
    allocations_in::<Q>(|pool| {
        handles_and_futures(pool);
        saturation(pool);
        borrowing(pool);
        bulk_calls(pool);
        timers_and_stopping(pool);
    })
}

#[test]
fn no_other_call_allocates_with_any_queue() {
    alone(|| {
        let queues = [
            every_call::<Timed<Fifo<2>>>,
            every_call::<Lifo<2>>,
            every_call::<Priority<2>>,
            every_call::<Handoff>,
        ];
        assert_eq!(queues.map(|allocations| allocations()), [0; 4]);
    });
}

#[test]
fn ten_thousand_pools_leak_nothing() {
    const POOLS: usize = 10_000;
    alone(|| {
        let before = LIVE_BYTES.load(SeqCst);
        for round in 0..POOLS {
            let config = Config::single().platform(Std::new().name("short-lived"));
            let pool = OwnedPool::<Fifo<2>, Handles<2>, Timers<1>>::new(config).unwrap();
            let owned = round.to_string();
            let handle = match round % 4 {
                0 => pool.submit(|| owned).ok(),
                1 => pool.schedule(FOREVER, || owned).inspect(|_| drop(pool.shutdown_now())).ok(),
                2 => pool
                    .execute(|| std::panic::resume_unwind(Box::new(owned)))
                    .map(|()| None)
                    .unwrap(),
                _ => None,
            };
            drop(pool);
            assert_eq!(handle.is_some_and(|handle| handle.is_finished()), round % 4 < 2);
        }
        // The harness may take a little meanwhile, but less than a byte for each pool.
        let growth = LIVE_BYTES.load(SeqCst).saturating_sub(before);
        assert!(growth < POOLS, "{growth} bytes were not given back");
    });
}
