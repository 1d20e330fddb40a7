//! What the suite reports.

use core::fmt;

/// One rule of [`Platform`](crate::platform::Platform). They are checked in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rule {
    /// `spawn` runs the entry on another thread.
    Spawn,
    /// `current_thread` is one address: in its own slot for a worker, and in no slot for others.
    Identity,
    /// `in_interrupt` is false on an ordinary thread, and `may_block` true.
    NotInterrupt,
    /// `now` never goes back.
    MonotonicClock,
    /// `now` counts nanoseconds of real time.
    ClockRate,
    /// `resolution` is no less than a step of the clock.
    Resolution,
    /// `reap` returns when the thread has ended, and no sooner.
    Reap,
    /// A reaped slot takes a new thread, which the old one does not disturb.
    SlotReuse,
    /// `replace` fails, or starts a thread in the same slot that `reap` also waits for.
    Replace,
    /// A notification that comes before `wait` counts, even if the deadline has passed.
    EarlyNotification,
    /// `with_signal` gives a signal that has not been notified.
    FreshSignal,
    /// Without a notification, `wait` times out, and only once `now` has reached the deadline.
    FullTimeout,
    /// `wait` returns soon after its deadline.
    PromptTimeout,
    /// `wait` sleeps until another thread notifies its own signal, however far off the deadline is.
    Wake,
    /// A notification that comes as `wait` starts or times out is not lost.
    RacingNotification,
    /// A lock keeps other threads out, even after a lock nested in it is released.
    Exclusion,
    /// Signals and `reap` also work on a thread that the port did not start.
    ForeignThread,
}

impl Rule {
    /// The rule in a sentence, for firmware that prints without `core::fmt`.
    pub const fn text(self) -> &'static str {
        match self {
            Self::Spawn => "`spawn` must run the entry on another thread",
            Self::Identity => "`current_thread` must be one address, in a slot only for its worker",
            Self::NotInterrupt => "a thread must not be `in_interrupt`, and must pass `may_block`",
            Self::MonotonicClock => "`now` must never go back",
            Self::ClockRate => "`now` must count nanoseconds of real time",
            Self::Resolution => "`resolution` must be at least one step of the clock",
            Self::Reap => "`reap` must return when the thread has ended, and no sooner",
            Self::SlotReuse => "a reaped slot must be ready for a new thread",
            Self::Replace => "`replace` must fail, or start a thread that `reap` waits for",
            Self::EarlyNotification => "a notification that comes before `wait` must count",
            Self::FreshSignal => "`with_signal` must give a signal that has not been notified",
            Self::FullTimeout => "`wait` must time out once `now` reaches the deadline, no sooner",
            Self::PromptTimeout => "`wait` must return soon after its deadline",
            Self::Wake => "`wait` must sleep until its own signal is notified, and then return",
            Self::RacingNotification => "a notification that races with `wait` must not be lost",
            Self::Exclusion => "a lock must keep other threads out",
            Self::ForeignThread => "signals and `reap` must work on threads that are no workers",
        }
    }
}

/// A port broke a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Broken {
    /// The rule that was being checked.
    pub rule: Rule,
    /// Whether the check never finished, rather than saw a wrong result.
    pub hung: bool,
}

impl fmt::Display for Broken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.hung { "the port hung: " } else { "the port broke a rule: " })?;
        f.write_str(self.rule.text())
    }
}

impl core::error::Error for Broken {}
