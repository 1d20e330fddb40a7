//! Taking a job's outcome, and the fixed number of handles.

use crate::support::*;

const NO_HANDLE: Reason = Reason::NoHandle { capacity: HANDLES as u32 };

/// How many handles can be held at once, now.
fn free_handles(pool: &Plain) -> usize {
    let submit = || {
        settle();
        pool.submit(|| ()).ok()
    };
    Vec::from_iter(std::iter::from_fn(submit)).len()
}

#[test]
fn a_handle_has_no_outcome_until_its_job_ends() {
    simulate(|| {
        let (pool, gate) = busy(Config::new());
        let handle = pool.submit(|| String::from("value")).unwrap();
        assert!(!handle.is_finished());
        let handle = handle.try_join().unwrap_err().into_handle();
        let unfinished = handle.join_timeout(Duration::ZERO).unwrap_err();
        assert_eq!(
            format!("{unfinished:?}: {unfinished}"),
            "Unfinished { .. }: the job did not finish in time"
        );
        let handle = unfinished.into_handle();
        let joiner = blocked(|| handle.join());
        gate.open();
        assert_eq!(joiner.join().unwrap(), "value");
    });
}

#[test]
fn a_join_that_times_out_does_so_on_time_and_leaves_the_job_alone() {
    simulate(|| {
        let (pool, gate) = (start(sized(1, 1)), Gate::closed());
        let running = pool.submit(move || gate.wait()).unwrap();
        let queued = pool.submit(|| ()).unwrap();
        let handles = [running, queued].map(|handle| {
            times_out(ms(10), |timeout| handle.join_timeout(timeout)).unwrap_err().into_handle()
        });
        gate.open();
        assert_matches!(handles.map(|handle| handle.join_timeout(HOUR)), [Ok(Ok(())), Ok(Ok(()))]);
    });
}

#[test]
fn a_settled_handle_answers_after_termination_and_in_an_interrupt() {
    simulate(|| {
        let pool = start(sized(1, 1));
        let handle = pool.submit(|| 7).unwrap();
        settle();
        pool.shutdown_now();
        assert!(pool.await_termination(FOREVER));
        assert_matches!(interrupt(|| handle.join()), Ok(7));
    });
}

#[test]
fn a_panic_reaches_the_handle_with_its_payload() {
    simulate(|| {
        let pool = start(sized(1, 1));
        let error = pool.submit(|| fail::<()>("job")).unwrap().join().unwrap_err();
        assert_eq!((error.is_panic(), error.is_cancelled()), (true, false));
        assert_eq!(error.to_string(), "the job panicked with: job");
        let JoinError::Panicked(panic) = error else { panic!("{error:?}") };
        assert_eq!(panic.into_payload().downcast_ref(), Some(&"job"));
    });
}

#[test]
fn a_job_sees_its_submitters_data_and_the_joiner_sees_the_jobs() {
    simulate(|| {
        let pool = start(sized(2, 2));
        let mut data = Vec::new();
        for item in 0..100 {
            data = pool
                .submit(move || {
                    data.push(item);
                    data
                })
                .unwrap()
                .join()
                .unwrap();
        }
        assert_eq!(data, Vec::from_iter(0..100));
    });
}

#[test]
fn six_words_of_any_primitive_type_fit_as_captures_and_as_a_result() {
    simulate(|| {
        fn round_trip<T: Copy + Send + PartialEq + std::fmt::Debug + 'static>(
            pool: &Plain,
            value: T,
        ) {
            assert_eq!(size_of::<T>(), 6 * size_of::<usize>());
            assert_eq!(pool.submit(move || value).unwrap().join().unwrap(), value);
        }
        const BYTES: usize = 6 * size_of::<usize>();
        let pool = start(sized(1, 1));
        round_trip::<[u8; BYTES]>(pool, std::array::from_fn(|index| index as u8));
        round_trip(pool, [std::f64::consts::PI; BYTES / 8]);
        #[cfg(target_pointer_width = "64")]
        round_trip(pool, [u128::MAX, 1, 1 << 100]);
    });
}

