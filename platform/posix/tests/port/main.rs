//! The port on its own, and under a pool.

#![cfg(all(target_os = "linux", target_env = "gnu"))]
#![allow(unsafe_code, reason = "asks the C library what the port did")]

mod guard;
mod signals;
mod workers;

use std::time::Duration;

use crewpool::platform::conformance::Suite;

const STACK: usize = 256 * 1024;
const PATIENCE: Duration = Duration::from_secs(30);

type Posix = crewpool_posix::Posix<STACK>;

/// An address on the calling thread's stack.
#[inline(never)]
fn stack_address() -> usize {
    let local = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&local)).addr()
}

#[test]
fn the_port_conforms() {
    static SUITE: Suite<Posix> = Suite::new();
    assert_eq!(SUITE.run(Posix::new(), std::thread::sleep), Ok(()));
}
