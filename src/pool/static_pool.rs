//! The pool that lives in a `static`.

use core::fmt;
use core::ops::Deref;

use super::Executor;
use crate::capacity::{HandleCapacity, NoTimers, TimerCapacity};
use crate::config::{Config, Count};
use crate::error::ConfigError;
use crate::handle::Lease;
use crate::observe::Memory;
use crate::platform::{Platform, Scale};
use crate::queue::{Fifo, Queue};
use crate::scheduler::{Parts, Scheduler};
use crate::sync::Empty;

/// A thread pool whose `size_of` is all the memory that it will ever use.
///
/// It has room for `WORKERS` threads of the platform `P`, the queue `Q`, the [handles](crate::Handles)
/// `H` and the [timers](crate::Timers) `T`. By default it has no timers, and 1,024 handles on a
/// desktop but none on a microcontroller. Its methods are those of [`Executor`].
///
/// ```
/// use crewpool::{Config, Fifo, Pool, platform::Std};
///
/// static POOL: Pool<Std, 4, Fifo<256>> = Pool::new();
///
/// POOL.start(Config::new().core(2).max(4))?;
/// assert_eq!(POOL.submit(|| 6 * 7)?.join()?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Pool<
    P: Platform,
    const WORKERS: usize,
    Q: Queue = Fifo<256>,
    H: HandleCapacity = <<P as Platform>::Scale as Scale>::Handles,
    T: TimerCapacity = NoTimers,
>(Executor<Self>);

impl<P: Platform, const WORKERS: usize, Q: Queue, H: HandleCapacity, T: TimerCapacity>
    Pool<P, WORKERS, Q, H, T>
{
    /// The pool's bytes by part, so that a budget can be checked at compile time.
    ///
    /// ```
    /// use crewpool::{Fifo, Handles, Pool, platform::Std};
    ///
    /// type Workshop = Pool<Std, 4, Fifo<64>, Handles<16>>;
    /// const _: () = assert!(Workshop::MEMORY.total <= 16 * 1024);
    /// ```
    pub const MEMORY: Memory = Scheduler::<Self>::MEMORY;

    /// A pool that has not started. It is all zeros, so a `static` takes no room in the binary.
    pub const fn new() -> Self {
        const {
            assert!(
                WORKERS > 0 && WORKERS <= Count::MAX as usize,
                "a pool has from 1 to 65,535 worker slots"
            )
        };
        Self(Executor { scheduler: Scheduler::new([P::VACANT; WORKERS]) })
    }

    /// Opens the pool for jobs. Workers start with the first jobs, unless [`Config::prestart`] is set.
    ///
    /// # Errors
    ///
    /// The configuration is invalid or beyond the pool's capacities, or the pool was started before.
    #[inline]
    pub fn start(&'static self, config: Config<P>) -> Result<(), ConfigError> {
        self.0.scheduler.start(config)
    }

    /// What the platform keeps in each worker slot, for instance to read a stack's high-water mark.
    pub fn threads(&self) -> &[P::Thread] {
        &self.0.scheduler.threads
    }
}

impl<P: Platform, const WORKERS: usize, Q: Queue, H: HandleCapacity, T: TimerCapacity> Parts
    for Pool<P, WORKERS, Q, H, T>
{
    type Platform = P;
    type Queue = Q;
    type Handles = H;
    type Timers = T;
    type Seats<S: Empty + Send> = [S; WORKERS];
    type Threads = [P::Thread; WORKERS];

    #[inline]
    #[allow(unsafe_code, reason = "recovers the lifetime that `start` was given")]
    fn lease(scheduler: &Scheduler<Self>) -> Option<Lease> {
        // SAFETY: a pool can only be started through a `&'static`.
        scheduler.has_started().then(|| Lease::Static(unsafe { &*core::ptr::from_ref(scheduler) }))
    }
}

impl<P: Platform, const WORKERS: usize, Q: Queue, H: HandleCapacity, T: TimerCapacity> Deref
    for Pool<P, WORKERS, Q, H, T>
{
    type Target = Executor<Self>;

    #[inline]
    fn deref(&self) -> &Executor<Self> {
        &self.0
    }
}

impl<P: Platform, const WORKERS: usize, Q: Queue, H: HandleCapacity, T: TimerCapacity> Default
    for Pool<P, WORKERS, Q, H, T>
{
    fn default() -> Self {
        Self::new()
    }
}

impl<P: Platform, const WORKERS: usize, Q: Queue, H: HandleCapacity, T: TimerCapacity> fmt::Debug
    for Pool<P, WORKERS, Q, H, T>
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
