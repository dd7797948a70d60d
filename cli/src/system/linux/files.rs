//! Gets the library loaded even where temporary folders are mounted `noexec`.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use rustix::fs::{MemfdFlags, StatVfsMountFlags, memfd_create, statvfs};

pub use crate::system::unix::files::{SPECIAL_IN_PATHS, library_path, private_folder};
use crate::system::{LIBRARY, Library, Placed, unix};

/// Where the temporary folder goes if the usual place will not do.
pub fn spare_temporary_folders() -> Vec<PathBuf> {
    ["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from).into()
}

/// Whether a library on the file system of `path` can be loaded.
pub fn may_hold_code(path: &Path) -> bool {
    !statvfs(path).is_ok_and(|system| system.f_flag.contains(StatVfsMountFlags::NOEXEC))
}

/// Makes the library available to a manifest in `folder`.
pub fn place_library(library: Library, folder: &Path) -> io::Result<Placed> {
    match library {
        Library::Embedded(bytes) if !may_hold_code(folder) => {
            let mut memory = File::from(memfd_create(LIBRARY, MemfdFlags::CLOEXEC)?);
            memory.write_all(bytes)?;
            let path = PathBuf::from(format!("/proc/{}/fd/{}", std::process::id(), memory.as_raw_fd()));
            let link = unix::files::place_library(Library::File(&path), folder)?;
            Ok(Placed { _memory: Some(memory), ..link })
        }
        _ => unix::files::place_library(library, folder),
    }
}

/// A form of a file's name that is equal for all the names of that file.
pub fn comparable_name(name: &OsStr) -> OsString {
    name.to_owned()
}
