//! The checks in order. Each relies only on rules that come before its own.

use super::stage::Stage;
use super::{Rule, clock, lock, signals, threads};
use crate::platform::Platform;

const COUNT: usize = 17;

/// One thread's part in a check. It returns whether the port kept the rule.
pub type Part<P> = fn(&Stage<P>) -> bool;

/// How one rule is checked.
pub struct Check<P: Platform> {
    pub rule: Rule,
    pub lead: Part<P>,
    /// Runs each time that the lead starts its partner.
    pub partner: Part<P>,
}

impl<P: Platform> Check<P> {
    /// The caller joins in for the last check, so there is no watching it.
    pub const LAST: usize = COUNT - 1;

    /// The table stays in flash: a copy would take much of a small stack.
    pub fn all() -> &'static [Self; COUNT] {
        &Self::ALL
    }

    const ALL: [Self; COUNT] = [
        Self::alone(Rule::Spawn, threads::runs_beside_caller),
        Self::alone(Rule::Identity, threads::knows_lead_from_caller),
        Self::alone(Rule::NotInterrupt, |_| !P::in_interrupt() && P::may_block()),
        Self::alone(Rule::MonotonicClock, clock::never_goes_back),
        Self::alone(Rule::ClockRate, clock::keeps_time),
        Self::alone(Rule::Resolution, clock::admits_its_step),
        Self::paired(Rule::Reap, threads::reap_waits, threads::linger),
        Self::paired(Rule::SlotReuse, threads::reuse_slot, threads::use_stack),
        Self::paired(Rule::Replace, threads::reap_covers_successor, threads::hand_over),
        Self::alone(Rule::EarlyNotification, signals::keeps_early_notification),
        Self::alone(Rule::FreshSignal, signals::starts_fresh),
        Self::alone(Rule::FullTimeout, signals::waits_in_full),
        Self::alone(Rule::PromptTimeout, signals::times_out_promptly),
        Self::paired(Rule::Wake, signals::sleep_until_notified, signals::notify_sleeper),
        Self::paired(Rule::RacingNotification, signals::race_waits, signals::race_notifications),
        Self::paired(Rule::Exclusion, lock::occupy, lock::intrude),
        Self::alone(Rule::ForeignThread, signals::notify_caller),
    ];

    const fn alone(rule: Rule, lead: Part<P>) -> Self {
        Self::paired(rule, lead, |_| true)
    }

    const fn paired(rule: Rule, lead: Part<P>, partner: Part<P>) -> Self {
        Self { rule, lead, partner }
    }
}
