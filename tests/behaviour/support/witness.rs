//! Jobs, hooks and wakers that record what happens to them.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};

use crewpool::{Hooks, JobReport};

use super::platform::check_unlocked;
use super::world::{Gate, forever, settle, state};

/// Adds to the world's log.
pub fn note(event: impl Display) {
    check_unlocked("user code");
    state().notes.push(event.to_string());
}

/// Empties the log once the world is at rest.
pub fn notes() -> Vec<String> {
    settle();
    std::mem::take(&mut state().notes)
}

pub fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

/// What [`notes`] gives if nothing has happened.
pub const NOTHING: [&str; 0] = [];

pub fn noting(event: impl Display + Send + 'static) -> impl FnOnce() + Send {
    move || note(event)
}

/// A job that notes its start, and then waits.
pub fn held(event: impl Display + Send + 'static, gate: Gate) -> impl FnOnce() + Send {
    move || {
        note(event);
        gate.wait();
    }
}

/// Panics without printing anything.
pub fn fail<T>(message: &'static str) -> T {
    resume_unwind(Box::new(message))
}

/// The message that `call` gives to [`fail`].
#[track_caller]
pub fn panic_of<T>(call: impl FnOnce() -> T) -> &'static str {
    let panic = catch_unwind(AssertUnwindSafe(call)).err().expect("the call panics");
    *panic.downcast().unwrap_or_else(|other| resume_unwind(other))
}

/// Calls a function when it is dropped.
pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

/// How often a job has run, and how often its captures have been dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fate {
    pub runs: usize,
    pub drops: usize,
}

pub const PENDING: Fate = Fate { runs: 0, drops: 0 };
pub const RAN: Fate = Fate { runs: 1, drops: 1 };
pub const DROPPED: Fate = Fate { runs: 0, drops: 1 };

/// Follows the [`Fate`] of a job.
#[derive(Clone, Copy)]
pub struct Probe(&'static [AtomicUsize; 2]);

impl Probe {
    pub fn new() -> Self {
        Self(forever(Default::default()))
    }

    pub fn job(self) -> impl FnMut() + Send + 'static {
        let [runs, drops] = self.0;
        let capture = OnDrop(move || {
            check_unlocked("a destructor");
            drops.fetch_add(1, SeqCst);
        });
        move || {
            let _whole = &capture;
            check_unlocked("a job");
            runs.fetch_add(1, SeqCst);
        }
    }

    /// Its fate once the world is at rest.
    pub fn fate(self) -> Fate {
        settle();
        Fate { runs: self.0[0].load(SeqCst), drops: self.0[1].load(SeqCst) }
    }
}

/// Hooks that pass a description of each call to a function.
struct Described<F>(F);

impl<F: Fn(&str) + Sync> Hooks for Described<F> {
    fn before_job(&self, _: usize) {
        (self.0)("before");
    }

    fn after_job(&self, report: &JobReport<'_>) {
        (self.0)(&report.failure.map_or("after".into(), |failure| format!("after {failure:?}")));
    }

    fn terminated(&self) {
        (self.0)("terminated");
    }
}

/// Hooks that note each call, and then pass its description to `react`.
pub fn hooks_that(react: impl Fn(&str) + Sync + 'static) -> &'static dyn Hooks {
    forever(Described(move |call: &str| {
        note(call);
        react(call);
    }))
}

pub fn noting_hooks() -> &'static dyn Hooks {
    hooks_that(|_| ())
}

struct Calls<F>(F);

impl<F: Fn()> Wake for Calls<F> {
    fn wake(self: Arc<Self>) {
        (self.0)();
    }
}

/// Polls once, with a waker that calls `wake`.
pub fn poll_with<F: Future + Unpin>(
    future: &mut F,
    wake: impl Fn() + Send + Sync + 'static,
) -> Poll<F::Output> {
    let dropped = OnDrop(|| check_unlocked("a waker's destructor"));
    let waker = Waker::from(Arc::new(Calls(move || {
        let _whole = &dropped;
        wake();
    })));
    Pin::new(future).poll(&mut Context::from_waker(&waker))
}

/// Polls once, with a waker that notes `name`.
pub fn poll<F: Future + Unpin>(future: &mut F, name: &'static str) -> Poll<F::Output> {
    poll_with(future, move || note(name))
}
