//! Runs the benchmark beside lavapipe and SwiftShader.

use std::process::Command;

use anyhow::Result;

use crate::build::{self, built};
use crate::{install, peers, shell};

/// Passes `arguments` on to `bench compare`.
pub fn run(arguments: &[String]) -> Result<()> {
    install::debian(&["libembree-dev", "libopenblas0-pthread", "libvulkan1"])?;
    let (lavapipe, swiftshader) = (peers::lavapipe()?, peers::swiftshader()?);
    let drivers = [("swrast", build::driver(&["swrast-bench"])?), ("lavapipe", lavapipe), ("SwiftShader", swiftshader)];
    let drivers = drivers.map(|(name, manifest)| format!("{name}={}", manifest.display()));
    let path = shell::path_with([install::shader_tools()?])?;
    shell::run(Command::new(built("bench")).env("PATH", path).arg("compare").args(drivers).args(arguments))
}
