//! Jobs that run again and again.

use crate::support::*;

const PERIOD: Duration = ms(10);
const RATE: Periodic = Periodic::fixed_rate(PERIOD);

/// A series whose runs note when they start, in milliseconds from now, and last for `length`.
fn series(pool: &Timing, when: Periodic, length: Duration) -> Handle<!> {
    let origin = pool.now();
    let job = Cancellable::periodic(move |token| {
        let now = state().now();
        note((now - origin).as_millis());
        let _ = token.sleep(length);
    });
    pool.schedule_periodic(when, job).unwrap()
}

/// Moves the clock on one millisecond at a time, and gives the notes.
fn during(milliseconds: u64) -> Vec<String> {
    (0..milliseconds).for_each(|_| advance(ms(1)));
    notes()
}

#[test]
fn each_rhythm_starts_its_runs_when_it_says_and_never_two_at_once() {
    simulate(|| {
        let pool = start_timing(sized(3, 3).prestart());
        let cases: [(_, _, &[&str]); 6] = [
            (RATE, 3, &["10", "20", "30", "40"]),
            (RATE.first_after(Duration::ZERO), 3, &["0", "10", "20", "30", "40"]),
            (RATE.first_after(ms(25)), 3, &["25", "35"]),
            (Periodic::fixed_delay(PERIOD), 3, &["10", "23", "36"]),
            (RATE, 14, &["10", "30"]),
            (RATE.catch_up(), 14, &["10", "24", "38"]),
        ];
        for (when, length, starts) in cases {
            let handle = series(pool, when, ms(length));
            assert_eq!(during(44), starts, "{when:?}");
            handle.cancel_and_wait().unwrap();
        }
    });
}

#[test]
fn a_jump_of_a_hundred_periods_gives_one_run_and_keeps_the_phase() {
    simulate(|| {
        let _series = series(start_timing(sized(2, 2).prestart()), RATE, Duration::ZERO);
        advance(PERIOD * 100 + ms(3));
        assert_eq!(during(17), ["1003", "1010", "1020"]);
    });
}

#[test]
fn catching_up_makes_every_missed_run_and_each_sees_the_last() {
    simulate(|| {
        let (pool, mut runs) = (start_timing(sized(3, 3).prestart()), 0);
        pool.schedule_periodic(RATE.catch_up(), move || {
            runs += 1;
            note(runs);
        })
        .unwrap();
        advance(PERIOD * 100);
        assert_eq!(notes(), Vec::from_iter((1..=100).map(|run| run.to_string())));
        assert_eq!(pool.stats().completed, 100);
    });
}

#[test]
fn a_series_that_is_always_due_does_not_starve_the_queue() {
    simulate(|| {
        let pool = start_timing(sized(1, 1));
        let _series = series(pool, RATE.catch_up(), PERIOD * 2);
        advance(PERIOD);
        pool.execute(noting("queued")).unwrap();
        assert!(during(50).contains(&"queued".into()));
    });
}

#[test]
fn a_period_of_zero_is_an_error() {
    simulate(|| {
        let pool = start_timing(sized(1, 1));
        for when in [Periodic::fixed_rate, Periodic::fixed_delay].map(|pace| pace(Duration::ZERO)) {
            assert_eq!(reason(pool.schedule_periodic(when, || ())), Reason::ZeroPeriod);
        }
    });
}

#[test]
fn a_series_keeps_its_rank_among_ties() {
    simulate(|| {
        let pool = start_timing(sized(1, 1));
        let _series = series(pool, RATE, Duration::ZERO);
        pool.schedule(PERIOD * 2, noting("later submission")).unwrap();
        assert_eq!(during(20), ["10", "20", "later submission"]);
    });
}

#[test]
fn a_series_keeps_its_slot_while_it_runs() {
    simulate(|| {
        let pool = start_timing(sized(1, 1));
        let _series = series(pool, RATE, ms(5));
        advance(PERIOD);
        let others = std::iter::from_fn(|| pool.schedule(HOUR, || ()).ok()).count();
        assert_eq!((others + 1, pool.stats().timers), (24, 24));
        assert_eq!(during(10), ["10", "20"]);
    });
}

