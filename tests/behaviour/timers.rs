//! Jobs that run once, later.

use crate::support::*;

fn after(pool: &Timing, delay: u64, name: impl ToString) -> Handle<()> {
    pool.schedule(ms(delay), noting(name.to_string())).unwrap()
}

#[test]
fn a_timer_fires_at_its_deadline_with_one_wakeup_and_no_tick() {
    simulate(|| {
        let pool = start_timing(sized(4, 4).prestart());
        let relative = pool.schedule(HOUR, || 1).unwrap();
        let absolute = pool.schedule_at(pool.now() + HOUR, || 2).unwrap();
        let before = counts();
        advance(HOUR - NANOSECOND);
        assert_eq!(
            (counts(), relative.is_finished(), absolute.is_finished()),
            (before, false, false)
        );
        absolute.cancel();
        advance(NANOSECOND);
        assert_matches!(relative.try_join(), Ok(Ok(1)));
        assert_eq!(counts().wakeups, before.wakeups + 1);
    });
}

#[test]
fn a_deadline_in_the_past_means_now_and_a_huge_one_never() {
    simulate(|| {
        advance(HOUR);
        let pool = start_timing(sized(1, 1));
        let _never = pool.schedule(FOREVER, noting("never")).unwrap();
        after(pool, 1, "soon");
        pool.schedule_at(Instant::ZERO, noting("past")).unwrap();
        assert_eq!(notes(), ["past"]);
        advance(HOUR * 24 * 365 * 100);
        assert_eq!(notes(), ["soon"]);
    });
}

#[test]
fn a_new_earliest_deadline_shortens_the_wait() {
    simulate(|| {
        let pool = start_timing(sized(1, 1));
        after(pool, 100, "late");
        settle();
        after(pool, 10, "early");
        advance(ms(10));
        assert_eq!(notes(), ["early"]);
    });
}

#[test]
fn timers_run_by_deadline_and_then_by_submission_through_cancels_and_moves() {
    simulate(|| {
        let (pool, mut dice) = (start_timing(sized(1, 1)), Dice(7));
        // In the order of submission: the deadline in milliseconds, the name and the handle.
        let mut model: Vec<(u64, usize, Handle<()>)> = Vec::new();
        let mut now = 0;
        for step in 0..1500 {
            let (delay, chosen) = (1 + dice.below(30) as u64, dice.below(24));
            match (dice.below(8), model.get_mut(chosen)) {
                (0, _) => {
                    now += delay / 4;
                    advance(ms(delay / 4));
                    let due = model
                        .extract_if(.., |timer| timer.0 <= now)
                        .map(|(due, name, _)| (due, name));
                    let expected =
                        sorted(due.collect()).into_iter().map(|(_, name)| name.to_string());
                    assert_eq!(notes(), Vec::from_iter(expected), "step {step}");
                }
                (1, Some(_)) => assert_eq!(model.remove(chosen).2.cancel(), Cancelled::Waiting),
                (2, Some((due, _, handle))) => {
                    *due = now + delay;
                    handle.reschedule(ms(delay)).unwrap();
                }
                (_, None) => model.push((now + delay, step, after(pool, delay, step))),
                _ => {}
            }
            assert_eq!(pool.stats().timers, model.len());
        }
    });
}

#[test]
fn four_slots_take_ten_thousand_rounds_of_schedule_and_cancel() {
    simulate(|| {
        let pool = start_with::<Fifo<1>, Timers<4>>(Config::single());
        let schedule = || pool.schedule(HOUR, || ());
        for _ in 0..10_000 {
            let handles = [(); 4].map(|()| schedule().unwrap());
            assert_eq!(reason(schedule()), Reason::NoTimer { capacity: 4 });
            assert_eq!(handles.map(|handle| handle.cancel()), [Cancelled::Waiting; 4]);
        }
    });
}

#[test]
fn each_timer_adds_a_worker_up_to_core_and_max_plays_no_part() {
    simulate(|| {
        let pool = start_timing(sized(2, 4).queue_limit(1));
        for workers in [1, 2, 2, 2] {
            after(pool, 10, "timer");
            assert_eq!(stats(pool).workers, workers);
        }
    });
}

#[test]
fn the_last_worker_stays_for_a_timer_and_then_leaves() {
    simulate(|| {
        let configs = [
            Config::scheduled(0),
            sized(0, 1).keep_alive(Duration::ZERO),
            sized(3, 3).keep_alive(ms(10)).core_timeout(true).prestart(),
        ];
        for config in configs {
            let pool = start_timing(config);
            after(pool, 1000, "fires");
            let cancelled = after(pool, 2000, "cancelled");
            advance(ms(999));
            assert_eq!(stats(pool).workers, 1);
            advance(ms(1));
            assert_eq!(notes(), ["fires"]);
            advance(ms(10));
            cancelled.cancel();
            assert_eq!(stats(pool).workers, 0);
        }
    });
}