#[test]
fn a_capture_is_properly_aligned_however_much_it_asks_for() {
    simulate(|| {
        #[derive(Clone, Copy)]
        #[repr(align(32))]
        struct Wide(u8);
        let (pool, wide) = (start_on::<Fifo<2, 20>>(sized(1, 1)), Wide(7));
        let job = move || {
            let whole = &wide;
            note(std::hint::black_box(whole as *const Wide).addr() % 32);
            whole.0
        };
        assert_eq!(pool.submit(job).unwrap().join().unwrap(), 7);
        assert_eq!(notes(), ["0"]);
    });
}

#[test]
fn dropping_a_handle_lets_its_job_run_and_drops_the_result_once() {
    simulate(|| {
        // While the job is queued, while it runs, and after it has ended.
        for gates_passed in 0..3 {
            let (pool, first) = busy(Config::new());
            let (second, result) = (Gate::closed(), Probe::new());
            let handle = pool
                .submit(move || {
                    second.wait();
                    result.job()
                })
                .unwrap();
            [first, second].into_iter().take(gates_passed).for_each(Gate::release);
            drop(handle);
            [first, second].into_iter().for_each(Gate::release);
            assert_eq!((result.fate(), free_handles(pool)), (DROPPED, HANDLES));
        }
    });
}

#[test]
fn one_handle_too_many_is_an_immediate_error_that_names_the_way_out() {
    simulate(|| {
        for policy in POLICIES {
            let pool = start(sized(1, 1).rejection(policy));
            let mut handles = Vec::from_iter(
                (0..HANDLES).map(|job| pool.job(move || job).wait_up_to(FOREVER).submit().unwrap()),
            );
            assert_eq!(reason(pool.submit(|| ())), NO_HANDLE);
            settle();
            assert!(pool.execute(|| ()).is_ok());
            assert_matches!(handles.pop().unwrap().join(), Ok(job) if job == HANDLES - 1);
            assert_eq!(free_handles(pool), 1);
        }
        let message = NO_HANDLE.to_string();
        assert!(["32", "`map`", "`scope`"].iter().all(|word| message.contains(word)), "{message}");
    });
}

#[test]
fn dropped_handles_take_no_room_even_while_their_jobs_wait() {
    simulate(|| {
        let pool = start_on::<Fifo<1000>>(sized(1, 1));
        let gate = occupy(pool, 1);
        (0..999).for_each(|_| drop(pool.submit(|| "stale").unwrap()));
        let kept = pool.submit(|| "mine").unwrap();
        gate.open();
        assert_matches!(kept.join(), Ok("mine"));
        assert_eq!(pool.stats().completed, 1001);
    });
}

#[test]
fn a_job_whose_handle_was_dropped_cannot_settle_the_next_handle() {
    simulate(|| {
        let (pool, gate) = (start(sized(1, 1)), Gate::closed());
        let dropped = pool.submit(move || gate.wait()).unwrap();
        settle();
        drop(dropped);
        occupy(pool, 1);
        let next = pool.submit(|| ()).unwrap();
        gate.release();
        assert!(!next.is_finished());
    });
}

#[test]
fn a_rejected_job_gives_its_handle_back() {
    simulate(|| {
        let (pool, gate) = saturated(Rejection::Abort);
        (0..2 * HANDLES).for_each(|_| assert_eq!(reason(pool.submit(|| ())), Reason::Saturated));
        gate.open();
        assert_eq!(free_handles(pool), HANDLES);
    });
}

#[test]
fn a_forgotten_handle_costs_one_handle_and_nothing_else() {
    simulate(|| {
        let (pool, probe) = (start(sized(1, 1)), Probe::new());
        std::mem::forget(pool.submit(probe.job()));
        assert_eq!((probe.fate(), free_handles(pool)), (RAN, HANDLES - 1));
    });
}
