//! Runs Cargo for a target and a profile, with the cross compiler and the standard library that those take.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::target::{System, Target};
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
    pub target: Target,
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
    pub const RELEASE: Build = Build { target: Target::HOST, profile: Profile::Release };

    /// One of its products.
    pub fn product(self, name: &str) -> PathBuf {
        let triple = self.target.is_foreign().then(|| self.target.triple());
        shell::target().join(triple.unwrap_or_default()).join(self.profile.name()).join(name)
    }

    /// A Cargo command, such as `build`. For another target, it first installs what that takes.
    pub fn cargo(self, command: &str) -> Result<Command> {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.args([command, "--profile", self.profile.name()]);
        if !self.target.is_foreign() {
            return Ok(cargo);
        }
        let triple = self.target.triple();
        cargo.args(["--target", &triple]);
        if let Some(linker) = cross_linker(self.target)? {
            cargo.env(format!("CARGO_TARGET_{}_LINKER", triple.to_uppercase().replace('-', "_")), linker);
        }
        if !has_standard_library(&triple)? {
            // Building it is unstable in Cargo, and so is naming its source.
            cargo.arg("-Zbuild-std").env("RUSTC_BOOTSTRAP", "1");
            cargo.env("__CARGO_TESTS_ONLY_SRC_ROOT", standard_library_source()?);
        }
        Ok(cargo)
    }
}

/// Installs Debian's compiler for another target, and gives its name. Debian has none for macOS.
fn cross_linker(target: Target) -> Result<Option<String>> {
    let name = target.architecture.name().replace('_', "-");
    match target.system {
        System::Linux => {
            let c_library = format!("libc6-dev-{}-cross", target.architecture.debian());
            install::debian(&[&format!("gcc-{name}-linux-gnu"), &c_library])?;
        }
        System::Windows => install::debian(&[&format!("gcc-mingw-w64-{name}")])?,
        System::MacOs => return Ok(None),
    }
    Ok(Some(target.tool("gcc")))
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
