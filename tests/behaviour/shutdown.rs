//! The run states, the two kinds of shutdown, and waiting for a pool to be idle or to end.

use crate::support::*;

fn queries(pool: &Plain) -> (RunState, [bool; 3]) {
    settle();
    (pool.run_state(), [pool.is_shutdown(), pool.is_terminating(), pool.is_terminated()])
}

#[test]
fn the_state_only_moves_forward() {
    simulate(|| {
        let (pool, gate) = busy(Config::new());
        assert_eq!(queries(pool), (RunState::Running, [false, false, false]));
        pool.shutdown();
        pool.shutdown();
        assert_eq!(queries(pool), (RunState::Shutdown, [true, true, false]));
        pool.shutdown_now();
        pool.shutdown();
        assert_eq!(queries(pool), (RunState::Stop, [true, true, false]));
        gate.release();
        pool.shutdown();
        pool.shutdown_now();
        assert_eq!(queries(pool), (RunState::Terminated, [true, false, true]));
    });
}

#[test]
fn a_pool_without_workers_terminates_inside_the_call() {
    simulate(|| {
        for pool in [start(sized(1, 1)), unstarted()] {
            pool.shutdown();
            assert!(pool.is_terminated());
            assert_eq!(pool.stats().queued, 0);
        }
        for pool in [start(sized(1, 1)), unstarted()] {
            assert_eq!(pool.shutdown_now().count(), 0);
            assert!(pool.is_terminated());
        }
    });
}

#[test]
fn shutdown_runs_the_backlog_and_interrupts_nothing() {
    simulate(|| {
        let pool = start(sized(1, 1));
        let sleeper = pool.submit(cancellable(|token| token.sleep(HOUR))).unwrap();
        (0..3).for_each(|job| pool.execute(noting(job)).unwrap());
        pool.shutdown();
        assert_eq!(notes(), NOTHING);
        advance(HOUR);
        assert_matches!(sleeper.join(), Ok(Ok(())));
        assert_eq!(notes(), ["0", "1", "2"]);
        assert!(pool.is_terminated());
    });
}

#[test]
fn shutdown_sends_idle_workers_away_while_another_is_busy() {
    simulate(|| {
        let pool = start(sized(4, 4).prestart());
        occupy(pool, 1);
        pool.shutdown();
        assert_eq!((stats(pool).workers, counts().exits), (1, 3));
    });
}

#[test]
fn shutdown_now_hands_back_runnable_jobs_and_tells_their_handles_at_once() {
    simulate(|| {
        let (pool, gate) = busy(Config::new());
        let probes = [(); 3].map(|()| Probe::new());
        let [joined, mut awaited, kept] = probes.map(|probe| pool.submit(probe.job()).unwrap());
        let joiner = blocked(|| joined.join());
        assert!(poll(&mut awaited, "woken").is_pending());

        let mut backlog = pool.shutdown_now();
        assert_matches!(joiner.join(), Err(JoinError::HandedBack));
        assert_eq!(notes(), ["woken"]);
        assert!(kept.join().unwrap_err().is_cancelled());
        assert_eq!(pool.shutdown_now().count(), 0);
        gate.open();
        assert!(pool.await_termination(FOREVER));
        assert_eq!(probes.map(Probe::fate), [PENDING; 3]);

        backlog.next().unwrap().run();
        drop(backlog.next().unwrap());
        drop(backlog);
        assert_eq!(probes.map(Probe::fate), [RAN, DROPPED, DROPPED]);
        assert_matches!(awaited.join(), Err(JoinError::HandedBack));
    });
}

#[test]
fn a_job_that_was_handed_back_panics_in_whoever_runs_it() {
    simulate(|| {
        let (pool, _) = busy(Config::new());
        pool.execute(|| fail("job")).unwrap();
        assert_eq!(panic_of(|| pool.shutdown_now().next().unwrap().run()), "job");
    });
}

