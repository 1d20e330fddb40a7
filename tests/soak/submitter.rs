//! One of the threads that submit, cancel and join, and check each job's fate against its answers.

use std::panic::resume_unwind;
use std::thread;
use std::time::Duration;

use crewpool::{Cancelled, Handle, JoinError, Reason, Submitter};
use fastrand::Rng;

use crate::ledger::{BATCH, Capture, Fate, IS_WORKER, Ledger};
use crate::tally::Tally;

/// The most handles that a submitter holds.
pub const HANDLES: usize = 32;

/// On the heap, so that a result which is never dropped shows as growth.
type Value = Box<usize>;

/// What the pool has said about one job.
#[derive(Debug, Default)]
struct Record {
    panics: bool,
    rejected: bool,
    cancelled: Option<Cancelled>,
    joined: Option<Result<Value, JoinError>>,
}

pub struct Client {
    pool: Submitter<'static>,
    ledger: &'static Ledger,
    rng: Rng,
    records: Vec<Record>,
    handles: Vec<(usize, Handle<Value>)>,
    tally: Tally,
}

impl Client {
    pub fn new(pool: Submitter<'static>, ledger: &'static Ledger) -> Self {
        let (records, handles) = (Vec::with_capacity(BATCH), Vec::with_capacity(HANDLES));
        Self { pool, ledger, rng: Rng::new(), records, handles, tally: Tally::default() }
    }

    pub fn submit_all(mut self, mut jobs: usize) -> Tally {
        while jobs > 0 {
            // Small batches let the pool run dry, and large ones fill it.
            let most = BATCH >> self.rng.u32(..8);
            let batch = self.rng.usize(1..=most).min(jobs);
            self.ledger.open(batch).for_each(|capture| self.submit(capture));
            while !self.handles.is_empty() {
                self.use_a_handle();
            }
            for (index, (record, fate)) in
                self.records.drain(..).zip(self.ledger.close()).enumerate()
            {
                assert!(record.allows(index, fate), "job {index}: {fate:?}, but {record:?}");
                record.count(fate, &mut self.tally);
            }
            jobs -= batch;
        }
        self.tally
    }

    fn submit(&mut self, capture: Capture) {
        let index = capture.index;
        let panics = cfg!(panic = "unwind") && self.rng.u32(..4096) == 0;
        let lingers = self.rng.u32(..512) == 0;
        let body = move || {
            capture.run(lingers);
            if panics && IS_WORKER.get() {
                // Unlike `panic!`, this prints nothing.
                resume_unwind(Box::new(()));
            }
        };
        let priority = self.rng.i32(0..4);
        let submitted = match self.rng.u8(..64) {
            0..4 => {
                let request = self.pool.job(move || {
                    body();
                    Box::new(index)
                });
                let handle = request.priority(priority).submit().map_err(Reason::from);
                handle.map(|handle| self.handles.push((index, handle)))
            }
            way => {
                let request = self.pool.job(body).priority(priority);
                let request = match way {
                    4 => request.no_wait(),
                    5 => request.wait_up_to(Duration::from_micros(50)),
                    _ => request,
                };
                request.execute().map_err(Reason::from)
            }
        };
        self.records.push(Record { panics, rejected: submitted.is_err(), ..Record::default() });
        match submitted {
            Ok(()) | Err(Reason::ShutDown) => {}
            Err(Reason::Saturated | Reason::TimedOut) => thread::yield_now(),
            Err(reason) => panic!("a job was refused: {reason}"),
        }
        if self.handles.len() == HANDLES || (!self.handles.is_empty() && self.rng.u8(..32) == 0) {
            self.use_a_handle();
        }
    }

    fn use_a_handle(&mut self) {
        let (index, handle) = self.handles.swap_remove(self.rng.usize(..self.handles.len()));
        let record = &mut self.records[index];
        record.cancelled = match self.rng.u8(..8) {
            0..3 => Some(handle.cancel()),
            3 => Some(handle.cancel_and_wait().unwrap()),
            _ => None,
        };
        if self.rng.u8(..4) > 0 {
            record.joined = Some(handle.join());
        }
    }
}

impl Record {
    fn allows(&self, index: usize, fate: Fate) -> bool {
        let (ran, on_worker) = (fate != Fate::NeverRan, fate == Fate::RanOnWorker);
        let (cancelled, cancel_agrees) = match self.cancelled {
            Some(Cancelled::Waiting) => (true, !ran),
            Some(Cancelled::Running) => (true, on_worker),
            Some(Cancelled::Finished) | None => (false, true),
        };
        let join_agrees = match &self.joined {
            None => true,
            Some(Err(JoinError::Cancelled)) => cancelled,
            Some(_) if cancelled => false,
            Some(Ok(value)) => ran && **value == index && !(self.panics && on_worker),
            Some(Err(JoinError::Panicked(_))) => self.panics && on_worker,
            Some(Err(JoinError::Discarded | JoinError::HandedBack)) => !ran,
            Some(Err(_)) => false,
        };
        cancel_agrees && join_agrees && !(self.rejected && ran)
    }

    fn count(&self, fate: Fate, tally: &mut Tally) {
        match fate {
            Fate::RanOnWorker => {
                tally.ran_on_worker += 1;
                tally.panicked += u64::from(self.panics);
                tally.cancelled_running += u64::from(self.cancelled == Some(Cancelled::Running));
            }
            Fate::RanOnCaller => tally.ran_on_caller += 1,
            Fate::NeverRan if self.rejected => tally.rejected += 1,
            Fate::NeverRan if self.cancelled == Some(Cancelled::Waiting) => {
                tally.cancelled_waiting += 1
            }
            Fate::NeverRan => tally.dropped += 1,
        }
    }
}
