//! The allocator's entry points, which count and pass on to glibc's.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

static CALLS: AtomicUsize = AtomicUsize::new(0);
static BYTES: AtomicUsize = AtomicUsize::new(0);
static FREES: AtomicUsize = AtomicUsize::new(0);

/// What all threads together asked of the allocator.
#[derive(Debug, Default, PartialEq)]
pub struct Use {
    pub calls: usize,
    pub bytes: usize,
    pub frees: usize,
}

pub fn during(action: impl FnOnce()) -> Use {
    [&CALLS, &BYTES, &FREES].iter().for_each(|count| count.store(0, SeqCst));
    action();
    Use { calls: CALLS.load(SeqCst), bytes: BYTES.load(SeqCst), frees: FREES.load(SeqCst) }
}

macro_rules! counted {
    ($($name:ident => $real:ident($($argument:ident: $type:ty),*) takes $bytes:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> *mut c_void {
            unsafe extern "C" {
                fn $real($($argument: $type),*) -> *mut c_void;
            }
            CALLS.fetch_add(1, SeqCst);
            BYTES.fetch_add($bytes, SeqCst);
            // SAFETY: the caller's promises are passed on.
            unsafe { $real($($argument),*) }
        }
    )*};
}

counted! {
    malloc => __libc_malloc(size: usize) takes size;
    calloc => __libc_calloc(count: usize, size: usize) takes count.saturating_mul(size);
    realloc => __libc_realloc(old: *mut c_void, size: usize) takes size;
    memalign => __libc_memalign(alignment: usize, size: usize) takes size;
    aligned_alloc => __libc_memalign(alignment: usize, size: usize) takes size;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn posix_memalign(out: *mut *mut c_void, alignment: usize, size: usize) -> c_int {
    // SAFETY: the caller passes a valid alignment, and a place for the result.
    unsafe {
        *out = memalign(alignment, size);
        if (*out).is_null() { libc::ENOMEM } else { 0 }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn free(block: *mut c_void) {
    unsafe extern "C" {
        fn __libc_free(block: *mut c_void);
    }
    FREES.fetch_add(usize::from(!block.is_null()), SeqCst);
    // SAFETY: the caller's promises are passed on.
    unsafe { __libc_free(block) }
}
