//! A thread's stack and its guard page.
//!
//! The C library adds no guard to a stack that it is given, and Rust's stack probes rely on one.
//! The size of a page is known only at run time, so the stack is the whole pages that the memory
//! happens to cover, less the lowest:
//!
//! ```text
//! low │ unused │ guard page │ ← frames │ thread-locals, descriptor │ unused │ high
//! ```

use core::cell::UnsafeCell;
use core::ffi::{c_int, c_void};
use core::mem::MaybeUninit;

use crewpool::platform::SpawnError;

/// No Linux machine has smaller pages.
const SMALLEST_PAGE: usize = 4096;

const TOO_SMALL: &str =
    "raise `BYTES` in `Posix<BYTES>`: it must hold `PTHREAD_STACK_MIN` and two pages";

fn page_size() -> usize {
    // SAFETY: it has no preconditions, and every system knows its page size.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Memory that Rust code never reads or writes, but only hands to a thread.
pub struct Stack<const BYTES: usize>(UnsafeCell<MaybeUninit<[u8; BYTES]>>);

/// Where the parts of a [`Stack`] lie.
pub struct Pages {
    guard: *mut c_void,
    page: usize,
    /// The bytes above the guard.
    pub size: usize,
}

impl<const BYTES: usize> Stack<BYTES> {
    pub const fn new() -> Self {
        const { assert!(Self::suffices(SMALLEST_PAGE), "{}", TOO_SMALL) };
        Self(UnsafeCell::new(MaybeUninit::uninit()))
    }

    /// The same question as in `new`, with this machine's pages.
    pub fn check() -> Result<(), &'static str> {
        Self::suffices(page_size()).ok_or(TOO_SMALL)
    }

    const fn suffices(page: usize) -> bool {
        BYTES >= libc::PTHREAD_STACK_MIN + 2 * page
    }

    pub fn contains(&self, address: *const ()) -> bool {
        address.addr().wrapping_sub(self.0.get().addr()) < BYTES
    }

    /// Fails if the memory does not cover even the guard page.
    pub fn pages(&self) -> Result<Pages, SpawnError> {
        let page = page_size();
        let start = self.0.get().cast::<c_void>();
        let unused = start.addr().next_multiple_of(page) - start.addr();
        let above_guard = BYTES.checked_sub(unused + page).ok_or(SpawnError)?;
        Ok(Pages { guard: start.wrapping_byte_add(unused), page, size: above_guard / page * page })
    }
}

impl Pages {
    /// The lowest address above the guard.
    pub fn bottom(&self) -> *mut c_void {
        self.guard.wrapping_byte_add(self.page)
    }

    /// Makes any access to the guard page fault.
    ///
    /// # Safety
    ///
    /// The stack stays in place until [`disarm_guard`](Self::disarm_guard).
    pub unsafe fn arm_guard(&self) -> Result<(), SpawnError> {
        (self.protect(libc::PROT_NONE) == 0).ok_or(SpawnError)
    }

    /// Makes the guard page ordinary memory again, which may be moved or freed.
    pub fn disarm_guard(&self) {
        // This joins mappings rather than splits them, so it cannot run out of any.
        self.protect(libc::PROT_READ | libc::PROT_WRITE);
    }

    fn protect(&self, access: c_int) -> c_int {
        // SAFETY: the page lies wholly within a `Stack`. Linux allows this on any mapped page.
        unsafe { libc::mprotect(self.guard, self.page, access) }
    }
}
