//! What the `tracing` feature reports.

use std::fmt::{Debug, Write};

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::support::*;

/// Notes each event in the world of the thread that reports it, if that world listens, and panics.
struct Listener;

impl Subscriber for Listener {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "crewpool"
    }

    fn event(&self, event: &Event<'_>) {
        if is_simulated() && state().knobs.notes_events {
            let mut line = event.metadata().level().to_string();
            event.record(&mut |_: &Field, value: &dyn Debug| write!(line, " {value:?}").unwrap());
            note(line);
            fail("subscriber")
        }
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[test]
fn a_pools_life_is_reported_outside_its_locks_even_to_a_subscriber_that_panics() {
    tracing::subscriber::set_global_default(Listener).unwrap();
    simulate(|| {
        state().knobs.notes_events = true;
        let pool = start(sized(1, 1).queue_limit(1));
        assert_eq!(notes(), ["INFO pool started"]);
        state().knobs.refuses_threads = true;
        pool.prestart(1);
        assert_eq!(notes(), ["WARN thread could not be started 0"]);
        state().knobs.refuses_threads = false;
        pool.submit(|| fail::<()>("job")).unwrap();
        assert_eq!(notes(), ["DEBUG worker started 0", "ERROR job or hook panicked 0"]);
        let gate = occupy(pool, 2);
        pool.execute(|| ()).unwrap_err();
        pool.shutdown();
        pool.shutdown_now();
        assert_eq!(notes(), ["TRACE pool saturated", "INFO pool shut down", "INFO pool stopped"]);
        gate.open();
        assert_eq!(notes(), ["DEBUG worker retired 0", "INFO pool terminated"]);
    });
}
