//! A [`Platform`](crewpool::platform::Platform) on which a model checker runs the real pool.
//!
//! Its [`engine`] is loom under `--cfg loom`, and shuttle under `--cfg shuttle`. Both run all
//! threads as coroutines on one real thread, so a plain `thread_local!` is shared by a whole run.

#[cfg(not(any(loom, shuttle)))]
compile_error!("run `.ci/run models`, which builds this with `--cfg loom` and `--cfg shuttle`");

#[cfg_attr(loom, path = "exhaustive.rs")]
#[cfg_attr(not(loom), path = "random.rs")]
pub mod engine;
mod platform;

use std::io::Write;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

pub use platform::{Model, assert_no_lock_is_held, live_workers};

/// Lets a value go to another modelled thread.
#[derive(Clone)]
pub struct OnOneRealThread<T>(pub T);

// SAFETY: all modelled threads run on the real one that started the model.
unsafe impl<T> Send for OnOneRealThread<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for OnOneRealThread<T> {}

/// Makes any panic end the process, since the pool would catch a failed assertion in a job and
/// carry on. Panics that are meant use `resume_unwind`, which calls no hook.
pub fn exit_on_panic(context: fn() -> String) {
    std::panic::set_hook(Box::new(move |panic| {
        // Loom's coroutines end with a panic that has no message.
        if panic.payload_as_str().is_none() {
            return;
        }
        // Not `eprintln!`, whose output a test harness holds back.
        let _ = writeln!(std::io::stderr(), "\n{panic}\nFAILED: {}", context());
        std::process::exit(1);
    }));
}

/// A task's waker, which calls `user_code` when it is woken and when it is dropped.
struct Task {
    woken: engine::Signal,
    user_code: fn(),
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.woken.notify();
        (self.user_code)();
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        (self.user_code)();
    }
}

/// Polls `future` once, with a new waker that only the future keeps. Gives its output, or the
/// signal that the waker notifies.
pub fn poll_once<F: Future>(
    future: std::pin::Pin<&mut F>,
    user_code: fn(),
) -> Result<F::Output, engine::Signal> {
    let woken = engine::Signal::default();
    let waker = Waker::from(Arc::new(Task { woken: woken.clone(), user_code }));
    let poll = future.poll(&mut Context::from_waker(&waker));
    // A return value leaks if a local's destructor panics.
    drop(waker);
    match poll {
        Poll::Ready(output) => Ok(output),
        Poll::Pending => Err(woken),
    }
}

/// Polls `future` each time that its latest waker is woken, and at no other.
pub fn block_on<F: Future>(future: F, user_code: fn()) -> F::Output {
    let mut future = pin!(future);
    loop {
        match poll_once(future.as_mut(), user_code) {
            Ok(output) => return output,
            Err(woken) => woken.wait(None),
        };
    }
}
