//! Runs the checks, and holds what their threads share.

use core::cell::UnsafeCell;
use core::mem::MaybeUninit;
use core::ptr;
use core::sync::atomic::Ordering::SeqCst;
use core::time::Duration;

use portable_atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use super::Broken;
use super::check::{Check, Part};
use crate::platform::{Body, Entry, Instant, Lock, Platform, Wake, wait};

pub const LEAD: usize = 0;
pub const PARTNER: usize = 1;

/// The shortest sleep that the suite asks for.
pub const NAP: Duration = Duration::from_millis(1);
/// How long one check may take.
pub const PATIENCE: Duration = Duration::from_secs(10);
/// How often the caller looks at the lead. A whole number of most ticks, so that counting these
/// sleeps measures `PATIENCE` without the port's clock.
const GLANCE: Duration = Duration::from_millis(10);

/// What one run was given.
struct Setup<P> {
    platform: P,
    sleep: fn(Duration),
}

/// Everything that the suite's threads share. The atomics are all `SeqCst`: speed is no concern.
pub struct Stage<P: Platform> {
    threads: [P::Thread; 2],
    /// Written by the caller while no thread runs. `sleep` is then anyone's to read, and `platform`
    /// is used by one thread at a time: each lends it to the thread that it starts.
    setup: UnsafeCell<MaybeUninit<Setup<P>>>,
    running: AtomicBool,
    /// The index of the check in progress.
    current: AtomicUsize,
    /// Zero, or twice the index of the first check that failed, plus 2 if wrong or 3 if hung.
    verdict: AtomicUsize,
    /// Whether the caller's `spawn` has returned.
    pub watched: AtomicBool,
    /// The caller's `current_thread`.
    pub caller: AtomicPtr<()>,
    /// A signal that waits to be notified.
    pub posted: AtomicPtr<P::Signal>,
    /// How far a check has come, by its own count. Zero at its start.
    pub progress: AtomicUsize,
    pub locks: [P::Lock; 2],
    /// Whether a thread is at the point that a check is about. Lowered between checks.
    pub occupied: AtomicBool,
}

// SAFETY: `setup` is shared by the rule beside it, and `P` is `Send`. The rest is `Sync`.
unsafe impl<P: Platform> Sync for Stage<P> {}

impl<P: Platform> Stage<P> {
    pub const fn new() -> Self {
        Self {
            threads: [P::VACANT; 2],
            setup: UnsafeCell::new(MaybeUninit::uninit()),
            running: AtomicBool::new(false),
            current: AtomicUsize::new(0),
            verdict: AtomicUsize::new(0),
            watched: AtomicBool::new(false),
            caller: AtomicPtr::new(ptr::null_mut()),
            posted: AtomicPtr::new(ptr::null_mut()),
            progress: AtomicUsize::new(0),
            locks: [P::Lock::UNLOCKED; 2],
            occupied: AtomicBool::new(false),
        }
    }

    pub fn threads(&self) -> &[P::Thread] {
        &self.threads
    }

    /// The caller's side of a run.
    pub fn run(&'static self, platform: P, sleep: fn(Duration)) -> Result<(), Broken> {
        // A failed run never lowers the flag, since its threads still use the stage.
        while self.running.swap(true, SeqCst) {
            self.verdict()?;
            sleep(GLANCE);
        }
        // SAFETY: `running` keeps other callers out, and the last run reaped its threads.
        unsafe { (*self.setup.get()).write(Setup { platform, sleep }) };
        self.current.store(0, SeqCst);
        self.watched.store(false, SeqCst);
        self.caller.store(P::current_thread().cast_mut(), SeqCst);

        self.expect(self.spawn(LEAD))?;
        self.watched.store(true, SeqCst);
        self.watch_lead()?;
        self.expect(super::signals::work_for_caller(self))?;
        self.reap(LEAD);
        self.verdict()?;

        // SAFETY: it was written above, and every thread that used it is reaped.
        unsafe { (*self.setup.get()).assume_init_drop() };
        self.running.store(false, SeqCst);
        Ok(())
    }

    fn watch_lead(&self) -> Result<(), Broken> {
        for check in 0..Check::<P>::LAST {
            let ended = || self.current.load(SeqCst) > check || self.verdict().is_err();
            if !self.soon(ended) {
                self.record_failure(true);
            }
            self.verdict()?;
        }
        Ok(())
    }

