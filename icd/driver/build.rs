//! Generates the driver's tables, and sets how the library is linked.

use std::path::{Path, PathBuf};

fn main() {
    let inputs = ["../../vk.xml", "capabilities", "src"];
    for input in inputs {
        println!("cargo::rerun-if-changed={input}");
    }
    let [vk_xml, capabilities, sources] = inputs.map(Path::new);
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let system = std::env::var("CARGO_CFG_TARGET_OS").expect("cargo names the target's system");
    swrast_generator::generate(vk_xml, capabilities, sources, &system, &folder);
    // The standard library leaves destructors and a TLS key with the application's threads. If `dlclose` unmapped
    // the code, those threads would crash when they end, and each reload would take another key.
    if system == "linux" {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
        // The code cache tells builds apart by it, and not every linker writes one unasked.
        println!("cargo::rustc-cdylib-link-arg=-Wl,--build-id");
    } else if system == "windows" && std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|it| it == "gnu") {
        // The same holds for MinGW's linker. Microsoft's writes such a record for its debugger.
        println!("cargo::rustc-cdylib-link-arg=-Wl,--build-id");
    } else if system == "macos" {
        // Otherwise the library names itself by its path on the machine that built it.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libvulkan_swrast.dylib");
    }
}
