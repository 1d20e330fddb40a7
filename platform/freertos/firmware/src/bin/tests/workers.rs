//! Creating, reaping and recreating the workers' tasks.

use core::hint::black_box;
use core::time::Duration;

use crewpool::{Config, Fifo, Growth, Pool, Reason, Tuning};
use crewpool_freertos::FreeRtos;
use firmware::rtos;

use crate::support::{ABOVE, BELOW, Kernel, LONG, eventually, millis, workers_at};

tests! {
    fn the_pool_grows_when_its_queue_is_full_and_shrinks_after_keep_alive() {
        let tasks = rtos::uxTaskGetNumberOfTasks();
        let (pool, _finish) = pool!(workers_at(ABOVE).core(1).max(3).keep_alive(millis(20)));
        let (release, done) = (counter!(), counter!());
        let job = move || {
            release.reaches(1);
            done.bump();
        };
        for workers in [1, 1, 1, 1, 1, 2, 3] {
            pool.execute(job).unwrap();
            assert_eq!(rtos::uxTaskGetNumberOfTasks() - tasks, workers);
        }
        assert_eq!(pool.execute(job).unwrap_err().reason(), Reason::Saturated);

        release.bump();
        done.reaches(7);
        rtos::vTaskDelay(15);
        assert_eq!(pool.stats().workers, 3);
        rtos::vTaskDelay(10);
        assert_eq!(pool.stats().workers, 1);
    }

    fn grow_first_starts_workers_before_it_queues() {
        let (pool, _finish) = pool!(workers_at(BELOW).core(1).max(3).growth(Growth::GrowFirst));
        let arrived = counter!();
        for _ in 0..3 {
            pool.execute(move || {
                arrived.bump();
                arrived.reaches(3);
            })
            .unwrap();
        }
        pool.wait_idle(LONG).unwrap();
    }

    fn a_slot_is_reused_10_000_times_while_the_idle_task_never_runs() {
        let (pool, _finish) = pool!(workers_at(BELOW).core(0).max(1).keep_alive(Duration::ZERO), 1, Fifo<1>);
        let (idle_runs, fresh_tasks) = (rtos::idle_runs(), counter!());
        let main = rtos::xTaskGetCurrentTaskHandle();
        for round in 0..10_000 {
            let job = move || {
                // A task's priority is back to the configured one only if it was created anew.
                fresh_tasks.add((rtos::priority() == BELOW.into()).into());
                rtos::set_priority(if round % 2 == 0 { ABOVE } else { BELOW - 1 });
                rtos::give_notification(main);
            };
            pool.execute(job).unwrap();
            assert_eq!(rtos::take_notifications(1_000), 1);
            // Stepping down lets the worker retire, and does not let the idle task in.
            while pool.stats().workers > 0 {
                rtos::set_priority(BELOW - 1);
            }
            rtos::set_priority(rtos::MAIN_PRIORITY);
        }
        assert_eq!((fresh_tasks.get(), rtos::idle_runs()), (10_000, idle_runs));
    }

    fn workers_have_the_name_and_priority_asked_for() {
        let (pool, _finish) = pool!(Config::new().platform(Kernel::new().name(c"filter").priority(6)));
        let handle = pool.submit(|| (rtos::is_named(c"filter"), rtos::priority())).unwrap();
        assert_eq!(handle.join().unwrap(), (true, 6));
    }

    fn settings_with_which_no_worker_could_start_are_refused_by_name() {
        let names = |started, setting| matches!(started, Err(crewpool::ConfigError::Platform(cause)) if cause.contains(setting));
        static CRAMPED: Pool<FreeRtos<256>, 1, Fifo<1>> = Pool::new();
        assert!(names(CRAMPED.start(Config::new()), "configMINIMAL_STACK_SIZE"));
        assert_eq!(CRAMPED.execute(|| ()).unwrap_err().reason(), Reason::NotStarted);

        static ROOMY: Pool<FreeRtos<640>, 1, Fifo<1>> = Pool::new();
        let too_high = Config::new().platform(FreeRtos::new().priority(u8::MAX));
        assert!(names(ROOMY.start(too_high), "configMAX_PRIORITIES"));
    }

    fn the_high_water_mark_shows_a_deep_job_even_after_its_worker_has_gone() {
        let (pool, finish) = pool!(workers_at(ABOVE).core(1));
        let marks = || [0, 1].map(|slot| pool.threads()[slot].stack_high_water_mark());
        assert_eq!(marks(), [None, None]);
        pool.execute(|| ()).unwrap();
        let shallow = marks()[0].unwrap();
        pool.execute(|| _ = black_box(&[black_box(1_u8); 1_500])).unwrap();
        drop(finish);
        let [Some(deep), None] = marks() else { panic!("only the first slot was used") };
        assert!(0 < deep && deep < 3_072 - 1_500 && deep < shallow);
    }

    fn the_notifications_of_jobs_and_callers_are_left_alone() {
        let (pool, _finish) = pool!(workers_at(BELOW).core(1));
        let notify_self = || rtos::give_notification(rtos::xTaskGetCurrentTaskHandle());
        for pending in [0, 2] {
            (0..pending).for_each(|_| notify_self());
            pool.submit(move || (0..pending).for_each(|_| notify_self())).unwrap().join().unwrap();
            // The worker sleeps and is woken in between.
            rtos::vTaskDelay(2);
            assert_eq!(pool.submit(|| rtos::take_notifications(0)).unwrap().join().unwrap(), pending);
            assert_eq!(rtos::take_notifications(0), pending);
        }
    }

    fn jobs_keep_their_floating_point_registers() {
        let (pool, _finish) = pool!(workers_at(BELOW));
        let sum = |step: f32| (0..50_000).fold(0.0, |sum, _| sum + black_box(step));
        // Each lasts several ticks, so the three workers take turns.
        let handles = [1.0, 2.0, 4.0].map(|step| pool.submit(move || sum(step)).unwrap());
        assert_eq!(handles.map(|handle| handle.join().unwrap()), [50_000.0, 100_000.0, 200_000.0]);
    }

    fn a_running_pool_can_be_resized() {
        let (pool, _finish) = pool!(workers_at(ABOVE).core(3).prestart());
        assert_eq!(pool.stats().workers, 3);
        pool.tune(Tuning::new().core(1).max(1)).unwrap();
        eventually(|| pool.stats().workers == 1);
        pool.tune(Tuning::new().core(3).max(3)).unwrap();
        assert_eq!(pool.prestart(3), 2);
    }
}
