//! Pools on a kernel whose threads must all exist before its scheduler starts.

use std::collections::HashSet;
use std::sync::{Barrier, Once, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use crewpool::platform::conformance::{Rule, Suite};
use crewpool::{Config, Fifo, Pool, Reason};

use crate::kernel;
use crate::port::{Slot, Tiny};

const PATIENCE: Duration = Duration::from_secs(30);

static POOL: Pool<Tiny, 3, Fifo<8>> = Pool::new();
static SUITE: Suite<Tiny> = Suite::new();

fn boot() {
    POOL.threads().iter().for_each(Slot::create_task);
    SUITE.threads().iter().for_each(Slot::create_task);
    kernel::start();
}

static BOOT: Once = Once::new();

#[test]
fn the_port_conforms() {
    BOOT.call_once(boot);
    if let Err(broken) = SUITE.run(Tiny, kernel::sleep) {
        panic!("{broken}");
    }
}

#[test]
fn workers_come_and_go_on_the_same_tasks() {
    static ALL_RUNNING: Barrier = Barrier::new(3);

    BOOT.call_once(boot);
    POOL.start(Config::cached(3).keep_alive(Duration::from_millis(2))).unwrap();
    let mut tasks = HashSet::new();
    for _ in 0..10 {
        let (sender, receiver) = mpsc::channel();
        for sender in vec![Box::new(sender); 3] {
            POOL.execute(move || {
                ALL_RUNNING.wait();
                sender.send(thread::current().id()).unwrap();
            })
            .unwrap();
        }
        tasks.extend((0..3).map(|_| receiver.recv_timeout(PATIENCE).unwrap()));

        let start = Instant::now();
        while POOL.stats().workers > 0 {
            assert!(start.elapsed() < PATIENCE, "idle workers did not retire");
            kernel::sleep(Duration::from_millis(1));
        }
    }
    assert_eq!(tasks.len(), 3);
    POOL.shutdown();
    assert!(POOL.await_termination(PATIENCE));
    assert_eq!(POOL.stats().completed, 30);
}

#[test]
fn slots_without_tasks_give_errors() {
    static POOL: Pool<Tiny, 1, Fifo<1>> = Pool::new();
    static SUITE: Suite<Tiny> = Suite::new();

    BOOT.call_once(boot);
    POOL.start(Config::new()).unwrap();
    assert_eq!(POOL.execute(|| ()).unwrap_err().reason(), Reason::NoWorker);
    assert_eq!(SUITE.run(Tiny, kernel::sleep).unwrap_err().rule, Rule::Spawn);
}
