//! The machine's list of Vulkan drivers that belong to no graphics card. The loader reads no such list of a user.

use std::io;
use std::path::{Path, PathBuf};

use winreg::RegKey;
use winreg::enums::{HKEY_LOCAL_MACHINE, KEY_SET_VALUE};

/// Each value is named by the path of a manifest.
pub const KEY: &str = r"SOFTWARE\Khronos\Vulkan\Drivers";
const MACHINE: RegKey = RegKey::predef(HKEY_LOCAL_MACHINE);
/// Any other number turns a driver off.
const ENABLED: u32 = 0;

/// The manifests that the loader reads if no variable names any.
pub fn manifests() -> Vec<PathBuf> {
    let Ok(key) = MACHINE.open_subkey(KEY) else { return Vec::new() };
    let enabled = key.enum_values().flatten().filter(|(_, value)| *value.bytes == ENABLED.to_le_bytes());
    enabled.map(|(name, _)| name.into()).collect()
}

pub fn add(manifest: &Path) -> io::Result<()> {
    MACHINE.create_subkey(KEY)?.0.set_value(manifest, &ENABLED)
}

pub fn remove(manifest: &Path) -> io::Result<()> {
    MACHINE.open_subkey_with_flags(KEY, KEY_SET_VALUE)?.delete_value(manifest)
}
