//! Running many jobs, and taking all their results, the first success, or each as it comes.

use core::fmt;
use core::time::Duration;

use super::typed::{Group, Needs};
use super::{Executor, Shape};
use crate::capacity::HandleLayout;
use crate::error::{JoinError, NoSuccess, Reason, Rejected, WaitError};
use crate::job::Job;
use crate::panic::discard;
use crate::platform::{self, Platform};
use crate::scheduler::{Origin, Patience, Scheduler, Terms};
use crate::time::Instant;

type Outcome<J> = Result<<J as Job>::Output, JoinError>;

/// # Bulk calls
///
/// These take any number of jobs and submit them in order as room comes free, whatever the policy.
/// Each call needs two handles, and uses at most half of the pool's. Jobs that it no longer wants
/// are cancelled, and it does not wait for them to return.
impl<S: Shape> Executor<S> {
    /// Yields each job's position and outcome, in the order in which they finish.
    ///
    /// ```
    /// let pool = crewpool::fixed(2)?;
    /// for (position, square) in pool.completions((0..10).map(|n| move || n * n)) {
    ///     assert_eq!(square?, position * position);
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn completions<I>(&self, jobs: I) -> Completions<'_, S, I::IntoIter>
    where
        I: IntoIterator<Item: Job<Output: 'static> + 'static>,
    {
        let () = Needs::<S>::HANDLES;
        // The group itself takes one handle.
        let share = (S::Handles::CAPACITY / 2).saturating_sub(1);
        let window = (4 * self.scheduler.max_workers()).max(64).min(share).max(1);
        let mut completions = Completions {
            scheduler: &self.scheduler,
            group: Group::new(&self.scheduler),
            window,
            jobs: Some(jobs.into_iter()),
            held: None,
            position: 0,
        };
        completions.feed();
        completions
    }

    /// Waits for all the jobs, and collects their outcomes in the jobs' order into a `Vec` or the
    /// like. One job's failure does not affect the others.
    ///
    /// ```
    /// let pool = crewpool::fixed(2)?;
    /// let outcomes: Vec<_> = pool.run_all((1..=3).map(|n| move || n * n))?;
    /// std::assert_matches!(outcomes[..], [Ok(1), Ok(4), Ok(9)]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// A job could not be submitted, for instance since the pool shut down. The rest are cancelled.
    pub fn run_all<I, C>(&self, jobs: I) -> Result<C, Reason>
    where
        I: IntoIterator<Item: Job<Output: 'static> + 'static>,
        C: Default + Extend<Outcome<I::Item>> + AsMut<[Outcome<I::Item>]>,
    {
        self.run_all_timeout(jobs, Duration::MAX)
    }

    /// As [`run_all`](Self::run_all), but at the timeout the jobs without an outcome are cancelled.
    ///
    /// # Errors
    ///
    /// As for [`run_all`](Self::run_all).
    pub fn run_all_timeout<I, C>(&self, jobs: I, timeout: Duration) -> Result<C, Reason>
    where
        I: IntoIterator<Item: Job<Output: 'static> + 'static>,
        C: Default + Extend<Outcome<I::Item>> + AsMut<[Outcome<I::Item>]>,
    {
        let deadline = platform::deadline::<S::Platform>(timeout);
        let mut outcomes = C::default();
        let mut record = |(position, outcome): (usize, _)| {
            let missing = (position + 1).saturating_sub(outcomes.as_mut().len());
            outcomes.extend((0..missing).map(|_| Err(JoinError::Cancelled)));
            outcomes
                .as_mut()
                .get_mut(position)
                .into_iter()
                .zip([outcome])
                .for_each(|(place, outcome)| *place = outcome);
        };
        let mut completions = self.completions(jobs);
        loop {
            match completions.next_by(deadline) {
                Ok(Some((_, Err(JoinError::Rejected(reason))))) => return Err(reason),
                Ok(Some(completion)) => record(completion),
                Ok(None) => return Ok(outcomes),
                Err(_) => break,
            }
        }
        if let Ok(group) = &mut completions.group {
            group.cancel();
            core::iter::from_fn(|| group.collect()).for_each(record);
        }
        outcomes.extend(
            core::iter::from_fn(|| completions.next_job()).map(|_| Err(JoinError::Cancelled)),
        );
        Ok(outcomes)
    }

    /// The value of the first job that returns `Ok`. The rest are cancelled or never submitted.
    ///
    /// # Errors
    ///
    /// There were no jobs, all of them failed, or one could not be submitted.
    pub fn first_success<T: 'static, E: 'static>(
        &self,
        jobs: impl IntoIterator<Item: Job<Output = Result<T, E>> + 'static>,
    ) -> Result<T, NoSuccess<E>> {
        self.first_success_timeout(jobs, Duration::MAX)
    }

    /// As [`first_success`](Self::first_success), but waits no longer than `timeout`.
    ///
    /// # Errors
    ///
    /// Also if the timeout passes.
    pub fn first_success_timeout<T: 'static, E: 'static>(
        &self,
        jobs: impl IntoIterator<Item: Job<Output = Result<T, E>> + 'static>,
        timeout: Duration,
    ) -> Result<T, NoSuccess<E>> {
        let deadline = platform::deadline::<S::Platform>(timeout);
        let mut completions = self.completions(jobs);
        let mut last_failure = NoSuccess::Empty;
        while let Some((_, outcome)) = completions.next_by(deadline).or(Err(NoSuccess::TimedOut))? {
            last_failure = match outcome {
                Ok(Ok(value)) => return Ok(value),
                Ok(Err(error)) => NoSuccess::Failed(error),
                Err(error @ JoinError::Rejected(_)) => return Err(NoSuccess::Unfinished(error)),
                Err(error) => NoSuccess::Unfinished(error),
            };
        }
        Err(last_failure)
    }
}

