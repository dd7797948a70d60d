//! The variables of a job that `swrast run` has started, kept in a file beside the job's manifest.
//!
//! Test runners such as tox give their children only the variables on a list. A process that reaches the driver has
//! been given the manifest's path, so it finds the rest here and is still checked.

use std::ffi::OsString;
use std::path::Path;

/// The variables that show new and old loaders one manifest alone.
pub const MANIFEST_VARIABLES: [&str; 2] = ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"];
/// The file's extension, which follows the manifest's own. The file holds `NAME=value` entries that end in a zero.
const EXTENSION: &str = "env";

/// Keeps `variables` for the processes that use `manifest`.
pub fn save(manifest: &Path, variables: &[(&str, OsString)]) -> std::io::Result<()> {
    let entries = variables.iter().flat_map(|(name, value)| [name.as_bytes(), b"=", value.as_encoded_bytes(), b"\0"]);
    std::fs::write(manifest.with_added_extension(EXTENSION), entries.collect::<Vec<_>>().concat())
}

fn saved() -> Option<Vec<u8>> {
    let manifest = MANIFEST_VARIABLES.into_iter().find_map(std::env::var_os)?;
    std::fs::read(Path::new(&manifest).with_added_extension(EXTENSION)).ok()
}

/// Whether this process is part of a job.
pub fn is_running() -> bool {
    saved().is_some()
}

/// Looks a variable up in the environment, and then among those of the job, if this process is part of one.
pub fn lookup() -> impl Fn(&str) -> Option<OsString> {
    let saved = saved();
    move |name| {
        std::env::var_os(name).or_else(|| {
            let mut entries = saved.as_ref()?.split(|&byte| byte == 0);
            let value = entries.find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
            Some(swrast_platform::process::os_string_from_bytes(value))
        })
    }
}
