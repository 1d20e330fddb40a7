//! Every kind of call at once, from several threads, in orders that no other test thought of.

use crate::support::*;

const SEEDS: u64 = 40;
const CALLS: usize = 60;

/// A job that the pool accepted, with its handle unless it never had one or that was dropped.
type Accepted = (Probe, Option<Handle<()>>);

fn random_tuning(dice: &mut Dice) -> Tuning {
    let max = 1 + dice.below(3);
    Tuning::new()
        .max(max)
        .core(dice.below(max + 1))
        .keep_alive(ms(dice.below(3) as u64))
        .growth([Growth::QueueFirst, Growth::GrowFirst][dice.below(2)])
        .rejection(POLICIES[dice.below(POLICIES.len())])
}

fn submit_somehow<Q: Queue>(
    pool: &'static PoolOf<Q, Timers<4>>,
    dice: &mut Dice,
) -> Option<Accepted> {
    let probe = Probe::new();
    let mut job = probe.job();
    let handle = match dice.below(7) {
        0 => pool.execute(job).ok().map(|()| None),
        1 => pool
            .try_execute(move || {
                job();
                fail("job")
            })
            .ok()
            .map(|()| None),
        2 => interrupt(|| pool.execute_from_interrupt(job)).ok().map(|()| None),
        3 => pool.schedule(ms(dice.below(3) as u64), job).ok().map(Some),
        4 => pool
            .submit(move || {
                job();
                drop(pool.try_submit(|| ()).map(Handle::join));
            })
            .ok()
            .map(Some),
        5 => pool.submit(move || pool.scope(|scope| scope.spawn(job))).ok().map(Some),
        _ => pool.job(job).priority(dice.below(3) as i32).submit().ok().map(Some),
    };
    Some((probe, handle?))
}

fn make_calls<Q: Queue>(pool: &'static PoolOf<Q, Timers<4>>, mut dice: Dice) -> Vec<Accepted> {
    let mut jobs: Vec<Accepted> = Vec::new();
    for _ in 0..CALLS {
        let latest = jobs.last_mut().map(|(_, handle)| handle);
        match (dice.below(20), latest) {
            (0 | 1, _) => pool.tune(random_tuning(&mut dice)).unwrap(),
            (2 | 3, _) => jump(ms(1)),
            (4, _) => state().knobs.refuses_threads = dice.below(3) == 0,
            (5, _) => pool.wait_idle(FOREVER).unwrap(),
            (6, _) => assert_eq!(pool.map::<_, _, Vec<_>>(0..5, |item| item), [0, 1, 2, 3, 4]),
            (7 | 8, Some(Some(handle))) => _ = handle.cancel_and_wait().unwrap(),
            (9, Some(Some(handle))) => _ = handle.reschedule(ms(1)),
            (10 | 11, Some(handle)) => *handle = None,
            _ => jobs.extend(submit_somehow(pool, &mut dice)),
        }
    }
    jobs
}

fn comes_to_rest_with_every_job_accounted_for<Q: Queue>() {
    for seed in 0..SEEDS {
        note(format!("seed {seed}"));
        let pool = start_with::<Q, Timers<4>>(Config::new().tuning(random_tuning(&mut Dice(seed))));
        let jobs = race(3, move |racer| make_calls(pool, Dice(3 * seed + racer as u64)));
        advance(HOUR);
        advance(HOUR);
        let stats = pool.stats();
        assert_eq!([stats.active, stats.queued, stats.timers], [0; 3], "seed {seed}");
        assert!(stats.workers <= stats.core, "seed {seed}: {stats:?}");

        let mut never_ran = 0;
        for (probe, handle) in jobs.into_iter().flatten() {
            let outcome = handle.map(|handle| handle.try_join().expect("every handle has settled"));
            assert_matches!(
                (probe.fate(), outcome),
                (RAN, None | Some(Ok(()) | Err(JoinError::Cancelled)))
                    | (DROPPED, None | Some(Err(JoinError::Cancelled | JoinError::Discarded)))
            );
            never_ran += u64::from(probe.fate() == DROPPED);
        }
        assert!(never_ran <= stats.discarded + stats.cancelled, "seed {seed}: {stats:?}");
        finish(pool);
        notes();
    }
}

#[test]
fn a_fifo_pool_survives_any_mix_of_calls() {
    simulate(|| {
        comes_to_rest_with_every_job_accounted_for::<Fifo<1>>();
    });
}

#[test]
fn a_priority_pool_survives_any_mix_of_calls() {
    simulate(|| {
        comes_to_rest_with_every_job_accounted_for::<Priority<2>>();
    });
}

#[test]
fn a_hand_off_pool_survives_any_mix_of_calls() {
    simulate(|| {
        comes_to_rest_with_every_job_accounted_for::<Handoff>();
    });
}
