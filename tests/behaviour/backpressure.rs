//! Submitters that wait for room.

use std::sync::Mutex;

use crate::support::*;

#[test]
fn block_resumes_submitters_one_for_each_place_in_their_order() {
    simulate(|| {
        let (pool, gate) = saturated(Rejection::Block);
        let gates = [(); 3].map(|()| Gate::closed());
        let submitters =
            [0, 1, 2].map(|job| blocked(move || pool.execute(held(job, gates[job])).unwrap()));
        gate.release();
        assert_eq!(submitters.each_ref().map(Task::is_finished), [true, true, false]);
        gates.into_iter().for_each(Gate::release);
        assert_eq!(notes(), ["queued", "0", "1", "2"]);
    });
}

#[test]
fn block_on_a_long_queue_resumes_within_a_millisecond_of_one_free_place() {
    simulate(|| {
        let pool = start_on::<Fifo<1000>>(Config::single());
        let first = occupy(pool, 1);
        let rest = Gate::closed();
        (0..1000).for_each(|_| pool.execute(move || rest.wait()).unwrap());
        let submitter = blocked(move || pool.execute(|| ()).unwrap());
        first.open();
        advance(ms(1));
        assert!(submitter.is_finished());
    });
}

#[test]
fn a_blocked_submitter_makes_way_for_the_next_when_it_times_out() {
    simulate(|| {
        let (pool, gate) = saturated(Rejection::Block);
        let impatient = blocked(move || pool.job(noting("impatient")).wait_up_to(ms(5)).execute());
        let patient = blocked(move || pool.execute(noting("patient")).unwrap());
        advance(ms(5));
        assert_eq!(reason(impatient.join()), Reason::TimedOut);
        gate.open();
        patient.join();
        assert_eq!(notes(), ["queued", "patient"]);
    });
}

#[test]
fn a_job_cannot_block_on_its_own_pool_but_can_on_another() {
    simulate(|| {
        let pool = start(Config::single().queue_limit(1));
        let refused = in_job(pool, move || {
            pool.execute(|| ()).unwrap();
            reason(pool.execute(|| ()))
        });
        assert_eq!(refused, Reason::WouldDeadlock);

        let (other, gate) = saturated(Rejection::Block);
        let handle = pool.submit(move || other.execute(|| ()).is_ok()).unwrap();
        settle();
        assert!(!handle.is_finished());
        gate.open();
        assert_matches!(handle.join(), Ok(true));
    });
}

#[test]
fn a_wait_with_a_timeout_ends_with_room_or_on_time_under_every_policy() {
    simulate(|| {
        for policy in POLICIES {
            let (pool, gate) = saturated(policy);
            let submit = move |timeout| pool.job(|| 7).wait_up_to(timeout).submit();
            assert_eq!(reason(times_out(ms(10), submit)), Reason::TimedOut);
            let submitter = blocked(move || submit(HOUR));
            gate.open();
            assert_matches!(submitter.join().unwrap().join(), Ok(7));
        }
    });
}

#[test]
fn a_blocked_submitter_sleeps_for_as_long_as_there_is_no_room() {
    simulate(|| {
        for limit in [1, 1000] {
            let locks_while_waiting = |hours| {
                let pool = start_on::<Fifo<1000>>(Config::single().queue_limit(limit));
                occupy(pool, 1);
                while pool.try_execute(|| ()).is_ok() {}
                let submitter = blocked(move || (reason(pool.execute(|| ())), spent().locks));
                (0..hours).for_each(|_| advance(HOUR));
                pool.shutdown();
                submitter.join()
            };
            assert_eq!(locks_while_waiting(1), locks_while_waiting(5));
        }
    });
}

#[test]
fn a_submitter_that_was_refused_a_thread_tries_again_and_tells_the_next() {
    simulate(|| {
        let pool = start(sized(1, 3).queue_limit(1).rejection(Rejection::Block));
        let gate = occupy(pool, 2);
        refuse_threads(true);
        let submitter = blocked(move || pool.execute(move || gate.wait()).unwrap());
        let mut next = Box::pin(pool.job(|| ()).execute_async());
        assert!(poll(&mut next, "next").is_pending());
        refuse_threads(false);
        advance(ms(100));
        assert!(submitter.is_finished());
        assert_eq!(notes(), ["next"]);
    });
}

#[test]
fn a_submitter_that_takes_one_of_two_free_workers_leaves_the_other_to_the_next() {
    simulate(|| {
        let pool = start_on::<Handoff>(sized(2, 2).rejection(Rejection::Block));
        let (gate, in_flight, never) = (occupy(pool, 2), Gate::closed(), Gate::closed());
        let submit = move || pool.execute(move || never.wait()).unwrap();
        // Only a worker's wake-up can be held back, so the first submitter is another pool's.
        start(sized(1, 1)).execute(submit).unwrap();
        settle();
        let second = blocked(submit);
        state().knobs.stall_wakeups = Some(in_flight);
        gate.release();
        in_flight.release();
        assert!(second.is_finished());
    });
}

/// Puts futures in line for room, which are never polled again.
fn neglect(pool: &'static Executor<impl Shape>, futures: usize) -> impl Sized {
    Vec::from_iter((0..futures).map(|_| {
        let mut future = Box::pin(pool.job(|| ()).execute_async());
        assert!(poll_with(&mut future, || ()).is_pending());
        future
    }))
}

