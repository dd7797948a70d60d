//! The temporary folder, with a link to the library.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::system::{LIBRARY, Library, Placed};

/// The loader splits lists of manifests at colons, and `dlopen` expands words that start with a dollar sign.
pub const SPECIAL_IN_PATHS: &[u8] = b":$";

/// The path of a library that exists, as messages show it and as it is loaded.
pub fn library_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

/// Makes a folder in `parent` that only this user can read.
pub fn private_folder(parent: &Path) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix("swrast-").permissions(Permissions::from_mode(0o700)).tempdir_in(parent)
}

/// Makes the library available to a manifest in `folder`.
pub fn place_library(library: Library, folder: &Path) -> io::Result<Placed> {
    match library {
        Library::File(path) => symlink(path, folder.join(LIBRARY))?,
        Library::Embedded(bytes) => fs::write(folder.join(LIBRARY), bytes)?,
    }
    // A relative path keeps the user's folder names out of the JSON, whose escapes some loaders do not undo.
    Ok(Placed { name: format!("./{LIBRARY}"), _memory: None })
}
