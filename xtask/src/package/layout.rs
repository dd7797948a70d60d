//! Puts the files of a package in their places. Each manifest's path to the library is relative, so a package can move.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::binaries::Binaries;
use crate::build::{MANIFEST, manifest_for};

pub const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];
/// What every package for macOS says of itself.
pub const NEVER_RUN: &str = "swrast has never been run on macOS. These packages are untested.\n";

/// What goes into the packages of one target.
pub struct Contents {
    pub binaries: Binaries,
    pub notices: Vec<PathBuf>,
}

/// Makes `folder` an empty one.
pub fn empty(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    Ok(fs::create_dir_all(folder)?)
}

/// The files directly in a folder.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    Ok(entries.into_iter().filter(|path| path.is_file()).collect())
}

/// Writes a file that is not executable, and its folders.
pub fn put(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

/// Copies files into a folder, under their own names.
pub fn put_copies(folder: &Path, files: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    files.into_iter().try_for_each(|file| {
        let file = file.as_ref();
        let contents = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        put(&folder.join(file.file_name().expect("a file has a name")), contents)
    })
}

/// Where a package has its binaries and its manifest: folders from its root, and the way from the last to the library.
pub struct Places<'a> {
    pub command: &'a str,
    pub library: &'a str,
    pub manifest: &'a str,
    pub manifest_to_library: &'a str,
}

pub fn put_binaries(binaries: &Binaries, root: &Path, places: &Places) -> Result<()> {
    let system = binaries.target.system;
    fs::create_dir_all(root.join(places.command))?;
    // Unlike the others, this copy keeps its mode.
    fs::copy(&binaries.command, root.join(places.command).join(system.program("swrast")))?;
    put_copies(&root.join(places.library), [&binaries.library])?;
    put(&root.join(places.manifest).join(MANIFEST), manifest_for(system, places.manifest_to_library)?)
}

/// The manual, the licences and the notices.
pub fn put_documents(contents: &Contents, folder: &Path) -> Result<()> {
    put_copies(folder, ["README.md", "CHANGELOG.md"].into_iter().chain(LICENCES))?;
    put_copies(folder, &contents.notices)?;
    put_copies(&folder.join("docs"), files_in(Path::new("docs"))?)
}

/// An installation prefix, as Unix has them.
pub fn put_prefix(contents: &Contents, prefix: &Path, library: &str) -> Result<()> {
    let manifest_to_library = &format!("../../../{library}");
    let places = Places { command: "bin", library, manifest: "share/vulkan/icd.d", manifest_to_library };
    put_binaries(&contents.binaries, prefix, &places)?;
    put_documents(contents, &prefix.join("share/doc/swrast"))
}
