//! The Python wheel, which hatchling builds from a copy of `python` with the binaries in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::VERSION;
use super::binaries::{Binaries, GLIBC, MACOS};
use super::layout::{self, LICENCES, NEVER_RUN, Places};
use crate::target::{Architecture, System, Target};
use crate::{install, shell};

pub const HATCHLING: &str = "hatchling==1.33.0";

/// The tag of the wheel that ships.
pub fn platform(target: Target) -> String {
    let tag = match (target.system, target.architecture) {
        (System::Linux, cpu) => format!("manylinux_{GLIBC}_{}", cpu.name()),
        (System::Windows, _) => "win_amd64".into(),
        (System::MacOs, Architecture::X86_64) => format!("macosx_{MACOS}_x86_64"),
        (System::MacOs, Architecture::Aarch64) => format!("macosx_{MACOS}_arm64"),
    };
    tag.replace('.', "_")
}

/// Builds the wheel in `root`, which it empties first, and gives its path.
pub fn build(binaries: &Binaries, notices: &[PathBuf], platform: &str, root: &Path) -> Result<PathBuf> {
    layout::empty(root)?;
    layout::put_copies(root, ["python/pyproject.toml", "python/hatch_build.py"].into_iter().chain(LICENCES))?;
    layout::put_copies(root, notices)?;
    let warning = if binaries.target.system == System::MacOs { format!("{NEVER_RUN}\n") } else { String::new() };
    layout::put(&root.join("README.md"), warning + &fs::read_to_string("python/README.md")?)?;
    let package = root.join("src/swrast");
    put_sources(Path::new("python/src/swrast"), &package)?;
    let places = Places { command: "bin", library: "lib", manifest: "lib", manifest_to_library: "." };
    layout::put_binaries(binaries, &package, &places)?;

    let mut hatchling = Command::new(install::python(&[HATCHLING])?);
    hatchling.args(["-B", "-m", "hatchling", "build", "--target", "wheel"]).current_dir(root);
    hatchling.envs([("SWRAST_WHEEL_VERSION", VERSION), ("SWRAST_WHEEL_PLATFORM", platform)]);
    shell::run(hatchling.stdout(std::process::Stdio::null()))?;
    layout::files_in(&root.join("dist"))?.pop().context("hatchling has written no wheel")
}

fn put_sources(from: &Path, to: &Path) -> Result<()> {
    let is_source = |file: &PathBuf| file.extension().is_some_and(|it| it == "py" || it == "typed");
    layout::put_copies(to, layout::files_in(from)?.into_iter().filter(is_source))?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            put_sources(&entry.path(), &to.join(entry.file_name()))?;
        }
    }
    Ok(())
}
