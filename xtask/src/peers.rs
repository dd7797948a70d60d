//! The manifests of the drivers that swrast is measured against.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::install;

/// The manifest that `variable` names, or else the one that `install` provides.
fn manifest(variable: &str, install: impl FnOnce() -> Result<PathBuf>) -> Result<PathBuf> {
    match std::env::var_os(variable) {
        Some(manifest) => std::fs::canonicalize(manifest).with_context(|| format!("{variable} names no file")),
        None => install().with_context(|| format!("cannot install a peer; {variable} can name a copy that you have")),
    }
}

/// lavapipe from conda-forge, because Debian's is years older.
pub fn lavapipe() -> Result<PathBuf> {
    manifest("LAVAPIPE_MANIFEST", || {
        Ok(install::conda("lavapipe", "mesa-lavapipe=26")?.join(format!("share/vulkan/icd.d/lvp_icd.{ARCH}.json")))
    })
}

/// SwiftShader, as Chromium ships it.
pub fn swiftshader() -> Result<PathBuf> {
    manifest("SWIFTSHADER_MANIFEST", || {
        install::debian(&["chromium-common"])?;
        Ok("/usr/lib/chromium/vk_swiftshader_icd.json".into())
    })
}

/// The libraries of the conda prefix that `manifest` is in, if it is in one. Such a driver does not load into a program
/// that has already loaded the system's older libxcb.
pub fn library_folder(manifest: &Path) -> Option<PathBuf> {
    manifest.ancestors().nth(4).filter(|prefix| prefix.join("conda-meta").is_dir()).map(|prefix| prefix.join("lib"))
}
