//! The rules of the pool, written once for every platform, queue and capacity.
//!
//! # Locks
//!
//! The *state* lock guards nearly everything, the back of the queue included. The *take* lock guards
//! the front of the queue and what workers count, so that a busy worker and a submitter never meet.
//! The order is state, take, then a handle's cell. No user code runs under any of them: decide
//! inside, act outside.
//!
//! # What always holds under the state lock
//!
//! 1. If a job is queued or a timer is set, a worker has really started, unless the pool is stopping.
//! 2. If a job is queued and a worker sleeps, another is on its way to the queue. `wake` has the argument.
//! 3. If a timer is set and a worker sleeps, one is the timekeeper or is on its way to the state lock.

mod admit;
mod backpressure;
mod control;
mod cruise;
mod lifecycle;
mod polling;
mod reject;
mod run;
mod seats;
mod seek;
mod stats;
mod timers;
mod tracked;
mod wake;

pub use admit::{Origin, Patience, Refusal, Terms};
pub use backpressure::RoomWaiter;
pub use control::RunState;
pub use seats::Seat;

use crate::capacity::{HandleCapacity, HandleLayout, TimerCapacity, TimerLayout};
use crate::config::{Count, Growth, Settings};
use crate::handle::{Cells, Lease};
use crate::job::{RawJob, Room};
use crate::observe::Hooks;
use crate::platform::{Platform, Traits};
use crate::queue::{Queue, QueueLayout, Storage};
use crate::sync::{Empty, Flag, Guard, Lines, Maybe, Mutex, Padded, Word};
use crate::timer::Agenda;
use control::Control;

/// The types that a pool is made of.
pub trait Parts: Sized + 'static {
    type Platform: Platform;
    type Queue: Queue;
    type Handles: HandleCapacity;
    type Timers: TimerCapacity;
    /// One `T` for each worker slot.
    type Seats<T: Empty + Send>: Empty + AsMut<[T]> + Send;
    /// The platform's storage for each worker slot.
    type Threads: AsRef<[<Self::Platform as Platform>::Thread]> + Send + Sync;

    /// Keeps a started pool alive for a handle.
    fn lease(scheduler: &Scheduler<Self>) -> Option<Lease>;
}

pub type JobRoom<S> = <<S as Parts>::Queue as QueueLayout>::Room;
pub type ResultRoom<S> = <<S as Parts>::Handles as HandleLayout>::Room;
pub type StoredJob<S> = RawJob<JobRoom<S>, ResultRoom<S>>;
pub type ScaleOf<S> = <<S as Parts>::Platform as Platform>::Scale;
type QueueOf<S> = <<S as Parts>::Queue as QueueLayout>::Storage<ScaleOf<S>, StoredJob<S>>;
type Back<S> = <QueueOf<S> as Storage<StoredJob<S>>>::Back;
type Front<S> = <QueueOf<S> as Storage<StoredJob<S>>>::Front;
type Seats<S> = <S as Parts>::Seats<Seat<StoredJob<S>>>;
type TimersOf<S> = <<S as Parts>::Timers as TimerLayout>::Storage<StoredJob<S>>;
type HandlesOf<S> = <<S as Parts>::Handles as HandleLayout>::Storage<<S as Parts>::Platform>;
type CellsOf<S> = Cells<<S as Parts>::Platform, ResultRoom<S>>;
type Locked<'a, S> = Guard<'a, <S as Parts>::Platform, State<S>>;

/// A pool.
// The large parts come last, so that a small CPU reaches the rest with short offsets.
#[repr(C)]
pub struct Scheduler<S: Parts> {
    shared: Padded<ScaleOf<S>, Shared<S>>,
    polling: Padded<ScaleOf<S>, Polling>,
    taking: Padded<ScaleOf<S>, Mutex<S::Platform, Taking<S>>>,
    state: Padded<ScaleOf<S>, Mutex<S::Platform, State<S>>>,
    queue: QueueOf<S>,
    handles: HandlesOf<S>,
    pub threads: S::Threads,
}

// User code never runs while the pool's state is half changed, so a panic cannot leave it so.
impl<S: Parts> core::panic::UnwindSafe for Scheduler<S> {}
impl<S: Parts> core::panic::RefUnwindSafe for Scheduler<S> {}

/// Written under the state lock, rarely, and read without it.
struct Shared<S: Parts> {
    control: Control,
    /// Whether there is another CPU to poll for.
    multicore: Flag,
    /// For the pool's [`Poller`](crate::sync::Poller)s, which write it without the lock.
    crowded_at: Word,
    /// See `settles_soon`, which also writes it without the lock.
    await_skips: Word,
    /// Whether a handle's waker seems to be running. Only a hint for `settles_soon`.
    in_waker: Flag,
    /// Whether `shutdown_now` was called, which the run state forgets at termination.
    stopped: Flag,
    earliest_timer: <S::Timers as TimerLayout>::Hint,
}

/// How polling workers and submitters know of each other. See `wake`.
struct Polling {
    pollers: Word,
    /// Whether a job would wake a worker, if nobody polled.
    sleepers: Flag,
}

