//! Ports that are `Std` but for one mistake, which the suite has to name.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use crewpool::platform::conformance::{Rule, Suite};
use crewpool::platform::{Entry, Hosted, Instant, Lock, Platform, SpawnError, Std, Wake};

type Thread = <Std as Platform>::Thread;
type Signal = <Std as Platform>::Signal;
type StdLock = <Std as Platform>::Lock;
type Spawned = Result<(), SpawnError>;

const TICK: Duration = Duration::from_millis(1);

/// What a flawed port may do differently. Each function has the contract of its namesake in
/// `Platform`, and is private to this file, which keeps that contract when calling it.
trait Flaw: 'static {
    const LOCKS: bool = true;
    const IN_INTERRUPT: bool = false;

    fn spawn(thread: &Thread, entry: Entry) -> Spawned {
        // SAFETY: the suite's promises are passed on.
        unsafe { Std::new().spawn(thread, entry) }
    }

    fn reap(thread: &Thread) {
        // SAFETY: the suite's promises are passed on.
        unsafe { Std::reap(thread) }
    }

    fn replace(_: Entry) -> Spawned {
        Err(SpawnError)
    }

    fn current_thread() -> *const () {
        Std::current_thread()
    }

    fn prepare(_: &Signal) {}

    fn wait(signal: &Signal, deadline: Option<Instant>) -> Wake {
        std_wait(signal, deadline)
    }

    fn notify(signal: *const Signal) {
        // SAFETY: the suite's promises are passed on.
        unsafe { Std::notify(signal) }
    }

    fn now() -> Instant {
        Std::now()
    }
}

struct NoFlaw;

impl Flaw for NoFlaw {}

struct Flawed<F>(PhantomData<fn(F)>);

impl<F> Clone for Flawed<F> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<F> Default for Flawed<F> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

struct FlawedLock<F>(StdLock, PhantomData<fn(F)>);

// SAFETY: untrue on purpose if `LOCKS` is false. The suite guards only atomics with it.
unsafe impl<F: Flaw> Lock for FlawedLock<F> {
    const UNLOCKED: Self = Self(StdLock::UNLOCKED, PhantomData);
    type Restore = Option<<StdLock as Lock>::Restore>;

    unsafe fn lock(&self) -> Self::Restore {
        // SAFETY: the caller's promises are passed on.
        F::LOCKS.then(|| unsafe { self.0.lock() })
    }

    unsafe fn unlock(&self, restore: Self::Restore) {
        // SAFETY: there is something to restore only if the lock was taken.
        restore.inspect(|&restore| unsafe { self.0.unlock(restore) });
    }
}

// SAFETY: untrue on purpose. Only the suite uses it, and stops at the first broken rule.
unsafe impl<F: Flaw> Platform for Flawed<F> {
    type Scale = Hosted;
    type Lock = FlawedLock<F>;
    type Thread = Thread;
    type Signal = Signal;

    const VACANT: Thread = Std::VACANT;

    unsafe fn spawn(&self, thread: &Thread, entry: Entry) -> Spawned {
        F::spawn(thread, entry)
    }

    unsafe fn reap(thread: &Thread) {
        F::reap(thread);
    }

    unsafe fn replace(&self, _: &Thread, entry: Entry) -> Spawned {
        F::replace(entry)
    }

    fn current_thread() -> *const () {
        F::current_thread()
    }

    fn with_signal<R>(wait: impl FnOnce(&Signal) -> R) -> R {
        Std::with_signal(|signal| {
            F::prepare(signal);
            wait(signal)
        })
    }

    unsafe fn wait(signal: &Signal, deadline: Option<Instant>) -> Wake {
        F::wait(signal, deadline)
    }

    unsafe fn notify(signal: *const Signal) {
        F::notify(signal);
    }

    fn now() -> Instant {
        F::now()
    }

    fn in_interrupt() -> bool {
        F::IN_INTERRUPT
    }
}

#[test]
fn without_a_flaw_the_port_conforms() {
    static SUITE: Suite<Flawed<NoFlaw>> = Suite::new();
    assert_eq!(SUITE.run(Flawed::default(), thread::sleep), Ok(()));
}

/// One test for each flaw: its name, the rule that it breaks, and what it does differently.
macro_rules! caught {
    ($($name:ident breaks $rule:ident, hung: $hung:literal { $($flaw:item)* })*) => {$(
        #[test]
        fn $name() {
            struct Mistake;
            impl Flaw for Mistake { $($flaw)* }
            static SUITE: Suite<Flawed<Mistake>> = Suite::new();

            let broken = SUITE.run(Flawed::default(), thread::sleep).unwrap_err();
            assert_eq!((broken.rule, broken.hung), (Rule::$rule, $hung));
            assert_eq!(SUITE.run(Flawed::default(), thread::sleep), Err(broken));
        }
    )*};
}

/// Waits for as long as `distort` makes of the time that is left.
fn wait_distorted(
    signal: &Signal,
    deadline: Option<Instant>,
    distort: fn(Duration) -> Duration,
) -> Wake {
    let now = Std::now();
    std_wait(signal, deadline.map(|deadline| now + distort(deadline - now)))
}

fn distorted_now(distort: fn(u64) -> u64) -> Instant {
    Instant::from_nanos(distort(Std::now().as_nanos()))
}

static ASLEEP: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether the thread has notified a signal since a flaw last looked.
    static HAS_NOTIFIED: Cell<bool> = const { Cell::new(false) };
    /// The signal that the thread made last.
    static OWN_SIGNAL: Cell<*const Signal> = const { Cell::new(std::ptr::null()) };
}

