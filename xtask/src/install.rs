//! Installs what a task lacks, and says so. Only Debian packages go anywhere but `target/installed`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell::{self, on_path};
use crate::target::{Architecture, Target};

fn as_root(words: &[&str]) -> Command {
    let is_root = Command::new("id").arg("-u").output().is_ok_and(|output| output.stdout == b"0\n");
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args(words);
    command
}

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
    // A new machine is often still installing its own updates, and holds the lock meanwhile.
    let apt = || as_root(&["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-o", "DPkg::Lock::Timeout=600"]);
    // One unreachable source fails the update, while the others may well have the packages.
    if let Err(error) = shell::run(apt().arg("update")) {
        eprintln!("xtask: going on with the package lists as they are: {error}");
    }
    shell::run(apt().args(["install", "--yes", "--no-install-recommends"]).args(missing))
}

/// The same for libraries of some architecture, beside those of this machine.
pub fn debian_for(architecture: Architecture, libraries: &[&str]) -> Result<()> {
    if architecture != Target::HOST.architecture && on_path("dpkg") {
        let known = Command::new("dpkg").arg("--print-foreign-architectures").output()?.stdout;
        if !String::from_utf8(known)?.lines().any(|name| name == architecture.debian()) {
            eprintln!("xtask: letting dpkg install packages for {}", architecture.debian());
            shell::run(&mut as_root(&["dpkg", "--add-architecture", architecture.debian()]))?;
        }
    }
    let names: Vec<_> = libraries.iter().map(|library| format!("{library}:{}", architecture.debian())).collect();
    debian(&names.iter().map(String::as_str).collect::<Vec<_>>())
}

/// A folder with the files of a Debian package that cannot be installed, since this machine's own has their names.
pub fn unpacked(architecture: Architecture, package: &str) -> Result<PathBuf> {
    let name = format!("{package}:{}", architecture.debian());
    folder_with(&name.replace(':', "-"), &[&name], |folder, _| {
        fs::create_dir_all(folder)?;
        let script = r#"apt-get -qq download "$0" && dpkg-deb --extract ./*.deb . && rm ./*.deb"#;
        shell::run(Command::new("sh").args(["-c", script, &name]).current_dir(folder))
    })
}

/// Unpacks the source of a package in one of Debian's releases, as the folder `package` in `parent`.
///
/// It comes from this machine's mirror, through lists of its own, so the machine's sources stay as they are.
pub fn debian_source(parent: &Path, release: &str, package: &str) -> Result<()> {
    // A line is "dpkg | VERSION | MIRROR RELEASE/main ARCHITECTURE Packages".
    let origins = String::from_utf8(Command::new("apt-cache").args(["madison", "dpkg"]).output()?.stdout)?;
    let mut mirrors = origins.lines().filter_map(|line| line.rsplit('|').next()?.split_whitespace().next());
    let mirror = mirrors.find(|mirror| !mirror.contains("security")).context("APT knows no mirror of Debian")?;

    let (scratch, unpacked) = (parent.join("apt"), parent.join(package));
    for folder in [&scratch, &unpacked].into_iter().filter(|folder| folder.exists()) {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(scratch.join("lists/partial"))?;
    fs::write(scratch.join("sources.list"), format!("deb-src {mirror} {release} main\n"))?;
    let apt = |arguments: &[&str]| {
        let places = [
            ("Etc::SourceList", "sources.list"),
            ("Etc::SourceParts", "lists/partial"),
            ("State::Lists", "lists"),
            ("Cache", ""),
        ];
        let options = places.map(|(option, name)| format!("-oDir::{option}={}", scratch.join(name).display()));
        shell::run(Command::new("apt-get").arg("-qq").args(options).args(arguments).current_dir(&scratch))
    };
    apt(&["update"])?;
    apt(&["source", "--download-only", package])?;
    let script = r#"dpkg-source -q --extract ./*.dsc "$0""#;
    shell::run(Command::new("sh").args(["-c", script]).arg(unpacked).current_dir(&scratch))?;
    Ok(fs::remove_dir_all(scratch)?)
}

/// The folder `name`, after `install` has been run for those of `packages` that it does not have yet.
pub fn folder_with(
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

/// The folder of a current `glslangValidator`, `spirv-as` and `spirv-opt`. Debian's are older than several extensions.
pub fn shader_tools() -> Result<PathBuf> {
    Ok(conda("shader-tools", "glslang=16.6")?.join("bin"))
}
