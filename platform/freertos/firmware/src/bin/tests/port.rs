//! The port's sleep, clock and lock, without a pool.

use core::time::Duration;

use crewpool::platform::{Lock, Platform, Wake, conformance::Suite};
use crewpool_freertos::{InterruptMask, Signal};
use firmware::{rtos, timer};
use portable_atomic::{AtomicPtr, Ordering::SeqCst};

use crate::support::{ABOVE, BELOW, Kernel, LONG, millis, timed};

static SLEEPER: AtomicPtr<Signal> = AtomicPtr::new(core::ptr::null_mut());

fn sleep_until_woken(timeout: Option<Duration>) {
    Kernel::with_signal(|signal| {
        SLEEPER.store(core::ptr::from_ref(signal).cast_mut(), SeqCst);
        let deadline = || timeout.map(|timeout| Kernel::now() + timeout);
        assert_eq!(wait_on(signal, deadline()), Wake::Notified);
    });
}

/// Says whether there was a sleeper.
fn wake_sleeper() -> bool {
    let signal = SLEEPER.swap(core::ptr::null_mut(), SeqCst);
    // SAFETY: the swap lets only one caller have the signal, and its task waits for it.
    (!signal.is_null()).then(|| unsafe { Kernel::notify(signal) }).is_some()
}

tests! {
    fn the_port_conforms_with_workers_of_any_priority() {
        static SUITE: Suite<Kernel> = Suite::new();
        let sleep = |time: Duration| rtos::vTaskDelay(time.as_nanos().div_ceil(1_000_000) as _);
        for priority in [BELOW, rtos::MAIN_PRIORITY, ABOVE] {
            assert_eq!(SUITE.run(Kernel::new().priority(priority), sleep), Ok(()));
        }
    }

    fn waits_round_up_to_ticks() {
        for (nanos, ticks) in [(0, 0), (1, 1), (1_000_000, 1), (1_000_001, 2), (6_000_000_001, 6_001)] {
            let deadline = || Kernel::now() + Duration::from_nanos(nanos);
            let wait = || Kernel::with_signal(|signal| wait_on(signal, Some(deadline())));
            assert_eq!(timed(wait), (Wake::TimedOut, ticks));
        }
    }

    #[cfg(microbit)]
    fn a_wait_may_outlast_the_whole_tick_counter() {
        let deadline = || Kernel::now() + millis((1 << 16) + 7);
        let wait = || Kernel::with_signal(|signal| wait_on(signal, Some(deadline())));
        let idle_before = rtos::idle_runs();
        assert_eq!(timed(wait), (Wake::TimedOut, 7));
        assert!(rtos::idle_runs() - idle_before > 1 << 16);
    }

    fn an_interrupt_wakes_a_task_at_any_point_of_falling_asleep() {
        for timeout in [None, Some(LONG)] {
            for period in 1..1_000 {
                timer::start(period + 200, timer::KERNEL_AWARE, || {
                    if wake_sleeper() {
                        timer::stop();
                    }
                });
                cortex_m::asm::delay(50);
                sleep_until_woken(timeout);
            }
        }
    }

    fn only_a_notification_ends_a_wait() {
        for timeout in [None, Some(LONG)] {
            let woken = counter!();
            let before = woken.get();
            let sleeper = || {
                sleep_until_woken(timeout);
                woken.bump();
            };
            rtos::alongside(ABOVE, sleeper, |task| {
                assert_eq!(rtos::xTaskAbortDelay(task), 1);
                rtos::vTaskSuspend(task);
                rtos::vTaskResume(task);
                rtos::give_notification(task);
                // A suspended task stays suspended, and finds the notification when it is resumed.
                rtos::vTaskSuspend(task);
                assert!(wake_sleeper());
                rtos::vTaskDelay(2);
                assert_eq!(woken.get(), before);
                rtos::vTaskResume(task);
                assert_eq!(woken.get(), before + 1);
            });
        }
    }

    fn the_clock_follows_the_tick() {
        let (elapsed, ticks) = timed(|| {
            let start = Kernel::now();
            rtos::vTaskDelay(25);
            Kernel::now() - start
        });
        assert_eq!((elapsed, ticks, Kernel::resolution()), (millis(25), 25, millis(1)));
    }

    fn the_clock_and_a_notification_leave_a_critical_section_intact() {
        cortex_m::interrupt::free(|_| {
            Kernel::now();
            // SAFETY: the signal outlives the call, and nothing else notifies it.
            Kernel::with_signal(|signal| unsafe { Kernel::notify(signal) });
            assert!(cortex_m::register::primask::read().is_inactive());
        });
    }

    fn the_lock_masks_only_what_the_kernel_masks() {
        static ARRIVED: crate::support::Counter = crate::support::Counter::new();
        let masks_all = cfg!(any(microbit, feature = "mask-all-interrupts"));
        for (priority, is_masked) in [(timer::KERNEL_AWARE, true), (timer::URGENT, masks_all)] {
            let before = ARRIVED.get();
            // SAFETY: the locks are released in reverse order.
            unsafe {
                let outer = InterruptMask.lock();
                InterruptMask.unlock(InterruptMask.lock());
                timer::start(100, priority, || {
                    timer::stop();
                    ARRIVED.bump();
                });
                cortex_m::asm::delay(2_000);
                assert_eq!(ARRIVED.get() == before, is_masked);
                InterruptMask.unlock(outer);
            }
            ARRIVED.reaches(before + 1);
        }
    }
}

fn wait_on(signal: &crewpool_freertos::Signal, deadline: Option<crewpool::Instant>) -> Wake {
    assert!(Kernel::may_block());
    // SAFETY: as just checked.
    unsafe { Kernel::wait(signal, deadline) }
}
