//! The platform of the standard library.

mod signal;

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fmt, format, ptr};

use super::{Backoff, Entry, Hosted, Instant, Platform, SpawnError, SpinLock, Wake};
use crate::panic::swallow;
use signal::Signal;

type Callback = Arc<dyn Fn(usize) + Send + Sync>;

/// Workers on [`std::thread`].
///
/// It allocates to count the CPUs when a pool starts, to start a thread, in a panic, and at the first
/// wait of a thread that `std::thread` did not start, the main thread included. Nothing else does.
///
/// ```
/// use crewpool::{Config, Pool, platform::Std};
///
/// static POOL: Pool<Std, 2> = Pool::new();
///
/// POOL.start(Config::new().platform(Std::new().name("resize").stack_size(256 * 1024)))?;
/// let name = POOL.submit(|| std::thread::current().name().map(String::from))?.join()?;
/// assert_eq!(name.as_deref(), Some("resize-0"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct Std {
    name: Option<Arc<str>>,
    stack_size: Option<usize>,
    on_start: Option<Callback>,
    on_stop: Option<Callback>,
}

impl Std {
    /// Threads named `crewpool-0`, `crewpool-1` and so on, with the default stack size.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names each thread `name`, a hyphen and its slot's number. No system takes a NUL in a name,
    /// so one appears as U+FFFD.
    #[must_use]
    pub fn name(mut self, name: impl AsRef<str>) -> Self {
        self.name = Some(name.as_ref().replace('\0', "\u{FFFD}").into());
        self
    }

    /// Gives each thread a stack of at least this many bytes.
    #[must_use]
    pub fn stack_size(mut self, bytes: usize) -> Self {
        // `std` rounds the size up to whole pages, and panics if that overflows.
        self.stack_size = Some(bytes.min(isize::MAX as usize));
        self
    }

    /// Calls `callback` with the slot's number on each new thread, before its first job. If it
    /// panics, the thread still works.
    #[must_use]
    pub fn on_start(mut self, callback: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.on_start = Some(Arc::new(callback));
        self
    }

    /// Calls `callback` with the slot's number on each thread that ends, after its last job.
    #[must_use]
    pub fn on_stop(mut self, callback: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.on_stop = Some(Arc::new(callback));
        self
    }

    /// The same moment on the clock of this platform's pools, for a deadline.
    #[inline]
    pub fn instant(moment: std::time::Instant) -> Instant {
        Instant::ZERO + moment.saturating_duration_since(*EPOCH)
    }

    /// Starts a thread in the slot. It first joins the slot's present thread, if there is one.
    fn start(&self, thread: &Thread, entry: Entry) -> Result<(), SpawnError> {
        let slot = entry.slot();
        let name = self.name.as_deref().unwrap_or("crewpool");
        let mut builder = thread::Builder::new().name(format!("{name}-{slot}"));
        if let Some(bytes) = self.stack_size {
            builder = builder.stack_size(bytes);
        }
        let (on_start, on_stop) = (self.on_start.clone(), self.on_stop.clone());
        let call = move |callback: Option<Callback>| {
            swallow(|| callback.into_iter().for_each(|callback| callback(slot)));
        };

        // Held until the new handle is stored, so that nobody finds the slot half filled.
        let mut handles = thread.handles();
        let started = builder.spawn({
            // SAFETY: the slot stays in place until this thread is reaped.
            let thread = unsafe { &*ptr::from_ref(thread) };
            move || {
                SLOT.set(thread);
                let predecessor = thread.handles().predecessor.take();
                join(predecessor);
                call(on_start);
                entry.run();
                call(on_stop);
            }
        });
        handles.predecessor = handles.current.replace(started.or(Err(SpawnError))?);
        Ok(())
    }
}

impl fmt::Debug for Std {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Std")
            .field("name", &self.name)
            .field("stack_size", &self.stack_size)
            .finish_non_exhaustive()
    }
}

/// A worker slot.
#[derive(Debug)]
pub struct Thread(Mutex<Handles>);

#[derive(Debug)]
struct Handles {
    current: Option<JoinHandle<()>>,
    predecessor: Option<JoinHandle<()>>,
}

impl Thread {
    fn handles(&self) -> MutexGuard<'_, Handles> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn join(handle: Option<JoinHandle<()>>) {
    // A worker contains every panic, so there is no error to pass on.
    let _ = handle.map(JoinHandle::join);
}

std::thread_local! {
    /// The slot of this thread, if it is a worker. It has no destructor, so it outlives all others.
    static SLOT: Cell<*const Thread> = const { Cell::new(ptr::null()) };
}

static EPOCH: LazyLock<std::time::Instant> = LazyLock::new(std::time::Instant::now);

impl Backoff for Std {
    fn yield_now() {
        thread::yield_now();
    }

    fn nap() {
        // ESP-IDF spins through any sleep that is shorter than a tick, of 10 ms by default.
        thread::sleep(Duration::from_micros(if cfg!(target_os = "espidf") { 10_000 } else { 20 }));
    }
}

// SAFETY: a thread is reaped by joining it, and it has joined the one that it replaced. `Signal`
// keeps the rules for signals, and `std::time::Instant` is monotonic.
unsafe impl Platform for Std {
    type Scale = Hosted;
    type Lock = SpinLock<Self>;
    type Thread = Thread;
    type Signal = Signal;

    const VACANT: Thread = Thread(Mutex::new(Handles { current: None, predecessor: None }));

    unsafe fn spawn(&self, thread: &Thread, entry: Entry) -> Result<(), SpawnError> {
        self.start(thread, entry)
    }

    unsafe fn reap(thread: &Thread) {
        let handle = thread.handles().current.take();
        join(handle);
    }

    unsafe fn replace(&self, thread: &Thread, entry: Entry) -> Result<(), SpawnError> {
        self.start(thread, entry)
    }

    #[inline]
    fn current_thread() -> *const () {
        SLOT.with(|slot| match slot.get() {
            none if none.is_null() => ptr::from_ref(slot).cast(),
            thread => thread.cast(),
        })
    }

    #[inline]
    fn with_signal<R>(wait: impl FnOnce(&Signal) -> R) -> R {
        wait(&Signal::new())
    }

    #[inline]
    unsafe fn wait(signal: &Signal, deadline: Option<Instant>) -> Wake {
        signal.wait(deadline)
    }

    #[inline]
    unsafe fn notify(signal: *const Signal) {
        // SAFETY: the caller's promise is the one asked for.
        unsafe { Signal::notify(signal) }
    }

    #[inline]
    fn now() -> Instant {
        Self::instant(std::time::Instant::now())
    }

    fn cpus() -> Option<NonZeroUsize> {
        thread::available_parallelism().ok()
    }

    fn yield_now() {
        thread::yield_now();
    }
}
