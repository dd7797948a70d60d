//! Runs the benchmark beside lavapipe and SwiftShader.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::shell::{self, built};
use crate::{build, install};

/// Debian's lavapipe is years older and much slower.
fn lavapipe() -> Result<PathBuf> {
    Ok(install::conda("lavapipe", "mesa-lavapipe=26")?.join("share/vulkan/icd.d/lvp_icd.x86_64.json"))
}

fn swiftshader() -> Result<PathBuf> {
    install::debian(&["chromium-common"])?;
    Ok("/usr/lib/chromium/vk_swiftshader_icd.json".into())
}

/// The peer's argument to `bench`, with the manifest that `variable` names or else a newly installed one.
fn peer(name: &str, variable: &str, install: fn() -> Result<PathBuf>) -> Result<String> {
    let manifest = match env::var_os(variable) {
        Some(manifest) => manifest.into(),
        None => install()
            .map_err(|error| error.context(format!("cannot install {name}; {variable} can name its manifest")))?,
    };
    Ok(format!("{name}={}", manifest.display()))
}

/// Passes `arguments` on to `bench compare`.
pub fn run(arguments: &[String]) -> Result<()> {
    install::debian(&["glslang-tools", "libvulkan1", "spirv-tools"])?;
    let peers =
        [peer("lavapipe", "LAVAPIPE_MANIFEST", lavapipe)?, peer("SwiftShader", "SWIFTSHADER_MANIFEST", swiftshader)?];
    let own = format!("swrast={}", build::driver(&["swrast-bench"])?.display());
    shell::run(Command::new(built("bench")).args(["compare", &own]).args(peers).args(arguments))
}
