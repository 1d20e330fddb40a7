//! Keeping a panic in user code from unwinding through the pool.

use core::fmt;
#[cfg(feature = "std")]
use std::{any::Any, boxed::Box, string::String};

/// A panic that the pool caught.
///
/// Panics are caught only with the `std` feature. Without it, or with `panic = "abort"`, a panic in
/// a job ends the program.
pub struct Panic(Payload);

#[cfg(feature = "std")]
type Payload = std::sync::Mutex<Box<dyn Any + Send>>;
#[cfg(not(feature = "std"))]
type Payload = !;

#[cfg(feature = "std")]
impl Panic {
    /// What the job panicked with, as [`std::thread::JoinHandle::join`] would give it.
    pub fn into_payload(self) -> Box<dyn Any + Send> {
        self.0.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

impl Panic {
    /// Continues the panic on the calling thread.
    pub fn resume(self) -> ! {
        cfg_select! {
            feature = "std" => std::panic::resume_unwind(self.into_payload()),
            _ => self.0,
        }
    }
}

/// Writes the panic's message, if it is text.
impl fmt::Display for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        #[cfg(feature = "std")]
        {
            let payload = self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
            let literal = payload.downcast_ref::<&str>().copied();
            if let Some(message) = literal.or(payload.downcast_ref::<String>().map(String::as_str))
            {
                return f.write_str(message);
            }
        }
        f.write_str("a value that is not text")
    }
}

impl fmt::Debug for Panic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Panic({self})")
    }
}

#[cfg(feature = "defmt")]
impl defmt::Format for Panic {
    fn format(&self, f: defmt::Formatter<'_>) {
        defmt::write!(f, "Panic");
    }
}

/// Runs user code, and returns its panic instead of unwinding.
#[cfg(feature = "std")]
#[inline]
pub fn contain<T>(user_code: impl FnOnce() -> T) -> Result<T, Panic> {
    std::panic::catch_unwind(core::panic::AssertUnwindSafe(user_code))
        .map_err(|payload| Panic(payload.into()))
}

/// Runs user code. A panic cannot be caught, so one that unwinds aborts the program here.
#[cfg(not(feature = "std"))]
#[inline]
pub fn contain<T>(user_code: impl FnOnce() -> T) -> Result<T, Panic> {
    #[inline(always)]
    extern "C" fn abort_on_unwind<T, F: FnOnce() -> T>(user_code: F) -> T {
        user_code()
    }
    Ok(if cfg!(panic = "abort") { user_code() } else { abort_on_unwind(user_code) })
}

/// Runs user code whose panic has nobody to go to. The panic hook has already reported it.
#[inline]
pub fn swallow(user_code: impl FnOnce()) {
    if let Err(panic) = contain(user_code) {
        // A payload's own destructor can panic, and so can that panic's: stop at the second.
        let _ = contain(|| {
            let _dropped = panic;
        })
        .map_err(core::mem::ManuallyDrop::new);
    }
}

/// Drops a user's value, whose destructor may panic.
#[inline]
pub fn discard<T>(value: T) {
    swallow(|| drop(value));
}