/// Outcomes in the order in which their jobs finish. See [`Executor::completions`].
///
/// A job that cannot be submitted at all yields [`JoinError::Rejected`]. Dropping this cancels the
/// jobs that have not been yielded.
#[must_use = "dropping it cancels the jobs"]
pub struct Completions<'pool, S: Shape, I: Iterator<Item: Job>> {
    scheduler: &'pool Scheduler<S>,
    group: Result<Group<'pool, S, <I::Item as Job>::Output>, Reason>,
    /// The most jobs in the pool at once: enough to keep it busy, and leave handles to others.
    window: usize,
    /// `None` once it has ended.
    jobs: Option<I>,
    /// The next job, if the pool has refused it.
    held: Option<I::Item>,
    /// The position of the next job.
    position: usize,
}

type Completion<I> = (usize, Outcome<<I as Iterator>::Item>);

impl<S: Shape, I: Iterator<Item: Job<Output: 'static> + 'static>> Completions<'_, S, I> {
    /// As [`next`](Iterator::next), but waits no longer than `timeout`. Zero only looks.
    ///
    /// # Errors
    ///
    /// No job has finished in time, or the caller is an interrupt. The jobs are not affected.
    pub fn next_timeout(&mut self, timeout: Duration) -> Result<Option<Completion<I>>, WaitError> {
        let deadline = platform::deadline::<S::Platform>(timeout);
        self.next_or_wait(deadline)
    }

    /// Stops at `deadline` even if jobs finish faster than they can be collected.
    fn next_by(&mut self, deadline: Instant) -> Result<Option<Completion<I>>, WaitError> {
        if platform::has_passed::<S::Platform>(deadline)
            && (self.in_flight() > 0 || self.held.is_some())
        {
            return Err(WaitError::TimedOut);
        }
        self.next_or_wait(deadline)
    }

    fn next_or_wait(&mut self, deadline: Instant) -> Result<Option<Completion<I>>, WaitError> {
        let timeout = || {
            if deadline == Instant::NEVER { Duration::MAX } else { deadline - S::Platform::now() }
        };
        loop {
            if let Ok(group) = &mut self.group
                && group.len() > 0
            {
                self.scheduler.wait_for_member(group.anchor(), Some(timeout()))?;
                let completion = group.collect();
                self.feed();
                if completion.is_some() {
                    return Ok(completion);
                }
                continue;
            }
            // None of ours is in the pool, so only waiting for room can help.
            match self.submit_next(Patience::For(timeout())) {
                None => return Ok(None),
                Some(Ok(())) => self.feed(),
                Some(Err(Reason::TimedOut)) => return Err(WaitError::TimedOut),
                Some(Err(reason)) => {
                    self.held = None;
                    self.position += 1;
                    return Ok(Some((self.position - 1, Err(JoinError::Rejected(reason)))));
                }
            }
        }
    }

    fn next_job(&mut self) -> Option<I::Item> {
        let job = self.held.take().or_else(|| self.jobs.as_mut()?.next());
        if job.is_none() {
            self.jobs = None;
        }
        job
    }

    fn in_flight(&self) -> usize {
        self.group.as_ref().map_or(0, Group::len)
    }

    /// Submits jobs for as long as the pool takes them at once.
    fn feed(&mut self) {
        while self.in_flight() < self.window && self.submit_next(Patience::None) == Some(Ok(())) {}
    }

    /// Submits the next job, if there is one, or holds it.
    fn submit_next(&mut self, patience: Patience) -> Option<Result<(), Reason>> {
        let job = self.next_job()?;
        let submitted = match &mut self.group {
            Err(reason) => Err(Rejected::new(*reason, job)),
            Ok(group) => group.submit(
                job,
                self.position,
                &Terms::new(Origin::Pool, patience),
                |mut refusal| {
                    if refusal.reason != Reason::WouldDeadlock {
                        return Err(refusal);
                    }
                    self.scheduler.run_on_caller(&mut refusal.job);
                    Ok(())
                },
            ),
        };
        self.position += usize::from(submitted.is_ok());
        Some(submitted.map_err(|rejected| {
            let reason = rejected.reason();
            self.held = Some(rejected.into_job());
            reason
        }))
    }
}

impl<S: Shape, I: Iterator<Item: Job<Output: 'static> + 'static>> Iterator
    for Completions<'_, S, I>
{
    type Item = Completion<I>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_or_wait(Instant::NEVER).ok()?
    }
}

impl<S: Shape, I: Iterator<Item: Job>> Drop for Completions<'_, S, I> {
    /// A panic from here would leak the value that a bulk call is returning.
    fn drop(&mut self) {
        discard(self.held.take());
        discard(self.jobs.take());
    }
}

impl<S: Shape, I: Iterator<Item: Job>> fmt::Debug for Completions<'_, S, I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Completions").field("submitted", &self.position).finish_non_exhaustive()
    }
}
