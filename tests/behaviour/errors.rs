//! Errors fit the types that applications use, and say what happened.

use std::cell::Cell;
use std::error::Error;

use crate::support::*;

type Boxed = Box<dyn Error + Send + Sync>;

/// Applies `?` to a refused job that is neither `Sync` nor `Debug`, in a function that returns `$error`.
macro_rules! refusal_as {
    ($error:ty) => {{
        let not_sync = Cell::new(0);
        let submit = move || -> Result<(), $error> {
            saturated(Rejection::Abort).0.execute(move || not_sync.set(1))?;
            Ok(())
        };
        submit().unwrap_err().to_string()
    }};
}

#[test]
fn a_refused_job_that_is_not_sync_converts_with_a_question_mark() {
    simulate(|| {
        let messages = [refusal_as!(Boxed), refusal_as!(anyhow::Error), refusal_as!(Reason)];
        assert_eq!(messages, ["the pool's queue is full and all its workers are busy"; 3]);
    });
}

#[test]
fn a_panic_whose_payload_is_not_sync_converts_with_a_question_mark() {
    simulate(|| {
        let pool = start(sized(1, 1));
        let join = || -> anyhow::Result<()> {
            Ok(pool.submit(|| std::panic::resume_unwind(Box::new(Cell::new(0))))?.join()?)
        };
        assert_eq!(
            join().unwrap_err().to_string(),
            "the job panicked with: a value that is not text"
        );
    });
}

#[test]
fn unwrapping_a_refusal_says_what_to_do() {
    simulate(|| {
        let pool: &Plain = unstarted();
        assert!(format!("{:?}", pool.execute(|| ())).contains("call `start` first"));
    });
}

#[test]
fn every_error_can_be_boxed_and_names_its_cause() {
    let errors: [(Boxed, _); 12] = [
        (Reason::ShutDown.into(), "shut down"),
        (Reason::WouldDeadlock.into(), "its own pool"),
        (Reason::InInterrupt.into(), "`execute_from_interrupt`"),
        (Reason::NoTimer { capacity: 4 }.into(), "all 4 timers"),
        (ConfigError::ZeroQueueLimit.into(), "`Handoff`"),
        (ConfigError::NotStarted.into(), "`start`"),
        (JoinError::Discarded.into(), "discarded"),
        (JoinError::Expired.into(), "deadline"),
        (WaitError::TimedOut.into(), "timed out"),
        (NoSuccess::Failed("disk full").into(), "disk full"),
        (NotPending.into(), "not a timer"),
        (Interrupted.into(), "cancelled"),
    ];
    for (error, words) in errors {
        assert!(error.to_string().contains(words), "{error}");
    }
}
