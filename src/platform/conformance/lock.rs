//! The check of a port's lock.
//!
//! Nobody may sleep under a lock. So the lead holds it nearly all the time, and the partner keeps
//! waking up to try it: from another core, or by preempting the lead.

use core::hint::black_box;
use core::sync::atomic::Ordering::SeqCst;

use super::stage::{NAP, Stage};
use crate::platform::{Lock, Platform};

const INTRUSIONS: usize = 30;

fn holding<L: Lock, R>(lock: &L, action: impl FnOnce() -> R) -> R {
    // SAFETY: callers nest different locks only, and their actions neither sleep nor unwind.
    unsafe {
        let restore = lock.lock();
        let result = action();
        lock.unlock(restore);
        result
    }
}

/// Holds the lock for a moment, and says whether nobody else did.
fn visit_alone<P: Platform>(stage: &Stage<P>) -> bool {
    let [outer, inner] = &stage.locks;
    holding(outer, || {
        let alone = !stage.occupied.swap(true, SeqCst);
        holding(inner, P::now);
        for step in 0..200 {
            black_box(step);
        }
        stage.occupied.swap(false, SeqCst) && alone
    })
}

pub fn occupy<P: Platform>(stage: &Stage<P>) -> bool {
    /// Ends a stretch even if the clock stands still while this thread runs.
    const MAX_VISITS: u32 = 20_000;

    stage.with_partner(|| {
        while stage.progress.load(SeqCst) == 0 {
            let pause = P::now() + NAP * 5;
            if !(0..MAX_VISITS).take_while(|_| P::now() < pause).all(|_| visit_alone(stage)) {
                return false;
            }
            // Without time slices, the partner runs only now.
            stage.sleep(NAP);
        }
        true
    })
}

pub fn intrude<P: Platform>(stage: &Stage<P>) -> bool {
    let kept = (0..INTRUSIONS).all(|_| {
        stage.sleep(NAP);
        visit_alone(stage)
    });
    stage.progress.store(1, SeqCst);
    kept
}
