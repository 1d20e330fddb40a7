//! Passes on where the kernel's source is. To use your own copy, put its path here.

fn main() {
    let source = std::env::var("DEP_FREERTOS_KERNEL").expect("freertos-next names its kernel");
    println!("cargo::rustc-env=KERNEL_SOURCE={source}");
}
