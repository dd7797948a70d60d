//! The system that a build is for: this one, or another that is cross-compiled for and emulated.

use std::env::{self, consts::ARCH};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::{install, shell};

/// A kind of CPU that the driver runs on, under Linux.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Architecture {
    X86_64,
    Aarch64,
}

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

impl Architecture {
    const ALL: [Architecture; 2] = [Architecture::X86_64, Architecture::Aarch64];
    /// This machine's.
    pub const HOST: Architecture =
        if matches!(ARCH.as_bytes(), b"aarch64") { Architecture::Aarch64 } else { Architecture::X86_64 };

    /// Takes `--target TRIPLE` out of a task's arguments. Without it, the task is for this machine.
    pub fn from_arguments(arguments: &[String]) -> Result<(Architecture, Vec<String>)> {
        let split = |argument: &String| match argument.strip_prefix("--target=") {
            Some(triple) => vec!["--target".to_owned(), triple.to_owned()],
            None => vec![argument.clone()],
        };
        let mut rest: Vec<String> = arguments.iter().flat_map(split).collect();
        let Some(position) = rest.iter().position(|argument| argument == "--target") else {
            return Ok((Self::HOST, rest));
        };
        let named = rest.get(position + 1).and_then(|triple| Self::ALL.into_iter().find(|it| it.triple() == *triple));
        let Some(architecture) = named else { bail!("--target takes {}", Self::ALL.map(Self::triple).join(" or ")) };
        rest.drain(position..position + 2);
        Ok((architecture, rest))
    }

    pub fn is_foreign(self) -> bool {
        self != Self::HOST
    }

    /// Its name in triples, and for qemu.
    pub fn name(self) -> &'static str {
        match self {
            Architecture::X86_64 => "x86_64",
            Architecture::Aarch64 => "aarch64",
        }
    }

    /// Its name in Debian's packages.
    pub fn debian(self) -> &'static str {
        match self {
            Architecture::X86_64 => "amd64",
            Architecture::Aarch64 => "arm64",
        }
    }

    /// Its number in the header of an ELF file.
    pub fn elf_machine(self) -> u8 {
        match self {
            Architecture::X86_64 => 62,
            Architecture::Aarch64 => 183,
        }
    }

    fn triple(self) -> String {
        format!("{}-unknown-linux-gnu", self.name())
    }

    /// One of the GNU tools, such as `strip`, for its programs.
    pub fn tool(self, name: &str) -> String {
        if self.is_foreign() { format!("{}-linux-gnu-{name}", self.name()) } else { name.into() }
    }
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
