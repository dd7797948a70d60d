//! Builds the driver, and the tasks that need nothing else: the demo and the tests.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::install;
use crate::shell::{self, built, cargo};

/// The name of the driver's shared library.
pub const LIBRARY: &str = "libvulkan_swrast.so";
/// The name of its manifest.
pub const MANIFEST: &str = "swrast_icd.json";

/// What the tests run or load.
const TEST_PACKAGES: &[&str] = &[
    "binutils",
    "chromium",
    "glslang-tools",
    "libvulkan1",
    "qemu-user",
    "spirv-tools",
    "vulkan-tools",
    "vulkan-validationlayers",
    "weston",
    "x11-apps",
    "xauth",
    "xvfb",
];

/// The text of a manifest for the library in `folder`, which ends with a slash.
pub fn manifest_for(folder: &str) -> Result<String> {
    Ok(fs::read_to_string(MANIFEST)?.replace("./target/release/", folder))
}

/// Builds the driver along with `packages`, and returns a manifest for it that holds wherever Cargo's output goes.
pub fn driver(packages: &[&str]) -> Result<PathBuf> {
    shell::run(cargo("build").args(["swrast-icd"].iter().chain(packages).flat_map(|package| ["--package", package])))?;
    fs::write(built(MANIFEST), manifest_for("./")?)?;
    Ok(built(MANIFEST))
}

/// Renders `demo.png`.
pub fn demo() -> Result<()> {
    driver(&["swrast-demo"])?;
    shell::run(Command::new(built("demo")).arg(built(LIBRARY)).arg("demo.png"))
}

/// Runs every test.
pub fn test(arguments: &[String]) -> Result<()> {
    install::debian(TEST_PACKAGES)?;
    // With the tests among the targets, the dependencies get the same features here as in the next command.
    shell::run(cargo("build").args(["--workspace", "--lib", "--bins", "--tests"]))?;
    shell::run(cargo("test").args(["--workspace", "--no-fail-fast"]).args(arguments))
}
