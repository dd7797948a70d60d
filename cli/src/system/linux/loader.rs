//! The Vulkan loader, and the libraries above it.

use std::process::Command;

pub use crate::system::unix::loader::{installed_manifests, is_elevated};

pub const LIBRARY: &str = "libvulkan_swrast.so";
pub const LOADER: &str = "libvulkan.so.1";
pub const HOW_TO_GET_THE_LOADER: &str =
    "install the Vulkan loader: apt install libvulkan1, or dnf install vulkan-loader";
pub const HOW_TO_REGISTER: &str = "the .deb registers it for all";
/// The system's folders that have a `vulkan/icd.d`.
pub const MANIFEST_ROOTS: &[&str] = &["/etc", "/usr/local/share", "/usr/share"];
/// The switches of libraries that cannot use Vulkan on this system.
pub const UNSUPPORTED_SWITCHES: &[&str] = &[];
/// This system's reasons why a program opens no device.
pub const ADVICE: &[&str] = &["if it uses OpenGL, set LIBGL_ALWAYS_SOFTWARE=1 and GALLIUM_DRIVER=zink"];

/// Lets the program find the loader, which is among the system's libraries already.
pub fn show_loader(_: &mut Command) {}
