//! Submitting without knowing the pool's type.

use crate::support::*;

/// Stands for a library: it is not generic.
fn library(pool: Submitter<'_>, words: [usize; 6]) -> Result<Handle<[usize; 6]>, Reason> {
    pool.execute(noting("plain"))?;
    Ok(pool.submit(move || words)?)
}

#[test]
fn one_small_type_submits_to_pools_of_any_shape() {
    simulate(|| {
        let roomy = start_on::<Fifo<2, 20>>(Config::single());
        let pools = [
            start(Config::single()).submitter(),
            start_timing(Config::single()).submitter(),
            start_on::<Handoff>(Config::single()).submitter(),
            roomy.submitter(),
        ];
        for pool in pools {
            assert_matches!(
                background(move || library(pool, [1, 2, 3, 4, 5, 6])).join().unwrap().join(),
                Ok([1, 2, 3, 4, 5, 6])
            );
            assert_eq!(notes(), ["plain"]);
        }
        assert_eq!(size_of::<Submitter<'_>>(), 2 * size_of::<usize>());
    });
}

#[test]
fn a_job_comes_back_whole_from_a_pool_with_more_room() {
    simulate(|| {
        let (pool, probe) = (start_on::<Fifo<2, 20>>(sized(1, 1)), Probe::new());
        occupy(pool, 3);
        let (mut job, text) = (probe.job(), String::from("intact"));
        let rejected = Submitter::<7, 3>::new(pool)
            .submit(move || {
                job();
                text
            })
            .unwrap_err();
        assert_eq!((rejected.reason(), probe.fate()), (Reason::Saturated, PENDING));
        assert_eq!(rejected.into_job()(), "intact");
        assert_eq!(probe.fate(), RAN);
    });
}

#[test]
fn a_submitter_carries_a_requests_options() {
    simulate(|| {
        let pool = start_on::<Priority<2>>(Config::single());
        let (gate, submitter) = (occupy(pool, 1), pool.submitter());
        [1, 2].into_iter().for_each(|urgency| {
            submitter.job(noting(urgency)).priority(urgency).execute().unwrap()
        });
        assert_eq!(reason(submitter.job(|| ()).no_wait().execute()), Reason::Saturated);
        gate.open();
        assert_eq!(notes(), ["2", "1"]);
    });
}

#[test]
fn a_pool_without_handles_says_so_at_run_time() {
    simulate(|| {
        let pool: &Pool<Sim, 1, Fifo<1>, NoHandles> = forever(Default::default());
        pool.start(Config::single()).unwrap();
        assert_eq!(library(pool.submitter(), [0; 6]).err(), Some(Reason::NoHandle { capacity: 0 }));
        finish(pool);
        assert_eq!(notes(), ["plain"]);
    });
}

#[test]
fn a_submitter_reads_its_pools_clock() {
    simulate(|| {
        let pool = start(sized(1, 1));
        advance(HOUR);
        assert_eq!(pool.submitter().now(), Instant::ZERO + HOUR);
    });
}
