//! Tells the firmware's build script where the shim is, and the crate how to mask interrupts.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let folder = env::var("CARGO_MANIFEST_DIR").expect("Cargo sets this");
    println!("cargo::metadata=SHIM={folder}/shim/crewpool_freertos.c");

    let target = env::var("TARGET").expect("Cargo sets TARGET");
    let is_any_of = |families: &[&str]| families.iter().any(|family| target.starts_with(family));
    println!("cargo::rustc-check-cfg=cfg(has_basepri)");
    if is_any_of(&["thumbv7m-", "thumbv7em-", "thumbv8m.main-"]) {
        println!("cargo::rustc-cfg=has_basepri");
    } else if !is_any_of(&["thumbv6m-", "thumbv8m.base-"]) {
        println!(
            "cargo::error=crewpool-freertos runs only on Cortex-M, and the target is {target}"
        );
    }
}
