//! The pool's statistics in Prometheus's text format.

use crewpool::Stats;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

pub fn render(stats: &Stats) -> String {
    let times = stats.times.unwrap_or_default();
    let metrics = [
        ("workers", "Worker threads.", stats.workers as f64),
        ("max_workers", "The most worker threads allowed.", stats.max as f64),
        ("active_workers", "Workers that have a job.", stats.active as f64),
        ("queued_jobs", "Jobs in the queue.", stats.queued as f64),
        ("peak_queued_jobs", "The most queued jobs so far.", stats.peak_queued as f64),
        ("completed_jobs_total", "Jobs that a worker has handled.", stats.completed as f64),
        ("panicked_jobs_total", "Jobs that panicked.", stats.panicked as f64),
        ("rejected_jobs_total", "Jobs that the pool did not take.", stats.rejected as f64),
        ("waiting_seconds_total", "Time that jobs spent queued.", times.waiting.as_secs_f64()),
        ("running_seconds_total", "Time that jobs spent running.", times.running.as_secs_f64()),
    ];
    let render_one = |(name, help, value): (&str, &str, f64)| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let name = format!("crewpool_{name}");
        format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{name} {value}\n")
    };
    metrics.map(render_one).concat()
}
