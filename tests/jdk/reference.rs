//! What the pool must do: what the JDK did, but for the departures in `docs/java.md`.
//!
//! Whether a departure applies is decided from the script and the JDK's state alone. Each one asserts
//! what the JDK did, and puts the documented behaviour in its place, which the pool must then match.
//! Where that changes the backlog, the JDK's is changed too, so that the script can go on.

use std::collections::BTreeMap;

use crewpool::Rejection;

use crate::java::Java;
use crate::script::{Change, JobSpec, QueueKind, Setup, Step, Tracking};
use crate::snapshot::{Id, Outcome, Phase, Snapshot, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Departure {
    DiscardedHandleSettles,
    HandedBackHandleSettles,
    ErrorAfterShutdown,
    NothingToEvictRejects,
    LifoEvictsOldest,
    PriorityEvictsLeastUrgent,
    CancelFreesRoom,
    HookSeesTrackedFailure,
    TuningKeepsIdleTime,
}

impl Departure {
    pub const ALL: [Self; 9] = [
        Self::DiscardedHandleSettles,
        Self::HandedBackHandleSettles,
        Self::ErrorAfterShutdown,
        Self::NothingToEvictRejects,
        Self::LifoEvictsOldest,
        Self::PriorityEvictsLeastUrgent,
        Self::CancelFreesRoom,
        Self::HookSeesTrackedFailure,
        Self::TuningKeepsIdleTime,
    ];
}

pub struct Reference<'a> {
    java: &'a mut Java,
    queue: QueueKind,
    policy: Rejection,
    jobs: Vec<JobSpec>,
    /// The JDK's latest quiet point.
    jdk: Snapshot,
    /// What the handles say whose futures the JDK leaves pending.
    settled: BTreeMap<Id, Outcome>,
    tracked_failures: usize,
    /// The departures met so far.
    pub departures: Vec<Departure>,
}

impl<'a> Reference<'a> {
    pub fn start(java: &'a mut Java, setup: Setup) -> Self {
        Self {
            jdk: java.run(setup),
            java,
            queue: setup.queue,
            policy: setup.policy,
            jobs: Vec::new(),
            settled: BTreeMap::new(),
            tracked_failures: 0,
            departures: Vec::new(),
        }
    }

    /// What the pool must show now.
    pub fn expected(&self) -> Snapshot {
        let mut expected = self.jdk.clone();
        expected.failures_hooked += self.tracked_failures;
        for (id, outcome) in expected.outcomes.iter_mut().enumerate() {
            *outcome = self.settled.get(&id).copied().unwrap_or(*outcome);
            if self.jobs[id].tracking == Tracking::Late
                && expected.state != State::Terminated
                && !matches!(outcome, Outcome::NoHandle | Outcome::Pending)
            {
                *outcome = Outcome::Uncollected;
            }
        }
        expected
    }

    pub fn step(&mut self, step: Step) {
        let before = std::mem::replace(&mut self.jdk, self.java.run(step));
        match step {
            Step::Submit(job) => self.submitted(job, &before),
            Step::Cancel(id) => self.cancelled(id, &before),
            Step::Release(id)
                if self.jobs[id].fails && self.jobs[id].tracking != Tracking::None =>
            {
                assert_eq!(self.jdk.failures_hooked, before.failures_hooked);
                self.tracked_failures += 1;
                self.departures.push(Departure::HookSeesTrackedFailure);
            }
            Step::ShutdownNow => {
                self.settle_dropped(Outcome::HandedBack, Departure::HandedBackHandleSettles);
            }
            Step::Tune(Change::Policy(policy)) => self.policy = policy,
            _ => {}
        }
    }

    /// For a change of settings when every idle worker has been idle for a whole keep-alive. The JDK
    /// starts their wait afresh, whereas the pool is at once where the JDK is after another.
    pub fn count_idle_time_so_far(&mut self) {
        let workers = self.jdk.workers;
        self.amend(&Step::Expire.to_string());
        if self.jdk.workers != workers {
            self.departures.push(Departure::TuningKeepsIdleTime);
        }
    }

