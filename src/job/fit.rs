//! Compile errors for what does not fit its room.
//!
//! The compiler points at whoever calls the first function that mentions a failing constant. So the
//! public methods mention these too, and the error shows the user's own line.

use core::marker::PhantomData;

use super::{Room, Ticket};

/// Checks of a `T` against a room `R`. Mentioning one stops the build if it fails.
pub struct Fit<T, R>(PhantomData<(T, R)>);

impl<T, R: Room> Fit<T, R> {
    /// `T` is a job with nothing beside it.
    pub const PLAIN_JOB: () = job_fits(size_of::<T>(), R::BYTES);
    /// `T` is a job with a handle.
    pub const TRACKED_JOB: () = job_fits(size_of::<T>() + size_of::<Ticket>(), R::BYTES);
    /// `T` is a job in a scope.
    pub const SCOPED_JOB: () = job_fits(size_of::<T>() + size_of::<*const ()>(), R::BYTES);
    /// `T` is a job's result.
    pub const RESULT: () = fits(
        "this job's result is too large for the pool's handles",
        size_of::<T>(),
        R::BYTES,
        match R::BYTES {
            0 => "Declare handles with room for it, as in `Pool<P, 2, Fifo<16>, Handles<8>>`",
            _ => "Return it in a `Box`, or raise WORDS in the pool's `Handles<N, WORDS>`",
        },
    );
}

const fn job_fits(bytes: usize, room: usize) {
    fits(
        "this job captures too much for the pool's queue",
        bytes,
        room,
        "Put its captures in one `Box`, `Arc` or static, or raise WORDS in the pool's `Fifo<N, WORDS>`. \
         For a preset, that is `OwnedPool::<Fifo<4096, WORDS>>::new(Config::fixed(n))`",
    );
}

const fn fits(problem: &str, bytes: usize, room: usize, fix: &str) {
    if bytes > room {
        let message = Message::EMPTY
            .text(problem)
            .text(": it needs ")
            .words(bytes)
            .text(" words, and there is room for ")
            .words(room)
            .text(". ")
            .text(fix);
        match str::from_utf8(message.bytes.split_at(message.len).0) {
            Ok(message) => panic!("{}", message),
            Err(_) => panic!("{}", problem),
        }
    }
}

/// A constant cannot format numbers by itself.
struct Message {
    bytes: [u8; 512],
    len: usize,
}

impl Message {
    const EMPTY: Self = Self { bytes: [0; 512], len: 0 };

    const fn text(mut self, text: &str) -> Self {
        self.bytes
            .split_at_mut(self.len)
            .1
            .split_at_mut(text.len())
            .0
            .copy_from_slice(text.as_bytes());
        self.len += text.len();
        self
    }

    const fn words(self, bytes: usize) -> Self {
        self.number(bytes.div_ceil(size_of::<usize>()))
    }

    const fn number(self, number: usize) -> Self {
        let mut message = if number < 10 { self } else { self.number(number / 10) };
        message.bytes[message.len] = b'0' + (number % 10) as u8;
        message.len += 1;
        message
    }
}
