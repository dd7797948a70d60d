//! Makes a picture the golden one, in such a way that no failure costs a file.

use std::fs::{self, File, Permissions};
use std::io;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Fails if `golden` is there and is not to be written.
pub fn check(golden: &Path) -> Result<()> {
    let Ok(metadata) = fs::metadata(golden) else { return Ok(()) };
    ensure!(metadata.is_file(), "cannot update {}: it is not a file", golden.display());
    ensure!(!metadata.permissions().readonly(), "cannot update {}: it is read-only", golden.display());
    Ok(())
}

/// Copies `actual` to `golden`, which is replaced only if `replace` says that it has been compared.
///
/// The copy is written beside its place and then renamed. So a full disk leaves the old picture whole, and a link
/// becomes a file of its own while whatever else shared its target stays as it was.
pub fn accept(actual: &Path, golden: &Path, replace: bool) -> Result<()> {
    let write = || -> io::Result<()> {
        let folder = std::path::absolute(golden)?.with_file_name("");
        fs::create_dir_all(&folder)?;
        // Unlike a plain temporary file, this one gets the permissions of any new file.
        let mut copy = tempfile::Builder::new().prefix(".swrast-").make_in(folder, |path| File::create_new(path))?;
        io::copy(&mut File::open(actual)?, &mut copy)?;
        if let Some(permissions) = permissions_of(golden) {
            copy.as_file().set_permissions(permissions)?;
        }
        copy.as_file().sync_all()?;
        if replace { copy.persist(golden) } else { copy.persist_noclobber(golden) }?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", golden.display()))
}

fn permissions_of(path: &Path) -> Option<Permissions> {
    fs::metadata(path).ok().map(|metadata| metadata.permissions())
}
