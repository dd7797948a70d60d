//! The systems and CPUs that the driver runs on, and their names in each tool.

use std::env::consts::{ARCH, OS};

use anyhow::{Result, bail};

/// An operating system.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum System {
    Linux,
    Windows,
    MacOs,
}

/// A kind of CPU.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Architecture {
    X86_64,
    Aarch64,
}

/// What a build is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Target {
    pub system: System,
    pub architecture: Architecture,
}

impl System {
    /// The file name of the driver's shared library.
    pub const fn library(self) -> &'static str {
        match self {
            System::Linux => "libvulkan_swrast.so",
            System::Windows => "vulkan_swrast.dll",
            System::MacOs => "libvulkan_swrast.dylib",
        }
    }

    /// The file name of a program.
    pub fn program(self, name: &str) -> String {
        if self == System::Windows { format!("{name}.exe") } else { name.into() }
    }
}

impl Architecture {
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
}

impl Target {
    pub const ALL: [Target; 5] = [
        Target { system: System::Linux, architecture: Architecture::X86_64 },
        Target { system: System::Linux, architecture: Architecture::Aarch64 },
        Target { system: System::Windows, architecture: Architecture::X86_64 },
        Target { system: System::MacOs, architecture: Architecture::X86_64 },
        Target { system: System::MacOs, architecture: Architecture::Aarch64 },
    ];

    /// This machine.
    pub const HOST: Target = Target {
        system: match OS.as_bytes() {
            b"windows" => System::Windows,
            b"macos" => System::MacOs,
            _ => System::Linux,
        },
        architecture: if matches!(ARCH.as_bytes(), b"aarch64") { Architecture::Aarch64 } else { Architecture::X86_64 },
    };

    /// Takes `--target TRIPLE` out of a task's arguments. Without it, the task is for this machine.
    pub fn from_arguments(arguments: &[String]) -> Result<(Target, Vec<String>)> {
        let split = |argument: &String| match argument.strip_prefix("--target=") {
            Some(triple) => vec!["--target".to_owned(), triple.to_owned()],
            None => vec![argument.clone()],
        };
        let mut rest: Vec<String> = arguments.iter().flat_map(split).collect();
        let Some(position) = rest.iter().position(|argument| argument == "--target") else {
            return Ok((Self::HOST, rest));
        };
        let named = rest.get(position + 1).and_then(|triple| Self::ALL.into_iter().find(|it| it.triple() == *triple));
        let Some(target) = named else { bail!("--target takes one of {}", Self::ALL.map(Self::triple).join(", ")) };
        rest.drain(position..position + 2);
        Ok((target, rest))
    }

    pub fn is_foreign(self) -> bool {
        self != Self::HOST
    }

    pub fn triple(self) -> String {
        let system = match self.system {
            System::Linux => "unknown-linux-gnu",
            System::Windows => "pc-windows-gnu",
            System::MacOs => "apple-darwin",
        };
        format!("{}-{system}", self.architecture.name())
    }

    /// One of the GNU tools, such as `strip`, for its programs.
    pub fn tool(self, name: &str) -> String {
        let prefix = if self.system == System::Windows { "w64-mingw32" } else { "linux-gnu" };
        if self.is_foreign() { format!("{}-{prefix}-{name}", self.architecture.name()) } else { name.into() }
    }
}
