//! Checks of `with_signal`, `wait` and `notify`.

use core::ptr;
use core::sync::atomic::Ordering::SeqCst;
use core::time::Duration;

use super::clock::{ATTEMPTS, INTERVAL, is_about_an_interval};
use super::stage::{NAP, PATIENCE, Stage};
use crate::platform::{Instant, Platform, Wake, wait};

/// Waits that a careless conversion to 32 bits of some unit turns into none at all.
const LONG_WAITS: [Option<Duration>; 6] = [
    None,
    Some(Duration::from_micros(1 << 32)),
    Some(Duration::from_millis(1 << 31)),
    Some(Duration::from_millis(1 << 32)),
    Some(Duration::from_secs(1 << 32)),
    Some(Duration::MAX),
];
const RACES: u32 = 100;

fn notified_before_wait<P: Platform>(deadline: Option<Instant>) -> bool {
    P::with_signal(|signal| {
        // SAFETY: this is the signal's one notification, and it is over before the signal is.
        unsafe { P::notify(signal) };
        wait::<P>(signal, deadline) == Wake::Notified
    })
}

fn times_out<P: Platform>(deadline: Instant) -> bool {
    P::with_signal(|signal| wait::<P>(signal, Some(deadline))) == Wake::TimedOut
        && P::now() >= deadline
}

pub fn keeps_early_notification<P: Platform>(_: &Stage<P>) -> bool {
    // Those with a deadline come first, so that a loss shows as a timeout rather than a hang.
    [Some(P::now() + INTERVAL), Some(Instant::ZERO), None]
        .into_iter()
        .all(notified_before_wait::<P>)
}

pub fn starts_fresh<P: Platform>(_: &Stage<P>) -> bool {
    notified_before_wait::<P>(Some(Instant::ZERO)) && times_out::<P>(Instant::ZERO)
}

pub fn waits_in_full<P: Platform>(_: &Stage<P>) -> bool {
    // Most fall between two ticks, where rounding down shows.
    const MICROS: [u32; 8] = [0, 1, 400, 999, 1000, 1500, 7900, 25_100];
    MICROS.iter().all(|&micros| times_out::<P>(P::now() + Duration::from_micros(micros.into())))
}

pub fn times_out_promptly<P: Platform>(_: &Stage<P>) -> bool {
    (0..ATTEMPTS).any(|_| {
        let start = P::now();
        times_out::<P>(start + INTERVAL) && is_about_an_interval::<P>(P::now() - start)
    })
}

/// Waits for a signal to be posted, calls `before`, and notifies it.
fn notify_posted<P: Platform>(stage: &Stage<P>, before: impl FnOnce() -> bool) -> bool {
    // Polling for a moment first lets a second core notify just as the wait begins.
    const POLLS: u32 = 200;
    while (0..POLLS).all(|_| stage.posted.load(SeqCst).is_null()) {
        stage.sleep(NAP);
    }
    let kept = before();
    let signal = stage.posted.swap(ptr::null_mut(), SeqCst);
    stage.progress.fetch_add(1, SeqCst);
    // SAFETY: a check has one notifier, and whoever posts a signal stays until it is notified.
    unsafe { P::notify(signal) };
    kept
}

/// Halts unless the wait ended by notification number `count`, which may otherwise be yet to come.
fn insist_on_notification<P: Platform>(stage: &Stage<P>, wake: Wake, count: usize) {
    if wake != Wake::Notified || stage.progress.load(SeqCst) != count {
        stage.halt();
    }
}

pub fn sleep_until_notified<P: Platform>(stage: &Stage<P>) -> bool {
    stage.with_partner(|| {
        for (count, timeout) in (1..).zip(&LONG_WAITS) {
            P::with_signal(|signal| {
                let wake = stage.post_and_wait(signal, timeout.map(|timeout| P::now() + timeout));
                insist_on_notification(stage, wake, count);
            });
        }
        true
    })
}

pub fn notify_sleeper<P: Platform>(stage: &Stage<P>) -> bool {
    // Notifying a signal of its own meanwhile must not wake the sleeper.
    let decoy = || {
        stage.sleep(NAP * 5);
        let kept = notified_before_wait::<P>(Some(Instant::ZERO));
        stage.sleep(NAP * 5);
        kept
    };
    LONG_WAITS.iter().all(|_| notify_posted(stage, decoy))
}

/// Waits as a pool does: after a timeout, once more for a notification that is under way.
pub fn race_waits<P: Platform>(stage: &Stage<P>) -> bool {
    stage.with_partner(|| {
        for (count, round) in (1..).zip(0..RACES) {
            P::with_signal(|signal| {
                // From no time at all to just past the partner's nap.
                let deadline = P::now() + NAP / 8 * (round % 10);
                let wake = match stage.post_and_wait(signal, Some(deadline)) {
                    Wake::TimedOut => wait::<P>(signal, None),
                    notified => notified,
                };
                insist_on_notification(stage, wake, count);
            });
        }
        true
    })
}

pub fn race_notifications<P: Platform>(stage: &Stage<P>) -> bool {
    (0..RACES).all(|_| notify_posted(stage, || true))
}

pub fn notify_caller<P: Platform>(stage: &Stage<P>) -> bool {
    let let_it_fall_asleep = || {
        stage.sleep(NAP * 5);
        true
    };
    let kept = notify_posted(stage, let_it_fall_asleep);
    stage.occupied.store(true, SeqCst);
    // The caller now has to reap a thread that still runs, at whatever priority.
    stage.sleep(NAP * 5);
    kept
}

/// The caller's part. Nobody watches it, so each wait has a deadline.
pub fn work_for_caller<P: Platform>(stage: &Stage<P>) -> bool {
    let woken_by_lead = |signal: &P::Signal| {
        let wake = stage.post_and_wait(signal, Some(P::now() + PATIENCE));
        let kept = wake == Wake::Notified && stage.progress.load(SeqCst) == 1;
        // Whatever `wait` said, the signal has to outlive the lead's use of it.
        while !stage.occupied.swap(false, SeqCst) {
            stage.sleep(NAP);
        }
        kept
    };
    !P::in_interrupt()
        && starts_fresh(stage)
        && waits_in_full(stage)
        && P::with_signal(woken_by_lead)
}
