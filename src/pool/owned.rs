//! Pools on the heap, allocated once and sized at run time.

#![allow(unsafe_code, reason = "builds a pool in place, and lends it to its threads")]

use core::ops::Deref;
use core::time::Duration;
use core::{fmt, ptr};
use std::boxed::Box;
use std::sync::{Arc, Weak};

use super::Executor;
use crate::capacity::{HandleCapacity, Handles, NoTimers, TimerCapacity, Timers};
use crate::config::{Config, Count};
use crate::error::ConfigError;
use crate::handle::{Host, Lease};
use crate::platform::{Platform, Std};
use crate::queue::{Fifo, Handoff, Queue};
use crate::scheduler::{Parts, Scheduler};
use crate::sync::{Empty, Maybe};

/// A pool of `workers` threads, with room for 4,096 waiting jobs and as many handles.
/// When the queue is full, a submitter waits. To raise `workers` later, use [`OwnedPool::with_slots`].
///
/// # Errors
///
/// `workers` is zero or above 65,535.
pub fn fixed(workers: usize) -> Result<OwnedPool, ConfigError> {
    OwnedPool::new(Config::fixed(workers))
}

/// As [`fixed`] with one thread, so that jobs run one after another, in order.
///
/// # Errors
///
/// None today: the result is there to match the other presets.
pub fn single() -> Result<OwnedPool, ConfigError> {
    OwnedPool::new(Config::single())
}

/// A pool that starts a thread whenever none is free, up to `max`, and retires each after 60 idle
/// seconds. It has 4,096 handles and no queue: when all `max` are busy, a submitter waits.
///
/// # Errors
///
/// `max` is zero or above 65,535.
pub fn cached(max: usize) -> Result<CachedPool, ConfigError> {
    OwnedPool::new(Config::cached(max))
}

/// As [`fixed`], with room for 4,096 timers besides. See [`Config::scheduled`].
///
/// # Errors
///
/// `workers` is above 65,535.
pub fn scheduled(workers: usize) -> Result<ScheduledPool, ConfigError> {
    OwnedPool::new(Config::scheduled(workers))
}

/// What [`cached`] makes.
pub type CachedPool = OwnedPool<Handoff>;

/// What [`scheduled`] makes.
pub type ScheduledPool = OwnedPool<Fifo<4096>, Handles<4096>, Timers<4096>>;

/// A pool of [`Std`] threads that is allocated when it is made, and never again.
///
/// Its methods are those of [`Executor`]. Dropping it shuts it down, waits for its jobs, the delayed
/// ones too, and joins its threads. If one of its own jobs drops it, a helper thread does the waiting.
///
/// ```
/// use crewpool::{Config, OwnedPool, Priority};
///
/// let pool = OwnedPool::<Priority<100>>::new(Config::new().core(2).max(8))?;
/// pool.job(|| println!("urgent")).priority(9).execute()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct OwnedPool<
    Q: Queue = Fifo<4096>,
    H: HandleCapacity = Handles<4096>,
    T: TimerCapacity = NoTimers,
>(Arc<Scheduler<Self>>);

impl<Q: Queue, H: HandleCapacity, T: TimerCapacity> OwnedPool<Q, H, T> {
    /// Makes and starts a pool with as many worker slots as the configuration's maximum size.
    ///
    /// # Errors
    ///
    /// The configuration is invalid or beyond the pool's capacities.
    pub fn new(config: Config<Std>) -> Result<Self, ConfigError> {
        Self::with_slots(config.max_workers().min(Count::MAX.into()), config)
    }

    /// As [`new`](Self::new), with room for [`tune`](Executor::tune) to go up to `slots` workers.
    ///
    /// # Errors
    ///
    /// The configuration is invalid or beyond the pool's capacities, or `slots` is above 65,535.
    pub fn with_slots(slots: usize, config: Config<Std>) -> Result<Self, ConfigError> {
        if slots > Count::MAX.into() {
            return Err(ConfigError::TooManyWorkers {
                requested: slots,
                capacity: Count::MAX.into(),
            });
        }
        // Zeroed in place, since a pool can be larger than a stack.
        // SAFETY: a new scheduler is all zeros if its threads are, and `Maybe::None` is zero.
        let scheduler = unsafe { Arc::<Scheduler<Self>>::new_zeroed().assume_init() };
        let threads = Maybe::Some(Threads {
            slots: (0..slots).map(|_| Std::VACANT).collect(),
            pool: Arc::downgrade(&scheduler) as Weak<dyn Host>,
        });
        // SAFETY: nothing else uses the new allocation yet, and the old value owns nothing.
        unsafe { (&raw mut (*Arc::as_ptr(&scheduler).cast_mut()).threads).write(threads) };
        scheduler.set_seats(Maybe::Some((0..slots).map(|_| Empty::EMPTY).collect()));

        let pool = Self(scheduler);
        // SAFETY: only the pool itself and its threads keep this reference, and `drop` holds on to
        // the allocation until those have been reaped.
        unsafe { &*Arc::as_ptr(&pool.0) }.start(config)?;
        Ok(pool)
    }
}

impl<Q: Queue, H: HandleCapacity, T: TimerCapacity> Drop for OwnedPool<Q, H, T> {
    fn drop(&mut self) {
        self.0.shutdown();
        if self.0.wait_terminated(Duration::MAX).is_err() {
            // If even this thread cannot start, the pool leaks rather than be freed while in use.
            let scheduler = core::mem::ManuallyDrop::new(Arc::clone(&self.0));
            let _detached = std::thread::Builder::new().spawn(move || {
                if scheduler.wait_terminated(Duration::MAX).is_ok() {
                    drop(core::mem::ManuallyDrop::into_inner(scheduler));
                }
            });
        }
    }
}

pub struct Threads {
    slots: Box<[<Std as Platform>::Thread]>,
    pool: Weak<dyn Host>,
}

impl AsRef<[<Std as Platform>::Thread]> for Maybe<Threads> {
    #[inline]
    fn as_ref(&self) -> &[<Std as Platform>::Thread] {
        self.get().map_or(&[], |threads| &threads.slots)
    }
}

impl<S> Empty for Maybe<Box<[S]>> {
    const EMPTY: Self = Self::None;
}

impl<S> AsMut<[S]> for Maybe<Box<[S]>> {
    #[inline]
    fn as_mut(&mut self) -> &mut [S] {
        self.get_mut().map_or(&mut [], |seats| seats)
    }
}

impl<Q: Queue, H: HandleCapacity, T: TimerCapacity> Parts for OwnedPool<Q, H, T> {
    type Platform = Std;
    type Queue = Q;
    type Handles = H;
    type Timers = T;
    type Seats<S: Empty + Send> = Maybe<Box<[S]>>;
    type Threads = Maybe<Threads>;

    #[inline]
    fn lease(scheduler: &Scheduler<Self>) -> Option<Lease> {
        scheduler.threads.get()?.pool.upgrade().map(Lease::Owned)
    }
}

impl<Q: Queue, H: HandleCapacity, T: TimerCapacity> Deref for OwnedPool<Q, H, T> {
    type Target = Executor<Self>;

    #[inline]
    fn deref(&self) -> &Executor<Self> {
        // SAFETY: `Executor` is a transparent wrapper of `Scheduler`.
        unsafe { &*ptr::from_ref::<Scheduler<Self>>(&self.0).cast() }
    }
}

impl<Q: Queue, H: HandleCapacity, T: TimerCapacity> fmt::Debug for OwnedPool<Q, H, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Executor::fmt(self, f)
    }
}
