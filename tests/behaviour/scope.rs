//! Jobs that borrow.

use crate::support::*;

/// Sends 100 borrowing jobs through the pool, and checks that each has run once.
#[track_caller]
fn runs_every_job(pool: &Executor<impl Shape>) {
    let mut runs = [0; 100];
    pool.scope(|scope| runs.iter_mut().for_each(|runs| scope.spawn(|| *runs += 1)));
    assert_eq!(runs, [1; 100]);
}

/// A scope on another thread, which waits for this many queued jobs that note "scoped".
fn waiting_scope(pool: &'static Plain, jobs: usize) -> Task<()> {
    blocked(move || pool.scope(|scope| (0..jobs).for_each(|_| scope.spawn(noting("scoped")))))
}

#[test]
fn a_scope_loses_no_job_under_any_policy_and_counts_none_as_rejected() {
    simulate(|| {
        fn check<Q: Queue>() {
            for policy in POLICIES {
                let pool = start_on::<Q>(sized(1, 2).rejection(policy));
                runs_every_job(pool);
                in_job(pool, move || runs_every_job(pool));
                assert_eq!((pool.stats().rejected, pool.stats().discarded), (0, 0));
            }
        }
        check::<Fifo<1>>();
        check::<Lifo<2>>();
        check::<Priority<3>>();
        check::<Handoff>();
    });
}

#[test]
fn a_scope_runs_its_jobs_itself_if_the_pool_cannot() {
    simulate(|| {
        let pool: &Plain = unstarted();
        runs_every_job(pool);
        pool.start(sized(1, 1)).unwrap();
        state().knobs.refuses_threads = true;
        runs_every_job(pool);
        finish(pool);
        runs_every_job(pool);
    });
}

#[test]
fn a_scope_waits_for_the_jobs_that_its_jobs_spawn_and_returns_its_value() {
    simulate(|| {
        let (pool, gate) = (start(sized(2, 2)), Gate::closed());
        let owner = blocked(move || {
            pool.scope(|scope| {
                scope.spawn(move || scope.spawn(move || gate.wait()));
                7
            })
        });
        gate.open();
        assert_eq!(owner.join(), 7);
    });
}

#[test]
fn scopes_nest_without_deadlock() {
    simulate(|| {
        fn leaves(pool: &Plain, depth: u32) -> usize {
            if depth == 0 {
                return 1;
            }
            let mut below = [0; 3];
            pool.scope(|scope| {
                below
                    .iter_mut()
                    .for_each(|below| scope.spawn(move || *below = leaves(pool, depth - 1)))
            });
            below.iter().sum()
        }
        for policy in POLICIES {
            for (workers, limit) in [(1, 1), (2, 1), (3, QUEUE)] {
                assert_eq!(
                    leaves(start(Config::fixed(workers).queue_limit(limit).rejection(policy)), 4),
                    81
                );
            }
        }
    });
}

#[test]
fn a_worker_that_owns_a_scope_runs_the_jobs_that_arrive_while_it_waits() {
    simulate(|| {
        let (pool, spawn, ran) = (start(sized(2, 2)), Gate::closed(), Gate::closed());
        let owner = pool
            .submit(move || {
                pool.scope(|scope| {
                    scope.spawn(move || {
                        spawn.wait();
                        scope.spawn(move || ran.open());
                        ran.wait();
                    })
                })
            })
            .unwrap();
        settle();
        spawn.open();
        assert_matches!(owner.join(), Ok(()));
    });
}

#[test]
fn discard_oldest_spares_the_jobs_of_a_scope() {
    simulate(|| {
        let (pool, gate) = busy(Config::new().queue_limit(2).rejection(Rejection::DiscardOldest));
        let owner = waiting_scope(pool, 1);
        ["evicted", "kept"].into_iter().for_each(|name| pool.execute(noting(name)).unwrap());
        gate.open();
        owner.join();
        assert_eq!(notes(), ["scoped", "kept"]);

        let gate = occupy(pool, 1);
        let owner = waiting_scope(pool, 2);
        assert_eq!(reason(pool.execute(|| ())), Reason::Saturated);
        gate.open();
        owner.join();
    });
}