#[test]
fn a_forgotten_backlog_does_not_hold_up_termination() {
    simulate(|| {
        let (pool, gate) = saturated(Rejection::Abort);
        std::mem::forget(pool.shutdown_now());
        gate.open();
        assert!(pool.await_termination(FOREVER));
        assert_eq!(notes(), NOTHING);
    });
}

#[test]
fn shutdown_now_ends_the_sleep_of_every_running_job() {
    simulate(|| {
        let pool = start(sized(3, 3));
        let sleeper = cancellable(|token| note(format!("{:?}", token.sleep(FOREVER))));
        (0..3).for_each(|_| pool.execute(sleeper).unwrap());
        assert_eq!(notes(), NOTHING);
        pool.shutdown_now();
        assert_eq!(notes(), ["Err(Interrupted)"; 3]);
    });
}

#[test]
fn a_first_job_is_not_handed_back_and_runs_knowing_that_the_pool_stops() {
    simulate(|| {
        let (pool, entry) = (start(sized(1, 1)), Gate::closed());
        state().knobs.stall_entries = Some(entry);
        let first = pool.submit(cancellable(|token| token.is_cancelled())).unwrap();
        assert_eq!((stats(pool).workers, stats(pool).active), (1, 1));
        assert_eq!(pool.shutdown_now().count(), 0);
        entry.open();
        assert_matches!(first.join(), Ok(true));
    });
}

#[test]
fn await_termination_times_out_on_time_and_shuts_nothing_down() {
    simulate(|| {
        let pool = start(sized(1, 1));
        assert!(!pool.await_termination(Duration::ZERO));
        assert_eq!(
            times_out(ms(10), move |timeout| pool.wait_terminated(timeout)),
            Err(WaitError::TimedOut)
        );
        assert_eq!(pool.run_state(), RunState::Running);
    });
}

#[test]
fn every_waiter_for_termination_returns_but_only_once_the_threads_have_exited() {
    simulate(|| {
        let (pool, exit) = (start(sized(3, 3).prestart()), Gate::closed());
        state().knobs.stall_exits = Some(exit);
        let waiters =
            [(); 4].map(|()| blocked(move || (pool.await_termination(HOUR), state().counts.exits)));
        pool.shutdown();
        settle();
        assert!(!waiters.iter().any(Task::is_finished));
        exit.open();
        assert_eq!(waiters.map(Task::join), [(true, 3); 4]);
    });
}

#[test]
fn a_job_may_shut_down_its_own_pool_and_is_told_that_it_cannot_wait_for_it() {
    simulate(|| {
        let pool = start(sized(1, 1));
        let seen = in_job(pool, move || {
            pool.execute(|| ()).unwrap();
            pool.shutdown();
            (pool.wait_idle(FOREVER), pool.wait_terminated(FOREVER), pool.shutdown_now().count())
        });
        assert_eq!(seen, (Err(WaitError::WouldDeadlock), Err(WaitError::WouldDeadlock), 1));
        assert!(pool.await_termination(FOREVER));
    });
}

#[test]
fn wait_idle_waits_for_running_and_queued_jobs() {
    simulate(|| {
        let (pool, first) = busy(Config::new());
        let second = occupy(pool, 1);
        assert_eq!(
            times_out(ms(10), move |timeout| pool.wait_idle(timeout)),
            Err(WaitError::TimedOut)
        );
        let waiter = blocked(move || pool.wait_idle(FOREVER));
        first.release();
        assert!(!waiter.is_finished());
        second.open();
        assert_eq!(waiter.join(), Ok(()));
        assert_eq!(pool.wait_idle(Duration::ZERO), Ok(()));
    });
}

#[test]
fn wait_idle_returns_when_the_last_job_panics_or_the_pool_stops() {
    simulate(|| {
        for stops in [false, true] {
            let (pool, gate) = busy(Config::new());
            pool.execute(|| fail("job")).unwrap();
            let waiter = blocked(move || pool.wait_idle(FOREVER));
            let _backlog = stops.then(|| pool.shutdown_now());
            gate.open();
            assert_eq!(waiter.join(), Ok(()));
        }
    });
}

