//! The service from outside, in a short form of the README's load test.

#![cfg(unix)]

mod client;

use std::time::Instant;

use client::{Connection, PATIENCE, Service};

/// The service's workers and queue together.
const CAPACITY: usize = 20;

#[test]
fn each_route_answers() {
    let service = Service::start();
    assert_eq!(service.get("/primes/100"), (200, "25\n".into()));
    assert_eq!(service.get("/primes/0"), (200, "0\n".into()));
    for limit in ["", "many", "-1", "10000001", "99999999999"] {
        assert_eq!(service.get(&format!("/primes/{limit}")).0, 400, "{limit}");
    }
    assert_eq!(service.get("/").0, 404);
    assert_eq!(service.connect().send("POST", "/metrics").receive().0, 405);

    let (_, page) = service.get("/metrics");
    assert!(page.contains("# TYPE crewpool_workers gauge\ncrewpool_workers 4\n"), "{page}");
    assert!(page.contains("# TYPE crewpool_rejected_jobs_total counter\n"), "{page}");
}

/// Sends a request on every connection before reading any answer. Returns how many were served.
fn flood(connections: &mut [Connection]) -> usize {
    for connection in &mut *connections {
        connection.send("GET", "/primes/10000");
    }
    let is_served = |connection: &mut Connection| match connection.receive() {
        (503, _) => false,
        answer => {
            assert_eq!(answer, (200, "1229\n".into()));
            true
        }
    };
    connections.iter_mut().map(is_served).filter(|&served| served).count()
}

#[test]
fn at_ten_times_its_capacity_every_request_is_answered_in_flat_memory() {
    const WARM_UP: usize = 10;
    const ROUNDS: usize = 50;

    let service = Service::start();
    let mut connections: Vec<_> = (0..10 * CAPACITY).map(|_| service.connect()).collect();
    let mut served: usize = (0..WARM_UP).map(|_| flood(&mut connections)).sum();
    #[cfg(target_os = "linux")]
    let warm = service.resident_kib();
    served += (0..ROUNDS).map(|_| flood(&mut connections)).sum::<usize>();
    // A leak of 32 bytes a request would exceed this.
    #[cfg(target_os = "linux")]
    assert!(service.resident_kib() <= warm + 256, "{warm} KiB grew to {}", service.resident_kib());

    let refused = (WARM_UP + ROUNDS) * connections.len() - served;
    assert!(served > 0 && refused > 0, "{served} served, {refused} refused");
    assert_eq!(service.metrics(&["rejected_jobs_total"]), refused);
    service.send_sigterm();
    assert_eq!(service.finish(), format!("stopped: {served} completed, {refused} rejected"));
}

#[test]
fn sigterm_lets_accepted_requests_finish() {
    const REQUESTS: usize = 8;

    let service = Service::start();
    let mut connections: Vec<_> = (0..REQUESTS).map(|_| service.connect()).collect();
    let _idle_client_that_must_not_delay_the_exit = service.connect();
    for connection in &mut connections {
        connection.send("GET", "/primes/300000");
    }
    let start = Instant::now();
    while service.metrics(&["queued_jobs", "active_workers", "completed_jobs_total"]) < REQUESTS {
        assert!(start.elapsed() < PATIENCE, "the requests were not accepted");
    }

    service.send_sigterm();
    for connection in &mut connections {
        assert_eq!(connection.receive(), (200, "25997\n".into()));
    }
    assert_eq!(service.finish(), format!("stopped: {REQUESTS} completed, 0 rejected"));
}
