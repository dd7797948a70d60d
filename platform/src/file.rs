//! Files that only their user can have written, and where they belong.

use std::path::PathBuf;

pub use crate::system::file::{
    create_private, create_private_folder, is_private, is_private_folder, open_without_following,
};

/// The folder in which this user's programs keep their caches. `variable` looks a path up in the environment.
pub fn user_cache_folder(variable: impl Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
    let absolute = |name| variable(name).filter(|path| path.is_absolute());
    if cfg!(windows) {
        absolute("LOCALAPPDATA").or_else(|| Some(absolute("USERPROFILE")?.join(r"AppData\Local")))
    } else if cfg!(target_os = "macos") {
        Some(absolute("HOME")?.join("Library/Caches"))
    } else {
        absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))
    }
}
