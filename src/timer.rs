//! When delayed and periodic jobs are due.

use core::time::Duration;

use crate::heap::{Heap, HeapStorage, Rank};
use crate::job::Ticket;
use crate::platform::{self, Platform};
use crate::sync::Empty;
use crate::time::{Instant, Span};

/// How a periodic job repeats. See [`Executor::schedule_periodic`](crate::Executor::schedule_periodic).
///
/// By default the first run is one period away, missed runs are skipped, and a panic ends the series.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Periodic {
    pub(crate) first: Span,
    pub(crate) rhythm: Rhythm,
}

impl Periodic {
    /// Runs are due `period` apart, however long each takes.
    pub const fn fixed_rate(period: Duration) -> Self {
        Self::new(period, Pace::Rate)
    }

    /// Each run is due `delay` after the one before has ended.
    pub const fn fixed_delay(delay: Duration) -> Self {
        Self::new(delay, Pace::Delay)
    }

    const fn new(period: Duration, pace: Pace) -> Self {
        let period = Span::of(period);
        Self { first: period, rhythm: Rhythm { period, pace, survives_panics: false } }
    }

    /// The first run is due `delay` from when the job is scheduled.
    pub const fn first_after(mut self, delay: Duration) -> Self {
        self.first = Span::of(delay);
        self
    }

    /// At a fixed rate, makes up for missed runs back to back instead of skipping them.
    pub const fn catch_up(mut self) -> Self {
        if let Pace::Rate = self.rhythm.pace {
            self.rhythm.pace = Pace::RateCatchingUp;
        }
        self
    }

    /// Goes on after a run has panicked. The hooks and statistics still hear of it.
    pub const fn survive_panics(mut self) -> Self {
        self.rhythm.survives_panics = true;
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rhythm {
    pub period: Span,
    pace: Pace,
    pub survives_panics: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Pace {
    Rate,
    RateCatchingUp,
    Delay,
}

impl Rhythm {
    /// When the next run is due, if the one that ends now was due at `due`.
    pub fn next<P: Platform>(&self, due: Instant) -> Instant {
        match self.pace {
            Pace::Delay => platform::after::<P>(P::now(), self.period),
            Pace::RateCatchingUp => due.plus(self.period),
            Pace::Rate => {
                let now = P::now().max(due);
                let into_period = now.since(due).0.checked_rem(self.period.0).unwrap_or(0);
                now.plus(Span(self.period.0 - into_period))
            }
        }
    }
}

/// A job in a timer slot.
pub struct Timer<J> {
    /// `None` while a periodic job runs.
    pub job: Option<J>,
    pub ticket: Ticket,
    pub rhythm: Option<Rhythm>,
    /// For a periodic job that is running: when it was rescheduled for.
    pub moved_to: Option<Instant>,
}

/// A pool's timers, earliest first.
pub struct Agenda<'a, J> {
    pub timers: Heap<'a, Timer<J>>,
    /// When the timekeeper, if there is one, will wake by itself.
    pub alarm: &'a mut Instant,
}

impl<J> Agenda<'_, J> {
    #[inline]
    pub fn earliest(&self) -> Option<Instant> {
        self.timers.first().map(|(rank, _)| rank.deadline())
    }
}

impl Rank {
    /// A timer's key is its deadline.
    #[inline]
    pub fn deadline(self) -> Instant {
        Instant::from_nanos(self.key)
    }

    /// The same place among ties, at another deadline.
    pub fn at(self, deadline: Instant) -> Self {
        Self { key: deadline.as_nanos(), ..self }
    }
}

/// The memory of an [`Agenda`].
pub struct AgendaStorage<J, const N: usize> {
    alarm: Instant,
    timers: HeapStorage<Timer<J>, N>,
}

impl<J, const N: usize> Empty for AgendaStorage<J, N> {
    const EMPTY: Self = Self { alarm: Instant::ZERO, timers: HeapStorage::EMPTY };
}

impl<J, const N: usize> AgendaStorage<J, N> {
    #[inline]
    pub fn agenda(&mut self) -> Agenda<'_, J> {
        Agenda { timers: self.timers.heap(), alarm: &mut self.alarm }
    }
}
