//! Builds the driver, and renders the demo with it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::shell;
use crate::target::{System, Target};
use crate::toolchain::Build;

/// The name of the driver's shared library.
pub const LIBRARY: &str = Target::HOST.system.library();
/// The name of its manifest.
pub const MANIFEST: &str = "swrast_icd.json";

/// A product of this machine's release build.
pub fn built(name: &str) -> PathBuf {
    Build::RELEASE.product(name)
}

/// The text of a manifest for the library in `folder`.
pub fn manifest_for(system: System, folder: &str) -> Result<String> {
    let path = format!("{folder}/{}", system.library());
    // The loader on Windows takes a path without a backslash for a name to search.
    let path = if system == System::Windows { path.replace('/', r"\\") } else { path };
    Ok(fs::read_to_string(MANIFEST)?.replace(&format!("./target/release/{}", System::Linux.library()), &path))
}

/// Writes a manifest beside the library of a build, and gives its path.
pub fn write_manifest(build: Build) -> Result<PathBuf> {
    fs::write(build.product(MANIFEST), manifest_for(build.target.system, ".")?)?;
    Ok(build.product(MANIFEST))
}

/// Builds the driver along with `packages`, and returns a manifest for it that holds wherever Cargo's output goes.
pub fn driver(packages: &[&str]) -> Result<PathBuf> {
    shell::run(
        Build::RELEASE
            .cargo("build")?
            .args(["swrast-icd"].iter().chain(packages).flat_map(|package| ["--package", package])),
    )?;
    write_manifest(Build::RELEASE)
}

/// Renders `demo.png` and `demo-rays.png`.
pub fn demo() -> Result<()> {
    driver(&["swrast-demo"])?;
    shell::run(Command::new(built("demo")).arg(built(LIBRARY)).args(["demo.png", "demo-rays.png"]))
}
