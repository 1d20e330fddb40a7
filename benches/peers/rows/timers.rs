//! Setting and cancelling timers, and how late they fire.

use std::hint::black_box;
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use crewpool::{Config, Fifo, Handles, OwnedPool, Timers};
use scheduled_thread_pool::ScheduledThreadPool;

use crate::contest::{Contender, Row, quantile};
use crate::measure::{leak, nanos_each};

const MOST: usize = 100_000;

pub fn rows() -> Vec<Row> {
    let sizes = [(100, "100"), (10_000, "10,000"), (MOST, "100,000")];
    let mut rows = Vec::from(sizes.map(|(timers, name)| {
        let row = Row::new(format!("schedule and cancel, {name} timers"), "ns", "2", move || {
            schedulers(timers)
        });
        if timers == 10_000 { row.headline("Schedule and cancel a timer") } else { row }
    }));
    rows.push(Row::new("timer lateness", "µs", "`park_timeout`", lateness));
    rows
}

fn tokio() -> &'static tokio::runtime::Runtime {
    leak(
        tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .enable_time()
            .build()
            .unwrap(),
    )
}

/// Each sets `timers` timers at random times within the next hour but one, and cancels them all.
fn schedulers(timers: usize) -> Vec<Contender> {
    fn sampler<H>(
        timers: usize,
        schedule: impl Fn(Duration) -> H,
        cancel: impl Fn(H),
    ) -> impl FnMut() -> f64 {
        let delays: Vec<_> = (0..timers)
            .map(|_| Duration::from_millis(fastrand::u64(3_600_000..7_200_000)))
            .collect();
        let mut handles = Vec::with_capacity(timers);
        let passes = (10_000 / timers).max(1);
        move || {
            nanos_each((passes * timers) as u64, || {
                for _ in 0..passes {
                    handles.extend(delays.iter().map(|&delay| schedule(delay)));
                    handles.drain(..).for_each(&cancel);
                }
            })
        }
    }
    let pool =
        OwnedPool::<Fifo<16>, Handles<MOST>, Timers<MOST>>::new(Config::scheduled(2)).unwrap();
    let (scheduled, tokio) = (ScheduledThreadPool::new(2), tokio());
    let _entered = leak(tokio.enter());
    let armed_sleep = |delay| {
        let mut sleep = Box::pin(tokio::time::sleep(delay));
        let _ = black_box(sleep.as_mut().poll(&mut Context::from_waker(Waker::noop())));
        sleep
    };
    let delayed_task = |delay| tokio.spawn(async move { tokio::time::sleep(delay).await });
    vec![
        Contender::ours(sampler(
            timers,
            move |delay| pool.schedule(delay, || ()).unwrap(),
            |handle| _ = handle.cancel(),
        )),
        // Its cancel only sets a flag: the entry keeps its memory until it is due.
        Contender::peer(
            "scheduled-thread-pool",
            sampler(
                timers,
                move |delay| scheduled.execute_after(delay, || ()),
                |handle| handle.cancel(),
            ),
        ),
        Contender::peer("tokio `Sleep`", sampler(timers, armed_sleep, drop)),
        Contender::reference("tokio task", sampler(timers, delayed_task, |task| task.abort())),
    ]
}

fn lateness() -> Vec<Contender> {
    /// `fire` waits for the delay, and says when the waiting ended.
    fn sampler(fire: impl Fn(Duration) -> Instant) -> impl FnMut() -> f64 {
        let delay = Duration::from_millis(1);
        let lateness = move |_| {
            let due = Instant::now() + delay;
            (fire(delay) - due).as_secs_f64() * 1e6
        };
        move || quantile((0..15).map(&lateness).collect(), 0.5)
    }
    let (pool, scheduled, tokio) =
        (crewpool::scheduled(2).unwrap(), ScheduledThreadPool::new(2), tokio());
    let on_scheduled = move |delay| {
        let (sender, receiver) = std::sync::mpsc::channel();
        scheduled.execute_after(delay, move || _ = sender.send(Instant::now()));
        receiver.recv().unwrap()
    };
    let on_tokio = |delay| {
        let task = tokio.spawn(async move { (tokio::time::sleep(delay).await, Instant::now()).1 });
        tokio.block_on(task).unwrap()
    };
    vec![
        Contender::ours(sampler(move |delay| {
            pool.schedule(delay, Instant::now).unwrap().join().unwrap()
        })),
        Contender::peer("scheduled-thread-pool", sampler(on_scheduled)),
        Contender::peer("tokio", sampler(on_tokio)),
        Contender::reference(
            "`park_timeout`",
            sampler(|delay| (std::thread::park_timeout(delay), Instant::now()).1),
        ),
    ]
}
