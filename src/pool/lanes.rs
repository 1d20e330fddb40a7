//! Sharing items out among workers.
//!
//! The items never enter the queue. A few scoped jobs, the *lanes*, draw them from the iterator in
//! batches, so any number of items goes through a queue of any size.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use heapless::{Deque, Vec};
use spin::mutex::SpinMutex;

use super::scope::Need;
use super::{Executor, Scope, Shape};
use crate::panic::contain;
use crate::scheduler::Scheduler;
use crate::sync::{Flag, Key, Word, fence};

/// A batch is at most this fraction of a lane's share of what is left, so that lanes end together
/// even if items differ much in cost.
const BATCHES_PER_LANE: usize = 16;

/// How many batches of results a lane of `map` keeps while an earlier one is not ready.
const RUNS_AHEAD: usize = 8;

impl<S: Shape> Executor<S> {
    /// Runs `lane` as a scoped job. Each lane may call its argument to start more, up to `most`.
    /// If one panics, `abandon` is to stop the others.
    pub(super) fn in_lanes(
        &self,
        most: usize,
        abandon: impl Fn() + Sync,
        lane: impl Fn(&dyn Fn()) + Sync,
    ) {
        // A lane that the pool refused runs on the caller, where user code may wait for room. Helpers
        // could then fill every worker while they wait for that lane.
        let on_worker = || self.scheduler.current_slot().is_some();
        let crew = Crew {
            started: Word::zero(),
            most,
            lane: &|recruit| {
                if let Err(panic) = contain(|| lane(if on_worker() { recruit } else { &|| () })) {
                    abandon();
                    panic.resume();
                }
            },
        };
        self.scope(|scope| crew.start(scope, Need::MustRun));
    }
}

struct Crew<'a> {
    started: Word,
    most: usize,
    lane: &'a (dyn Fn(&dyn Fn()) + Sync),
}

impl Crew<'_> {
    fn start<'scope, S: Shape>(&'scope self, scope: &'scope Scope<'scope, '_, S>, need: Need) {
        if self.started.fetch_add(1, Relaxed) < self.most {
            // Each recruits two, so that a large pool is at work after a few steps.
            scope.spawn_if(need, move || {
                (self.lane)(&|| (0..2).for_each(|_| self.start(scope, Need::MayBeDropped)))
            });
        }
    }
}

/// The items, which lanes take turns to draw from.
///
/// The iterator is user code and may be slow, so the turn is no lock of the pool's: a lane that finds
/// it taken polls briefly and then sleeps.
pub(super) struct Source<'a, S: Shape, I> {
    scheduler: &'a Scheduler<S>,
    lanes: usize,
    /// The items not yet drawn, and how many have been. Only ever tried.
    items: SpinMutex<(Option<I>, usize)>,
    sleepers: Word,
    abandoned: Flag,
}

/// The results so far. Only the lane that has result number `next` touches the collection.
pub(super) struct Sink<C> {
    collection: SpinMutex<C>,
    next: Word,
}

impl<C> Sink<C> {
    pub fn new(collection: C) -> Self {
        Self { collection: SpinMutex::new(collection), next: Word::zero() }
    }

    pub fn into_collection(self) -> C {
        self.collection.into_inner()
    }
}

impl<'a, S: Shape, I> Source<'a, S, I> {
    pub fn new(scheduler: &'a Scheduler<S>, lanes: usize, items: I) -> Self {
        Self {
            scheduler,
            lanes,
            items: SpinMutex::new((Some(items), 0)),
            sleepers: Word::zero(),
            abandoned: Flag::lowered(),
        }
    }

    /// Waits until `attempt` gives a value, or another lane has panicked.
    fn wait_for<T>(&self, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
        let mut got = None;
        let mut done = || {
            self.abandoned.get() || {
                got = attempt();
                got.is_some()
            }
        };
        if !done() && !self.scheduler.poller().finds(&mut done) {
            self.sleepers.fetch_add(1, Relaxed);
            // Pairs with the fence in `wake`: this sees the change, or that sees the sleeper.
            fence(SeqCst);
            self.scheduler.wait_until(Key::of(self), done);
            self.sleepers.fetch_sub(1, Relaxed);
        }
        got
    }

    fn wake(&self) {
        fence(SeqCst);
        if self.sleepers.load(Relaxed) > 0 {
            self.scheduler.wake(Key::of(self));
        }
    }

    pub fn abandon(&self) {
        self.abandoned.set(true);
        self.wake();
    }
}

/// What a lane learns when it draws a batch.
struct Drawn {
    /// The position of the batch's first item.
    first: usize,
    more: bool,
}

impl<S: Shape, I: Iterator> Source<'_, S, I> {
    /// Fills the empty `batch` with up to `most` items.
    fn draw<const N: usize>(&self, batch: &mut Vec<I::Item, N>, most: usize) -> Option<Drawn> {
        let mut turn = self.wait_for(|| self.items.try_lock())?;
        let (remaining, drawn) = &mut *turn;
        // Taken out meanwhile, so that an iterator which panics or ends is not asked again.
        if let Some(mut items) = remaining.take() {
            let wanted = (items.size_hint().0 / (self.lanes * BATCHES_PER_LANE)).clamp(1, most);
            batch.extend(items.by_ref().take(wanted));
            *remaining = (batch.len() == wanted && items.size_hint().1 != Some(0)).then_some(items);
        }
        let result = Drawn { first: *drawn, more: remaining.is_some() };
        *drawn = drawn.wrapping_add(batch.len());
        drop(turn);
        self.wake();
        Some(result)
    }

    #[inline(never)]
    pub fn drain<const N: usize>(&self, recruit: &dyn Fn(), function: &impl Fn(I::Item)) {
        let mut recruit = Some(recruit);
        let mut batch = Vec::<_, N>::new();
        while let Some(Drawn { more, .. }) = self.draw(&mut batch, N) {
            recruit.take().filter(|_| more).into_iter().for_each(|recruit| recruit());
            batch.drain(..).for_each(function);
            if !more {
                break;
            }
        }
    }

    /// A lane works ahead while it has room for results, and so rarely waits for a slower one.
    #[inline(never)]
    pub fn drain_in_order<const N: usize, T, C: Extend<T>>(
        &self,
        recruit: &dyn Fn(),
        function: &impl Fn(I::Item) -> T,
        sink: &Sink<C>,
    ) {
        let mut recruit = Some(recruit);
        let mut batch = Vec::<_, N>::new();
        let mut results = Vec::<T, N>::new();
        // The position and length of each batch in `results`.
        let mut runs = Deque::<(usize, usize), RUNS_AHEAD>::new();
        loop {
            let Some(Drawn { first, more }) = self.draw(&mut batch, N / 2) else { return };
            recruit.take().filter(|_| more).into_iter().for_each(|recruit| recruit());
            runs.extend((!batch.is_empty()).then_some((first, batch.len())));
            results.extend(batch.drain(..).map(function));
            while let Some(&(first, len)) = runs.front() {
                // Acquire pairs with the Release below, after which the collection is free.
                let my_turn =
                    || (sink.next.load(Acquire) == first).then(|| sink.collection.try_lock())?;
                let must_wait = !more || results.len() > N / 2 || runs.is_full();
                let Some(mut collection) =
                    (if must_wait { self.wait_for(my_turn) } else { my_turn() })
                else {
                    break;
                };
                collection.extend(results.drain(..len));
                drop(collection);
                sink.next.store(first.wrapping_add(len), Release);
                self.wake();
                runs.pop_front();
            }
            if !more {
                return;
            }
        }
    }
}