caught! {
    a_thread_that_never_runs breaks Spawn, hung: true {
        fn spawn(_: &Thread, _: Entry) -> Spawned {
            Ok(())
        }
    }

    an_identity_outside_the_slot breaks Identity, hung: false {
        fn current_thread() -> *const () {
            HAS_NOTIFIED.with(Cell::as_ptr).cast()
        }
    }

    an_identity_that_wanders breaks Identity, hung: false {
        fn current_thread() -> *const () {
            static CALLS: AtomicUsize = AtomicUsize::new(0);
            Std::current_thread().wrapping_byte_add(CALLS.fetch_add(1, SeqCst) % 2)
        }
    }

    threads_taken_for_interrupts breaks NotInterrupt, hung: false {
        const IN_INTERRUPT: bool = true;
    }

    a_clock_that_wraps breaks MonotonicClock, hung: false {
        fn now() -> Instant {
            distorted_now(|nanos| nanos % (1 << 22))
        }
    }

    a_clock_that_stands_still breaks ClockRate, hung: false {
        fn now() -> Instant {
            Instant::ZERO
        }
    }

    a_clock_that_runs_fast breaks ClockRate, hung: false {
        fn now() -> Instant {
            distorted_now(|nanos| nanos * 10)
        }
    }

    ticks_without_a_resolution breaks Resolution, hung: false {
        fn now() -> Instant {
            distorted_now(|nanos| nanos - nanos % 1_000_000)
        }
    }

    a_slot_released_while_its_thread_runs breaks Reap, hung: false {
        fn reap(_: &Thread) {}
    }

    a_reap_that_never_returns breaks Reap, hung: true {
        fn reap(_: &Thread) {
            loop {
                thread::park();
            }
        }
    }

    // As on FreeRTOS, where the idle task's late clean-up deletes the slot's next task.
    a_reused_slot_that_loses_its_thread breaks SlotReuse, hung: false {
        fn spawn(thread: &Thread, entry: Entry) -> Spawned {
            static SPAWNS: AtomicUsize = AtomicUsize::new(0);
            if SPAWNS.fetch_add(1, SeqCst) == 40 { Ok(()) } else { NoFlaw::spawn(thread, entry) }
        }
    }

    a_successor_outside_the_slot breaks Replace, hung: false {
        fn replace(entry: Entry) -> Spawned {
            thread::spawn(|| entry.run());
            Ok(())
        }
    }

    // As with a bare condition variable, which wakes only a thread that is already asleep.
    a_lost_early_wake_up breaks EarlyNotification, hung: false {
        fn notify(signal: *const Signal) {
            if ASLEEP.load(SeqCst) {
                NoFlaw::notify(signal);
            }
        }

        fn wait(signal: &Signal, deadline: Option<Instant>) -> Wake {
            ASLEEP.store(true, SeqCst);
            let wake = std_wait(signal, deadline);
            ASLEEP.store(false, SeqCst);
            wake
        }
    }

    a_deadline_checked_before_the_signal breaks EarlyNotification, hung: false {
        fn wait(signal: &Signal, deadline: Option<Instant>) -> Wake {
            match deadline {
                Some(deadline) if deadline <= Std::now() => Wake::TimedOut,
                deadline => std_wait(signal, deadline),
            }
        }
    }

    a_notification_left_over breaks FreshSignal, hung: false {
        fn notify(signal: *const Signal) {
            HAS_NOTIFIED.set(true);
            NoFlaw::notify(signal);
        }

        fn prepare(signal: &Signal) {
            if HAS_NOTIFIED.take() {
                NoFlaw::notify(signal);
            }
        }
    }

    a_timeout_rounded_down breaks FullTimeout, hung: false {
        fn wait(signal: &Signal, deadline: Option<Instant>) -> Wake {
            wait_distorted(signal, deadline, |left| TICK * left.as_millis() as u32)
        }
    }

    a_timeout_in_the_wrong_unit breaks PromptTimeout, hung: false {
        fn wait(signal: &Signal, deadline: Option<Instant>) -> Wake {
            wait_distorted(signal, deadline, |left| left * 3)
        }
    }

    a_long_timeout_that_overflows breaks Wake, hung: false {
        fn wait(signal: &Signal, deadline: Option<Instant>) -> Wake {
            wait_distorted(signal, deadline, |left| {
                TICK * left.as_nanos().div_ceil(TICK.as_nanos()) as u32
            })
        }
    }

    a_sleeper_that_is_not_woken breaks Wake, hung: true {
        fn prepare(signal: &Signal) {
            OWN_SIGNAL.set(signal);
        }

        fn notify(signal: *const Signal) {
            if OWN_SIGNAL.get() == signal {
                NoFlaw::notify(signal);
            }
        }
    }

    a_lock_that_lets_everyone_in breaks Exclusion, hung: false {
        const LOCKS: bool = false;
    }

    signals_only_for_workers breaks ForeignThread, hung: false {
        fn wait(signal: &Signal, deadline: Option<Instant>) -> Wake {
            let is_worker = thread::current().name().unwrap_or("").starts_with("crewpool");
            if is_worker { std_wait(signal, deadline) } else { Wake::TimedOut }
        }
    }
}

fn std_wait(signal: &Signal, deadline: Option<Instant>) -> Wake {
    // SAFETY: a thread of `Std` may always block.
    unsafe { Std::wait(signal, deadline) }
}
