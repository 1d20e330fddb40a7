//! Compiles the kernel and chooses the linker scripts.

fn main() {
    let folder = std::env::var("CARGO_MANIFEST_DIR").expect("Cargo sets this");
    kernel::with_config(&folder).compile("freertos");

    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rustc-link-search={folder}");
    println!("cargo::rustc-link-arg=-Tlink.x");
}
