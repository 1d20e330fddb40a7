//! The baseline: the pool that one would write by hand, a task that receives calls from a queue.

use core::ffi::c_void;
use core::mem::MaybeUninit;

use crate::Payload;

#[allow(improper_ctypes, reason = "the kernel only copies a call")]
unsafe extern "C" {
    fn xQueueGenericCreateStatic(
        length: u32,
        item_bytes: u32,
        items: *mut c_void,
        queue: *mut c_void,
        kind: u8,
    ) -> Queue;
    fn xQueueGenericSend(queue: Queue, item: *const Call, timeout: u32, position: i32) -> i32;
    fn xQueueReceive(queue: Queue, item: *mut Call, timeout: u32) -> i32;
}

#[repr(C)]
struct Call {
    /// `None` tells the worker to return.
    function: Option<fn(Payload)>,
    payload: Payload,
}

/// A `QueueHandle_t`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Queue(usize);

impl Queue {
    /// Calls `body` with a queue for `LENGTH` calls.
    pub fn with<const LENGTH: usize, R>(body: impl FnOnce(Self) -> R) -> R {
        let mut items = MaybeUninit::<[Call; LENGTH]>::uninit();
        let mut control_block = MaybeUninit::<[u32; 32]>::uninit();
        let (items, control_block) = (items.as_mut_ptr().cast(), control_block.as_mut_ptr().cast());
        // SAFETY: both are large enough, and the one caller is done with the queue when `body` returns.
        body(unsafe {
            xQueueGenericCreateStatic(
                LENGTH as u32,
                size_of::<Call>() as u32,
                items,
                control_block,
                0,
            )
        })
    }

    /// `xQueueSend` without waiting. Says whether there was room.
    #[inline]
    pub fn send(self, function: Option<fn(Payload)>, payload: Payload) -> bool {
        // SAFETY: the queue's items are `Call`s.
        unsafe { xQueueGenericSend(self, &Call { function, payload }, 0, 0) != 0 }
    }

    /// The worker's loop.
    pub fn serve(self) {
        let mut call = Call { function: None, payload: Payload::default() };
        // SAFETY: the queue's items are `Call`s.
        while unsafe { xQueueReceive(self, &mut call, u32::MAX) } != 0
            && let Some(function) = call.function
        {
            function(call.payload);
        }
    }
}
