//! Using a pool from an interrupt, and from other places that cannot block.

use crewpool::{
    Config, ConfigError, Fifo, Handles, JoinError, Pool, Reason, Rejection, Tuning, WaitError,
};
use firmware::rtos::{self, MAIN_PRIORITY};
use firmware::timer;

use crate::support::{ABOVE, BELOW, Counter, CountsDrop, Kernel, LONG, millis, workers_at};

type Shared = Pool<Kernel, 2, Fifo<8>, Handles<2>>;

/// Runs `$body` once, in an interrupt.
macro_rules! in_interrupt {
    ($body:expr) => {{
        static RAN: Counter = Counter::new();
        timer::start(100, timer::KERNEL_AWARE, || {
            timer::stop();
            $body;
            RAN.bump();
        });
        // Without blocking, so that only the interrupt can cause a switch.
        while RAN.get() == 0 {}
    }};
}

fn finish(pool: &Shared) {
    pool.shutdown();
    assert!(pool.await_termination(LONG));
}

fn assert_refuses_to_block(pool: &Shared) {
    assert_eq!(pool.execute(|| ()).unwrap_err().reason(), Reason::InInterrupt);
    assert_eq!(pool.submit(|| ()).unwrap_err().reason(), Reason::InInterrupt);
    assert_eq!(pool.wait_idle(LONG), Err(WaitError::InInterrupt));
    assert_eq!(pool.wait_terminated(LONG), Err(WaitError::InInterrupt));
    assert_eq!(pool.tune(Tuning::new()), Err(ConfigError::InInterrupt));
    assert_eq!(pool.prestart(1), 0);
}

tests! {
    fn an_interrupt_wakes_a_worker_without_waiting_for_a_tick() {
        static POOL: Shared = Pool::new();
        static RAN_AT: Counter = Counter::new();
        POOL.start(workers_at(ABOVE).prestart()).unwrap();
        rtos::vTaskDelay(1);
        in_interrupt!(POOL.execute_from_interrupt(|| RAN_AT.log(rtos::priority())).unwrap());
        assert_eq!(RAN_AT.get(), ABOVE.into());
        finish(&POOL);
    }

    fn an_interrupt_gets_back_a_job_that_cannot_be_queued() {
        static POOL: Shared = Pool::new();
        static DROPPED: Counter = Counter::new();
        fn assert_handed_back(reason: Reason) {
            let (before, capture) = (DROPPED.get(), CountsDrop(&DROPPED));
            let rejected = POOL.execute_from_interrupt(move || drop(capture)).unwrap_err();
            assert_eq!((rejected.reason(), DROPPED.get()), (reason, before));
        }

        in_interrupt!(assert_handed_back(Reason::NotStarted));
        POOL.start(workers_at(BELOW).core(1).max(2).rejection(Rejection::CallerRuns)).unwrap();
        in_interrupt!(assert_handed_back(Reason::NoWorker));
        POOL.prestart(1);
        (0..8).for_each(|_| POOL.execute(|| ()).unwrap());
        in_interrupt!(assert_handed_back(Reason::Saturated));
        assert_eq!(POOL.stats().workers, 1);
        finish(&POOL);
        in_interrupt!(assert_handed_back(Reason::ShutDown));
    }

    fn blocking_is_an_error_wherever_a_task_cannot_be_switched_out() {
        static POOL: Shared = Pool::new();
        POOL.start(workers_at(BELOW)).unwrap();
        in_interrupt!(assert_refuses_to_block(&POOL));
        cortex_m::interrupt::free(|_| assert_refuses_to_block(&POOL));
        rtos::vPortEnterCritical();
        assert_refuses_to_block(&POOL);
        rtos::vPortExitCritical();

        let handle = POOL.submit(|| ()).unwrap();
        rtos::vTaskSuspendAll();
        assert_refuses_to_block(&POOL);
        assert!(matches!(handle.join(), Err(JoinError::InInterrupt)));
        rtos::xTaskResumeAll();

        assert_eq!(POOL.submit(|| 7).unwrap().join().unwrap(), 7);
        finish(&POOL);
    }

    fn a_worker_woken_while_the_scheduler_is_suspended_runs_when_it_resumes() {
        let (pool, _finish) = pool!(workers_at(ABOVE).prestart());
        let ran = counter!();
        rtos::vTaskSuspendAll();
        pool.execute_from_interrupt(move || ran.bump()).unwrap();
        assert_eq!(ran.get(), 0);
        rtos::xTaskResumeAll();
        assert_eq!(ran.get(), 1);
    }

    fn an_interrupt_can_shut_a_pool_down() {
        static POOL: Shared = Pool::new();
        POOL.start(Config::new().prestart()).unwrap();
        rtos::vTaskDelay(1);
        in_interrupt!(POOL.shutdown());
        assert!(POOL.await_termination(LONG));
    }

    fn a_timer_interrupt_submitting_under_load_loses_nothing() {
        const INTERRUPTS: u32 = 20_000;
        static POOL: Shared = Pool::new();
        static FIRED: Counter = Counter::new();
        // Sums of the jobs' numbers, so that one run twice cannot make up for one lost.
        static RUN: Counter = Counter::new();
        static HANDED_BACK: Counter = Counter::new();
        fn submit() {
            let number = FIRED.add(1) + 1;
            if POOL.execute_from_interrupt(move || _ = RUN.add(number)).is_err() {
                HANDED_BACK.add(number);
            }
            if number == INTERRUPTS {
                timer::stop();
            }
        }

        let config = workers_at(MAIN_PRIORITY).core(1).max(2).keep_alive(millis(1)).rejection(Rejection::Block);
        POOL.start(config.prestart()).unwrap();
        timer::start(3_001, timer::KERNEL_AWARE, submit);
        let (mut submitted, load) = (0, counter!());
        while FIRED.get() < INTERRUPTS {
            // Bursts fill the queue, and pauses let the workers sleep and expire.
            for _ in 0..40 {
                POOL.execute(move || load.bump()).unwrap();
                submitted += 1;
            }
            rtos::vTaskDelay(3);
        }
        POOL.wait_idle(LONG).unwrap();
        assert_eq!(RUN.get() + HANDED_BACK.get(), INTERRUPTS * (INTERRUPTS + 1) / 2);
        assert_eq!(load.get(), submitted);
        assert!(RUN.get() > HANDED_BACK.get() && HANDED_BACK.get() > 0, "the load must be high, but bearable");
        finish(&POOL);
    }
}
