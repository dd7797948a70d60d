//! Where the Vulkan loader looks for drivers.

use std::path::PathBuf;
use std::{env, fs};

/// Whether the loader would ignore its variables in a program that this process starts. Root is no exception: only a
/// program that changes its user as it starts loses them.
pub fn is_elevated() -> bool {
    false
}

/// The manifests that the loader reads if no variable names any.
pub fn installed_manifests() -> Vec<PathBuf> {
    let home = env::home_dir().into_iter().flat_map(|home| [home.join(".config"), home.join(".local/share")]);
    let roots = home.chain(crate::system::native::loader::MANIFEST_ROOTS.iter().map(PathBuf::from));
    let more = env::var_os("XDG_DATA_DIRS");
    let roots = roots.chain(more.iter().flat_map(env::split_paths));
    let entries = roots.flat_map(|root| fs::read_dir(root.join("vulkan/icd.d"))).flatten().flatten();
    entries.map(|entry| entry.path()).collect()
}
