//! A worker slot, and the thread that runs in it.

use core::cell::UnsafeCell;
use core::ffi::c_void;
use core::mem::MaybeUninit;
use core::{fmt, ptr};

use crewpool::platform::{Entry, SpawnError};
use libc::pthread_t;

use crate::stack::{Pages, Stack};
use crate::{Posix, linux};

/// A worker slot: a stack of `BYTES`, and a few words.
pub struct Thread<const BYTES: usize> {
    stack: Stack<BYTES>,
    /// Written by `spawn` before the thread exists, and moved out by the thread.
    launch: UnsafeCell<MaybeUninit<(Posix<BYTES>, Entry)>>,
    /// Used only by `spawn` and `join`, which the pool never runs at the same time.
    id: UnsafeCell<MaybeUninit<pthread_t>>,
}

// SAFETY: each cell has one user at a time, as said beside it, and what they hold is `Send`.
unsafe impl<const BYTES: usize> Sync for Thread<BYTES> {}

/// glibc's `pthread_t` is the address of the thread's descriptor, which it puts on the stack.
fn address_of(id: pthread_t) -> *const () {
    ptr::without_provenance(id as usize)
}

/// The calling thread's address. It holds to the very end, which a `pthread_key_t` would not.
#[inline]
pub fn current() -> *const () {
    // SAFETY: it has no preconditions.
    address_of(unsafe { libc::pthread_self() })
}

impl<const BYTES: usize> Thread<BYTES> {
    pub(crate) const fn vacant() -> Self {
        Self {
            stack: Stack::new(),
            launch: UnsafeCell::new(MaybeUninit::uninit()),
            id: UnsafeCell::new(MaybeUninit::uninit()),
        }
    }

    /// # Safety
    ///
    /// As for [`Platform::spawn`](crewpool::platform::Platform::spawn).
    pub(crate) unsafe fn spawn(
        &self,
        settings: Posix<BYTES>,
        entry: Entry,
    ) -> Result<(), SpawnError> {
        let pages = self.stack.pages()?;
        // SAFETY: the slot is vacant, this call's alone, and stays in place until it is joined.
        unsafe {
            (*self.launch.get()).write((settings, entry));
            pages.arm_guard()?;
            let id = self.create(&pages).inspect_err(|_| pages.disarm_guard())?;
            (*self.id.get()).write(id);
            // POSIX does not promise where the descriptor is. `run` makes the same check.
            if !self.stack.contains(address_of(id)) {
                self.join();
                return Err(SpawnError);
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// No thread is on the stack, `launch` is written, and the slot stays in place until `join`.
    unsafe fn create(&self, pages: &Pages) -> Result<pthread_t, SpawnError> {
        let check = |status| (status == 0).ok_or(SpawnError);
        let (mut attributes, mut id) = (MaybeUninit::uninit(), MaybeUninit::uninit());
        let attributes = attributes.as_mut_ptr();
        let slot = ptr::from_ref(self).cast_mut().cast();
        // SAFETY: the attributes and the id are used only once a call has filled them in, and the
        // caller vouches for the stack and the slot.
        unsafe {
            check(libc::pthread_attr_init(attributes))?;
            let created =
                check(libc::pthread_attr_setstack(attributes, pages.bottom(), pages.size))
                    .and_then(|()| {
                        check(libc::pthread_create(id.as_mut_ptr(), attributes, Self::run, slot))
                    });
            libc::pthread_attr_destroy(attributes);
            created.map(|()| id.assume_init())
        }
    }

    extern "C" fn run(slot: *mut c_void) -> *mut c_void {
        // SAFETY: `create` passes a slot that outlives this thread.
        let slot = unsafe { &*slot.cast::<Self>() };
        // SAFETY: `spawn` wrote it for this thread alone.
        let (settings, entry) = unsafe { (*slot.launch.get()).assume_init_read() };
        if slot.stack.contains(current()) {
            linux::name_thread(settings.name, entry.slot());
            if let Some(callback) = settings.on_start {
                callback(entry.slot());
            }
            entry.run();
        }
        ptr::null_mut()
    }

    /// Nothing short of a join frees the stack: after `run`, destructors of thread-locals run on
    /// it, and the kernel writes to the descriptor.
    ///
    /// # Safety
    ///
    /// As for [`Platform::reap`](crewpool::platform::Platform::reap).
    pub(crate) unsafe fn join(&self) {
        // SAFETY: `spawn` stored the id of a joinable thread, which is not the caller.
        if unsafe { libc::pthread_join((*self.id.get()).assume_init(), ptr::null_mut()) } != 0 {
            // SAFETY: it has no preconditions. A job has detached its thread, so there is no
            // telling when the stack is free.
            unsafe { libc::abort() }
        }
        if let Ok(pages) = self.stack.pages() {
            pages.disarm_guard();
        }
    }
}

impl<const BYTES: usize> fmt::Debug for Thread<BYTES> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Thread").finish_non_exhaustive()
    }
}
