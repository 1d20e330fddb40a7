//! The order in which each queue gives up its jobs, and how many it holds.

use std::cmp::Reverse;

use crate::support::*;

/// A waiting job. Numbers rise in the order of submission.
struct Waiting {
    number: usize,
    urgency: i32,
    handle: Handle<()>,
}

/// What a queue should do, on a plain list in the order of submission.
#[derive(Clone, Copy)]
enum Model {
    Fifo,
    Lifo,
    Priority,
}

impl Model {
    fn take_next(self, jobs: &mut Vec<Waiting>) -> Option<Waiting> {
        let places = 0..jobs.len();
        let place = match self {
            Self::Fifo => places.min(),
            Self::Lifo => places.max(),
            Self::Priority => places.min_by_key(|&place| Reverse(jobs[place].urgency)),
        };
        Some(jobs.remove(place?))
    }

    fn evict(self, jobs: &mut Vec<Waiting>) -> Waiting {
        let least_urgent = (0..jobs.len()).min_by_key(|&place| jobs[place].urgency);
        jobs.remove(least_urgent.filter(|_| matches!(self, Self::Priority)).unwrap_or(0))
    }
}

/// Submits, evicts, cancels and runs jobs at random, one step at a time, and ends with `shutdown_now`.
fn agrees_with<Q: Queue>(model: Model, capacity: usize) {
    const STEPS: usize = 250;
    for seed in 0..3 {
        let mut dice = Dice(seed);
        let pool = start_on::<Q>(sized(1, 1).rejection(Rejection::DiscardOldest));
        let gates = Vec::from_iter((0..STEPS).map(|_| Gate::closed()));
        let mut running = occupy(pool, 1);
        let mut jobs = Vec::new();
        for (number, &gate) in gates.iter().enumerate() {
            let context = format!("capacity {capacity}, seed {seed}, step {number}");
            match dice.below(4 + seed as usize) {
                0 if !jobs.is_empty() => {
                    let next = model.take_next(&mut jobs).unwrap();
                    std::mem::replace(&mut running, gates[next.number]).open();
                    assert_eq!(notes(), [next.number.to_string()], "{context}");
                }
                1 if !jobs.is_empty() => {
                    let job = jobs.remove(dice.below(jobs.len()));
                    assert_eq!(job.handle.cancel(), Cancelled::Waiting, "{context}");
                }
                _ => {
                    let evicted = (jobs.len() == capacity).then(|| model.evict(&mut jobs));
                    let urgency = [i32::MIN, -1, 0, 0, 1, i32::MAX][dice.below(6)];
                    let handle = pool.job(held(number, gate)).priority(urgency).submit().unwrap();
                    jobs.push(Waiting { number, urgency, handle });
                    if let Some(evicted) = evicted {
                        assert_matches!(evicted.handle.try_join(), Ok(Err(JoinError::Discarded)));
                    }
                }
            }
            assert_eq!(pool.stats().queued, jobs.len(), "{context}");
        }
        let backlog = pool.shutdown_now();
        gates.into_iter().for_each(Gate::open);
        backlog.for_each(Unstarted::run);
        let expected = std::iter::from_fn(|| model.take_next(&mut jobs));
        assert_eq!(notes(), Vec::from_iter(expected.map(|job| job.number.to_string())));
    }
}

#[test]
fn fifo_runs_and_evicts_the_oldest_at_every_capacity() {
    simulate(|| {
        agrees_with::<Fifo<1>>(Model::Fifo, 1);
        agrees_with::<Fifo<2>>(Model::Fifo, 2);
        agrees_with::<Fifo<3>>(Model::Fifo, 3);
        agrees_with::<Fifo<QUEUE>>(Model::Fifo, QUEUE);
    });
}

#[test]
fn lifo_runs_the_newest_and_evicts_the_oldest_at_every_capacity() {
    simulate(|| {
        agrees_with::<Lifo<1>>(Model::Lifo, 1);
        agrees_with::<Lifo<2>>(Model::Lifo, 2);
        agrees_with::<Lifo<3>>(Model::Lifo, 3);
        agrees_with::<Lifo<QUEUE>>(Model::Lifo, QUEUE);
    });
}

#[test]
fn priority_runs_the_most_urgent_evicts_the_least_and_keeps_ties_in_order() {
    simulate(|| {
        agrees_with::<Priority<1>>(Model::Priority, 1);
        agrees_with::<Priority<2>>(Model::Priority, 2);
        agrees_with::<Priority<3>>(Model::Priority, 3);
        agrees_with::<Priority<QUEUE>>(Model::Priority, QUEUE);
    });
}

#[test]
fn a_declared_capacity_is_the_real_one() {
    simulate(|| {
        let pool = start_on::<Fifo<1000>>(sized(1, 1));
        for _ in 0..3 {
            let gate = occupy(pool, 1);
            assert_eq!((0..2000).take_while(|_| pool.execute(|| ()).is_ok()).count(), 1000);
            gate.release();
        }
    });
}

#[test]
fn a_flood_through_a_tiny_fifo_keeps_each_submitters_order() {
    simulate(|| {
        fn check<Q: Queue>() {
            let pool = start_on::<Q>(Config::single());
            let in_order = race(3, move |_| {
                let next = counter();
                for job in 0..500 {
                    pool.execute(move || _ = next.compare_exchange(job, job + 1, SeqCst, SeqCst))
                        .unwrap();
                }
                next
            });
            finish(pool);
            assert!(in_order.iter().all(|next| next.load(SeqCst) == 500));
        }
        check::<Fifo<1>>();
        check::<Fifo<2>>();
        check::<Fifo<3>>();
        check::<Handoff>();
    });
}

#[test]
fn a_hand_off_needs_a_free_or_new_worker_and_stores_nothing() {
    simulate(|| {
        let pool = start_on::<Handoff>(sized(0, 2));
        for _ in 0..2 {
            let gate = occupy(pool, 2);
            assert_eq!(reason(pool.execute(|| ())), Reason::Saturated);
            gate.release();
        }
        assert_eq!((counts().spawns, stats(pool).peak_queued), (2, 0));
    });
}

#[test]
fn submit_join_submit_on_one_hand_off_worker_is_never_rejected() {
    simulate(|| {
        let pool = start_on::<Handoff>(sized(1, 1));
        for round in 0..2000 {
            assert_eq!(in_job(pool, move || round), round);
        }
    });
}

#[test]
fn a_hand_off_after_wait_idle_is_never_rejected() {
    simulate(|| {
        let pool = start_on::<Handoff>(sized(1, 1));
        for round in 0..500 {
            pool.execute(move || {
                if round % 5 == 0 {
                    fail("job")
                }
            })
            .unwrap();
            pool.wait_idle(FOREVER).unwrap();
        }
        assert_eq!(pool.stats().completed, 500);
    });
}

#[test]
fn a_hand_off_worker_is_free_while_its_thread_is_being_replaced() {
    simulate(|| {
        let (pool, replaced) = (start_on::<Handoff>(sized(1, 1).prestart()), Gate::closed());
        state().knobs.stall_starters = Some(replaced);
        pool.execute(|| fail("job")).unwrap();
        assert_eq!(stats(pool).idle, 1);
        pool.execute(noting("next")).unwrap();
        replaced.open();
        assert_eq!(notes(), ["next"]);
    });
}
