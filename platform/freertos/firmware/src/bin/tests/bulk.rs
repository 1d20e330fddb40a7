//! Borrowing jobs, and many jobs in one call.

use crewpool::{Fifo, JoinError, NoSuccess, Rejection, Token, Tuning, WaitError, cancellable};
use firmware::rtos;
use heapless::Vec;

use crate::support::{ABOVE, BELOW, Counter, LONG, millis, workers_at};

tests! {
    fn a_scope_loses_no_job_under_any_policy_or_after_shutdown() {
        let (pool, _finish) = pool!(workers_at(BELOW), 2, Fifo<2>);
        let fill = || {
            let mut numbers = [0; 40];
            pool.scope(|scope| {
                for (position, number) in numbers.iter_mut().enumerate() {
                    scope.spawn(move || *number = position + 1);
                }
            });
            assert!(numbers.into_iter().eq(1..=40));
        };
        use Rejection::{Abort, Block, CallerRuns, Discard, DiscardOldest};
        for policy in [Abort, Block, CallerRuns, Discard, DiscardOldest] {
            pool.tune(Tuning::new().rejection(policy)).unwrap();
            fill();
        }
        assert!(pool.stats().completed >= 40, "the workers did their part");
        pool.shutdown();
        fill();
    }

    fn scopes_nest_on_a_single_worker() {
        let (pool, _finish) = pool!(workers_at(ABOVE), 1, Fifo<2>);
        let leaves = Counter::new();
        let branch = || pool.scope(|inner| (0..5).for_each(|_| inner.spawn(|| leaves.bump())));
        pool.scope(|outer| (0..5).for_each(|_| outer.spawn(branch)));
        assert_eq!(leaves.get(), 25);
    }

    fn map_and_for_each_cover_every_item_in_order() {
        let (pool, _finish) = pool!(workers_at(BELOW));
        // Some items sleep, so that later ones finish first.
        let slow_square = |number: u32| {
            rtos::vTaskDelay(number.is_multiple_of(7).into());
            number * number
        };
        let mut squares: Vec<u32, 100> = pool.map(0..100, slow_square);
        assert!(squares.iter().copied().eq((0..100).map(|number| number * number)));

        pool.for_each(squares.iter_mut(), |square| *square += 1);
        let mut restored = [0; 100];
        pool.map_slice(&squares, &mut restored, |square| (square - 1).isqrt()).unwrap();
        assert!(restored.into_iter().eq(0..100));
    }

    fn run_all_keeps_the_order_and_cancels_at_its_timeout() {
        let (pool, _finish) = pool!(workers_at(ABOVE));
        let all: Vec<_, 20> = pool.run_all((0..20).map(|number| move || number * 2)).unwrap();
        assert!(all.into_iter().map(Result::unwrap).eq((0..20).map(|number| number * 2)));

        let jobs = [millis(1), LONG].map(|time| cancellable(move |token: &Token<'_>| token.sleep(time)));
        let some: Vec<_, 2> = pool.run_all_timeout(jobs, millis(10)).unwrap();
        assert!(matches!(some[..], [Ok(Ok(())), Err(JoinError::Cancelled)]));
    }

    fn first_success_skips_failures_and_times_out() {
        let (pool, _finish) = pool!(workers_at(ABOVE));
        let attempts = (0..20).map(|number| move || if number == 13 { Ok(number) } else { Err(()) });
        assert_eq!(pool.first_success(attempts).unwrap(), 13);

        let slow = [cancellable(|token: &Token<'_>| token.sleep(LONG))];
        assert!(matches!(pool.first_success_timeout(slow, millis(5)), Err(NoSuccess::TimedOut)));
    }

    fn completions_come_in_the_order_of_finishing() {
        let (pool, _finish) = pool!(workers_at(ABOVE));
        let mut completions = pool.completions([30, 10, 20].map(|ticks| move || rtos::vTaskDelay(ticks)));
        assert_eq!(completions.next_timeout(millis(2)).unwrap_err(), WaitError::TimedOut);
        assert!(completions.map(|(position, _)| position).eq([1, 2, 0]));
    }
}
