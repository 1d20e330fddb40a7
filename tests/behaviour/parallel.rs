//! `for_each`, `map` and `map_slice`.

use crate::support::*;

/// Checks all three calls on this many items, with and without a known length.
#[track_caller]
fn handles_each_item_once(pool: &Executor<impl Shape>, items: usize) {
    let inputs = Vec::from_iter(0..items);
    let expected = Vec::from_iter(1..=items);
    let mut outputs = inputs.clone();
    pool.for_each(&mut outputs, |item| *item += 1);
    assert_eq!(outputs, expected);
    assert_eq!(pool.map::<_, _, Vec<_>>(&inputs, |item| item + 1), expected);
    assert_eq!(pool.map::<_, _, Vec<_>>(inputs.iter().filter(|_| true), |item| item + 1), expected);
    outputs.fill(0);
    assert_eq!(pool.map_slice(&inputs, &mut outputs, |item| item + 1), Ok(()));
    assert_eq!(outputs, expected);
}

#[test]
fn any_number_of_items_comes_out_in_order() {
    simulate(|| {
        let pool = start(sized(3, 3).queue_limit(1));
        for items in [0, 1, 2, 3, 127, 128, 129, 256, 257, 10_000] {
            handles_each_item_once(pool, items);
        }
    });
}

#[test]
fn no_item_is_lost_under_any_policy_or_queue() {
    simulate(|| {
        for policy in POLICIES {
            handles_each_item_once(start_on::<Fifo<1>>(sized(1, 3).rejection(policy)), 300);
            handles_each_item_once(start_on::<Handoff>(sized(0, 3).rejection(policy)), 300);
        }
    });
}

#[test]
fn no_item_is_lost_in_a_pool_that_is_full_not_started_or_shut_down() {
    simulate(|| {
        handles_each_item_once(saturated(Rejection::Discard).0, 100);
        let pool: &Plain = unstarted();
        handles_each_item_once(pool, 100);
        pool.start(sized(2, 2)).unwrap();
        let stop_midway = |item| {
            if item == 50 {
                pool.shutdown_now();
            }
            item
        };
        assert_eq!(pool.map::<_, _, Vec<_>>(0..100, stop_midway), Vec::from_iter(0..100));
        handles_each_item_once(pool, 100);
    });
}

#[test]
fn every_worker_takes_part() {
    simulate(|| {
        let (pool, gate) = (start(sized(7, 7)), Gate::closed());
        let caller = blocked(move || pool.for_each(0..7, |item| held(item, gate)()));
        assert_eq!(notes().len(), 7);
        gate.open();
        caller.join();
    });
}

#[test]
fn a_slow_item_keeps_its_place_while_the_others_go_ahead() {
    simulate(|| {
        let (pool, gate) = (start(sized(3, 3)), Gate::closed());
        let slow_first = move |item| {
            if item == 0 {
                gate.wait()
            } else {
                note(item)
            }
            item
        };
        let caller = blocked(move || pool.map::<_, _, Vec<_>>(0..2000, slow_first));
        assert!(!notes().is_empty());
        gate.open();
        assert_eq!(caller.join(), Vec::from_iter(0..2000));
    });
}

#[test]
fn large_results_and_collections_without_a_heap_work() {
    simulate(|| {
        let pool = start(sized(2, 2));
        let pages: heapless::Vec<[u8; 4096], 9> = pool.map(0..9, |item| [item; 4096]);
        assert!(pages.iter().map(|page| page[4095]).eq(0..9));
    });
}

#[test]
fn calls_nest_without_deadlock() {
    simulate(|| {
        for policy in POLICIES {
            for workers in [1, 3] {
                let pool = start(Config::fixed(workers).queue_limit(1).rejection(policy));
                pool.for_each(0..8, |_| handles_each_item_once(pool, 20));
            }
        }
    });
}

#[test]
fn a_panic_ends_even_an_endless_call_and_leaves_the_pool_working() {
    simulate(|| {
        let pool = start(sized(3, 3));
        let fails = |item: u64| {
            if item == 100 {
                fail("item")
            }
        };
        assert_eq!(panic_of(|| pool.for_each(0.., fails)), "item");
        assert_eq!(panic_of(|| pool.map::<_, _, Vec<_>>(0.., fails)), "item");
        assert_eq!(panic_of(|| pool.for_each((0..).map(fails), |()| ())), "item");
        handles_each_item_once(pool, 100);
    });
}

