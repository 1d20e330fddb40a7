//! Waits that signal handlers interrupt.

use std::os::unix::thread::JoinHandleExt;
use std::thread;
use std::time::Duration;

use crewpool::platform::{Platform, Wake};

use crate::Posix;

#[test]
fn a_signal_handler_does_not_end_a_wait() {
    extern "C" fn ignore(_: libc::c_int) {}
    // SAFETY: the handler does nothing. Without `SA_RESTART`, it makes a wait fail with `EINTR`.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = ignore as *const () as usize;
        assert_eq!(libc::sigaction(libc::SIGUSR1, &action, std::ptr::null_mut()), 0);
    }

    let waiter = thread::spawn(|| {
        let deadline = Posix::now() + Duration::from_millis(200);
        // SAFETY: a thread may always block.
        let wake = Posix::with_signal(|signal| unsafe { Posix::wait(signal, Some(deadline)) });
        (wake, Posix::now() >= deadline)
    });
    while !waiter.is_finished() {
        // SAFETY: the thread has not been joined.
        unsafe { libc::pthread_kill(waiter.as_pthread_t(), libc::SIGUSR1) };
        thread::sleep(Duration::from_millis(1));
    }
    assert_eq!(waiter.join().unwrap(), (Wake::TimedOut, true));
}
