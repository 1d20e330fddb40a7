//! Compiles the kernel, and chooses the board and the linker scripts.

use std::env;

fn main() {
    let folder = env::var("CARGO_MANIFEST_DIR").expect("Cargo sets this");
    let checks = if cfg!(feature = "kernel-checks") { "1" } else { "0" };
    kernel::with_config(&folder)
        .define("KERNEL_CHECKS", checks)
        .warnings_into_errors(true)
        .compile("freertos");

    println!("cargo::rustc-check-cfg=cfg(microbit)");
    if env::var("TARGET").is_ok_and(|target| target.starts_with("thumbv6m")) {
        println!("cargo::rustc-cfg=microbit");
    }
    println!("cargo::rerun-if-changed=../example/FreeRTOSConfig.h");
    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rustc-link-search={folder}");
    println!("cargo::rustc-link-arg=-Tlink.x");
}
