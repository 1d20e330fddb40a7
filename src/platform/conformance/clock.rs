//! Checks of `now` and `resolution`.
//!
//! A busy machine makes any one measurement too long, so an upper bound needs to hold only once in
//! several attempts.

use core::time::Duration;

use super::stage::{NAP, Stage};
use crate::platform::Platform;

/// How often to measure before an upper bound counts as broken.
pub const ATTEMPTS: u32 = 20;
/// Long enough for a wrong unit to stand out from a coarse tick.
pub const INTERVAL: Duration = Duration::from_millis(50);

/// Whether something that should take `INTERVAL` took at most twice that, rounding aside.
pub fn is_about_an_interval<P: Platform>(elapsed: Duration) -> bool {
    elapsed.saturating_sub(P::resolution().saturating_mul(2)) <= INTERVAL * 2
}

pub fn never_goes_back<P: Platform>(stage: &Stage<P>) -> bool {
    let mut latest = P::now();
    (0..2000).all(|reading| {
        if reading % 100 == 0 {
            stage.sleep(NAP);
        }
        core::mem::replace(&mut latest, P::now()) <= latest
    })
}

pub fn keeps_time<P: Platform>(stage: &Stage<P>) -> bool {
    (0..ATTEMPTS).any(|_| {
        let start = P::now();
        stage.sleep(INTERVAL);
        let elapsed = P::now() - start;
        // The system's own sleep may count a tick that had already begun.
        elapsed >= INTERVAL * 3 / 4 && is_about_an_interval::<P>(elapsed)
    })
}

pub fn admits_its_step<P: Platform>(_: &Stage<P>) -> bool {
    /// What reading the clock may itself take on a slow CPU.
    const READING: Duration = Duration::from_micros(250);
    /// Bounds the spin, for a simulated clock that moves only while everything sleeps.
    const MAX_READINGS: u32 = 1 << 20;

    (0..ATTEMPTS).any(|_| {
        let start = P::now();
        let step = (0..MAX_READINGS).map(|_| P::now() - start).find(|step| !step.is_zero());
        step.is_none_or(|step| step.saturating_sub(READING) <= P::resolution())
    })
}
