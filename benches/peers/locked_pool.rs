//! The pool that one would write by hand, for the features that no peer has.

use std::collections::{BinaryHeap, VecDeque};
use std::sync::{Condvar, Mutex, MutexGuard};

use crate::measure::leak;
use crate::pools::{Boxed, Pool, Task};

pub trait Backlog: Default + Send + 'static {
    fn len(&self) -> usize;
    fn push(&mut self, job: Boxed);
    fn pop(&mut self) -> Option<Boxed>;
}

impl Backlog for VecDeque<Boxed> {
    fn len(&self) -> usize {
        self.len()
    }

    fn push(&mut self, job: Boxed) {
        self.push_back(job);
    }

    fn pop(&mut self) -> Option<Boxed> {
        self.pop_front()
    }
}

impl Backlog for Vec<Boxed> {
    fn len(&self) -> usize {
        self.len()
    }

    fn push(&mut self, job: Boxed) {
        self.push(job);
    }

    fn pop(&mut self) -> Option<Boxed> {
        self.pop()
    }
}

/// The urgency of a job in the priority row, for both contenders.
pub fn next_urgency() -> i32 {
    fastrand::i32(0..8)
}

/// Most urgent first, and stable.
#[derive(Default)]
pub struct ByUrgency {
    order: BinaryHeap<(i32, i64, usize)>,
    arrivals: i64,
    jobs: Vec<Option<Boxed>>,
    vacant: Vec<usize>,
}

impl Backlog for ByUrgency {
    fn len(&self) -> usize {
        self.order.len()
    }

    fn push(&mut self, job: Boxed) {
        let slot = self.vacant.pop().unwrap_or(self.jobs.len());
        self.jobs.resize_with(self.jobs.len().max(slot + 1), || None);
        self.jobs[slot] = Some(job);
        self.arrivals += 1;
        self.order.push((next_urgency(), -self.arrivals, slot));
    }

    fn pop(&mut self) -> Option<Boxed> {
        let (_, _, slot) = self.order.pop()?;
        self.vacant.push(slot);
        self.jobs[slot].take()
    }
}

#[derive(Default)]
struct State<B> {
    backlog: B,
    idle: usize,
    blocked: usize,
}

/// A `Mutex` and two `Condvar`s, notified only when someone waits.
#[derive(Default)]
pub struct LockedPool<B> {
    state: Mutex<State<B>>,
    has_job: Condvar,
    has_room: Condvar,
    capacity: usize,
}

impl<B: Backlog> LockedPool<B> {
    pub fn start(workers: usize, capacity: usize) -> &'static Self {
        let pool = leak(Self { capacity, ..Self::default() });
        for _ in 0..workers {
            std::thread::spawn(|| std::iter::repeat_with(|| pool.take()).for_each(|job| job()));
        }
        pool
    }

    fn take(&self) -> Boxed {
        let mut state = self.state.lock().unwrap();
        loop {
            if let Some(job) = state.backlog.pop() {
                let blocked = state.blocked;
                drop(state);
                if blocked > 0 {
                    self.has_room.notify_one();
                }
                return job;
            }
            state.idle += 1;
            state = self.has_job.wait(state).unwrap();
            state.idle -= 1;
        }
    }

    fn push(&self, mut state: MutexGuard<'_, State<B>>, job: Boxed) {
        state.backlog.push(job);
        let idle = state.idle;
        drop(state);
        if idle > 0 {
            self.has_job.notify_one();
        }
    }

    /// Boxes the job only if there is room.
    pub fn try_execute<F: Task<()>>(&self, job: F) -> Result<(), F> {
        let state = self.state.lock().unwrap();
        if state.backlog.len() == self.capacity {
            return Err(job);
        }
        self.push(state, Box::new(job));
        Ok(())
    }

    pub fn execute_displacing(&self, job: impl Task<()>) {
        let job = Box::new(job);
        let mut state = self.state.lock().unwrap();
        let _oldest = (state.backlog.len() == self.capacity).then(|| state.backlog.pop());
        self.push(state, job);
    }
}

impl<B: Backlog> Pool for &'static LockedPool<B> {
    const NAME: &'static str = "Mutex pool";

    fn execute(&self, job: impl Task<()>) {
        let job = Box::new(job);
        let mut state = self.state.lock().unwrap();
        while state.backlog.len() == self.capacity {
            state.blocked += 1;
            state = self.has_room.wait(state).unwrap();
            state.blocked -= 1;
        }
        self.push(state, job);
    }
}