#[test]
fn after_a_panic_every_item_and_result_is_dropped_once() {
    simulate(|| {
        let pool = start(sized(3, 3));
        let probes = Vec::from_iter((0..500).map(|_| Probe::new()));
        let items = Vec::from_iter(probes.iter().map(|probe| probe.job()).enumerate());
        let pass_on = |(place, item)| if place == 250 { fail("item") } else { item };
        assert_eq!(panic_of(|| pool.map::<_, _, Vec<_>>(items, pass_on)), "item");
        assert!(probes.iter().all(|probe| probe.fate() == DROPPED));
    });
}

#[test]
fn an_iterator_may_call_the_pool_and_is_not_asked_again_after_its_end() {
    simulate(|| {
        let (pool, mut asked) = (start(sized(3, 3)), 0);
        let items = std::iter::from_fn(|| {
            asked += 1;
            (asked != 50).then(|| pool.stats().max)
        });
        assert_eq!(pool.map::<_, _, Vec<_>>(items, |item| item), [3; 49]);
        assert_eq!(asked, 50);
    });
}

#[test]
fn slices_of_different_lengths_are_an_error() {
    simulate(|| {
        let error =
            start(sized(1, 1)).map_slice(&[1, 2, 3], &mut [(); 2], |item| note(item)).unwrap_err();
        assert_eq!((error.inputs, error.outputs), (3, 2));
        assert_eq!(notes(), NOTHING);
    });
}

#[test]
fn a_call_that_runs_on_its_caller_leaves_the_workers_to_the_jobs_that_it_waits_for() {
    simulate(|| {
        let (pool, gate) = saturated(Rejection::Abort);
        // The iterator frees the pool just after the call was refused.
        let items = (0..100).inspect(|_| gate.release());
        let through_pool =
            |item| pool.job(move || item).wait_up_to(FOREVER).submit().unwrap().join().unwrap();
        pool.tune(Tuning::new().max(2)).unwrap();
        state().knobs.refuses_threads = true;
        assert_eq!(pool.map::<_, _, Vec<_>>(items, through_pool), Vec::from_iter(0..100));
    });
}

#[test]
fn while_one_item_of_a_slice_is_slow_another_worker_does_all_the_rest() {
    simulate(|| {
        for slow in [0, 50, 99] {
            let (pool, gate, done) = (start(sized(2, 2)), Gate::closed(), counter());
            let call = blocked(move || {
                pool.map_slice(&Vec::from_iter(0..100), &mut [0; 100], |&item| {
                    (item == slow).then(|| gate.wait());
                    done.fetch_add(1, SeqCst)
                })
            });
            assert_eq!(done.load(SeqCst), 99);
            gate.open();
            assert_eq!(call.join(), Ok(()));
        }
    });
}

#[test]
fn a_panic_in_one_part_of_a_slice_stops_the_work_on_the_others() {
    simulate(|| {
        let (pool, calls) = (start(sized(2, 2)), counter());
        let gates = [(); 2].map(|()| Gate::closed());
        let function = move |_: &()| {
            let call = calls.fetch_add(1, SeqCst);
            gates[call.min(1)].wait();
            (call == 0).then(|| fail::<()>("item"));
        };
        let call =
            blocked(move || panic_of(|| pool.map_slice(&[(); 100], &mut [(); 100], function)));
        gates.into_iter().for_each(Gate::release);
        assert_eq!((call.join(), calls.load(SeqCst)), ("item", 2));
    });
}

#[test]
fn a_lane_that_finds_no_work_starts_no_more_workers() {
    simulate(|| {
        let (pool, late) = (start(sized(SLOTS, SLOTS)), Gate::closed());
        pool.prestart(1);
        settle();
        // So the two lanes that the first asks for wait in the queue until it has done it all.
        refuse_threads(true);
        let call = blocked(move || pool.map_slice(&[(); 100], &mut [(); 100], |()| late.wait()));
        refuse_threads(false);
        late.open();
        assert_eq!(call.join(), Ok(()));
        assert_eq!((stats(pool).completed, counts().spawns), (3, 1));
    });
}
