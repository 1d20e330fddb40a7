//! Delayed and periodic jobs.

use core::time::Duration;

use crewpool::{Cancelled, Periodic};
use firmware::rtos::{self, Ticks};

use crate::support::{ABOVE, Stopwatch, eventually, millis, timed, workers_at};

tests! {
    fn timers_and_keep_alive_are_on_time_across_the_tick_wrap() {
        let (pool, _finish) = pool!(workers_at(ABOVE).core(0).max(1).keep_alive(millis(70)));
        let (expiring, _finish_expiring) = pool!(workers_at(ABOVE).core(0).max(1).keep_alive(millis(70)));
        rtos::vTaskDelay(1);
        let until_wrap = Ticks::MAX - rtos::xTaskGetTickCount();
        assert!((30..60).contains(&until_wrap), "the wrap must come between the timers");

        let (stopwatch, order) = (Stopwatch::start(), counter!());
        let handles = [(3, 80), (1, 20), (2, 60)].map(|(place, delay)| {
            let job = move || {
                order.log(place);
                stopwatch.ticks()
            };
            pool.schedule(millis(delay), job).unwrap()
        });
        expiring.execute(|| ()).unwrap();
        eventually(|| expiring.stats().workers == 0);
        assert!((71..=73).contains(&stopwatch.ticks()));

        // A delay starts within a tick, so it takes one more to be sure that it has passed.
        assert_eq!(handles.map(|handle| handle.join().unwrap()), [81, 21, 61]);
        assert_eq!(order.get(), 123);
    }

    fn periodic_jobs_keep_their_rhythm_until_cancelled() {
        let (pool, _finish) = pool!(workers_at(ABOVE));
        // Each run takes 4 ticks, which a fixed rate absorbs and a fixed delay adds.
        for (rhythm, expected) in [(Periodic::fixed_rate(millis(10)), 10), (Periodic::fixed_delay(millis(10)), 7)] {
            let runs = counter!();
            let before = runs.get();
            let job = move || {
                runs.bump();
                rtos::vTaskDelay(4);
            };
            let series = pool.schedule_periodic(rhythm, job).unwrap();
            rtos::vTaskDelay(108);
            series.cancel_and_wait().unwrap();
            rtos::vTaskDelay(30);
            assert_eq!(runs.get() - before, expected);
        }
    }

    fn a_timer_can_be_moved() {
        let (pool, _finish) = pool!(workers_at(ABOVE));
        let handle = pool.schedule(Duration::from_secs(3_600), || 7).unwrap();
        let moved = || handle.reschedule(millis(5)).map(|()| handle.join().unwrap());
        assert_eq!(timed(moved), (Ok(7), 6));
    }

    fn cancelled_timers_free_their_slots_and_do_not_delay_termination() {
        let (pool, _finish) = pool!(workers_at(ABOVE));
        for _ in 0..100 {
            let handle = pool.schedule(Duration::from_secs(3_600), || panic!("it was cancelled")).unwrap();
            assert_eq!(handle.cancel(), Cancelled::Waiting);
        }
    }
}