#[test]
fn neglected_futures_strand_no_thread_in_a_pool_that_has_lost_its_last_worker() {
    simulate(|| {
        for futures in 0..6 {
            let config = sized(0, 1).keep_alive(Duration::ZERO).rejection(Rejection::Block);
            let pool = start_on::<Handoff>(config);
            let (gate, in_flight) = (occupy(pool, 1), Gate::closed());
            let submit = move || reason(pool.execute(|| ()));
            // Only a worker's wake-up can be held back, so the first submitter is another pool's.
            let first = start(sized(1, 1)).submit(submit).unwrap();
            settle();
            let _neglected = neglect(pool, futures);
            let last = blocked(submit);
            state().knobs.stall_wakeups = Some(in_flight);
            refuse_threads(true);
            gate.release();
            in_flight.release();
            assert_eq!([first.join().unwrap(), last.join()], [Reason::NoWorker; 2]);
            refuse_threads(false);
        }
    });
}

#[test]
fn a_worker_that_is_dismissed_on_its_way_to_wake_a_submitter_still_does() {
    simulate(|| {
        let pool = start_on::<Handoff>(sized(4, 4).rejection(Rejection::Block));
        let (gate, [spawn, first_woken, roused, never]) =
            (occupy(pool, 3), [(); 4].map(|()| Gate::closed()));
        let submit = move || pool.execute(move || never.wait()).unwrap();
        let other = start(sized(1, 1).prestart());
        state().knobs.stall_starters = Some(spawn);
        blocked(submit);
        pool.tune(Tuning::new().core(3).max(3)).unwrap();
        other.execute(submit).unwrap();
        settle();
        let _neglected = neglect(pool, 1);
        let last = blocked(submit);

        state().knobs.stall_wakeups = Some(first_woken);
        gate.release();
        state().knobs.stall_wakeups = Some(roused);
        first_woken.release();
        spawn.release();
        roused.release();
        assert!(last.is_finished());
    });
}

#[test]
fn neglected_futures_keep_no_thread_from_starting_a_worker_beside_a_busy_one() {
    simulate(|| {
        let config = sized(0, 2).keep_alive(Duration::ZERO).rejection(Rejection::Block);
        let pool = start_on::<Handoff>(config);
        let (_stuck, gate, in_flight) = (occupy(pool, 1), occupy(pool, 1), Gate::closed());
        let submit = move || pool.execute(|| ()).unwrap();
        start(sized(1, 1)).execute(submit).unwrap();
        settle();
        let _neglected = neglect(pool, 3);
        let last = blocked(submit);
        state().knobs.stall_wakeups = Some(in_flight);
        gate.release();
        assert!(last.is_finished());
    });
}

#[test]
fn a_worker_that_takes_a_timer_on_its_way_to_wake_a_submitter_sends_another() {
    simulate(|| {
        let pool = start_with::<Handoff, Timers<24>>(sized(3, 3).rejection(Rejection::Block));
        let (gate, [first_woken, relay, roused, never]) =
            (occupy(pool, 3), [(); 4].map(|()| Gate::closed()));
        let submit = move || pool.execute(move || never.wait()).unwrap();
        start(sized(1, 1)).execute(submit).unwrap();
        settle();
        let _neglected = neglect(pool, 1);
        let last = blocked(submit);

        state().knobs.stall_wakeups = Some(first_woken);
        gate.release();
        state().knobs.stall_wakeups = None;
        state().knobs.stall_next_notifier = Some(relay);
        first_woken.release();
        state().knobs.stall_wakeups = Some(roused);
        relay.release();
        let _timer = pool.schedule(Duration::ZERO, move || never.wait()).unwrap();
        roused.release();
        assert!(last.is_finished());
    });
}

#[test]
fn a_submitter_that_counted_on_a_refused_thread_starts_its_own() {
    simulate(|| {
        let pool = start_on::<Handoff>(sized(2, 2).rejection(Rejection::Block));
        let (_stuck, spawn) = (occupy(pool, 1), Gate::closed());
        state().knobs.stall_starters = Some(spawn);
        let starter = blocked(move || reason(pool.try_execute(|| ())));
        let submitter = blocked(move || pool.execute(|| ()).unwrap());
        refuse_threads(true);
        spawn.release();
        assert_eq!(starter.join(), Reason::Saturated);
        refuse_threads(false);
        advance(ms(100));
        assert!(submitter.is_finished());
    });
}

#[test]
fn a_future_that_is_polled_by_its_waker_is_not_refused_because_the_only_worker_retires() {
    simulate(|| {
        let pool: &Pool<Sim, 1, Handoff> = forever(Pool::new());
        pool.start(sized(0, 1).keep_alive(Duration::ZERO).rejection(Rejection::Block)).unwrap();
        let (gate, in_flight) = (occupy(pool, 1), Gate::closed());
        start(sized(1, 1)).execute(move || pool.execute(noting("thread")).unwrap()).unwrap();
        settle();
        poll_on_wake(forever(Mutex::new(Box::pin(async move {
            pool.job(noting("future")).execute_async().await.unwrap();
        }))));
        state().knobs.stall_wakeups = Some(in_flight);
        gate.release();
        in_flight.release();
        assert_eq!(sorted(notes()), ["future", "thread"]);
        finish(pool);
    });
}

/// Polls `future` now, and again inside each call of its waker.
fn poll_on_wake<F: Future + Unpin + Send>(future: &'static Mutex<F>) {
    let _ = poll_with(&mut *future.lock().unwrap(), move || poll_on_wake(future));
}
