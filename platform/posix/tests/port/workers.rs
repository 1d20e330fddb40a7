//! Workers in the slots of a pool.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Barrier, mpsc};
use std::time::{Duration, Instant};
use std::{fs, thread};

use crewpool::{Config, Fifo, Pool};

use crate::{PATIENCE, Posix, stack_address};

#[test]
fn a_pool_grows_shrinks_and_reuses_its_stacks() {
    const WORKERS: usize = 3;
    const ROUNDS: usize = 200;
    static POOL: Pool<Posix, WORKERS, Fifo<4>> = Pool::new();
    static ALL_RUNNING: Barrier = Barrier::new(WORKERS);
    static ENDED: AtomicUsize = AtomicUsize::new(0);

    /// Keeps a thread on its stack for a while after its worker has retired.
    struct Lingering;
    impl Drop for Lingering {
        fn drop(&mut self) {
            thread::sleep(Duration::from_millis(2));
            ENDED.fetch_add(1, SeqCst);
        }
    }
    thread_local!(static LINGERING: Lingering = const { Lingering });

    POOL.start(Config::cached(WORKERS).keep_alive(Duration::from_micros(100))).unwrap();
    let slot_at = |address: usize| {
        let offset = address.checked_sub(POOL.threads().as_ptr().addr())?;
        Some(offset / size_of_val(&POOL.threads()[0]))
    };
    for _ in 0..ROUNDS {
        let job = || {
            LINGERING.with(|_| ALL_RUNNING.wait());
            stack_address()
        };
        let handles = [job; WORKERS].map(|job| POOL.submit(job).unwrap());
        let slots = handles.map(|handle| slot_at(handle.join().unwrap()));
        assert_eq!(HashSet::from(slots), (0..WORKERS).map(Some).collect());

        let start = Instant::now();
        while POOL.stats().workers > 0 {
            assert!(start.elapsed() < PATIENCE, "idle workers did not retire");
            thread::sleep(Duration::from_micros(100));
        }
    }
    POOL.shutdown();
    assert!(POOL.await_termination(PATIENCE));
    assert_eq!(ENDED.load(SeqCst), WORKERS * ROUNDS);
}

#[test]
fn threads_are_named_and_announced() {
    const WORKERS: usize = 11;
    static POOL: Pool<Posix, WORKERS, Fifo<1>> = Pool::new();
    static NAMES: std::sync::Mutex<Vec<(usize, String)>> = std::sync::Mutex::new(Vec::new());

    let record = |slot| {
        let name = fs::read_to_string("/proc/thread-self/comm").unwrap();
        NAMES.lock().unwrap().push((slot, name.trim_end().into()));
    };
    let platform = Posix::new().name("thumbnails-für-alle").on_start(record);
    POOL.start(Config::fixed(WORKERS).platform(platform).prestart()).unwrap();
    POOL.shutdown();
    assert!(POOL.await_termination(PATIENCE));

    let mut names = NAMES.lock().unwrap();
    names.sort();
    assert_eq!(names.len(), WORKERS);
    // Neither cut may split the `ü`.
    assert_eq!(names[0], (0, "thumbnails-f-0".into()));
    assert_eq!(names[10], (10, "thumbnails-f-10".into()));
}

#[test]
fn a_job_knows_that_it_is_on_a_worker() {
    static POOL: Pool<Posix, 1, Fifo<1>> = Pool::new();

    POOL.start(Config::single()).unwrap();
    let (sender, receiver) = mpsc::channel();
    // The only worker has to run the inner job itself.
    POOL.execute(move || sender.send(POOL.submit(|| 7).unwrap().join().unwrap()).unwrap()).unwrap();
    assert_eq!(receiver.recv_timeout(PATIENCE), Ok(7));
}

#[cfg(feature = "std")]
#[test]
fn a_worker_survives_a_panic() {
    static POOL: Pool<Posix, 1, Fifo<4>> = Pool::new();

    POOL.start(Config::single()).unwrap();
    POOL.execute(|| panic!("unobserved")).unwrap();
    let failure = POOL.submit(|| panic!("observed")).unwrap().join().unwrap_err();
    std::assert_matches!(failure, crewpool::JoinError::Panicked(_));
    assert_eq!(POOL.submit(|| 7).unwrap().join().unwrap(), 7);
}