#[test]
fn after_shutdown_now_the_owner_runs_the_jobs_which_are_not_handed_back() {
    simulate(|| {
        // With more than the queue holds, the owner is still waiting for room.
        for jobs in [2, QUEUE + 2] {
            let (pool, _) = busy(Config::single());
            let owner = waiting_scope(pool, jobs);
            assert_eq!(pool.shutdown_now().count(), 0);
            owner.join();
            assert_eq!(notes(), vec!["scoped"; jobs]);
        }
    });
}

#[test]
fn a_scope_that_races_with_either_shutdown_loses_no_job() {
    simulate(|| {
        for round in 0..60 {
            let pool = start(sized(2, 2).rejection(POLICIES[round % POLICIES.len()]));
            race(3, move |racer| match racer {
                0 => runs_every_job(pool),
                1 => {
                    _ = pool.try_execute(move || {
                        if round < 30 {
                            pool.shutdown()
                        } else {
                            pool.shutdown_now();
                        }
                    })
                }
                _ => assert_eq!(pool.map::<_, _, Vec<_>>(0..100, |n| n), Vec::from_iter(0..100)),
            });
        }
    });
}

#[test]
fn one_panic_surfaces_after_every_job_has_ended_and_the_bodys_comes_first() {
    simulate(|| {
        for (body_panics, expected) in [(true, "body"), (false, "job")] {
            let (pool, gate) = (start(sized(2, 2)), Gate::closed());
            let owner = blocked(move || {
                panic_of(|| {
                    pool.scope(|scope| {
                        scope.spawn(|| fail("job"));
                        scope.spawn(move || {
                            gate.wait();
                            note("ended");
                            fail("later job")
                        });
                        if body_panics {
                            fail("body")
                        }
                    })
                })
            });
            gate.open();
            assert_eq!(owner.join(), expected);
            assert_eq!(notes(), ["ended"]);
        }
    });
}

#[test]
fn a_jobs_captures_are_dropped_before_its_scope_ends() {
    simulate(|| {
        let (pool, gate) = (start(sized(1, 1)), Gate::closed());
        let capture = OnDrop(move || gate.wait());
        let owner = blocked(move || {
            pool.scope(|scope| {
                scope.spawn(move || {
                    let _whole = &capture;
                })
            })
        });
        gate.open();
        owner.join();
    });
}

#[test]
fn a_worker_is_not_free_until_it_has_dropped_a_second_panic() {
    simulate(|| {
        let (pool, destructor) = (start(sized(1, 1)), Gate::closed());
        let payload = OnDrop(move || destructor.wait());
        let owner = blocked(move || {
            panic_of(|| {
                pool.scope(|scope| {
                    scope.spawn(|| fail("first"));
                    scope.spawn(|| std::panic::resume_unwind(Box::new(payload)));
                })
            })
        });
        assert_eq!(stats(pool).active, 1);
        destructor.open();
        assert_eq!(owner.join(), "first");
    });
}

#[test]
fn discarding_the_oldest_passes_over_the_jobs_of_a_scope() {
    fn check<Q: Queue>() {
        let pool = start_on::<Q>(sized(1, 1).queue_limit(3).rejection(Rejection::DiscardOldest));
        let gate = occupy(pool, 1);
        pool.scope(|scope| {
            scope.spawn(noting("scoped"));
            for name in ["oldest", "middle", "newest"] {
                pool.execute(noting(name)).unwrap();
            }
            gate.open();
        });
        assert_eq!(sorted(notes()), ["middle", "newest", "scoped"]);
    }
    simulate(|| {
        check::<Fifo<QUEUE>>();
        check::<Lifo<QUEUE>>();
    });
}

#[test]
fn under_the_blocking_policy_a_scope_waits_for_room() {
    simulate(|| {
        let (pool, gate) = saturated(Rejection::Block);
        let owner = blocked(move || pool.scope(|scope| scope.spawn(noting("scoped"))));
        assert_eq!(notes(), NOTHING);
        gate.open();
        owner.join();
        assert_eq!(notes(), ["queued", "scoped"]);
    });
}
