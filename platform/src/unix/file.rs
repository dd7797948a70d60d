//! Owners and modes of files.

use std::fs::{DirBuilder, File, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

/// The write permissions of the group and of all others.
const WRITABLE_BY_OTHERS: u32 = 0o022;

/// Whether a file belongs to this user, and nobody else may write to it.
pub fn is_private(file: &File) -> bool {
    file.metadata().is_ok_and(has_private_mode)
}

/// The same for a folder.
pub fn is_private_folder(path: &Path) -> bool {
    path.metadata().is_ok_and(has_private_mode)
}

fn has_private_mode(metadata: Metadata) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw() && metadata.mode() & WRITABLE_BY_OTHERS == 0
}

/// Makes a folder and its missing parents, for this user alone. One that exists stays as it is.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Makes a new file for writing, for this user alone. It fails if the name is taken.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

/// Opens a file for reading. It refuses a link, and does not wait for the other end of a pipe.
pub fn open_without_following(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}
