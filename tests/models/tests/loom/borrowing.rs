//! A scope ends after all its jobs, and sees their work.

use crewpool::Fifo;

use crate::stage::*;

#[test]
fn a_scope_waits_for_jobs_that_its_jobs_spawn_as_it_closes() {
    model::<Fifo<4>>(one_worker, |pool| {
        let tally = Tally::default();
        race();
        pool.scope(|scope| {
            scope.spawn(|| {
                tally.add();
                scope.spawn(tally.job());
            });
        });
        assert_eq!(tally.get(), 2);
    });
}

#[test]
fn a_worker_that_waits_for_its_scope_runs_a_job_that_nobody_else_will() {
    model::<Fifo<4>>(two_workers, |pool| {
        let (begun, spawned) = (Errand::default(), Errand::default());
        race();
        let owner = pool.submit(move || {
            pool.scope(|scope| {
                scope.spawn(|| {
                    begun.job()();
                    scope.spawn(spawned.job());
                    spawned.wait();
                });
                begun.wait();
            });
        });
        owner.unwrap().join().unwrap();
    });
}

#[test]
fn a_scope_that_races_with_shutdown_now_loses_no_job() {
    model::<Fifo<4>>(one_worker, |pool| {
        let tally = Tally::default();
        race();
        let stop = || assert_eq!(pool.shutdown_now().count(), 0);
        together(stop, || pool.scope(|scope| scope.spawn(tally.job())));
        assert_eq!(tally.get(), 1);
    });
}

/// A collection whose every use loom checks.
#[derive(Default)]
struct Results(Vec<u32>, Tally);

impl Extend<u32> for Results {
    fn extend<I: IntoIterator<Item = u32>>(&mut self, results: I) {
        self.1.add();
        self.0.extend(results);
    }
}

#[test]
fn the_lanes_of_a_map_take_turns_in_the_order_of_the_items() {
    model::<Fifo<4>>(two_workers, |pool| {
        let second_begun = Errand::default();
        race();
        // The first item waits for the second, so that each has a lane of its own.
        let results: Results = pool.map(0..2, |item| {
            if item == 0 {
                second_begun.wait()
            } else {
                second_begun.job()()
            };
            item
        });
        assert_eq!(results.0, [0, 1]);
    });
}
