//! Running jobs later, or again and again.

use core::time::Duration;

use super::request::Intake;
use super::typed::Needs;
use super::{Executor, Shape, typed};
use crate::error::{Reason, Rejected};
use crate::handle::Handle;
use crate::job::{Fit, Job, PeriodicJob};
use crate::platform;
use crate::scheduler::{JobRoom, Origin};
use crate::time::{Instant, Span};
use crate::timer::Periodic;

/// # Timers
///
/// These need a pool with [`Timers`](crate::Timers). They never wait for room or apply the rejection
/// policy. A job never starts early, and jobs that are due together start in the order given.
impl<S: Shape> Executor<S> {
    /// Runs `job` once `delay` has passed.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let timers = crewpool::scheduled(1)?;
    /// let handle = timers.schedule(Duration::from_millis(5), || "later")?;
    /// assert_eq!(handle.join()?, "later");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Hands the job back if the pool is not running, or has no free timer or handle.
    pub fn schedule<J: Job<Output: 'static> + 'static>(
        &self,
        delay: Duration,
        job: J,
    ) -> Result<Handle<J::Output>, Rejected<J>> {
        let ((), ()) = (Needs::<S>::TIMERS, Fit::<J, JobRoom<S>>::TRACKED_JOB);
        self.schedule_at(platform::deadline::<S::Platform>(delay), job)
    }

    /// Runs `job` once the pool's [clock](Self::now) has reached `due`. For a
    /// `std::time::Instant` there is `Std::instant`.
    ///
    /// # Errors
    ///
    /// As for [`schedule`](Self::schedule).
    pub fn schedule_at<J: Job<Output: 'static> + 'static>(
        &self,
        due: Instant,
        job: J,
    ) -> Result<Handle<J::Output>, Rejected<J>> {
        let () = Needs::<S>::TIMERS;
        typed::tracked(job, self.reserve(), |job| self.scheduler.schedule(job, due, None))
    }

    /// Runs `job` again and again, never two runs at once. The handle has no value: joining it says
    /// why the series ended. Dropping the handle lets the series go on.
    ///
    /// ```
    /// use std::time::Duration;
    /// use crewpool::Periodic;
    ///
    /// let timers = crewpool::scheduled(1)?;
    /// let every_second = Periodic::fixed_rate(Duration::from_secs(1)).first_after(Duration::ZERO);
    /// let heartbeat = timers.schedule_periodic(every_second, || println!("alive"))?;
    /// heartbeat.cancel_and_wait()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`schedule`](Self::schedule), and if the period is zero.
    pub fn schedule_periodic<J: PeriodicJob + 'static>(
        &self,
        when: Periodic,
        job: J,
    ) -> Result<Handle<!>, Rejected<J>> {
        let () = Needs::<S>::TIMERS;
        if when.rhythm.period == Span::ZERO {
            return Err(Rejected::new(
                self.scheduler.refuse(Reason::ZeroPeriod, Origin::User),
                job,
            ));
        }
        let due = platform::after::<S::Platform>(self.now(), when.first);
        self.scheduler.link_periodic();
        typed::periodic(job, self.reserve(), |job| {
            self.scheduler.schedule(job, due, Some(when.rhythm))
        })
    }
}
