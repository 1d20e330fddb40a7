//! Whether a platform would rather spend memory or time.
//!
//! A scale chooses types from the layers above, so this is the one module that imports upwards.

use crate::capacity::{HandleCapacity, Handles, NoHandles};
use crate::queue::{Compact, Ring, Storage};

/// [`Embedded`] or [`Hosted`]. It is sealed.
pub trait Scale: Traits {
    /// The handles of a pool that does not declare any number.
    type Handles: HandleCapacity;
}

/// What a scale decides inside the pool.
pub trait Traits: 'static {
    /// How a `Fifo` is stored.
    type Fifo<T: Send + 'static, const N: usize>: Storage<T>;
    /// An empty type, aligned so that data which different threads write share no cache line.
    type Line: Send + Sync;
    /// Padding from the start of a `Line` up to its last word.
    type AllButAWord: Send + Sync;
    /// Whether threads may poll for a moment before they sleep.
    const POLLS: bool;
    /// Bytes of a stack that a batch of items may take.
    const BATCH_BYTES: usize;

    /// Asks for the cache line at `address`, which may be any address, ahead of reading it.
    #[inline]
    fn prefetch(_address: *const u8) {}

    /// As `prefetch`, ahead of writing.
    #[inline]
    fn prefetch_to_write(_address: *const u8) {}
}

/// A microcontroller: no padding, no polling, little use of the stack and no handles by default.
#[derive(Debug)]
pub enum Embedded {}

impl Scale for Embedded {
    type Handles = NoHandles;
}

impl Traits for Embedded {
    type Fifo<T: Send + 'static, const N: usize> = Compact<N>;
    type Line = ();
    type AllButAWord = ();
    const POLLS: bool = false;
    const BATCH_BYTES: usize = 64;
}

/// A machine with caches and memory to spare: 1,024 handles by default.
#[derive(Debug)]
pub enum Hosted {}

impl Scale for Hosted {
    type Handles = Handles<1024>;
}

/// Two 64-byte lines, since CPUs fetch them in pairs.
#[repr(align(128))]
pub struct CacheLine;

impl Traits for Hosted {
    type Fifo<T: Send + 'static, const N: usize> = Ring<Self, T, N>;
    type Line = CacheLine;
    type AllButAWord = [u8; align_of::<CacheLine>() - size_of::<usize>()];
    const POLLS: bool = true;
    const BATCH_BYTES: usize = 16 * 1024;

    #[cfg(all(target_arch = "x86_64", not(miri)))]
    #[inline]
    fn prefetch(address: *const u8) {
        // SAFETY: a prefetch changes nothing that a program can see, and never faults.
        unsafe {
            core::arch::asm!("prefetcht0 [{}]", in(reg) address.addr(), options(nomem, nostack, preserves_flags))
        }
    }

    #[cfg(all(target_arch = "x86_64", not(miri)))]
    #[inline]
    fn prefetch_to_write(address: *const u8) {
        // SAFETY: as above.
        unsafe {
            core::arch::asm!("prefetchw [{}]", in(reg) address.addr(), options(nomem, nostack, preserves_flags))
        }
    }
}