#[test]
fn a_panic_on_the_second_run_is_reported_and_ends_the_series_or_not_as_chosen() {
    simulate(|| {
        for (when, goes_on) in [(RATE, false), (RATE.survive_panics(), true)] {
            let (pool, mut runs) = (start_timing(sized(1, 1).hooks(noting_hooks())), 0);
            let job = move || {
                runs += 1;
                if runs == 2 {
                    fail("second")
                }
            };
            let handle = pool.schedule_periodic(when, job).unwrap();
            let calls =
                ["before", "after", "before", "after Panicked(Panic(second))", "before", "after"];
            assert_eq!(during(30), calls[..if goes_on { 6 } else { 4 }]);
            assert_eq!((pool.stats().panicked, pool.stats().timers), (1, goes_on.into()));
            handle.cancel();
            assert_eq!(handle.join().unwrap_err().is_panic(), !goes_on);
        }
    });
}

#[test]
fn after_cancel_and_wait_a_series_that_overruns_is_not_running_and_never_runs_again() {
    simulate(|| {
        let (pool, gate, probe) =
            (start_timing(sized(2, 2).prestart()), Gate::closed(), Probe::new());
        let mut job = probe.job();
        let handle = pool
            .schedule_periodic(RATE.catch_up(), move || {
                job();
                gate.wait();
            })
            .unwrap();
        advance(PERIOD * 5);
        let canceller = blocked(move || (handle.cancel_and_wait(), handle.join()));
        gate.open();
        assert_matches!(canceller.join(), (Ok(Cancelled::Running), Err(JoinError::Cancelled)));
        advance(HOUR);
        assert_eq!((probe.fate(), pool.stats().timers, pool.stats().cancelled), (RAN, 0, 1));
    });
}

#[test]
fn a_series_goes_on_from_where_it_is_rescheduled_waiting_or_running() {
    simulate(|| {
        let handle = series(start_timing(sized(1, 1)), RATE, ms(2));
        handle.reschedule(ms(3)).unwrap();
        assert_eq!(during(14), ["3", "13"]);
        handle.reschedule(ms(21)).unwrap();
        assert_eq!(during(31), ["35", "45"]);
    });
}

#[test]
fn shutdown_keeps_the_kinds_of_timer_that_were_chosen() {
    simulate(|| {
        let cases: [(_, &[&str]); 4] = [
            (TimersAtShutdown::default(), &["delayed"]),
            (TimersAtShutdown::KeepPeriodic, &["10", "20"]),
            (TimersAtShutdown::KeepAll, &["10", "delayed", "20"]),
            (TimersAtShutdown::CancelAll, &[]),
        ];
        for (policy, expected) in cases {
            let pool = start_timing(sized(2, 2).timers_at_shutdown(policy));
            let periodic = series(pool, RATE, Duration::ZERO);
            let delayed = pool.schedule(ms(15), noting("delayed")).unwrap();
            pool.shutdown();
            assert_eq!(during(20), expected, "{policy:?}");
            assert_eq!(delayed.join().is_ok(), expected.contains(&"delayed"));
            assert_eq!(pool.is_terminated(), !expected.contains(&"20"));

            pool.tune(Tuning::new().timers_at_shutdown(TimersAtShutdown::CancelAll)).unwrap();
            assert_matches!(periodic.join(), Err(JoinError::Cancelled));
            assert!(pool.await_termination(FOREVER));
        }
    });
}

#[test]
fn a_run_in_progress_finishes_at_shutdown_and_is_the_last() {
    simulate(|| {
        let pool = start_timing(sized(2, 2).prestart());
        let handle = series(pool, RATE, ms(5));
        advance(PERIOD);
        times_out(ms(5), move |_| finish(pool));
        assert_matches!(handle.join(), Err(JoinError::Cancelled));
        assert_eq!(during(20), ["10"]);
    });
}

#[test]
fn shutdown_now_ends_a_series_that_is_running() {
    simulate(|| {
        let pool = start_timing(sized(1, 1).timers_at_shutdown(TimersAtShutdown::KeepAll));
        let handle = series(pool, RATE, HOUR);
        advance(PERIOD);
        assert_eq!(pool.shutdown_now().count(), 0);
        assert_matches!(handle.join(), Err(JoinError::Cancelled));
        assert!(pool.await_termination(FOREVER));
    });
}

#[test]
fn a_task_that_awaits_a_series_is_woken_only_by_its_end() {
    simulate(|| {
        let pool = start_timing(sized(1, 1));
        let mut handle = series(pool, RATE, Duration::ZERO);
        assert!(poll(&mut handle, "woken").is_pending());
        assert_eq!(during(20), ["10", "20"]);
        handle.cancel();
        assert_eq!(notes(), ["woken"]);
    });
}
