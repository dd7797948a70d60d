//! Makes the packages of one target: archives, a Debian package and a Python wheel. `docs/install.md` lists them.

mod archives;
mod binaries;
mod inspect;
mod layout;
pub mod wheel;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::target::{System, Target};
use crate::{install, shell};
pub use binaries::Binaries;
use layout::Contents;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Writes the packages to `target/packages`, where those of other targets stay, and the checksums of them all.
pub fn run(arguments: &[String]) -> Result<()> {
    let (target, rest) = Target::from_arguments(arguments)?;
    ensure!(rest.is_empty(), "package takes only --target");
    let (folder, staging) = (shell::target().join("packages"), shell::target().join("staging").join(target.triple()));
    layout::empty(&staging)?;
    fs::create_dir_all(&folder)?;

    let binaries = binaries::build(target, &staging.join("binaries"))?;
    inspect::binaries(&binaries, &staging)?;
    let contents = Contents { notices: notices(target, &staging.join("notices"))?, binaries };

    // Nothing reaches the folder until every package is whole and has passed its checks.
    let mut packages = match target.system {
        System::Linux => vec![archives::tarball(&contents, &staging)?, archives::debian_package(&contents, &staging)?],
        System::Windows => vec![archives::zip(&contents, &staging)?],
        System::MacOs => vec![archives::tarball(&contents, &staging)?],
    };
    let platform = wheel::platform(target);
    let wheel = wheel::build(&contents.binaries, &contents.notices, &platform, &staging.join("wheel"))?;
    if target.system == System::Linux {
        inspect::wheel(&wheel, target)?;
    }
    packages.push(wheel);
    for package in packages {
        let place = folder.join(package.file_name().expect("a package is a file"));
        fs::rename(&package, &place)?;
        println!("{}", place.display());
    }
    shell::run(script("checksums")?.arg(&folder))?;
    match target.system {
        System::Linux => println!("They need glibc {} or later.", binaries::GLIBC),
        System::MacOs => print!("{}", layout::NEVER_RUN),
        System::Windows => {}
    }
    Ok(fs::remove_dir_all(staging)?)
}

/// One of the scripts in `xtask/package`. They do what Python's library has ready, so that every task builds sooner.
fn script(name: &str) -> Result<Command> {
    let mut python = Command::new(install::python(&[wheel::HATCHLING])?);
    python.arg("-B").arg(format!("xtask/package/{name}.py"));
    Ok(python)
}

/// Writes the notices of all that is linked into the binaries, and gives their files.
fn notices(target: Target, folder: &Path) -> Result<Vec<PathBuf>> {
    let mut notices = script("notices")?;
    notices.arg("--output").arg(folder).args(["--target", &target.triple()]);
    notices.args(["--linker", binaries::Linker::of(target).name(), "--"]).args(binaries::PACKAGES);
    shell::run(&mut notices)?;
    layout::files_in(folder)
}
