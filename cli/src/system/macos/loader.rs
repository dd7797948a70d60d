//! The Vulkan loader, which is no part of macOS, and the libraries above it.

use std::env;
use std::path::PathBuf;
use std::process::Command;

pub use crate::system::unix::loader::{installed_manifests, is_elevated};

pub const LIBRARY: &str = "libvulkan_swrast.dylib";
pub const LOADER: &str = "libvulkan.1.dylib";
pub const HOW_TO_GET_THE_LOADER: &str =
    "install the Vulkan loader: brew install vulkan-loader, or the Vulkan SDK with VULKAN_SDK set";
pub const HOW_TO_REGISTER: &str = "a manifest in ~/.local/share/vulkan/icd.d registers it for all";
/// The system's folders that have a `vulkan/icd.d`, with those that Homebrew builds into its loader.
pub const MANIFEST_ROOTS: &[&str] =
    &["/etc", "/usr/local/etc", "/usr/local/share", "/usr/share", "/opt/homebrew/etc", "/opt/homebrew/share"];
/// The switches of libraries that cannot use Vulkan on this system.
pub const UNSUPPORTED_SWITCHES: &[&str] = &["GSK_RENDERER"];
/// This system's reasons why a program opens no device.
pub const ADVICE: &[&str] = &[
    "if it uses Metal or links MoltenVK, it does not ask the loader; wgpu needs its vulkan-portability feature",
    "if it starts through sh, env or another of the system's programs, which drop DYLD_* variables, set \
     DYLD_FALLBACK_LIBRARY_PATH to the loader's folder after that",
    "if it is signed with the hardened runtime, it needs the entitlements allow-jit and disable-library-validation",
];

/// The folders that `dlopen` tries last. Setting the variable replaces its default.
const FALLBACK: &str = "DYLD_FALLBACK_LIBRARY_PATH";
const DEFAULT_FALLBACK: &str = "/usr/local/lib:/usr/lib";

/// The folder of the Vulkan SDK's loader, Homebrew's or MacPorts'.
fn loader_folder() -> Option<PathBuf> {
    let chosen = ["VULKAN_SDK", "HOMEBREW_PREFIX"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let prefixes = chosen.chain(["/opt/homebrew", "/usr/local", "/opt/local"].map(PathBuf::from));
    prefixes.map(|prefix| prefix.join("lib")).find(|folder| folder.is_absolute() && folder.join(LOADER).exists())
}

/// Lets the program find the loader by its bare name, unless it has one of its own.
pub fn show_loader(command: &mut Command) {
    let Some(folder) = loader_folder() else { return };
    let others = env::var_os(FALLBACK).filter(|list| !list.is_empty()).unwrap_or(DEFAULT_FALLBACK.into());
    // A folder with a colon in its name cannot be on the list.
    if let Ok(list) = env::join_paths(env::split_paths(&others).chain([folder])) {
        command.env(FALLBACK, list);
    }
}
