//! The temporary folder, and paths as the loader takes them: with backslashes, and without the `\\?\` prefix.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use tempfile::TempDir;

use crate::system::{LIBRARY, Library, Placed};

/// The loader splits lists of manifests at semicolons.
pub const SPECIAL_IN_PATHS: &[u8] = b";";

/// Where the temporary folder goes if the usual place will not do.
pub fn spare_temporary_folders() -> Vec<PathBuf> {
    ["LOCALAPPDATA", "SystemRoot"]
        .into_iter()
        .filter_map(env::var_os)
        .map(|root| Path::new(&root).join("Temp"))
        .collect()
}

/// Whether a library on the file system of `path` can be loaded.
pub fn may_hold_code(_: &Path) -> bool {
    true
}

/// The path of a library that exists, as messages show it and as it is loaded.
pub fn library_path(path: &Path) -> io::Result<PathBuf> {
    std::path::absolute(dunce::simplified(path))
}

/// Makes a folder in `parent`. It gets the permissions of `parent`, and a user's temporary folder is private.
pub fn private_folder(parent: &Path) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix("swrast-").tempdir_in(dunce::simplified(parent))
}

/// Makes the library available to a manifest in `folder`.
pub fn place_library(library: Library, folder: &Path) -> io::Result<Placed> {
    let name = match library {
        // Only administrators and developers may make links.
        Library::File(path) => path.to_string_lossy().into_owned(),
        Library::Embedded(bytes) => {
            fs::write(folder.join(LIBRARY), bytes)?;
            format!(r".\{LIBRARY}")
        }
    };
    Ok(Placed { name, _memory: None })
}

/// A form of a file's name that is equal for all the names of that file.
pub fn comparable_name(name: &OsStr) -> OsString {
    name.to_string_lossy().to_lowercase().into()
}
