//! Untyped space for a closure or a result.

#![allow(unsafe_code, reason = "`Room` vouches for a layout")]

use core::mem::MaybeUninit;

use crate::time::Instant;

/// Six words of captures, and the eight bytes that tie a job to its handle or scope. With the
/// pointer to its code, that is one cache line on a 64-bit machine.
pub const DEFAULT_WORDS: usize = 6 + size_of::<u64>() / size_of::<usize>();

/// Six words of result, with which a handle's cell is two cache lines on a 64-bit machine.
pub const DEFAULT_RESULT_WORDS: usize = 6;

/// Space for a value of any type that is small enough.
///
/// Values are copied in and out bytewise and never used in place, so alignment does not matter.
///
/// # Safety
///
/// The first `BYTES` bytes of the type may hold anything, pointers and uninitialised bytes
/// included, and the type's methods leave them alone.
pub unsafe trait Room: Copy + Send + 'static {
    const BYTES: usize;
    const EMPTY: Self;

    /// Total nanoseconds of waiting and of running, if this room keeps time; otherwise empty.
    type Totals: AsMut<[u64]> + Send;
    const NO_TIME: Self::Totals;

    #[inline]
    fn bytes(&self) -> &[MaybeUninit<u8>] {
        // SAFETY: the implementer vouches for this many bytes.
        unsafe { core::slice::from_raw_parts(core::ptr::from_ref(self).cast(), Self::BYTES) }
    }

    /// When the job in this room was submitted, if the room keeps time.
    #[inline]
    fn submitted(&mut self) -> Option<&mut Instant> {
        None
    }
}

/// `N` words of room.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Words<const N: usize>([MaybeUninit<usize>; N]);

// SAFETY: it is nothing but `MaybeUninit`.
unsafe impl<const N: usize> Room for Words<N> {
    const BYTES: usize = size_of::<Self>();
    const EMPTY: Self = Self([MaybeUninit::uninit(); N]);

    type Totals = [u64; 0];
    const NO_TIME: [u64; 0] = [];
}

/// Room with the time of submission beside it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Stamped<R>(R, Instant);

// SAFETY: `repr(C)` puts the room first.
unsafe impl<R: Room> Room for Stamped<R> {
    const BYTES: usize = R::BYTES;
    const EMPTY: Self = Self(R::EMPTY, Instant::ZERO);

    type Totals = [u64; 2];
    const NO_TIME: [u64; 2] = [0; 2];

    #[inline]
    fn submitted(&mut self) -> Option<&mut Instant> {
        Some(&mut self.1)
    }
}
