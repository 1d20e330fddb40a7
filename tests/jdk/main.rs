//! Runs seeded scripts on the pool and on the JDK's `ThreadPoolExecutor`, and compares the two at
//! every quiet point.
//!
//! `.ci/run jdk` runs it. `JDK_SCRIPTS` sets the number of scripts, and `JDK_SEED` replays one.

mod java;
mod reference;
mod script;
mod snapshot;
mod subject;
mod watched;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;
use std::{env, thread};

use crewpool::{Fifo, Handoff, Lifo, Priority, Queue};

use java::Java;
use reference::{Departure, Reference};
use script::{Generator, MOST_QUEUED, QueueKind, Step};
use snapshot::State;
use subject::Subject;

/// The script in progress, so far.
static TRANSCRIPT: Mutex<Vec<String>> = Mutex::new(Vec::new());

#[test]
fn the_pool_does_what_the_jdk_does() {
    // The scripts get a thread of their own, so that one which hangs is printed too.
    let (started, seeds) = mpsc::channel();
    let scripts = thread::spawn(move || run_scripts(&started));
    let mut seed = None;
    let fault = loop {
        match seeds.recv_timeout(Duration::from_secs(60)) {
            Ok(next) => seed = Some(next),
            Err(RecvTimeoutError::Timeout) => break "hung",
            Err(RecvTimeoutError::Disconnected) if scripts.join().is_ok() => return,
            Err(RecvTimeoutError::Disconnected) => break "failed",
        }
    };
    let seed = seed.expect("no script was run");
    let script = TRANSCRIPT.lock().unwrap().join("\n");
    panic!("this script {fault} at its last step; replay it with JDK_SEED={seed}\n{script}");
}

fn run_scripts(started: &Sender<u64>) {
    let setting = |name| env::var(name).ok().map(|value| value.parse::<u64>().expect(name));
    let seeds = match setting("JDK_SEED") {
        Some(seed) => seed..=seed,
        None => 1..=setting("JDK_SCRIPTS").unwrap_or(2400),
    };
    let mut java = Java::start();
    let (mut scripts, mut quiet_points) = (0, 0);
    let mut departures = BTreeMap::from(Departure::ALL.map(|departure| (departure, 0)));
    for seed in seeds {
        started.send(seed).unwrap();
        let generator = Generator::new(seed);
        *TRANSCRIPT.lock().unwrap() = vec![generator.setup.to_string()];
        let run = match generator.setup.queue {
            QueueKind::Fifo => compare::<Fifo<MOST_QUEUED>>,
            QueueKind::Lifo => compare::<Lifo<MOST_QUEUED>>,
            QueueKind::Priority => compare::<Priority<MOST_QUEUED>>,
            QueueKind::Handoff => compare::<Handoff>,
        };
        for departure in run(&mut java, generator) {
            departures.entry(departure).and_modify(|times| *times += 1);
        }
        scripts += 1;
        quiet_points += TRANSCRIPT.lock().unwrap().len() - 1;
    }
    println!("{scripts} scripts agree with JDK {} at {quiet_points} quiet points", java.version);
    println!("departures asserted: {departures:#?}");
    assert!(scripts < 1000 || departures.values().all(|&times| times > 0), "one was never met");
}

/// Runs one script, and returns the departures that it met.
fn compare<Q: Queue>(java: &mut Java, mut generator: Generator) -> Vec<Departure> {
    let mut reference = Reference::start(java, generator.setup);
    let mut subject = Subject::<Q>::start(generator.setup);
    let mut expected = reference.expected();
    let mut check = |step: Step, after_expiry: bool| {
        TRANSCRIPT.lock().unwrap().push(step.to_string());
        reference.step(step);
        if after_expiry && matches!(step, Step::Tune(_)) {
            reference.count_idle_time_so_far();
        }
        let expected = reference.expected();
        assert_eq!(
            subject.run(step),
            expected,
            "the pool is on the left, and the JDK on the right"
        );
        expected
    };

    let mut some_idled_long = false;
    while let Some(step) = generator.next(&expected) {
        // Neither pool promises which idle worker gets a job. So once some have been idle for a
        // keep-alive, all must have been, or what a change of settings does is left open.
        if some_idled_long && matches!(step, Step::Tune(_)) {
            check(Step::Expire, false);
        }
        expected = check(step, some_idled_long);
        some_idled_long |= matches!(step, Step::Expire);
        some_idled_long &= expected.workers > expected.active;
    }
    assert_eq!(check(Step::AwaitTermination, false).state, State::Terminated);
    reference.departures
}
