//! The system that a build is for: this one, or another that is cross-compiled for and emulated.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

pub use crate::architecture::Architecture;
use crate::{install, shell};

/// A profile of the workspace's manifest.
#[derive(Clone, Copy)]
pub enum Profile {
    /// What ships.
    Release,
    /// The same with overflow checks, assertions and the compiler's verifiers.
    Checked,
}

/// What to build for, and how.
#[derive(Clone, Copy)]
pub struct Build {
    pub architecture: Architecture,
    pub profile: Profile,
}

impl Profile {
    fn name(self) -> &'static str {
        match self {
            Profile::Release => "release",
            Profile::Checked => "checked",
        }
    }
}

impl Build {
    /// What ships for this machine.
    pub const RELEASE: Build = Build { architecture: Architecture::HOST, profile: Profile::Release };

    /// One of its products.
    pub fn product(self, name: &str) -> PathBuf {
        let triple = self.architecture.is_foreign().then(|| self.architecture.triple());
        shell::target().join(triple.unwrap_or_default()).join(self.profile.name()).join(name)
    }

    /// A Cargo command, such as `build`. For another architecture, it first installs what that takes.
    pub fn cargo(self, command: &str) -> Result<Command> {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args([command, "--profile", self.profile.name()]);
        if !self.architecture.is_foreign() {
            return Ok(cargo);
        }
        let (architecture, triple) = (self.architecture, self.architecture.triple());
        let compiler = format!("gcc-{}-linux-gnu", architecture.name().replace('_', "-"));
        install::debian(&[&compiler, &format!("libc6-dev-{}-cross", architecture.debian())])?;
        let linker = format!("CARGO_TARGET_{}_LINKER", triple.to_uppercase().replace('-', "_"));
        cargo.args(["--target", &triple]).env(linker, architecture.tool("gcc"));
        if !has_standard_library(&triple)? {
            // Building it is unstable in Cargo, and so is naming its source.
            cargo.arg("-Zbuild-std").env("RUSTC_BOOTSTRAP", "1");
            cargo.env("__CARGO_TESTS_ONLY_SRC_ROOT", standard_library_source()?);
        }
        Ok(cargo)
    }
}

fn rustc(arguments: &[&str]) -> Result<String> {
    let output = Command::new("rustc").args(arguments).output().context("cannot start rustc")?;
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

/// Whether the toolchain has the standard library for a target, or rustup can add it.
fn has_standard_library(triple: &str) -> Result<bool> {
    let is_installed = PathBuf::from(rustc(&["--print", "target-libdir", "--target", triple])?).is_dir();
    let add = || Command::new("rustup").args(["target", "add", triple]).output();
    Ok(is_installed || add().is_ok_and(|output| output.status.success()))
}

/// The source of this compiler's standard library, from conda-forge.
fn standard_library_source() -> Result<PathBuf> {
    let description = rustc(&["--version"])?;
    let version = description.split_whitespace().nth(1).context("rustc gives no version")?;
    let prefix = install::conda("rust-src", &format!("rust-src={version}"))?;
    Ok(prefix.join("lib/rustlib/src/rust/library").canonicalize()?)
}
