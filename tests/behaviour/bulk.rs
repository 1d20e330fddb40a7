//! Running all of many jobs, the first to succeed, or taking each as it finishes.

use crate::support::*;

type Outcomes<T> = Vec<Result<T, JoinError>>;

/// A job that sleeps for this many milliseconds, and notes it if that is cut short.
fn sleeper<T: Send>(milliseconds: u64, result: T) -> impl Job<Output = T> {
    cancellable(move |token| {
        if token.sleep(ms(milliseconds)).is_err() {
            note("interrupted");
        }
        result
    })
}

/// Sends more jobs through the pool than it has places or handles.
#[track_caller]
fn runs_all_in_order(pool: &Executor<impl Shape>) {
    let outcomes: Outcomes<_> = pool.run_all((0..100).map(|job| move || job)).unwrap();
    assert!(outcomes.into_iter().map(Result::unwrap).eq(0..100));
}

#[test]
fn run_all_takes_any_number_of_jobs_under_any_policy_also_from_a_job() {
    simulate(|| {
        fn check<Q: Queue>() {
            for (policy, workers) in
                POLICIES.into_iter().flat_map(|policy| [(policy, 1), (policy, 3)])
            {
                let pool = start_on::<Q>(sized(1, workers).rejection(policy));
                runs_all_in_order(pool);
                in_job(pool, move || runs_all_in_order(pool));
                assert_eq!((pool.stats().rejected, pool.stats().discarded), (0, 0));
            }
        }
        check::<Fifo<1>>();
        check::<Lifo<QUEUE>>();
        check::<Handoff>();
    });
}

#[test]
fn run_all_submits_in_order_and_one_failure_does_not_affect_the_rest() {
    simulate(|| {
        let pool = start(sized(1, 1));
        let jobs = (0..3).map(|job| {
            move || {
                note(job);
                if job == 1 { fail("job") } else { job }
            }
        });
        let outcomes: Outcomes<_> = pool.run_all(jobs).unwrap();
        assert_matches!(&outcomes[..], [Ok(0), Err(JoinError::Panicked(_)), Ok(2)]);
        assert_eq!(notes(), ["0", "1", "2"]);
    });
}

#[test]
fn no_jobs_give_no_outcomes_and_no_success() {
    simulate(|| {
        let pool = start(sized(1, 1));
        let none: [fn() -> Result<(), ()>; 0] = [];
        assert!(pool.run_all::<_, Vec<_>>(none).unwrap().is_empty());
        assert_matches!(pool.first_success(none), Err(NoSuccess::Empty));
        assert_matches!(pool.completions(none).next_timeout(Duration::ZERO), Ok(None));
    });
}

#[test]
fn run_all_waits_for_room_that_others_have_taken() {
    simulate(|| {
        let (pool, gate) = saturated(Rejection::Abort);
        let caller = blocked(move || runs_all_in_order(pool));
        gate.open();
        caller.join();
    });
}

#[test]
fn at_its_timeout_run_all_cancels_the_running_the_queued_and_the_unsubmitted() {
    simulate(|| {
        let pool = start(sized(1, 1).queue_limit(2));
        let jobs = (0..50).map(|job| sleeper(if job == 0 { 0 } else { 1000 }, job));
        let outcomes: Outcomes<_> =
            times_out(ms(10), move |timeout| pool.run_all_timeout(jobs, timeout)).unwrap();
        assert_matches!((&outcomes[0], outcomes.len()), (Ok(0), 50));
        assert!(outcomes[1..].iter().all(|outcome| matches!(outcome, Err(JoinError::Cancelled))));
        assert_eq!(notes(), ["interrupted"]);
        assert_eq!((stats(pool).queued, stats(pool).completed), (0, 2));
    });
}

#[test]
fn a_timeout_also_ends_the_wait_for_room() {
    simulate(|| {
        let (pool, _) = saturated(Rejection::Block);
        let jobs = [|| Ok::<(), ()>(()); 2];
        let outcomes: Outcomes<_> =
            times_out(ms(10), move |timeout| pool.run_all_timeout(jobs, timeout)).unwrap();
        assert_matches!(&outcomes[..], [Err(JoinError::Cancelled), Err(JoinError::Cancelled)]);
        assert_matches!(
            times_out(ms(10), move |timeout| pool.first_success_timeout(jobs, timeout)),
            Err(NoSuccess::TimedOut)
        );
    });
}

#[test]
fn a_shutdown_midway_is_reported_and_drops_each_job_once() {
    simulate(|| {
        for stops in [false, true] {
            let (pool, gate) = busy(Config::new());
            let probes = Vec::from_iter((0..50).map(|_| Probe::new()));
            let jobs = Vec::from_iter(probes.iter().map(|probe| probe.job()));
            let caller = blocked(move || pool.run_all::<_, Vec<_>>(jobs).err());
            pool.shutdown();
            if stops {
                pool.shutdown_now();
            }
            gate.open();
            assert_eq!(caller.join(), Some(Reason::ShutDown));
            assert!(probes.iter().all(|probe| [RAN, DROPPED].contains(&probe.fate())));
        }
    });
}

#[test]
fn first_success_passes_over_failures_and_cancels_the_rest() {
    simulate(|| {
        let pool = start(sized(3, 3));
        let jobs = [(1000, Ok("slow")), (0, Err("fails")), (10, Ok("quick"))]
            .map(|(time, result)| sleeper(time, result));
        assert_matches!(times_out(ms(10), move |_| pool.first_success(jobs)), Ok("quick"));
        assert_eq!(notes(), ["interrupted"]);
    });
}

