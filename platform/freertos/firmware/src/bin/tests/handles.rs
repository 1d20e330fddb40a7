//! Joining, awaiting and cancelling.

use core::task::{Context, RawWaker, RawWakerVTable, Waker};

use crewpool::{Cancelled, Fifo, JoinError, Reason, cancellable};
use embassy_futures::{block_on, join::join};
use firmware::rtos;

use crate::support::{ABOVE, BELOW, Counter, CountsDrop, LONG, millis, timed, workers_at};

static WAKES: Counter = Counter::new();

/// A waker that bumps [`WAKES`]. `block_on` polls without a pause, so it would not miss a wake-up.
fn counting_waker() -> Waker {
    static VTABLE: RawWakerVTable = RawWakerVTable::new(
        |data| RawWaker::new(data, &VTABLE),
        |_| WAKES.bump(),
        |_| WAKES.bump(),
        |_| (),
    );
    // SAFETY: the functions do not use the data.
    unsafe { Waker::new(core::ptr::null(), &VTABLE) }
}

tests! {
    fn a_handle_can_be_polled_and_joined_with_a_timeout() {
        let (pool, release, _finish) = busy_pool!(workers_at(ABOVE), Fifo<4>);
        let handle = pool.submit(|| 6 * 7).unwrap().try_join().unwrap_err().into_handle();
        let (unfinished, ticks) = timed(|| handle.join_timeout(millis(10)).unwrap_err());
        assert_eq!(ticks, 11);
        release.bump();
        assert_eq!(unfinished.into_handle().join().unwrap(), 42);
    }

    fn handles_run_out_with_an_error_and_dropped_ones_do_not_count() {
        let (pool, _finish) = pool!(workers_at(ABOVE));
        let ran = counter!();
        let held: [_; 8] = core::array::from_fn(|_| pool.submit(|| ()).unwrap());
        assert_eq!(pool.submit(|| ()).unwrap_err().reason(), Reason::NoHandle { capacity: 8 });
        drop(held);
        (0..100).for_each(|_| drop(pool.submit(move || ran.bump()).unwrap()));
        assert_eq!(ran.get(), 100);
    }

    fn a_job_joins_its_child_on_a_single_worker() {
        let (pool, _finish) = pool!(workers_at(BELOW), 1, Fifo<4>);
        let parent = pool.submit(move || pool.submit(|| 20).unwrap().join().unwrap() + 1).unwrap();
        assert_eq!(parent.join().unwrap(), 21);
    }

    fn handles_and_room_can_be_awaited_under_embassy() {
        let (pool, _finish) = pool!(workers_at(ABOVE), 1, Fifo<1>);
        let square = async |number: u32| {
            let job = move || {
                rtos::vTaskDelay(2);
                number * number
            };
            pool.job(job).submit_async().await.unwrap().await.unwrap()
        };
        // The third and fourth find the worker busy and the queue full.
        let squares = block_on(join(join(square(1), square(2)), join(square(3), square(4))));
        assert_eq!(squares, ((1, 4), (9, 16)));
    }

    fn futures_are_woken_for_room_and_for_a_result() {
        let (pool, release, _finish) = busy_pool!(workers_at(ABOVE), Fifo<1>);
        let waker = counting_waker();
        let mut context = Context::from_waker(&waker);
        let mut result = core::pin::pin!(pool.submit(|| ()).unwrap());
        let mut room = core::pin::pin!(pool.job(|| ()).execute_async());
        assert!(result.as_mut().poll(&mut context).is_pending() && room.as_mut().poll(&mut context).is_pending());
        assert_eq!(WAKES.get(), 0);
        release.bump();
        WAKES.reaches(2);
        assert!(result.poll(&mut context).is_ready() && room.poll(&mut context).is_ready());
    }

    fn cancelling_a_waiting_job_drops_it_and_frees_its_room() {
        let (pool, release, _finish) = busy_pool!(workers_at(ABOVE), Fifo<1>);
        let dropped = counter!();
        let capture = CountsDrop(dropped);
        let handle = pool.submit(move || drop(capture)).unwrap();
        assert_eq!((handle.cancel(), dropped.get()), (Cancelled::Waiting, 1));
        assert!(matches!(handle.join(), Err(JoinError::Cancelled)));
        pool.execute(|| ()).unwrap();
        release.bump();
    }

    fn cancelling_a_running_job_ends_its_sleep_and_can_wait_for_it() {
        let (pool, _finish) = pool!(workers_at(BELOW));
        let saw_it = counter!();
        let job = cancellable(move |token| saw_it.add((token.sleep(LONG).is_err() && token.is_cancelled()).into()));
        let handle = pool.submit(job).unwrap();
        assert_eq!(timed(|| handle.cancel_and_wait()), (Ok(Cancelled::Running), 0));
        assert_eq!(saw_it.get(), 1);
    }

    fn a_job_whose_start_deadline_passes_does_not_run() {
        let (pool, release, _finish) = busy_pool!(workers_at(ABOVE), Fifo<4>);
        let [late, in_time] = [2, 50].map(|wait| pool.job(|| ()).start_by(pool.now() + millis(wait)).submit().unwrap());
        rtos::vTaskDelay(5);
        release.bump();
        assert!(matches!(late.join(), Err(JoinError::Expired)) && in_time.join().is_ok());
    }
}
