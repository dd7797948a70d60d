//! Generates the driver's tables from `vk.xml` and the driver's list of capabilities, for its build script.

mod capabilities;
mod commands;
mod features;
mod names;
mod properties;
mod registry;
mod types;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use capabilities::Capabilities;
use registry::Registry;

/// Appends a formatted line to a `String`.
macro_rules! emit {
    ($text:expr, $($format:tt)*) => {{
        $text.push_str(&format!($($format)*));
        $text.push('\n');
    }};
}
use emit;

/// Writes the generated Rust files into `output`. `sources` is the driver's source folder, which holds its entry points.
/// `target_system` is Rust's name for the system that the driver is built for.
///
/// # Panics
/// If an input is unreadable or contradicts `vk.xml`. The message says how.
pub fn generate(vk_xml: &Path, capabilities: &Path, sources: &Path, target_system: &str, output: &Path) {
    let entries = std::fs::read_dir(capabilities).expect("the capabilities are a folder");
    let mut topics: Vec<_> = entries.map(|entry| entry.expect("the folder is readable").path()).collect();
    topics.retain(|path| path.extension().is_some_and(|extension| extension == "txt"));
    topics.sort();
    let offered = Capabilities::read(&topics, target_system);
    set_cfgs(&offered, target_system);
    let mut functions = BTreeMap::new();
    commands::find_functions(sources, "crate", &mut functions);
    // Reading vk.xml takes seconds, and most changes to the sources leave the set of entry points alone.
    let generator = std::env::current_exe().expect("the generator is a file");
    let files = topics.iter().map(PathBuf::as_path).chain([vk_xml, &generator]);
    let modified: Vec<_> = files.map(|path| path.metadata().and_then(|file| file.modified()).ok()).collect();
    let inputs = format!("{modified:?} {functions:?}");
    if std::fs::read_to_string(output.join("inputs.txt")).is_ok_and(|earlier| earlier == inputs) {
        return;
    }
    let registry = Registry::read(vk_xml, &offered);
    for (name, text) in [
        ("types.rs", types::generate(&registry)),
        ("commands.rs", commands::generate(&registry, &functions)),
        ("features.rs", features::generate(&registry, &offered)),
        ("properties.rs", properties::generate(&registry, &offered)),
        ("inputs.txt", inputs),
    ] {
        std::fs::write(output.join(name), text).expect("the output folder is writable");
    }
}

/// Sets `cfg(offers = "NAME")` for those of the systems' own extensions and features that this build has.
fn set_cfgs(capabilities: &Capabilities, target_system: &str) {
    for (name, system) in &capabilities.system_extensions {
        println!("cargo::rustc-check-cfg=cfg(offers, values({name:?}))");
        if system.eq_ignore_ascii_case(target_system) {
            println!("cargo::rustc-cfg=offers={name:?}");
        }
    }
}
