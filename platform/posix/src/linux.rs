//! The two conveniences that POSIX lacks.

use core::mem;
use core::num::NonZeroUsize;

/// How many CPUs the caller may run on.
pub fn cpus() -> Option<NonZeroUsize> {
    // SAFETY: a set of CPUs is all integers, and the kernel is told its true size.
    let count = unsafe {
        let mut allowed: libc::cpu_set_t = mem::zeroed();
        // If this fails, the set stays empty.
        libc::sched_getaffinity(0, size_of_val(&allowed), &mut allowed);
        libc::CPU_COUNT(&allowed)
    };
    NonZeroUsize::new(count as usize)
}

/// Names the calling thread `prefix-slot`.
pub fn name_thread(prefix: &str, slot: usize) {
    const MAX_LENGTH: usize = 15;

    let digits = slot.checked_ilog10().unwrap_or(0).min(9);
    let prefix = &prefix[..prefix.floor_char_boundary(MAX_LENGTH - 2 - digits as usize)];
    let number = (0..=digits).rev().map(|place| b'0' + (slot / 10_usize.pow(place) % 10) as u8);

    let mut name = [0; MAX_LENGTH + 1];
    for (place, byte) in name.iter_mut().zip(prefix.bytes().chain(*b"-").chain(number)) {
        *place = byte;
    }
    // SAFETY: the name's last byte is still zero.
    unsafe { libc::pthread_setname_np(libc::pthread_self(), name.as_ptr().cast()) };
}
