//! Counts calls to the C library's own allocator, which a `#[global_allocator]` would not see.

#![allow(unsafe_code, reason = "stands in for `malloc`")]

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod counter;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod phases;

fn main() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    phases::check_each();
}
