//! Accepting connections, and letting them finish.

use std::pin::pin;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use crate::routes;

/// With `MAX_BUFFER`, this bounds the memory outside the pool. Further clients wait to be accepted.
pub const MAX_CONNECTIONS: usize = 512;
const MAX_BUFFER: usize = 16 * 1024;
/// How long a client that does not read its answer can delay the exit.
const GRACE: Duration = Duration::from_secs(60);

/// Serves until `stop`, and then until each request in progress has its answer.
pub async fn serve(listener: TcpListener, stop: impl Future) {
    let mut http = http1::Builder::new();
    // The timer lets hyper drop a client that never completes its request.
    http.timer(TokioTimer::new()).max_buf_size(MAX_BUFFER);
    let graceful = GracefulShutdown::new();
    let mut connections = JoinSet::new();
    let mut stop = pin!(stop);

    loop {
        tokio::select! {
            _ = &mut stop => break,
            // A connection that failed is its own client's concern.
            Some(_ended) = connections.join_next() => {}
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((stream, _)) => {
                    let connection = http.serve_connection(TokioIo::new(stream), service_fn(respond));
                    connections.spawn(graceful.watch(connection));
                }
                Err(error) => {
                    // Usually out of file descriptors, which takes a moment to change.
                    eprintln!("cannot accept: {error}");
                    sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }

    drop(listener);
    if timeout(GRACE, graceful.shutdown()).await.is_err() {
        eprintln!("closing the connections that are still open");
    }
}

async fn respond(request: Request<Incoming>) -> Result<Response<String>, !> {
    Ok(routes::answer(request.method(), request.uri().path()).await)
}
