//! Awaiting handles, and awaiting room in the queue.

use std::pin::Pin;
use std::task::Poll;

use crate::support::*;

type Submission = Pin<Box<dyn Future<Output = Result<(), Reason>> + Send>>;

/// A submission that has found no room. Its job and its waker note its name.
#[track_caller]
fn pending(pool: &'static Executor<impl Shape>, name: &'static str) -> Submission {
    let mut future: Submission =
        Box::pin(async move { Ok(pool.job(noting(format!("{name} ran"))).execute_async().await?) });
    assert!(poll(&mut future, name).is_pending());
    future
}

/// Sends more jobs through a queue than it holds, and awaits them all.
async fn sum_of_squares(pool: &'static Executor<impl Shape>) -> usize {
    let mut handles = Vec::new();
    for n in 0..HANDLES {
        handles.push(pool.job(move || n * n).submit_async().await.unwrap());
    }
    let mut sum = 0;
    for handle in handles {
        sum += handle.await.unwrap();
    }
    sum
}

#[test]
fn tokio_awaits_room_and_handles_in_a_spawned_task() {
    simulate(|| {
        let pool = start(sized(2, 2).queue_limit(1));
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        assert_eq!(runtime.block_on(runtime.spawn(sum_of_squares(pool))).unwrap(), 10_416);
    });
}

#[test]
fn embassy_awaits_room_and_handles_without_blocking_its_thread() {
    simulate(|| {
        use embassy_futures::{block_on, join::join};
        let (pool, gate) = saturated(Rejection::Block);
        // The gate opens only if the first future returns to the executor.
        assert_eq!(block_on(join(sum_of_squares(pool), async { gate.open() })).0, 10_416);
    });
}

#[test]
fn a_handle_wakes_its_latest_waker_once_and_gives_its_result_once() {
    simulate(|| {
        let (pool, gate) = busy(Config::new());
        let mut handle = pool.submit(|| 7).unwrap();
        assert!(poll(&mut handle, "stale").is_pending());
        assert!(poll(&mut handle, "latest").is_pending());
        gate.open();
        assert_eq!(notes(), ["latest"]);
        assert_matches!(poll(&mut handle, "unused"), Poll::Ready(Ok(7)));
        assert_matches!(poll(&mut handle, "unused"), Poll::Ready(Err(JoinError::Taken)));
        assert_matches!(handle.join(), Err(JoinError::Taken));
    });
}

#[test]
fn a_waker_may_call_the_pool_and_panic() {
    simulate(|| {
        let (pool, gate) = busy(Config::new().queue_limit(1));
        let awkward = move || {
            note(pool.stats().max);
            fail("waker")
        };
        let mut handle = pool.submit(|| 7).unwrap();
        let mut room = pending(pool, "room");
        assert!(poll_with(&mut handle, awkward).is_pending());
        assert!(poll_with(&mut room, awkward).is_pending());
        gate.open();
        assert_eq!(notes(), ["1", "1"]);
        assert_matches!(handle.join(), Ok(7));
        assert_eq!(in_job(pool, || 8), 8);
    });
}

#[test]
fn a_future_awaits_room_under_every_policy() {
    simulate(|| {
        for policy in POLICIES {
            let (pool, gate) = saturated(policy);
            let mut future = pending(pool, "future");
            gate.open();
            assert_eq!(notes(), ["future", "queued"]);
            assert_eq!(poll(&mut future, "unused"), Poll::Ready(Ok(())));
            assert_eq!(notes(), ["future ran"]);
            assert_eq!(pool.stats().rejected, 0);
        }
    });
}

#[test]
fn a_future_awaits_a_free_worker_of_a_hand_off_pool() {
    simulate(|| {
        let pool = start_on::<Handoff>(sized(1, 1));
        let gate = occupy(pool, 1);
        let mut future = pending(pool, "future");
        gate.open();
        assert_eq!(notes(), ["future"]);
        assert_eq!(poll(&mut future, "unused"), Poll::Ready(Ok(())));
    });
}

#[test]
fn dropping_a_future_drops_its_job_and_takes_it_out_of_line() {
    simulate(|| {
        let ((pool, gate), probe) = (saturated(Rejection::Abort), Probe::new());
        let mut future = Box::pin(pool.job(probe.job()).submit_async());
        assert!(poll(&mut future, "dropped").is_pending());
        drop(future);
        gate.open();
        assert_eq!(probe.fate(), DROPPED);
        assert_eq!(notes(), ["queued"]);
    });
}

#[test]
fn a_future_that_is_dropped_after_its_wakeup_passes_the_room_on() {
    simulate(|| {
        let (pool, gate) = busy(Config::new().queue_limit(1));
        occupy(pool, 1);
        let [first, _second] = ["first", "second"].map(|name| pending(pool, name));
        gate.open();
        assert_eq!(notes(), ["first"]);
        drop(first);
        assert_eq!(notes(), ["second"]);
    });
}

#[test]
fn a_future_that_is_never_polled_again_does_not_strand_a_thread_behind_it() {
    simulate(|| {
        let (pool, gate) = saturated(Rejection::Block);
        let _neglected = pending(pool, "neglected");
        let submitter = blocked(move || pool.execute(|| ()).is_ok());
        gate.open();
        assert!(submitter.join());
    });
}

#[test]
fn shutdown_wakes_every_future_with_an_error() {
    simulate(|| {
        let (pool, _) = saturated(Rejection::Abort);
        let futures = ["first", "second"].map(|name| pending(pool, name));
        pool.shutdown();
        assert_eq!(notes(), ["first", "second"]);
        for mut future in futures {
            assert_eq!(poll(&mut future, "unused"), Poll::Ready(Err(Reason::ShutDown)));
        }
    });
}

#[test]
fn an_awaited_submission_never_waits_longer_than_it_was_told_to() {
    simulate(|| {
        use embassy_futures::block_on;
        let (pool, _) = saturated(Rejection::Block);
        let request = || pool.job(|| ());
        assert_eq!(reason(block_on(request().no_wait().execute_async())), Reason::Saturated);
        assert_eq!(reason(block_on(request().no_wait().submit_async())), Reason::Saturated);
        let timed = request().wait_up_to(ms(1)).execute_async();
        assert_eq!(reason(block_on(timed)), Reason::AsyncTimeout);
        assert_eq!(pool.stats().rejected, 3);
    });
}

#[test]
fn a_handle_whose_result_was_taken_has_nothing_to_do_with_the_next_in_its_place() {
    simulate(|| {
        let pool = start(sized(1, 1));
        let mut taken = pool.submit(|| ()).unwrap();
        settle();
        assert!(poll(&mut taken, "unused").is_ready());
        occupy(pool, 1);
        let next = pool.submit(|| ()).unwrap();
        assert_eq!(
            format!("{taken:?} {next:?}"),
            "Handle { is_finished: true } Handle { is_finished: false }"
        );
    });
}
