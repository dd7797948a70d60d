//! The kinds of CPU, and their names in each tool.

use std::env::consts::ARCH;

use anyhow::{Result, bail};

/// A kind of CPU that the driver runs on, under Linux.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Architecture {
    X86_64,
    Aarch64,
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

    pub fn triple(self) -> String {
        format!("{}-unknown-linux-gnu", self.name())
    }

    /// One of the GNU tools, such as `strip`, for its programs.
    pub fn tool(self, name: &str) -> String {
        if self.is_foreign() { format!("{}-linux-gnu-{name}", self.name()) } else { name.into() }
    }
}
