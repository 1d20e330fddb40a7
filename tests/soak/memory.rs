//! Checks that the process does not grow.

#![allow(unsafe_code, reason = "counts allocations")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A slot keeps its last thread's handle until it is used again, which is a few hundred bytes.
const HEAP_SLACK: usize = 16 * 1024;

static HEAP: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call is passed on to `System`.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HEAP.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HEAP.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

/// The memory in use between laps.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    heap_bytes: usize,
    /// Known only on Linux. It also covers stacks.
    resident_kib: Option<u64>,
}

impl Usage {
    pub fn now() -> Self {
        Self { heap_bytes: HEAP.load(Relaxed), resident_kib: resident_kib() }
    }

    /// Resident memory is checked only on request, since a sanitizer's own does grow.
    pub fn assert_flat_since(self, first: Self) {
        assert!(self.heap_bytes <= first.heap_bytes + HEAP_SLACK, "{first:?} grew to {self:?}");
        if let Some(slack) = crate::setting("SOAK_RESIDENT_SLACK_KIB") {
            let resident = |usage: Self| usage.resident_kib.expect("resident memory is not known");
            assert!(resident(self) <= resident(first) + slack, "{first:?} grew to {self:?}");
        }
    }
}

fn resident_kib() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    line.split_whitespace().next()?.parse().ok()
}
