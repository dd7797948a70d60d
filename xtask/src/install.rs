//! Installs what a task lacks, and says so. Only Debian packages go anywhere but `target/installed`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell::{self, on_path};

/// Installs those of `packages` that are missing. On a system without APT, only names them.
pub fn debian(packages: &[&str]) -> Result<()> {
    if !on_path("dpkg-query") || !on_path("apt-get") {
        eprintln!("xtask: this task needs your system's equivalents of these Debian packages: {}", packages.join(" "));
        return Ok(());
    }
    let is_installed = |package: &str| {
        let query = Command::new("dpkg-query").args(["--show", "--showformat=${db:Status-Status}\n", package]).output();
        query.is_ok_and(|output| String::from_utf8_lossy(&output.stdout).lines().any(|status| status == "installed"))
    };
    let missing: Vec<_> = packages.iter().copied().filter(|package| !is_installed(package)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("xtask: installing the missing Debian packages {}", missing.join(" "));
    let is_root = fs::metadata("/proc/self")?.uid() == 0;
    let apt = || {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
        command
    };
    // One unreachable source fails the update, while the others may well have the packages.
    if let Err(error) = shell::run(apt().arg("update")) {
        eprintln!("xtask: going on with the package lists as they are: {error}");
    }
    shell::run(apt().args(["install", "--yes", "--no-install-recommends"]).args(missing))
}

/// The folder `name`, after `install` has been run for those of `packages` that it does not have yet.
fn folder_with(
    name: &str,
    packages: &[&str],
    install: impl FnOnce(&PathBuf, &[&str]) -> Result<()>,
) -> Result<PathBuf> {
    let folder = shell::target().join("installed").join(name);
    let record = folder.with_file_name(format!("{name}.txt"));
    let present = if folder.exists() { fs::read_to_string(&record).unwrap_or_default() } else { String::new() };
    let missing: Vec<_> =
        packages.iter().copied().filter(|package| !present.lines().any(|line| line == *package)).collect();
    if !missing.is_empty() {
        eprintln!("xtask: installing {} in {}", missing.join(" "), folder.display());
        fs::create_dir_all(shell::target().join("installed"))?;
        install(&folder, &missing)?;
        fs::write(record, present + &missing.join("\n") + "\n")?;
    }
    Ok(folder)
}

/// A conda prefix of its own for one conda-forge package.
pub fn conda(name: &str, package: &str) -> Result<PathBuf> {
    folder_with(name, &[package], |prefix, _| {
        let installer = ["micromamba", "mamba", "conda"].into_iter().find(|program| on_path(program));
        let installer = installer.with_context(|| format!("installing {package} takes micromamba, mamba or conda"))?;
        let options =
            ["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", package, "--prefix"];
        shell::run(Command::new(installer).args(options).arg(prefix))
    })
}

/// The interpreter of a virtual environment that has `packages`.
pub fn python(packages: &[&str]) -> Result<PathBuf> {
    let environment = folder_with("python", packages, |environment, missing| {
        if !environment.exists() {
            debian(&["python3-venv"])?;
            shell::run(Command::new("python3").args(["-m", "venv"]).arg(environment))?;
        }
        shell::run(Command::new(environment.join("bin/pip")).args(["install", "--quiet", "--no-compile"]).args(missing))
    })?;
    Ok(environment.join("bin/python"))
}

/// A folder whose `node_modules` has `package`.
pub fn npm(package: &str) -> Result<PathBuf> {
    folder_with("node", &[package], |folder, _| {
        if !on_path("npm") {
            debian(&["npm"])?;
        }
        fs::create_dir_all(folder)?;
        shell::run(Command::new("npm").args(["install", "--no-audit", "--no-fund", package, "--prefix"]).arg(folder))
    })
}
