//! An HTTP service on loopback that counts primes on a pool. See the README beside it.
//!
//! One thread serves every connection and never blocks. It gives each computation to the pool and
//! awaits the handle, or answers 503 at once if the pool is full.

mod metrics;
mod primes;
mod routes;
mod server;

use std::error::Error;
use std::net::Ipv4Addr;
use std::time::Duration;

use crewpool::{Config, Fifo, Handles, Pool, Rejection, Timed, platform::Std};
use tokio::net::TcpListener;

use server::MAX_CONNECTIONS;

const WORKERS: usize = 4;
/// A short queue keeps the wait of an accepted request short.
const QUEUE: usize = 16;

/// A connection holds one handle at a time, so they cannot run out.
static POOL: Pool<Std, WORKERS, Timed<Fifo<QUEUE>>, Handles<MAX_CONNECTIONS>> = Pool::new();

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let port = std::env::args().nth(1).map_or(Ok(8080), |port| port.parse());
    let port: u16 = port.or(Err("usage: crewpool-service [PORT]"))?;

    POOL.start(Config::fixed(WORKERS).rejection(Rejection::Abort).prestart())?;
    let stop = stop_signal()?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    println!("listening on http://{}", listener.local_addr()?);

    server::serve(listener, stop).await;

    // Every request has its answer by now. What is left are jobs whose clients went away.
    POOL.shutdown();
    POOL.wait_terminated(Duration::from_secs(30))?;
    let stats = POOL.stats();
    println!("stopped: {} completed, {} rejected", stats.completed, stats.rejected);
    Ok(())
}

/// Catches SIGTERM from now on, and resolves when it comes.
#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move { terminate.recv().await })
}

/// Resolves on Ctrl-C.
#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future> {
    Ok(tokio::signal::ctrl_c())
}