#[test]
fn eight_threads_that_wait_for_idle_and_then_make_the_pool_busy_all_return() {
    simulate(|| {
        let (pool, gate) = busy(Config::new());
        let never = Gate::closed();
        let waiters = [(); 8].map(|()| {
            blocked(move || {
                pool.wait_idle(FOREVER).map(|()| pool.execute(move || never.wait()).is_ok())
            })
        });
        gate.open();
        assert_eq!(waiters.map(Task::join), [Ok(true); 8]);
    });
}

/// Submits until the pool has shut down. Gives each job's probe, and whether it was accepted.
fn submit_until_shutdown(pool: &Executor<impl Shape>, progress: &dyn Fn()) -> Vec<(Probe, bool)> {
    let mut jobs = Vec::new();
    loop {
        let probe = Probe::new();
        let refusal = match jobs.len() % 2 {
            0 => pool.execute(probe.job()).err().map(Reason::from),
            _ => pool.submit(probe.job()).err().map(Reason::from),
        };
        jobs.push((probe, refusal.is_none()));
        match refusal {
            Some(Reason::ShutDown) => return jobs,
            other => assert_matches!(other, None | Some(Reason::Saturated)),
        }
        progress();
    }
}

fn race_with_shutdown<Q: Queue>() {
    for (policy, round) in
        POLICIES.into_iter().flat_map(|policy| (0..6).map(move |round| (policy, round)))
    {
        let pool = start_on::<Q>(sized(round % 3, 2).keep_alive(Duration::ZERO).rejection(policy));
        let (offers, handed_back) = (counter(), counter());
        let progress = move || match offers.fetch_add(1, SeqCst) {
            offer if offer != 20 * round => {}
            _ if round % 2 == 0 => pool.shutdown(),
            _ => handed_back.store(pool.shutdown_now().count(), SeqCst),
        };
        let jobs = race(3, move |_| submit_until_shutdown(pool, &progress)).concat();
        assert!(pool.await_termination(FOREVER));

        let mut lost = 0;
        for (probe, accepted) in jobs {
            let fate = probe.fate();
            assert!(fate == DROPPED || (accepted && fate == RAN), "{policy:?}: {fate:?}");
            lost += usize::from(accepted && fate == DROPPED);
        }
        assert_eq!(lost, pool.stats().discarded as usize + handed_back.load(SeqCst), "{policy:?}");
    }
}

#[test]
fn each_job_that_races_with_shutdown_has_one_outcome_under_every_policy() {
    simulate(|| {
        race_with_shutdown::<Fifo<2>>();
        race_with_shutdown::<Priority<2>>();
        race_with_shutdown::<Handoff>();
    });
}

#[test]
fn a_waker_that_a_shutdown_calls_may_wait_for_termination() {
    simulate(|| {
        let endings: [fn(&Timing); 2] = [|pool| pool.shutdown(), |pool| drop(pool.shutdown_now())];
        for end in endings {
            let pool = start_timing(sized(2, 2).prestart());
            let mut handle = pool.schedule_periodic(Periodic::fixed_rate(HOUR), || ()).unwrap();
            settle();
            let wait = move || note(pool.await_termination(FOREVER));
            assert!(poll_with(&mut handle, wait).is_pending());
            end(pool);
            assert_eq!(notes(), ["true"]);
        }
    });
}

#[test]
fn workers_that_look_before_the_last_timer_is_cancelled_still_leave() {
    simulate(|| {
        let (pool, preempted) = (start_timing(sized(1, 1)), Gate::closed());
        drop(pool.schedule_periodic(Periodic::fixed_rate(HOUR), || ()).unwrap());
        settle();
        state().knobs.stall_next_notifier = Some(preempted);
        blocked(|| pool.shutdown());
        preempted.release();
        assert!(pool.is_terminated());
    });
}
