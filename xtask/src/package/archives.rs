//! The tarball, the zip file and the Debian package. Each is written to `staging`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use super::binaries::GLIBC;
use super::layout::{self, Contents, NEVER_RUN, Places};
use super::{VERSION, script};
use crate::shell::{self, on_path};
use crate::target::{System, Target};

/// The name of an archive and of the one folder in it. `action.yml` relies on it.
fn name(target: Target) -> String {
    let system = match target.system {
        System::Linux => "linux",
        System::Windows => "windows",
        System::MacOs => "macos",
    };
    format!("swrast-{VERSION}-{}-{system}", target.architecture.name())
}

fn pack(root: &Path, extension: &str) -> Result<PathBuf> {
    let archive = root.with_added_extension(extension);
    shell::run(script("archive")?.arg(root).arg(&archive))?;
    Ok(archive)
}

pub fn tarball(contents: &Contents, staging: &Path) -> Result<PathBuf> {
    let target = contents.binaries.target;
    let root = staging.join(name(target));
    layout::put_prefix(contents, &root, "lib")?;
    if target.system == System::MacOs {
        layout::put(&root.join("UNTESTED.txt"), NEVER_RUN)?;
    }
    pack(&root, "tar.gz")
}

pub fn zip(contents: &Contents, staging: &Path) -> Result<PathBuf> {
    let root = staging.join(name(contents.binaries.target));
    let together = Places { command: "", library: "", manifest: "", manifest_to_library: "." };
    layout::put_binaries(&contents.binaries, &root, &together)?;
    layout::put_documents(contents, &root)?;
    pack(&root, "zip")
}

pub fn debian_package(contents: &Contents, staging: &Path) -> Result<PathBuf> {
    ensure!(on_path("dpkg-deb"), "the Debian package needs dpkg-deb: install your system's dpkg package");
    let cpu = contents.binaries.target.architecture;
    let architecture = cpu.debian();
    let (root, archive) = (staging.join("debian"), staging.join(format!("swrast_{VERSION}_{architecture}.deb")));
    layout::put_prefix(contents, &root.join("usr"), &format!("lib/{}-linux-gnu", cpu.name()))?;
    let control = format!(
        "Package: swrast
Version: {VERSION}
Architecture: {architecture}
Section: graphics
Priority: optional
Maintainer: The swrast developers
Depends: libc6 (>= {GLIBC}), libvulkan1
Recommends: libx11-xcb1, xvfb
Provides: vulkan-icd
Description: Vulkan driver that runs on the CPU
 Registers the driver with the Vulkan loader. The swrast command runs a program
 on it without a display, captures the frames and compares them.
"
    );
    layout::put(&root.join("DEBIAN/control"), control)?;
    // The modes must not depend on the builder's umask.
    shell::run(Command::new("chmod").args(["-R", "u=rwX,go=rX,a-s"]).arg(&root))?;
    shell::run(Command::new("dpkg-deb").args(["--root-owner-group", "-Zxz", "--build"]).arg(&root).arg(&archive))?;
    Ok(archive)
}
