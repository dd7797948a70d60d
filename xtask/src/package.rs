//! Packs the library, its manifest and the `swrast` command as a relocatable tarball and as a Debian package.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::build::{LIBRARY, MANIFEST, manifest_for};
use crate::install;
use crate::shell::{self, built, cargo, on_path};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const COMMAND: &str = "swrast";
const DOCUMENTS: [&str; 4] = ["README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT"];

/// Writes both packages to `target/packages`.
pub fn run() -> Result<()> {
    if !on_path("objdump") {
        install::debian(&["binutils"])?;
    }
    // The command finds the packaged library, so it needs no copy inside itself.
    shell::run(cargo("build").args(["--package", "swrast-icd", "--package", COMMAND, "--no-default-features"]))?;
    let folder = shell::target().join("packages");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    let glibc = lowest_glibc()?;
    println!("{}", tarball(&folder)?.display());
    println!("{}", debian_package(&folder, &glibc)?.display());
    println!("Both need glibc {glibc} or later.");
    Ok(())
}

/// The newest symbol version that the two binaries ask of the C library.
fn lowest_glibc() -> Result<String> {
    let output = Command::new("objdump").arg("--private-headers").args([built(LIBRARY), built(COMMAND)]).output()?;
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
fn fill_prefix(root: &Path, prefix: &str, library_folder: &str) -> Result<()> {
    let put = |path: &str, contents: &[u8], mode| put(root, &format!("{prefix}{path}"), contents, mode);
    put(&format!("bin/{COMMAND}"), &fs::read(built(COMMAND))?, 0o755)?;
    put(&format!("{library_folder}/{LIBRARY}"), &fs::read(built(LIBRARY))?, 0o644)?;
    let manifest = manifest_for(&format!("../../../{library_folder}/"))?;
    put(&format!("share/vulkan/icd.d/{MANIFEST}"), manifest.as_bytes(), 0o644)?;
    let pages = fs::read_dir("docs")?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    for path in DOCUMENTS.map(PathBuf::from).into_iter().chain(pages).filter(|path| path.is_file()) {
        put(&format!("share/doc/swrast/{}", path.display()), &fs::read(&path)?, 0o644)?;
    }
    Ok(())
}

fn tarball(folder: &Path) -> Result<PathBuf> {
    let name = format!("swrast-{VERSION}-x86_64-linux");
    let (root, archive) = (folder.join(&name), folder.join(format!("{name}.tar.gz")));
    fill_prefix(&root, "", "lib")?;
    let options = ["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "--file"];
    shell::run(Command::new("tar").args(options).arg(&archive).arg("--directory").arg(folder).arg(name))?;
    fs::remove_dir_all(root)?;
    Ok(archive)
}

fn debian_package(folder: &Path, glibc: &str) -> Result<PathBuf> {
    ensure!(on_path("dpkg-deb"), "the Debian package needs dpkg-deb: install your system's dpkg package");
    let (root, archive) = (folder.join("debian"), folder.join(format!("swrast_{VERSION}_amd64.deb")));
    fill_prefix(&root, "usr/", "lib/x86_64-linux-gnu")?;
    let control = format!(
        "Package: swrast
Version: {VERSION}
Architecture: amd64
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
    fs::remove_dir_all(root)?;
    Ok(archive)
}
