//! Reading a `Tuning` with the `serde` feature.

use crate::support::*;

fn read(text: &str) -> Result<Tuning, String> {
    serde_json::from_str(text).map_err(|error| error.to_string())
}

#[test]
fn every_setting_has_its_key() {
    let text = r#"{"core": 2, "max": 3, "keep_alive_ms": 1500, "core_timeout": true, "queue_limit": 4,
        "growth": "grow_first", "rejection": "discard_oldest", "timers_at_shutdown": "cancel_all"}"#;
    let expected = Tuning::new()
        .core(2)
        .max(3)
        .keep_alive(ms(1500))
        .core_timeout(true)
        .queue_limit(4)
        .growth(Growth::GrowFirst)
        .rejection(Rejection::DiscardOldest)
        .timers_at_shutdown(TimersAtShutdown::CancelAll);
    assert_eq!(format!("{:?}", read(text).unwrap()), format!("{expected:?}"));
}

#[test]
fn a_mistake_in_the_file_is_named() {
    for (text, mistake) in [
        (r#"{"cores": 2}"#, "cores"),
        (r#"{"rejection": "handler"}"#, "handler"),
        (r#"{"max": -1}"#, "-1"),
    ] {
        assert_matches!(read(text), Err(message) if message.contains(mistake));
    }
}

#[test]
fn what_a_file_leaves_out_stays_and_what_is_beyond_a_capacity_is_refused() {
    simulate(|| {
        let pool = start(sized(2, 2).tuning(read(r#"{"max": 5}"#).unwrap()));
        pool.tune(read("{}").unwrap()).unwrap();
        assert_eq!(
            pool.tune(read(r#"{"max": 99}"#).unwrap()),
            Err(ConfigError::TooManyWorkers { requested: 99, capacity: SLOTS })
        );
        assert_eq!((pool.stats().core, pool.stats().max), (2, 5));
    });
}