#[test]
fn first_success_takes_an_endless_supply_of_jobs() {
    simulate(|| {
        let jobs = (0..).map(|job| move || if job == 200 { Ok(job) } else { Err(()) });
        assert_matches!(start(sized(2, 2)).first_success(jobs), Ok(200));
    });
}

#[test]
fn without_a_success_the_last_failure_is_reported() {
    simulate(|| {
        let pool = start(sized(1, 1));
        let jobs = |count| {
            (0..count).map(|job| move || if job == 1 { fail("job") } else { Err::<(), _>(job) })
        };
        assert_matches!(pool.first_success(jobs(3)), Err(NoSuccess::Failed(2)));
        assert_matches!(
            pool.first_success(jobs(2)),
            Err(NoSuccess::Unfinished(JoinError::Panicked(_)))
        );
        pool.shutdown();
        assert_matches!(
            pool.first_success(jobs(1)),
            Err(NoSuccess::Unfinished(JoinError::Rejected(Reason::ShutDown)))
        );
    });
}

#[test]
fn at_its_timeout_first_success_cancels_every_job() {
    simulate(|| {
        let pool = start(sized(2, 2));
        let jobs = (0..5).map(|_| sleeper(1000, Ok::<(), ()>(())));
        assert_matches!(
            times_out(ms(10), move |timeout| pool.first_success_timeout(jobs, timeout)),
            Err(NoSuccess::TimedOut)
        );
        assert_eq!(notes(), ["interrupted"; 2]);
    });
}

#[test]
fn completions_come_once_each_in_the_order_of_finishing() {
    simulate(|| {
        let pool = start(sized(4, 4));
        let mut completions = pool.completions([3, 1, 4, 2].map(|time| sleeper(time, time)));
        assert_matches!(completions.next_timeout(Duration::ZERO), Err(WaitError::TimedOut));
        (0..4).for_each(|_| advance(ms(1)));
        assert_matches!(completions.next_timeout(Duration::ZERO), Ok(Some((1, Ok(1)))));
        assert_matches!(&Vec::from_iter(completions)[..], [(3, Ok(2)), (0, Ok(3)), (2, Ok(4))]);
    });
}

#[test]
fn a_timed_poll_for_a_completion_leaves_the_jobs_alone() {
    simulate(|| {
        let pool = start(sized(1, 1));
        let mut completions = pool.completions([sleeper(20, ())]);
        let (polled, mut completions) =
            times_out(ms(10), |timeout| (completions.next_timeout(timeout), completions));
        assert_matches!(polled, Err(WaitError::TimedOut));
        assert_matches!(times_out(ms(10), move |_| completions.next()), Some((0, Ok(()))));
    });
}

#[test]
fn a_job_that_is_dropped_while_queued_completes_at_once() {
    simulate(|| {
        let (pool, _) = busy(Config::new().queue_limit(2).rejection(Rejection::DiscardOldest));
        let mut completions = pool.completions([|| (); 2]);
        let taker = blocked(move || (completions.next(), completions));
        pool.execute(|| ()).unwrap();
        let (evicted, mut completions) = taker.join();
        assert_matches!(evicted, Some((0, Err(JoinError::Discarded))));
        let taker = blocked(move || completions.next());
        pool.shutdown_now();
        assert_matches!(taker.join(), Some((1, Err(JoinError::HandedBack))));
    });
}

#[test]
fn a_bulk_call_leaves_handles_to_others_and_frees_its_own_when_dropped() {
    simulate(|| {
        let pool = start_on::<Fifo<1000>>(sized(1, 1));
        occupy(pool, 1);
        let free_handles = || {
            Vec::from_iter(std::iter::from_fn(|| pool.submit(|| ()).ok()))
                .iter()
                .map(Handle::cancel)
                .count()
        };
        let completions = pool.completions(std::iter::repeat(|| ()));
        assert!(free_handles() >= HANDLES / 2, "{} of {HANDLES} are free", free_handles());
        drop(completions);
        assert_eq!((free_handles(), pool.stats().queued), (HANDLES, 0));
    });
}

#[test]
fn a_bulk_call_works_with_two_handles_and_says_so_if_it_has_fewer() {
    simulate(|| {
        let pool = start(Config::fixed(2));
        let mut held = Vec::from_iter((2..HANDLES).map(|_| pool.submit(|| ()).unwrap()));
        runs_all_in_order(pool);
        for _ in 0..2 {
            held.push(pool.submit(|| ()).unwrap());
            assert_matches!(pool.run_all::<_, Vec<_>>([|| ()]), Err(Reason::NoHandle { .. }));
        }
    });
}

#[test]
fn a_bulk_call_cancels_only_its_own_jobs() {
    simulate(|| {
        let (pool, gate) = busy(Config::new());
        let other = pool.submit(|| 7).unwrap();
        drop(pool.completions([|| 1, || 2]));
        gate.open();
        assert_matches!(other.join(), Ok(7));
        assert_eq!(pool.stats().cancelled, 2);
    });
}

#[test]
fn dropping_completions_takes_nothing_from_the_jobs_that_shutdown_now_hands_back() {
    simulate(|| {
        let (pool, _) = busy(Config::new());
        let completions = pool.completions([|| (); 3]);
        let backlog = pool.shutdown_now();
        drop(completions);
        assert_eq!(backlog.count(), 3);
    });
}
