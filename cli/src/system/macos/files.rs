//! Files on macOS.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

pub use crate::system::unix::files::{SPECIAL_IN_PATHS, library_path, place_library, private_folder};

/// Where the temporary folder goes if the usual place will not do.
pub fn spare_temporary_folders() -> Vec<PathBuf> {
    ["/tmp", "/var/tmp"].map(PathBuf::from).into()
}

/// Whether a library on the file system of `path` can be loaded.
pub fn may_hold_code(path: &Path) -> bool {
    !rustix::fs::statfs(path).is_ok_and(|system| system.f_flags & libc::MNT_NOEXEC as u32 != 0)
}

/// A form of a file's name that is equal for all the names of that file. Volumes ignore case unless formatted not to.
pub fn comparable_name(name: &OsStr) -> OsString {
    name.to_string_lossy().to_lowercase().into()
}
