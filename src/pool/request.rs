//! Submitting a job with options.

use core::fmt;
use core::future::poll_fn;
use core::pin::pin;
use core::task::{Poll, Waker};
use core::time::Duration;

use super::typed::{self, Needs, Reservation};
use super::{Executor, Shape};
use crate::error::{Reason, Rejected};
use crate::handle::Handle;
use crate::job::{Expiring, Job, RawJob, Room};
use crate::queue::Urgency;
use crate::scheduler::{
    JobRoom, Origin, Patience, Refusal, ResultRoom, RoomWaiter, StoredJob, Terms,
};
use crate::time::Instant;

/// A pool, or a [`Submitter`](crate::Submitter) for one.
pub trait Intake: Copy {
    type Room: Room;
    type ResultRoom: Room;
    fn admit(self, job: Offered<Self>, terms: &Terms) -> Result<(), Refusal<Offered<Self>>>;
    fn reserve(self) -> Result<Reservation, Reason>;
}

type Offered<I> = RawJob<<I as Intake>::Room, <I as Intake>::ResultRoom>;

impl<S: Shape> Intake for &Executor<S> {
    type Room = JobRoom<S>;
    type ResultRoom = ResultRoom<S>;

    #[inline(always)]
    fn admit(self, job: StoredJob<S>, terms: &Terms) -> Result<(), Refusal<StoredJob<S>>> {
        self.scheduler.admit(job, terms)
    }

    #[inline]
    fn reserve(self) -> Result<Reservation, Reason> {
        let () = Needs::<S>::HANDLES;
        Reservation::new(&self.scheduler)
    }
}

/// A job on its way into a pool. See [`Executor::job`].
///
/// ```
/// use std::time::Duration;
///
/// let pool = crewpool::fixed(2)?;
/// let thumbnail = pool
///     .job(|| "pixels")
///     .start_by(pool.now() + Duration::from_secs(60))
///     .wait_up_to(Duration::from_millis(100))
///     .submit()?;
/// assert_eq!(thumbnail.join()?, "pixels");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[must_use = "the job is not submitted until `execute` or `submit` is called"]
pub struct Request<To, J> {
    pool: To,
    job: J,
    terms: Terms,
}

impl<To: Intake, J: Job + 'static> Request<To, J> {
    #[inline]
    pub(super) fn new(pool: To, job: J) -> Self {
        Self { pool, job, terms: Terms::new(Origin::User, Patience::Policy) }
    }

    /// In a [`Priority`](crate::Priority) queue, runs the job before those of lower urgency.
    #[inline]
    pub fn priority(mut self, urgency: impl Into<Urgency>) -> Self {
        self.terms.urgency = urgency.into();
        self
    }

    /// Drops the job instead of starting it after `deadline`, on the pool's [clock](Executor::now).
    /// Its handle then says [`Expired`](crate::JoinError::Expired), once a worker has come to it.
    pub fn start_by(self, deadline: Instant) -> Request<To, Expiring<J>> {
        Request { pool: self.pool, job: Expiring { deadline, job: self.job }, terms: self.terms }
    }

    /// If there is no room, hands the job back instead of applying the policy.
    #[inline]
    pub fn no_wait(mut self) -> Self {
        self.terms.patience = Patience::None;
        self
    }

    /// If there is no room, waits up to `timeout` for some instead of applying the policy.
    #[inline]
    pub fn wait_up_to(mut self, timeout: Duration) -> Self {
        self.terms.patience = Patience::For(timeout);
        self
    }

    /// Submits the job without a handle. See [`Executor::execute`].
    ///
    /// # Errors
    ///
    /// Hands the job back with the reason that it was not taken.
    #[inline]
    pub fn execute(self) -> Result<(), Rejected<J>>
    where
        J: Job<Output = ()>,
    {
        typed::plain(self.job, |job| self.pool.admit(job, &self.terms))
    }

    /// Submits the job with a handle. See [`Executor::submit`].
    ///
    /// # Errors
    ///
    /// Hands the job back with the reason that it was not taken.
    #[inline]
    pub fn submit(self) -> Result<Handle<J::Output>, Rejected<J>> {
        typed::tracked(self.job, self.pool.reserve(), |job| self.pool.admit(job, &self.terms))
    }
}

impl<S: Shape, J: Job + 'static> Request<&Executor<S>, J> {
    /// As [`execute`](Self::execute), but awaits room for as long as it takes, whatever the policy.
    /// Dropping the future before it is ready drops the job, which has not run.
    ///
    /// # Errors
    ///
    /// Hands the job back if the pool is not running or has no worker. A future cannot wake itself
    /// at a timeout, so [`wait_up_to`](Self::wait_up_to) is refused: use the executor's timeout.
    pub async fn execute_async(self) -> Result<(), Rejected<J>>
    where
        J: Job<Output = ()>,
    {
        let urgency = self.terms.urgency;
        if let Patience::None = self.terms.patience {
            return self.execute();
        }
        self.with_room(|job, waiter, waker| {
            typed::plain(job, |job| waiter.admit(job, urgency, waker))
        })
        .await
    }

    /// As [`execute_async`](Self::execute_async), with a handle.
    ///
    /// # Errors
    ///
    /// Also if all the pool's handles are in use.
    pub async fn submit_async(self) -> Result<Handle<J::Output>, Rejected<J>> {
        let (pool, urgency) = (self.pool, self.terms.urgency);
        if let Patience::None = self.terms.patience {
            return self.submit();
        }
        self.with_room(|job, waiter, waker| {
            typed::tracked(job, pool.reserve(), |job| waiter.admit(job, urgency, waker))
        })
        .await
    }

    async fn with_room<T>(
        self,
        mut offer: impl FnMut(J, &mut RoomWaiter<'_, S>, Waker) -> Result<T, Rejected<J>>,
    ) -> Result<T, Rejected<J>> {
        let scheduler = &self.pool.scheduler;
        if let Patience::For(_) = self.terms.patience {
            let reason = scheduler.refuse(Reason::AsyncTimeout, Origin::User);
            return Err(Rejected::new(reason, self.job));
        }
        let place = pin!(scheduler.place_in_line());
        let mut waiter = RoomWaiter::new(scheduler, place.as_ref());
        let mut waiting = Some(self.job);
        poll_fn(|context| {
            match waiting.take().map(|job| offer(job, &mut waiter, context.waker().clone())) {
                Some(Err(rejected)) if rejected.reason() == Reason::Saturated => {
                    waiting = Some(rejected.into_job());
                    Poll::Pending
                }
                outcome => outcome.map_or(Poll::Pending, Poll::Ready),
            }
        })
        .await
    }
}

impl<To, J> fmt::Debug for Request<To, J> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("urgency", &self.terms.urgency)
            .field("patience", &self.terms.patience)
            .finish_non_exhaustive()
    }
}