#[test]
fn with_no_worker_and_no_thread_a_timer_comes_back() {
    simulate(|| {
        state().knobs.refuses_threads = true;
        let pool = start_timing(sized(1, 1));
        assert_eq!(reason(pool.schedule(ms(1), || ())), Reason::NoWorker);
        assert_eq!(stats(pool).timers, 0);
    });
}

#[test]
fn a_long_job_does_not_hold_up_a_timer_while_another_worker_is_free() {
    simulate(|| {
        let pool = start_timing(sized(4, 4).prestart());
        let never = Gate::closed();
        for name in ["first", "second"] {
            pool.schedule(ms(10), held(name, never)).unwrap();
        }
        after(pool, 20, "third");
        occupy(pool, 1);
        advance(ms(10));
        assert_eq!(sorted(notes()), ["first", "second"]);
        advance(ms(10));
        assert_eq!(notes(), ["third"]);
    });
}

#[test]
fn a_due_timer_goes_ahead_of_a_full_queue() {
    simulate(|| {
        for due in [2 * NANOSECOND, ms(10), ms(20) + NANOSECOND] {
            let pool = start_timing(sized(1, 1));
            let (gate, due) = (occupy(pool, 1), Instant::ZERO + due);
            (0..QUEUE).for_each(|_| pool.execute(noting("queued")).unwrap());
            pool.schedule_at(due, noting("timer")).unwrap();
            advance(due - pool.now());
            gate.open();
            assert_eq!(notes()[0], "timer");
        }
    });
}

#[test]
fn overdue_timers_go_first_and_then_the_queue_gets_a_turn() {
    simulate(|| {
        let pool = start_timing(sized(1, 1));
        let gate = occupy(pool, 1);
        pool.execute(noting("queued")).unwrap();
        pool.schedule(ms(1), move || drop(after(pool, 0, "new"))).unwrap();
        after(pool, 2, "overdue");
        advance(ms(10));
        gate.open();
        assert_eq!(notes(), ["overdue", "queued", "new"]);
    });
}

#[test]
fn a_timer_that_is_not_the_earliest_wakes_nobody_and_nor_does_a_cancel() {
    simulate(|| {
        let pool = start_timing(sized(1, 1));
        let first = after(pool, 10, "first");
        let cancel_new = |delay| _ = after(pool, delay, "later").cancel();
        assert_eq!(wakeups(|| [10, 20].into_iter().for_each(cancel_new)), 0);
        assert_eq!(wakeups(|| _ = first.cancel()), 0);
    });
}

#[test]
fn a_timer_whose_handle_was_dropped_fires_whatever_becomes_of_the_next_handle() {
    simulate(|| {
        let pool = start_timing(sized(1, 1));
        drop(after(pool, 10, "dropped"));
        after(pool, 10, "cancelled").cancel();
        advance(ms(10));
        assert_eq!(notes(), ["dropped"]);
    });
}

#[test]
fn only_a_timer_with_a_run_to_come_can_be_rescheduled() {
    simulate(|| {
        let (pool, gate) = (start_timing(sized(1, 1)), Gate::closed());
        let (finished, cancelled) = (after(pool, 0, "finished"), after(pool, 10, "cancelled"));
        cancelled.cancel();
        let running = pool.schedule(Duration::ZERO, move || gate.wait()).unwrap();
        settle();
        let queued = pool.submit(|| ()).unwrap();
        // It takes a slot that one of the others had.
        after(pool, 10, "bystander");
        for handle in [finished, cancelled, running, queued] {
            assert_eq!(handle.reschedule(HOUR), Err(NotPending));
        }
        gate.open();
        advance(ms(10));
        assert_eq!(notes(), ["finished", "bystander"]);
    });
}

#[test]
fn a_cancel_or_a_move_that_races_with_expiry_loses_no_job_and_repeats_none() {
    simulate(|| {
        let pool = start_timing(sized(2, 2));
        for round in 0..400 {
            let probe = Probe::new();
            let handle = pool.schedule(ms(1), probe.job()).unwrap();
            jump(ms(1));
            (0..round % 3).for_each(|_| std::thread::yield_now());
            if round % 2 == 0 {
                let ran = handle.cancel() != Cancelled::Waiting;
                assert_eq!(probe.fate(), if ran { RAN } else { DROPPED });
            } else {
                let moved = handle.reschedule(ms(1)).is_ok();
                assert_eq!(probe.fate(), if moved { PENDING } else { RAN });
                advance(ms(1));
                assert_eq!(probe.fate(), RAN);
            }
        }
    });
}

