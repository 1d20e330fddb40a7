//! Checks of `spawn`, `reap`, `replace` and `current_thread`.

use core::hint::black_box;
use core::sync::atomic::Ordering::SeqCst;

use super::clock::INTERVAL;
use super::stage::{LEAD, NAP, PARTNER, Stage};
use crate::platform::Platform;

const REUSES: usize = 100;

/// Fails if `spawn` does not return while the entry runs.
pub fn runs_beside_caller<P: Platform>(stage: &Stage<P>) -> bool {
    stage.soon(|| stage.watched.load(SeqCst))
}

pub fn knows_lead_from_caller<P: Platform>(stage: &Stage<P>) -> bool {
    let caller = stage.caller.load(SeqCst);
    let deeper_in_the_stack: fn() -> *const () = black_box(|| black_box(P::current_thread()));
    stage.holds(LEAD, P::current_thread())
        && P::current_thread() == deeper_in_the_stack()
        && !stage.holds(LEAD, caller)
        && !stage.holds(PARTNER, caller)
}

/// Reaps a partner that is still running, and then one that has had time to end.
pub fn reap_waits<P: Platform>(stage: &Stage<P>) -> bool {
    let sleep_past_end = || {
        stage.sleep(INTERVAL * 2);
        true
    };
    stage.with_partner(|| true)
        && stage.progress.load(SeqCst) == 1
        && stage.with_partner(sleep_past_end)
        && stage.progress.load(SeqCst) == 2
}

/// Counts itself only at the end of a long life.
pub fn linger<P: Platform>(stage: &Stage<P>) -> bool {
    stage.sleep(INTERVAL);
    stage.progress.fetch_add(1, SeqCst);
    true
}

pub fn reuse_slot<P: Platform>(stage: &Stage<P>) -> bool {
    (1..=REUSES).all(|lives| stage.with_partner(|| true) && stage.progress.load(SeqCst) == lives)
}

/// Looks for signs that the slot's last thread is still there.
pub fn use_stack<P: Platform>(stage: &Stage<P>) -> bool {
    let life = stage.progress.load(SeqCst);
    let mut pattern = [!life; 16];
    black_box(&mut pattern);
    // Some lives sleep, so that the last thread and the kernel's own clean-up get to run.
    if life % 4 == 1 {
        stage.sleep(NAP);
    }
    black_box(&mut pattern).iter().all(|&word| word == !life)
        && stage.holds(PARTNER, P::current_thread())
        && stage.progress.fetch_add(1, SeqCst) == life
}

/// What `hand_over` adds to `progress`: once for the first thread, and once more when the slot's
/// last thread is done.
const STEPS_OF_HAND_OVER: usize = 2;

pub fn reap_covers_successor<P: Platform>(stage: &Stage<P>) -> bool {
    // As in a pool, nobody reaps the slot while its thread is being replaced.
    stage.with_partner(|| stage.soon(|| stage.occupied.load(SeqCst)))
        && stage.occupied.swap(false, SeqCst)
        && stage.progress.load(SeqCst) == STEPS_OF_HAND_OVER
}

pub fn hand_over<P: Platform>(stage: &Stage<P>) -> bool {
    let is_first = stage.progress.compare_exchange(0, 1, SeqCst, SeqCst).is_ok();
    if is_first && stage.replace_partner() {
        return true;
    }
    stage.occupied.store(true, SeqCst);
    stage.holds(PARTNER, P::current_thread()) && linger(stage)
}
