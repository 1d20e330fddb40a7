//! The submitters' count of what became of their jobs, against the pool's.

use std::ops::AddAssign;

use crewpool::Stats;

#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub ran_on_worker: u64,
    /// Of those that ran on a worker.
    pub panicked: u64,
    /// Of those that ran on a worker.
    pub cancelled_running: u64,
    pub ran_on_caller: u64,
    pub rejected: u64,
    pub cancelled_waiting: u64,
    /// Accepted, and then dropped by the policy or handed back by `shutdown_now`.
    pub dropped: u64,
}

impl Tally {
    pub fn assert_matches(&self, stats: Stats, handed_back: u64) {
        let cancelled = self.cancelled_waiting + self.cancelled_running + handed_back;
        assert_eq!(
            [
                stats.completed,
                stats.panicked,
                stats.rejected,
                stats.cancelled,
                stats.discarded + handed_back
            ],
            [self.ran_on_worker, self.panicked, self.rejected, cancelled, self.dropped],
            "{stats:?} does not match {self:?} with {handed_back} handed back"
        );
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.ran_on_worker += other.ran_on_worker;
        self.panicked += other.panicked;
        self.cancelled_running += other.cancelled_running;
        self.ran_on_caller += other.ran_on_caller;
        self.rejected += other.rejected;
        self.cancelled_waiting += other.cancelled_waiting;
        self.dropped += other.dropped;
    }
}
