//! Compiles the kernel and chooses the linker scripts.

fn main() {
    let folder = env!("CARGO_MANIFEST_DIR");
    kernel::with_config(folder).compile("freertos");

    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rustc-link-search={folder}");
    println!("cargo::rustc-link-arg=-Tlink.x");
}
