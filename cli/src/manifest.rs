//! Writes the file that shows the driver to the Vulkan loader, and recognises such files.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use crate::system;

pub const NAME: &str = "swrast_icd.json";
const TEMPLATE: &str = include_str!("../../swrast_icd.json");

/// A manifest for the library at a path that is absolute, or relative to the manifest.
pub fn text(library: &str) -> String {
    let mut json: Value = serde_json::from_str(TEMPLATE).expect("the repository's manifest is JSON");
    json["ICD"]["library_path"] = library.into();
    json.to_string()
}

/// The library that a manifest names, if it is swrast's and exists. A bare name is for the system to search.
pub fn swrast_library(manifest: &Path) -> Option<PathBuf> {
    let text = fs::read_to_string(manifest).ok()?;
    let json: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
    let library = json["ICD"]["library_path"].as_str().filter(|path| path.to_lowercase().contains("vulkan_swrast"))?;
    if library.contains(std::path::is_separator) {
        Some(manifest.with_file_name(library)).filter(|path| path.exists())
    } else {
        Some(library.into())
    }
}

/// The manifest through which a program that is started from this environment finds swrast.
pub fn in_effect() -> Option<PathBuf> {
    let listed = |name| {
        let paths = env::var_os(name).filter(|_| !system::is_elevated())?;
        Some(env::split_paths(&paths).collect::<Vec<_>>())
    };
    let usual = || [system::installed_manifests(), listed("VK_ADD_DRIVER_FILES").unwrap_or_default()].concat();
    let candidates = listed("VK_DRIVER_FILES").or_else(|| listed("VK_ICD_FILENAMES")).unwrap_or_else(usual);
    candidates.into_iter().find(|path| swrast_library(path).is_some())
}
