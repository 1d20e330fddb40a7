//! The order of each queue, and the presets.

use crewpool::{Config, Fifo, Handoff, Lifo, Priority, Reason};

use crate::support::{ABOVE, BELOW, Kernel, LONG, workers_at};

/// The order in which jobs 1 to 4 run, when the even ones are the more urgent.
macro_rules! order_in {
    ($queue:ty) => {{
        let (pool, release, finish) = busy_pool!(workers_at(ABOVE), $queue);
        let log = counter!();
        for digit in 1..=4 {
            pool.job(move || log.log(digit)).priority(i32::from(digit % 2 == 0)).execute().unwrap();
        }
        release.bump();
        drop(finish);
        log.get()
    }};
}

tests! {
    fn each_queue_keeps_its_order() {
        assert_eq!(order_in!(Fifo<4>), 1234);
        assert_eq!(order_in!(Lifo<4>), 4321);
        assert_eq!(order_in!(Priority<4>), 2413);
    }

    fn a_hand_off_needs_a_free_worker() {
        let (pool, release, _finish) = busy_pool!(workers_at(BELOW), Handoff);
        assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::Saturated);
        release.bump();
        pool.wait_idle(LONG).unwrap();
        for round in 0..100 {
            assert_eq!(pool.submit(move || round).unwrap().join().unwrap(), round);
        }
    }

    fn the_presets_take_any_number_of_jobs() {
        macro_rules! peak_workers {
            ($preset:expr, $queue:ty) => {{
                let (pool, finish) = pool!($preset, 3, $queue);
                (0..50).for_each(|_| pool.execute(|| firmware::rtos::vTaskDelay(1)).unwrap());
                drop(finish);
                assert_eq!(pool.stats().completed, 50);
                pool.stats().peak_workers
            }};
        }
        assert_eq!(peak_workers!(Config::<Kernel>::single(), Fifo<4>), 1);
        assert_eq!(peak_workers!(Config::<Kernel>::fixed(2), Fifo<4>), 2);
        assert_eq!(peak_workers!(Config::<Kernel>::cached(3), Handoff), 3);
    }
}
