//! Builds the library and the command for systems older than the one that builds them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};

use crate::target::{System, Target};
use crate::toolchain::{Build, Profile};
use crate::{install, shell};

/// The oldest C library that the Linux packages run on: that of RHEL 8 and Debian 10.
pub const GLIBC: &str = "2.28";
/// The oldest macOS that its packages are built for.
pub const MACOS: &str = "11.0";
/// What Cargo builds. The command finds the packaged library, so it needs no copy inside itself.
pub const PACKAGES: [&str; 6] = ["--locked", "--package", "swrast-icd", "--package", "swrast", "--no-default-features"];
const ZIG: [&str; 2] = ["cargo-zigbuild==0.24.1", "ziglang==0.17.1"];

/// The two files that every package has.
pub struct Binaries {
    pub target: Target,
    pub library: PathBuf,
    pub command: PathBuf,
}

impl Binaries {
    /// Those in a folder of Cargo's.
    pub fn in_folder(target: Target, folder: &Path) -> Result<Self> {
        let (library, command) = (folder.join(target.system.library()), folder.join(target.system.program("swrast")));
        for file in [&library, &command] {
            ensure!(file.is_file(), "{} has not been built", file.display());
        }
        Ok(Self { target, library, command })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linker {
    /// It has stubs of every glibc and of macOS's libSystem, so it needs neither an old system nor Apple's SDK.
    Zig,
    MinGw,
    Apple,
}

impl Linker {
    pub fn of(target: Target) -> Self {
        match target.system {
            System::Windows => Self::MinGw,
            System::MacOs if Target::HOST.system == System::MacOs => Self::Apple,
            System::Linux | System::MacOs => Self::Zig,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Zig => "zig",
            Self::MinGw => "mingw",
            Self::Apple => "apple",
        }
    }
}

/// Builds them. Those that need a last step get it in `scratch`, so that Cargo's own files stay as they are.
pub fn build(target: Target, scratch: &Path) -> Result<Binaries> {
    let can_build = target.system == System::MacOs || Target::HOST.system == System::Linux;
    ensure!(can_build, "the packages for {} are made on Linux", target.triple());
    let build = Build { target, profile: Profile::Release };
    let linker = Linker::of(target);
    let folder = match linker {
        Linker::Zig => shell::target().join(target.triple()).join("release"),
        Linker::MinGw | Linker::Apple => build.product(""),
    };
    let cargo = |command: &str| -> Result<Command> {
        let mut cargo = if linker == Linker::Zig { with_zig(build, command)? } else { build.cargo(command)? };
        cargo.envs((target.system == System::MacOs).then_some(("MACOSX_DEPLOYMENT_TARGET", MACOS)));
        Ok(cargo)
    };
    if target.system == System::Linux {
        shell::run(cargo("build")?.args(PACKAGES))?;
    } else {
        // The linkers for these systems leave so much unused code that the library would be too large, so the compiler
        // drops it. Cargo lets it do so only in a library that is not also built for other crates.
        let link_time = ("CARGO_PROFILE_RELEASE_LTO", "thin");
        let library = ["--locked", "--package", "swrast-icd", "--lib", "--crate-type", "cdylib"];
        let command = ["--locked", "--package", "swrast", "--no-default-features"];
        shell::run(cargo("rustc")?.args(library).envs([link_time]))?;
        shell::run(cargo("build")?.args(command).envs([link_time]))?;
    }
    let built = Binaries::in_folder(target, &folder)?;
    if target.system != System::Linux {
        return Ok(built);
    }
    install::debian(&["binutils"])?;
    fs::create_dir_all(scratch)?;
    for file in [built.library, built.command] {
        let copy = scratch.join(file.file_name().expect("a binary is a file"));
        shell::run(Command::new(target.tool("strip")).args(["--strip-debug", "-o"]).arg(copy).arg(file))?;
    }
    Binaries::in_folder(target, scratch)
}

/// One of Cargo's commands, with zig as its linker and C compiler.
fn with_zig(build: Build, command: &str) -> Result<Command> {
    let (python, triple) = (install::python(&ZIG)?, build.target.triple());
    let plain = build.cargo(command)?;
    let mut cargo = Command::new(python.with_file_name("cargo-zigbuild"));

    // The target gets the version of glibc, and is named even if it is this machine's.
    cargo.args(plain.get_args().filter(|&argument| argument != "--target" && argument != triple.as_str()));
    let is_linux = build.target.system == System::Linux;
    cargo.arg("--target").arg(if is_linux { format!("{triple}.{GLIBC}") } else { triple });
    let variables = plain.get_envs().filter(|(name, _)| !name.to_string_lossy().ends_with("_LINKER"));
    cargo.envs(variables.filter_map(|(name, value)| Some((name, value?))));
    if is_linux {
        // Told to drop debug information, zig drops the functions' names too, which profilers and sanitizers show.
        cargo.env("CARGO_PROFILE_RELEASE_STRIP", "none");
        // A package that has settings of its own does not inherit that one.
        cargo.args(["--config", "profile.release.package.swrast-icd.strip='none'"]);
    }

    let others = env::var_os("PATH").unwrap_or_default();
    cargo.env("PATH", env::join_paths([python.with_file_name("")].into_iter().chain(env::split_paths(&others)))?);
    cargo.env("CARGO_ZIGBUILD_PYTHON_PATH", python);
    Ok(cargo)
}