    fn lead(&self) {
        for (index, check) in Check::<P>::all().iter().enumerate() {
            self.progress.store(0, SeqCst);
            self.current.store(index, SeqCst);
            if !self.play(check.lead) {
                return;
            }
        }
    }

    /// Plays a part, and says whether the run goes on.
    fn play(&self, part: Part<P>) -> bool {
        self.expect(part(self)).is_ok()
    }

    fn expect(&self, kept: bool) -> Result<(), Broken> {
        if !kept {
            self.record_failure(false);
        }
        self.verdict()
    }

    fn record_failure(&self, hung: bool) {
        let verdict = 2 * self.current.load(SeqCst) + 2 + usize::from(hung);
        let _first_wins = self.verdict.compare_exchange(0, verdict, SeqCst, SeqCst);
    }

    fn verdict(&self) -> Result<(), Broken> {
        let Some(verdict) = self.verdict.load(SeqCst).checked_sub(2) else { return Ok(()) };
        Err(Broken { rule: Check::<P>::all()[verdict / 2].rule, hung: verdict % 2 == 1 })
    }

    /// Fails the check and never returns, for a thread whose stack another may still point into.
    pub fn halt(&self) -> ! {
        self.record_failure(false);
        loop {
            self.sleep(PATIENCE);
        }
    }

    /// Sleeps without the port's help.
    pub fn sleep(&self, duration: Duration) {
        // SAFETY: checks run only once `setup` is written, and this field does not change then.
        let sleep = unsafe { (*self.setup.get().cast::<Setup<P>>()).sleep };
        // Unwinding from here could free a signal that another thread is about to notify.
        crate::panic::swallow(|| sleep(duration));
    }

    /// Whether `condition` comes true before the suite's patience runs out.
    pub fn soon(&self, condition: impl Fn() -> bool) -> bool {
        let glances = const { PATIENCE.as_millis() as u32 / GLANCE.as_millis() as u32 };
        (0..glances).any(|_| {
            condition() || {
                self.sleep(GLANCE);
                false
            }
        })
    }

    /// Whether the address lies within the slot.
    pub fn holds(&self, slot: usize, address: *const ()) -> bool {
        let start = ptr::from_ref(&self.threads[slot]).addr();
        address.addr().wrapping_sub(start) < size_of::<P::Thread>()
    }

    /// A copy of the platform, so that the thread started with it may use the original at once.
    fn platform(&self) -> P {
        // SAFETY: `setup` is written, and whoever started this thread is done with `platform`.
        unsafe { &(*self.setup.get().cast::<Setup<P>>()).platform }.clone()
    }

    /// Starts the thread of a vacant slot.
    pub fn spawn(&self, slot: usize) -> bool {
        // SAFETY: a stage runs only in a `static`. Each slot has one starter, which holds no lock
        // and reaps it before starting it again.
        unsafe { self.platform().spawn(&self.threads[slot], Entry::new(self, slot)) }.is_ok()
    }

    /// Waits for a thread that the caller started.
    pub fn reap(&self, slot: usize) {
        // SAFETY: only the slot's starter calls this, once for each `spawn` that succeeded.
        unsafe { P::reap(&self.threads[slot]) }
    }

    /// Starts a successor to the partner, which is the caller and then returns at once.
    pub fn replace_partner(&self) -> bool {
        // SAFETY: the caller is that slot's thread and holds no lock. The stage is in a `static`.
        unsafe { self.platform().replace(&self.threads[PARTNER], Entry::new(self, PARTNER)) }
            .is_ok()
    }

    /// Plays `part` while the partner plays its own. After a failure the partner may never end.
    pub fn with_partner(&self, part: impl FnOnce() -> bool) -> bool {
        let kept = self.spawn(PARTNER) && part();
        if kept {
            self.reap(PARTNER);
        }
        kept
    }

    /// Lets another thread notify `signal`, and waits on it.
    pub fn post_and_wait(&self, signal: &P::Signal, deadline: Option<Instant>) -> Wake {
        self.posted.store(ptr::from_ref(signal).cast_mut(), SeqCst);
        wait::<P>(signal, deadline)
    }
}

impl<P: Platform> Body for Stage<P> {
    fn run(&self, slot: usize) {
        if slot == LEAD {
            self.lead();
        } else {
            self.play(Check::<P>::all()[self.current.load(SeqCst)].partner);
        }
    }
}
