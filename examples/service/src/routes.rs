//! The answer to each request.

use crewpool::Reason;
use hyper::header::{ALLOW, CONTENT_TYPE, HeaderName, HeaderValue, RETRY_AFTER};
use hyper::{Method, Response, StatusCode};

use crate::primes::{self, MAX_LIMIT};
use crate::{POOL, metrics};

pub async fn answer(method: &Method, path: &str) -> Response<String> {
    if method != Method::GET {
        with_header(ALLOW, "GET", text(StatusCode::METHOD_NOT_ALLOWED, "only GET is served"))
    } else if path == "/metrics" {
        // Not on the pool, so that it also answers when the pool is full.
        let page = Response::new(metrics::render(&POOL.stats()));
        with_header(CONTENT_TYPE, metrics::CONTENT_TYPE, page)
    } else if let Some(limit) = path.strip_prefix("/primes/") {
        count_primes(limit).await
    } else {
        text(StatusCode::NOT_FOUND, "try /primes/100000 or /metrics")
    }
}

async fn count_primes(limit: &str) -> Response<String> {
    let Ok(limit @ ..=MAX_LIMIT) = limit.parse() else {
        return text(StatusCode::BAD_REQUEST, format!("the limit is a number up to {MAX_LIMIT}"));
    };
    match POOL.submit(move || primes::count_below(limit)).map_err(Reason::from) {
        Ok(handle) => match handle.await {
            Ok(count) => text(StatusCode::OK, count),
            Err(failure) => text(StatusCode::INTERNAL_SERVER_ERROR, failure),
        },
        Err(reason) => with_header(RETRY_AFTER, "1", text(StatusCode::SERVICE_UNAVAILABLE, reason)),
    }
}

fn text(status: StatusCode, line: impl std::fmt::Display) -> Response<String> {
    let mut response = Response::new(format!("{line}\n"));
    *response.status_mut() = status;
    with_header(CONTENT_TYPE, "text/plain; charset=utf-8", response)
}

fn with_header(
    name: HeaderName,
    value: &'static str,
    mut response: Response<String>,
) -> Response<String> {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}
