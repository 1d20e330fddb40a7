//! Submitting to a pool without knowing its type.

use core::fmt;

use super::request::Intake;
use super::typed::Reservation;
use super::{Executor, Request, Shape};
use crate::capacity::HandleLayout;
use crate::error::{Reason, Rejected};
use crate::handle::Handle;
use crate::job::{DEFAULT_RESULT_WORDS, DEFAULT_WORDS, Job, RawJob, Room, Words};
use crate::scheduler::{JobRoom, Refusal, ResultRoom, Terms};
use crate::time::Instant;

/// Submits jobs to some pool. It is two words, and `Copy`.
///
/// Its type names no platform and no capacity, so a library can take one from any application.
/// `WORDS` and `RESULT_WORDS` are the sizes of job and result that it promises to carry, and need
/// naming only for a pool with less room than the default.
///
/// ```
/// use crewpool::{Handle, Reason, Submitter};
///
/// fn count_words(pool: Submitter<'_>, text: String) -> Result<Handle<usize>, Reason> {
///     Ok(pool.submit(move || text.split_whitespace().count())?)
/// }
///
/// let pool = crewpool::single()?;
/// assert_eq!(count_words(pool.submitter(), "one two".into())?.join()?, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy)]
pub struct Submitter<
    'pool,
    const WORDS: usize = DEFAULT_WORDS,
    const RESULT_WORDS: usize = DEFAULT_RESULT_WORDS,
>(&'pool dyn AnyPool<Words<WORDS>, Words<RESULT_WORDS>>);

trait AnyPool<R, V>: Sync + core::panic::RefUnwindSafe {
    fn admit(&self, job: RawJob<R, V>, terms: &Terms) -> Result<(), Refusal<RawJob<R, V>>>;
    fn reserve(&self) -> Result<Reservation, Reason>;
    fn now(&self) -> Instant;
}

impl<S: Shape, R: Room, V: Room> AnyPool<R, V> for Executor<S> {
    #[allow(unsafe_code, reason = "moves a job to the pool's size of room, and back")]
    fn admit(&self, job: RawJob<R, V>, terms: &Terms) -> Result<(), Refusal<RawJob<R, V>>> {
        const {
            assert!(
                R::BYTES <= JobRoom::<S>::BYTES
                    && (V::BYTES <= ResultRoom::<S>::BYTES || S::Handles::CAPACITY == 0),
                "this pool has less room for a job or a result than the submitter promises: name the \
                 pool's sizes, as in `Submitter::<WORDS, RESULT_WORDS>::new(&POOL)`"
            );
        }
        // SAFETY: the pool's rooms are no smaller, as just checked; without handles no job has a result.
        let admitted = self.scheduler.admit(unsafe { job.rehouse() }, terms);
        admitted.map_err(|Refusal { reason, job }| {
            // SAFETY: the refused job is the one that came from rooms of these sizes.
            Refusal { reason, job: unsafe { job.rehouse() } }
        })
    }

    fn reserve(&self) -> Result<Reservation, Reason> {
        Reservation::new(&self.scheduler)
    }

    fn now(&self) -> Instant {
        Executor::now(self)
    }
}

impl<'pool, const WORDS: usize, const RESULT_WORDS: usize> Submitter<'pool, WORDS, RESULT_WORDS> {
    /// A submitter of these sizes. [`Executor::submitter`] makes one of the default sizes.
    pub fn new<S: Shape>(pool: &'pool Executor<S>) -> Self {
        Self(pool)
    }

    /// See [`Executor::execute`].
    ///
    /// # Errors
    ///
    /// Hands the job back with the reason that it was not taken.
    #[inline]
    pub fn execute<J: Job<Output = ()> + 'static>(self, job: J) -> Result<(), Rejected<J>> {
        self.job(job).execute()
    }

    /// See [`Executor::submit`].
    ///
    /// # Errors
    ///
    /// Hands the job back with the reason that it was not taken.
    #[inline]
    pub fn submit<J: Job<Output: 'static> + 'static>(
        self,
        job: J,
    ) -> Result<Handle<J::Output>, Rejected<J>> {
        self.job(job).submit()
    }

    /// See [`Executor::job`].
    #[inline]
    pub fn job<J: Job + 'static>(self, job: J) -> Request<Self, J> {
        Request::new(self, job)
    }

    /// See [`Executor::now`].
    pub fn now(self) -> Instant {
        self.0.now()
    }
}

impl<const WORDS: usize, const RESULT_WORDS: usize> Intake for Submitter<'_, WORDS, RESULT_WORDS> {
    type Room = Words<WORDS>;
    type ResultRoom = Words<RESULT_WORDS>;

    #[inline]
    fn admit(
        self,
        job: RawJob<Self::Room, Self::ResultRoom>,
        terms: &Terms,
    ) -> Result<(), Refusal<RawJob<Self::Room, Self::ResultRoom>>> {
        self.0.admit(job, terms)
    }

    #[inline]
    fn reserve(self) -> Result<Reservation, Reason> {
        self.0.reserve()
    }
}

impl<const WORDS: usize, const RESULT_WORDS: usize> fmt::Debug
    for Submitter<'_, WORDS, RESULT_WORDS>
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Submitter").finish_non_exhaustive()
    }
}
