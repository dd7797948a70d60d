//! Packs the library, its manifest and the `swrast` command as a relocatable tarball and as a Debian package.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::build::{LIBRARY, MANIFEST, manifest_for};
use crate::install;
use crate::shell::{self, on_path};
use crate::target::Target;
use crate::toolchain::{Build, Profile};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const COMMAND: &str = "swrast";
const DOCUMENTS: [&str; 4] = ["README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT"];
/// The most that the library may weigh without its symbols.
const MOST_LIBRARY_BYTES: u64 = 15_000_000;

/// Writes both packages to `target/packages`.
pub fn run(arguments: &[String]) -> Result<()> {
    let (target, rest) = Target::from_arguments(arguments)?;
    ensure!(rest.is_empty(), "package takes only --target");
    let build = Build { target, profile: Profile::Release };
    if !on_path("objdump") {
        install::debian(&["binutils"])?;
    }
    // The command finds the packaged library, so it needs no copy inside itself.
    shell::run(build.cargo("build")?.args(["--package", "swrast-icd", "--package", COMMAND, "--no-default-features"]))?;
    check_size(build)?;
    // The packages of other targets stay.
    let (folder, staging) = (shell::target().join("packages"), build.product("package"));
    if staging.exists() {
        fs::remove_dir_all(&staging)?;
    }
    fs::create_dir_all(&folder)?;
    let glibc = lowest_glibc(build)?;
    println!("{}", tarball(build, &staging, &folder)?.display());
    println!("{}", debian_package(build, &staging, &folder, &glibc)?.display());
    println!("Both need glibc {glibc} or later.");
    Ok(fs::remove_dir_all(staging)?)
}

fn check_size(build: Build) -> Result<()> {
    let stripped = build.product("stripped.so");
    shell::run(Command::new(build.target.tool("strip")).arg("-o").arg(&stripped).arg(build.product(LIBRARY)))?;
    let bytes = stripped.metadata()?.len();
    fs::remove_file(stripped)?;
    ensure!(bytes <= MOST_LIBRARY_BYTES, "the stripped library has {bytes} bytes, and may have {MOST_LIBRARY_BYTES}");
    Ok(())
}

/// The newest symbol version that the two binaries ask of the C library.
fn lowest_glibc(build: Build) -> Result<String> {
    let binaries = [LIBRARY, COMMAND].map(|name| build.product(name));
    let output = Command::new(build.target.tool("objdump")).arg("--private-headers").args(binaries).output()?;
    let headers = String::from_utf8(output.stdout)?;
    let versions = headers.split_whitespace().filter_map(|word| word.strip_prefix("GLIBC_"));
    let numbers = |version: &&str| version.split('.').map(|number| number.parse::<u32>().ok()).collect::<Vec<_>>();
    Ok(versions.max_by_key(numbers).context("objdump found no glibc version in the binaries")?.into())
}

/// Writes a file and its folders, with modes that do not depend on the builder's umask.
fn put(root: &Path, path: &str, contents: &[u8], mode: u32) -> Result<()> {
    let path = root.join(path);
    fs::create_dir_all(path.with_file_name(""))?;
    fs::write(&path, contents)?;
    for entry in path.ancestors().take_while(|entry| entry.starts_with(root)) {
        fs::set_permissions(entry, fs::Permissions::from_mode(if entry == path { mode } else { 0o755 }))?;
    }
    Ok(())
}

/// Lays out an installation prefix. The manifest's path to the library is relative, so the prefix can move.
fn fill_prefix(build: Build, root: &Path, prefix: &str, library_folder: &str) -> Result<()> {
    let put = |path: &str, contents: &[u8], mode| put(root, &format!("{prefix}{path}"), contents, mode);
    put(&format!("bin/{COMMAND}"), &fs::read(build.product(COMMAND))?, 0o755)?;
    put(&format!("{library_folder}/{LIBRARY}"), &fs::read(build.product(LIBRARY))?, 0o644)?;
    let manifest = manifest_for(&format!("../../../{library_folder}/"))?;
    put(&format!("share/vulkan/icd.d/{MANIFEST}"), manifest.as_bytes(), 0o644)?;
    let pages = fs::read_dir("docs")?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    for path in DOCUMENTS.map(PathBuf::from).into_iter().chain(pages).filter(|path| path.is_file()) {
        put(&format!("share/doc/swrast/{}", path.display()), &fs::read(&path)?, 0o644)?;
    }
    Ok(())
}

fn tarball(build: Build, staging: &Path, folder: &Path) -> Result<PathBuf> {
    let name = format!("swrast-{VERSION}-{}-linux", build.target.architecture.name());
    let (root, archive) = (staging.join(&name), folder.join(format!("{name}.tar.gz")));
    fill_prefix(build, &root, "", "lib")?;
    let options = ["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--file"];
    shell::run(Command::new("tar").args(options).arg(&archive).arg("--directory").arg(staging).arg(name))?;
    Ok(archive)
}

fn debian_package(build: Build, staging: &Path, folder: &Path, glibc: &str) -> Result<PathBuf> {
    ensure!(on_path("dpkg-deb"), "the Debian package needs dpkg-deb: install your system's dpkg package");
    let architecture = build.target.architecture.debian();
    let (root, archive) = (staging.join("debian"), folder.join(format!("swrast_{VERSION}_{architecture}.deb")));
    fill_prefix(build, &root, "usr/", &format!("lib/{}-linux-gnu", build.target.architecture.name()))?;
    let control = format!(
        "Package: swrast
Version: {VERSION}
Architecture: {architecture}
Section: graphics
Priority: optional
Maintainer: The swrast developers
Depends: libc6 (>= {glibc}), libgcc-s1, libvulkan1
Recommends: libx11-xcb1, xvfb
Provides: vulkan-icd
Description: Vulkan driver that runs on the CPU
 Registers the driver with the Vulkan loader. The swrast command runs a program
 on it without a display, captures the frames and compares them.
"
    );
    put(&root, "DEBIAN/control", control.as_bytes(), 0o644)?;
    shell::run(Command::new("dpkg-deb").args(["--root-owner-group", "-Zxz", "--build"]).arg(&root).arg(&archive))?;
    Ok(archive)
}
