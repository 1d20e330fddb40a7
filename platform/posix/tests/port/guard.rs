//! The guard page below each stack.

use std::hint::black_box;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::{env, fs};

use crewpool::{Config, Fifo, Pool, Reason};

use crate::{PATIENCE, Posix, STACK, stack_address};

const IN_CHILD: &str = "CREWPOOL_OVERFLOW_CHILD";
const SURVIVED: &str = "used most of the stack";

/// Uses the stack down to `floor`.
fn descend_to(floor: usize) {
    let frame = black_box([0_u8; 256]);
    if stack_address() > floor {
        descend_to(floor);
    }
    black_box(&frame);
}

/// Goes no deeper than the slot's own memory, so nothing but a guard page can stop it.
fn overflow_a_worker() {
    static POOL: Pool<Posix, 1, Fifo<1>> = Pool::new();

    let no_core_file = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it only reads the limit, and has no preconditions.
    let page = unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &no_core_file);
        libc::sysconf(libc::_SC_PAGESIZE) as usize
    };
    let first_page = POOL.threads().as_ptr().addr().next_multiple_of(page);
    POOL.start(Config::single()).unwrap();
    POOL.submit(move || descend_to(first_page + 3 * page)).unwrap().join().unwrap();
    println!("{SURVIVED}");
    POOL.submit(move || descend_to(first_page + page / 2)).unwrap().join().unwrap();
}

#[test]
fn an_overflow_faults_within_the_slot() {
    if env::var_os(IN_CHILD).is_some() {
        return overflow_a_worker();
    }
    let child = Command::new(env::current_exe().unwrap())
        .args(["--exact", "guard::an_overflow_faults_within_the_slot", "--nocapture"])
        .env(IN_CHILD, "1")
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&child.stdout).contains(SURVIVED), "{child:?}");
    assert_eq!(child.status.signal(), Some(libc::SIGSEGV), "{child:?}");
}

/// How many inaccessible mappings start within `memory`.
fn guards_in<T>(memory: &[T]) -> usize {
    let start = memory.as_ptr().addr();
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let inaccessible = maps.lines().filter(|line| line.contains(" ---p "));
    inaccessible
        .map(|line| usize::from_str_radix(line.split('-').next().unwrap(), 16).unwrap())
        .filter(|address| (start..start + size_of_val(memory)).contains(address))
        .count()
}

#[test]
fn a_slot_has_a_guard_only_while_it_has_a_thread() {
    static POOL: Pool<Posix, 3, Fifo<1>> = Pool::new();

    POOL.start(Config::fixed(2).prestart()).unwrap();
    assert_eq!(guards_in(POOL.threads()), 2);
    POOL.shutdown();
    assert!(POOL.await_termination(PATIENCE));
    assert_eq!(guards_in(POOL.threads()), 0);
}

#[test]
fn a_stack_too_small_for_the_thread_locals_is_an_error() {
    const SMALL: usize = libc::PTHREAD_STACK_MIN + 8192;
    static POOL: Pool<crewpool_posix::Posix<SMALL>, 1, Fifo<1>> = Pool::new();
    thread_local!(static LARGE: [u8; SMALL] = const { [0; SMALL] });
    const { assert!(SMALL + 64 * 1024 < STACK, "the other tests need room for `LARGE` too") };

    LARGE.with(|large| _ = black_box(large));
    POOL.start(Config::single()).unwrap();
    assert_eq!(POOL.execute(|| ()).unwrap_err().reason(), Reason::NoWorker);
    assert_eq!(guards_in(POOL.threads()), 0);
}
