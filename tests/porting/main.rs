//! The conformance suite against sound and broken ports, and the port of `docs/porting.md`.

#![cfg(feature = "std")]
#![allow(unsafe_code, reason = "ports implement an unsafe trait")]

mod flawed;
mod guide;
mod kernel;
mod port;
mod static_threads;

use crewpool::platform::Std;
use crewpool::platform::conformance::Suite;

#[test]
fn std_conforms_run_after_run() {
    static SUITE: Suite<Std> = Suite::new();
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| assert_eq!(SUITE.run(Std::new(), std::thread::sleep), Ok(())));
        }
    });
}