#[test]
fn timers_fire_in_order_and_never_early_across_a_wrap_of_the_tick_counter() {
    simulate(|| {
        state().knobs.first_tick = Some(u32::MAX - 15);
        let pool = start_timing(sized(1, 1));
        // Late in a tick, so that counting whole ticks would cut the delays short.
        advance(ms(1) - NANOSECOND);
        [30, 10, 20].into_iter().for_each(|delay| drop(after(pool, delay, delay)));
        advance(ms(1));
        for name in ["10", "20", "30"] {
            advance(ms(9) - NANOSECOND);
            assert_eq!(notes(), NOTHING);
            advance(ms(1) + NANOSECOND);
            assert_eq!(notes(), [name]);
        }
    });
}

#[test]
fn a_cancelled_timer_does_not_delay_termination() {
    simulate(|| {
        let pool = start_timing(sized(2, 2));
        let [before, during] = [(); 2].map(|()| pool.schedule(HOUR, || ()).unwrap());
        before.cancel();
        pool.shutdown();
        assert_eq!(reason(pool.schedule(ms(1), || ())), Reason::ShutDown);
        settle();
        assert!(pool.is_terminating());
        during.cancel();
        assert!(pool.await_termination(FOREVER));
    });
}

#[test]
fn a_pool_terminates_once_its_last_delayed_job_has_run() {
    simulate(|| {
        let pool = start_timing(sized(3, 3).prestart());
        after(pool, 10, "delayed");
        assert_eq!(pool.wait_idle(FOREVER), Ok(()));
        times_out(ms(10), move |_| finish(pool));
        assert_eq!(notes(), ["delayed"]);
    });
}

#[test]
fn a_timer_that_is_already_due_survives_any_orderly_shutdown() {
    simulate(|| {
        let pool = start_timing(sized(1, 1).timers_at_shutdown(TimersAtShutdown::CancelAll));
        let gate = occupy(pool, 1);
        after(pool, 10, "due");
        after(pool, 11, "not due");
        advance(ms(10));
        pool.shutdown();
        gate.open();
        finish(pool);
        assert_eq!(notes(), ["due"]);
    });
}

#[test]
fn shutdown_now_hands_back_every_timer_due_or_not() {
    simulate(|| {
        let pool = start_timing(sized(1, 1));
        let gate = occupy(pool, 1);
        let handles = [after(pool, 1000, "not due"), after(pool, 0, "due")];
        let series =
            pool.schedule_periodic(Periodic::fixed_rate(ms(10)), || note("periodic")).unwrap();
        pool.execute(noting("queued")).unwrap();
        let backlog = pool.shutdown_now();
        assert_matches!(
            handles.map(Handle::join),
            [Err(JoinError::HandedBack), Err(JoinError::HandedBack)]
        );
        assert_matches!(series.join(), Err(JoinError::HandedBack));
        gate.open();
        assert!(pool.await_termination(FOREVER));
        assert_eq!(notes(), NOTHING);
        backlog.for_each(Unstarted::run);
        assert_eq!(notes(), ["queued", "due", "periodic", "not due"]);
    });
}

#[test]
fn in_a_stopping_pool_a_timer_that_a_worker_has_taken_is_cancelled_instead_of_run() {
    simulate(|| {
        let (gate, probe) = (Gate::closed(), Probe::new());
        let pool = start_timing(sized(1, 1).hooks(hooks_that(move |_| gate.wait())));
        let handle = pool.schedule(Duration::ZERO, probe.job()).unwrap();
        settle();
        assert_eq!(pool.shutdown_now().count(), 0);
        gate.open();
        assert_eq!(probe.fate(), DROPPED);
        assert_matches!(handle.join(), Err(JoinError::Cancelled));
    });
}

#[test]
fn a_worker_left_waiting_for_a_cancelled_timer_is_still_woken_for_a_backlog() {
    simulate(|| {
        // Not `Timed`, so that a microcontroller's workers take their short path.
        let pool = start_with::<Fifo<QUEUE>, Timers<1>>(sized(2, 2).prestart());
        let timer = pool.schedule(HOUR, || ()).unwrap();
        settle();
        timer.cancel();
        pool.execute(|| ()).unwrap();
        settle();

        let (in_flight, never) = (Gate::closed(), Gate::closed());
        state().knobs.stall_wakeups = Some(in_flight);
        (0..2).for_each(|_| pool.execute(held("started", never)).unwrap());
        in_flight.release();
        assert_eq!(notes(), ["started", "started"]);
    });
}
