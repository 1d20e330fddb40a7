//! Scopes, `map` and the bulk calls.

use std::time::Duration;

use crewpool::{Job, Reason, Scope, Shape, Token, cancellable};
use crewpool_models::engine::{self, one_in, pick};

use super::Actions;
use crate::ledger::{check_outcome, ledger, record};
use crate::user_code::{Depth, Plain, Work, misbehave, some_time, survive};

/// Makes a few jobs, and gives their ids too.
fn batch(depth: Depth) -> (Vec<usize>, Vec<Work>) {
    (0..pick(&[1, 2, 4])).map(|_| Work::new(depth)).map(|work| (work.id, work)).unzip()
}

/// Spawns the jobs, some of them from inside others.
fn spawn_all<'scope, S: Shape>(scope: &'scope Scope<'scope, '_, S>, mut jobs: Vec<Work>) {
    while let Some(work) = jobs.pop() {
        // Boxed, to fit the queue.
        let children = Box::new(jobs.split_off(pick(&[0, jobs.len()])));
        scope.spawn(cancellable(move |token: &Token<'_>| {
            spawn_all(scope, *children);
            work.start_deadline();
            Plain(work).run(token);
        }));
    }
}

/// A panic may drop jobs that the pool never saw, or the pool's own lanes.
fn note_panic<T>(outcome: Option<T>) -> Option<T> {
    ledger(|ledger| ledger.uncounted_drops |= outcome.is_none());
    outcome
}

impl<S: Shape> Actions<S> {
    pub(super) fn scope(&self, depth: Depth) {
        let (ids, jobs) = batch(depth);
        let returned = note_panic(survive(|| {
            self.pool.scope(|scope| {
                spawn_all(scope, jobs);
                misbehave();
            });
        }));
        for job in ids {
            record(job, |record| {
                let is_gone = record.drops == 1 && !record.running;
                let succeeded = record.runs == 1 && !record.panicked;
                assert!(is_gone, "job {job} has outlived its scope: {record:?}");
                assert!(succeeded || returned.is_none(), "a scope lost job {job}: {record:?}");
            });
        }
    }

    pub(super) fn map(&self) {
        let count = pick(&[0, 2, 5_usize]);
        let doubled = note_panic(survive(|| {
            self.pool.map::<_, _, Vec<_>>((0..count).inspect(|_| misbehave()), |item| {
                if one_in(4) {
                    engine::sleep(some_time());
                }
                misbehave();
                2 * item
            })
        }));
        let expected = (0..count).map(|item| 2 * item);
        assert!(doubled.is_none_or(|doubled| doubled.into_iter().eq(expected)));
    }

    pub(super) fn bulk(&self, depth: Depth) {
        let (ids, jobs) = batch(depth);
        // Jobs that are no longer wanted are cancelled, or never submitted.
        ledger(|ledger| ledger.uncounted_drops = true);
        let timeout = pick(&[some_time(), Duration::MAX]);
        let times_out = timeout != Duration::MAX;
        ids.iter().for_each(|&job| record(job, |record| record.may_be_cancelled = times_out));
        if one_in(3) {
            let wanted = pick(&[1, ids.len()]);
            let mut positions = Vec::new();
            for (position, outcome) in self.pool.completions(jobs).take(wanted) {
                assert!(!positions.contains(&position), "a job was yielded twice");
                positions.push(position);
                check_outcome(ids[position], outcome);
            }
            assert_eq!(positions.len(), wanted, "a job was not yielded");
        } else if one_in(2) {
            let jobs = jobs.into_iter().map(|work| {
                cancellable(|token: &Token<'_>| {
                    let value = work.run(token);
                    if one_in(2) { Ok(value) } else { Err(()) }
                })
            });
            let first = self.pool.first_success_timeout(jobs, timeout);
            assert!(first.ok().is_none_or(|value| ids.contains(&value.0)));
        } else {
            match self.pool.run_all_timeout::<_, Vec<_>>(jobs, timeout) {
                Ok(outcomes) => {
                    assert_eq!(outcomes.len(), ids.len(), "`run_all` lost an outcome");
                    ids.into_iter().zip(outcomes).for_each(|(job, end)| check_outcome(job, end));
                }
                Err(Reason::ShutDown | Reason::NoWorker | Reason::NoHandle { .. }) => {}
                Err(reason) => panic!("`run_all` gave up: {reason}"),
            }
        }
    }
}