/// What the state lock guards.
#[repr(C)]
pub struct State<S: Parts> {
    /// Whether a job goes straight to the queue if there is room. Set by `refresh`.
    open: bool,
    /// Whether workers may stay in `cruise`, and whether the keep-alive applies to them there.
    steady: bool,
    may_expire: bool,
    /// Whether a running worker has ever been given a job directly. `cruise` would not see it.
    uses_mailboxes: bool,
    /// Whether a worker has been woken for a job and has not looked for it yet.
    waking: bool,
    /// Workers that are counted, but whose thread may yet fail to start.
    unconfirmed: Count,
    peak_workers: Count,
    /// How many workers may poll at once.
    poll_limit: Count,
    peak_queued: usize,
    lines: Lines<S::Platform>,
    settings: Settings,
    /// These two are set only by calls that need them, so that firmware without such calls does not
    /// link the policies or periodic jobs.
    reject: Option<admit::Reject<S>>,
    run_periodic: Option<run::RunPeriodic<S>>,
    hooks: Maybe<&'static dyn Hooks>,
    /// `None` until the pool has started.
    platform: Maybe<S::Platform>,
    /// How often the pool has been found idle while someone waited for that.
    idle_epoch: usize,
    /// The thread that runs the terminated hook.
    tidier: usize,
    rejected: u64,
    discarded: u64,
    cancelled: u64,
    back: Back<S>,
    seats: Seats<S>,
    timers: TimersOf<S>,
}

/// What the take lock guards.
struct Taking<S: Parts> {
    /// Whether workers must go to the state lock between jobs, since they may have to leave.
    detour: bool,
    /// Whether someone waits for the pool to be idle.
    idle_wanted: bool,
    /// After how many more jobs to wake a blocked submitter, or zero for never.
    wake_blocked_after: u16,
    active: Count,
    peak_active: Count,
    peak_idle: Count,
    completed: u64,
    panicked: u64,
    times: <JobRoom<S> as Room>::Totals,
    front: Front<S>,
}

impl<S: Parts> AsMut<Lines<S::Platform>> for State<S> {
    #[inline]
    fn as_mut(&mut self) -> &mut Lines<S::Platform> {
        &mut self.lines
    }
}

impl<S: Parts> State<S> {
    #[inline]
    fn agenda(&mut self) -> Option<Agenda<'_, StoredJob<S>>> {
        S::Timers::agenda(&mut self.timers)
    }

    /// Timers that are set or running.
    #[inline]
    fn timer_count(&mut self) -> usize {
        self.agenda().map_or(0, |agenda| agenda.timers.len())
    }
}

impl<S: Parts> Scheduler<S> {
    const POLLS: bool = ScaleOf::<S>::POLLS;
    const HANDS_OFF: bool = S::Queue::CAPACITY == 0;

    /// All zeros, if `threads` is.
    pub const fn new(threads: S::Threads) -> Self {
        Self {
            shared: Padded::new(Shared {
                control: Control::NEW,
                multicore: Flag::lowered(),
                crowded_at: Word::zero(),
                await_skips: Word::zero(),
                in_waker: Flag::lowered(),
                stopped: Flag::lowered(),
                earliest_timer: Empty::EMPTY,
            }),
            polling: Padded::new(Polling { pollers: Word::zero(), sleepers: Flag::lowered() }),
            taking: Padded::new(Mutex::new(Taking {
                detour: false,
                idle_wanted: false,
                wake_blocked_after: 0,
                active: 0,
                peak_active: 0,
                peak_idle: 0,
                completed: 0,
                panicked: 0,
                times: JobRoom::<S>::NO_TIME,
                front: QueueOf::<S>::FRONT,
            })),
            state: Padded::new(Mutex::new(State {
                open: false,
                steady: false,
                may_expire: false,
                uses_mailboxes: false,
                waking: false,
                unconfirmed: 0,
                peak_workers: 0,
                poll_limit: 0,
                peak_queued: 0,
                lines: Lines::EMPTY,
                settings: Settings::ZERO,
                run_periodic: None,
                reject: None,
                hooks: Maybe::None,
                platform: Maybe::None,
                idle_epoch: 0,
                tidier: 0,
                rejected: 0,
                discarded: 0,
                cancelled: 0,
                back: QueueOf::<S>::BACK,
                seats: Empty::EMPTY,
                timers: Empty::EMPTY,
            })),
            queue: QueueOf::<S>::EMPTY,
            handles: Empty::EMPTY,
            threads,
        }
    }

    #[inline]
    pub fn run_state(&self) -> RunState {
        self.shared.control.run_state()
    }

    #[inline]
    pub fn cells(&self) -> Option<&CellsOf<S>> {
        S::Handles::cells(&self.handles)
    }

    #[inline]
    fn workers(&self) -> Count {
        self.shared.control.workers()
    }

    /// Workers that are sure to look at the queue.
    #[inline]
    fn confirmed(&self, state: &State<S>) -> Count {
        self.workers() - if S::Platform::SPAWN_CAN_FAIL { state.unconfirmed } else { 0 }
    }

    /// Whether workers are to leave without taking another job.
    #[inline]
    fn is_dismissing(&self, state: &State<S>) -> bool {
        self.run_state() >= RunState::Stop || self.confirmed(state) > state.settings.max
    }

    /// Sums up the run state, the count and the settings for the two fast paths, after any changed.
    fn refresh(&self, state: &mut State<S>) {
        let Settings { core, max, growth, .. } = state.settings;
        let enough = if growth == Growth::GrowFirst { max } else { core };
        state.open = self.run_state() == RunState::Running
            && self.workers() >= enough
            && self.confirmed(state) > 0;
        state.steady = false;
        self.taking.lock().detour = self.is_dismissing(state);
    }
}
