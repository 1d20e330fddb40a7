//! Compiles FreeRTOS and crewpool's shim, for a firmware's build script.

use std::env;
use std::path::Path;

/// The kernel, its port for the target and the shim, with the `FreeRTOSConfig.h` in `config_folder`.
pub fn with_config(config_folder: &str) -> cc::Build {
    let source = Path::new(env!("KERNEL_SOURCE"));
    let shim =
        env::var("DEP_CREWPOOL_FREERTOS_SHIM").expect("the firmware depends on crewpool-freertos");
    let masks_all = env::var_os("CARGO_FEATURE_MASK_ALL_INTERRUPTS").is_some();
    let (port, port_files): (_, &[_]) =
        match env::var("TARGET").expect("Cargo sets TARGET").as_str() {
            "thumbv6m-none-eabi" => ("ARM_CM0", &["port.c", "portasm.c"]),
            "thumbv7m-none-eabi" => ("ARM_CM3", &["port.c"]),
            // This port is that of the M4F with a workaround, and runs on either.
            "thumbv7em-none-eabihf" if masks_all => ("ARM_CM7/r0p1", &["port.c"]),
            "thumbv7em-none-eabihf" => ("ARM_CM4F", &["port.c"]),
            other => panic!("name the FreeRTOS port for {other} here"),
        };
    let port = source.join("portable/GCC").join(port);
    println!("cargo::rerun-if-changed={shim}");
    println!("cargo::rerun-if-changed={config_folder}/FreeRTOSConfig.h");

    let mut build = cc::Build::new();
    build
        .includes([Path::new(config_folder), &source.join("include"), &port])
        .files(["tasks.c", "list.c", "queue.c"].map(|file| source.join(file)))
        .files(port_files.iter().map(|file| port.join(file)))
        .file(shim)
        .opt_level(2)
        .force_frame_pointer(false);
    build
}