    fn submitted(&mut self, job: JobSpec, before: &Snapshot) {
        let id = self.jobs.len();
        self.jobs.push(job);
        if before.state != State::Running && !matches!(self.policy, Rejection::Abort) {
            self.reject(id, "ok", "ShutDown", Departure::ErrorAfterShutdown);
        } else if matches!(self.policy, Rejection::DiscardOldest) {
            if self.queue != QueueKind::Handoff {
                self.choose_victim(before);
            } else if before.active == before.workers && before.workers >= before.max {
                self.reject(id, "endless", "Saturated", Departure::NothingToEvictRejects);
            }
        }
        self.settle_dropped(Outcome::Discarded, Departure::DiscardedHandleSettles);
    }

    /// The JDK did not take the job and gave no error, whereas the pool gives `reason`.
    fn reject(&mut self, id: Id, jdk_answer: &str, reason: &str, departure: Departure) {
        assert_eq!((&*self.jdk.answer, self.jdk.phases[id]), (jdk_answer, Phase::Dropped));
        self.jdk.answer = reason.into();
        self.settled.insert(id, Outcome::NoHandle);
        self.departures.push(departure);
    }

    /// The JDK evicts the job that would run next.
    fn choose_victim(&mut self, before: &Snapshot) {
        let waiting = before.jobs_in(Phase::Waiting).into_iter();
        let Some(evicted) = waiting.clone().find(|&id| self.jdk.phases[id] == Phase::Dropped)
        else {
            return;
        };
        // Of equal keys, `min_by_key` gives the first: the oldest job.
        let priority = |&id: &Id| self.jobs[id].priority;
        let (next, victim, departure) = match self.queue {
            QueueKind::Lifo => {
                (waiting.clone().max(), waiting.clone().min(), Departure::LifoEvictsOldest)
            }
            QueueKind::Priority => (
                waiting.clone().min_by_key(|id| -priority(id)),
                waiting.clone().min_by_key(priority),
                Departure::PriorityEvictsLeastUrgent,
            ),
            QueueKind::Fifo | QueueKind::Handoff => return,
        };
        assert_eq!(Some(evicted), next);
        if victim != next {
            let kept = waiting.filter(|&id| Some(id) != victim).chain([self.jobs.len() - 1]);
            self.amend(&kept.fold("requeue".into(), |line: String, id| format!("{line} {id}")));
            self.departures.push(departure);
        }
    }

    /// Where the JDK says whether it cancelled the job, the pool says where the job was.
    fn cancelled(&mut self, id: Id, before: &Snapshot) {
        if self.jdk.answer == "false" || self.settled.contains_key(&id) {
            self.jdk.answer = "Finished".into();
            return;
        }
        self.jdk.answer = format!("{:?}", before.phases[id]);
        if before.phases[id] == Phase::Waiting {
            assert_eq!((self.jdk.phases[id], self.jdk.queued), (Phase::Waiting, before.queued));
            self.amend(&format!("remove {id}"));
            self.departures.push(Departure::CancelFreesRoom);
        }
    }

    /// The JDK leaves the future of a job that it has dropped pending for ever.
    fn settle_dropped(&mut self, outcome: Outcome, departure: Departure) {
        for id in self.jdk.jobs_in(Phase::Dropped) {
            if self.jdk.outcomes[id] == Outcome::Pending && !self.settled.contains_key(&id) {
                self.settled.insert(id, outcome);
                self.departures.push(departure);
            }
        }
    }

    /// Takes a step that the pool does not, and keeps the answer to the script's own.
    fn amend(&mut self, step: &str) {
        self.jdk = Snapshot { answer: self.jdk.answer.clone(), ..self.java.run(step) };
    }
}
