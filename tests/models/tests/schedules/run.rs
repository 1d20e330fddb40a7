//! One run: a pool's whole life, with a few clients.

use std::time::Duration;

use crewpool::platform::Scale;
use crewpool::{Config, Executor, Handles, Pool, Queue, Shape, Timers};
use crewpool_models::engine::{self, Signal, one_in, pick};
use crewpool_models::{Model, live_workers};

use crate::client::{Actions, Client, SLOTS, some_tuning};
use crate::ledger::{LEDGER, Ledger, ledger, trace};
use crate::user_code::{CountingHooks, Depth};

/// From this capacity on, blocked submitters sleep a while although there is room.
const LONG_QUEUE: usize = 64;

pub fn once<S: Scale, Q: Queue>() {
    let memory = Box::new(Pool::<Model<S>, SLOTS, Q, Handles<6>, Timers<2>>::new());
    // SAFETY: `live` returns once all the run's threads have ended, and the ledger is cleared.
    let pool = unsafe { &*std::ptr::from_ref(&*memory) };
    let tuning = some_tuning(Q::CAPACITY);
    let config = Config::new().tuning(tuning).hooks(&CountingHooks);
    trace!("{} with {tuning:?}", std::any::type_name::<Q>());
    pool.start(config).unwrap();
    live(pool, Q::CAPACITY);
}

fn live<S: Shape>(pool: &'static Executor<S>, capacity: usize) {
    let memory = Actions::new(pool, capacity);
    // SAFETY: as for the pool.
    let client: &'static Actions<S> = unsafe { &*std::ptr::from_ref(&memory) };
    LEDGER.set(Ledger {
        client: Some(client),
        panic_odds: pick(&[0, 0, 0, 6, 25]),
        reentry_odds: pick(&[0, 0, 6, 25]),
        ..Ledger::default()
    });
    engine::spawn(move || {
        pool.prestart(pick(&[0, SLOTS]));
        let clients: Vec<_> = (0..pick(&[1, 2, 2, 3])).map(|_| start_client(client)).collect();
        clients.iter().for_each(|ended| _ = ended.wait(None));
        if one_in(2) {
            // A shutdown wakes every worker, which would hide one that had been left asleep.
            engine::sleep(Duration::from_millis(10));
        }
        client.shut_down(Depth::Client);
        assert!(pool.await_termination(Duration::MAX));
        assert_eq!(live_workers(), 0, "a thread has outlived `await_termination`");
    });
    engine::observe(|| {
        let (stats, now) = (client.stats(), engine::now());
        trace!("all are asleep: {stats:?}");
        ledger(|ledger| ledger.check_at_rest(&stats, now, capacity >= LONG_QUEUE));
    });
    LEDGER.take().check_at_end(&pool.stats());
}

fn start_client(client: &'static dyn Client) -> Signal {
    let ended = Signal::default();
    let to_notify = ended.clone();
    engine::spawn(move || {
        (0..pick(&[1, 2, 4, 6])).for_each(|_| client.act(Depth::Client));
        to_notify.notify();
    });
    ended
}
