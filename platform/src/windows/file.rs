//! Files and folders that only their user can write.

use std::fs::{self, File};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

use windows_sys::Win32::Storage::FileSystem::{
    CreateDirectoryW, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, READ_CONTROL,
};

use super::access::{self, Descriptor, check};
use super::text::wide;

/// Whether a file belongs to this user, and nobody else but the administrators may write to it.
pub fn is_private(file: &File) -> bool {
    access::is_private(file).unwrap_or(false)
}

/// The same for a folder.
pub fn is_private_folder(path: &Path) -> bool {
    // Only with this flag does a folder open.
    let folder = File::options().access_mode(READ_CONTROL).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path);
    folder.is_ok_and(|folder| is_private(&folder))
}

/// Makes a folder for this user alone, and its missing parents. One that exists stays as it is.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    create_new_folder(path).or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })
}

fn create_new_folder(path: &Path) -> io::Result<()> {
    let (path, rights) = (std::path::absolute(path)?, Descriptor::private()?);
    let (parent, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(parent)?;
    // The canonical form is not limited to 260 characters.
    let path = wide(parent.canonicalize()?.join(name));
    // SAFETY: the path ends in a zero, and the descriptor outlives the call.
    check(unsafe { CreateDirectoryW(path.as_ptr(), &rights.attributes()) })
}

/// Makes a new file for writing in a private folder, whose rights it inherits. It fails if the name is taken.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

/// Opens a file for reading, and refuses a link. Others can still replace or remove the file meanwhile.
pub fn open_without_following(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).open(path)?;
    if file.metadata()?.is_symlink() { Err(io::Error::other("it is a link")) } else { Ok(file) }
}

#[test]
fn a_folder_that_everybody_can_write_is_not_private_but_one_made_inside_it_is() {
    use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, SetFileSecurityW};
    let root = tempfile::tempdir().unwrap();
    let (shared, own) = (root.path().join("shared"), root.path().join("shared/dé jà/own"));
    fs::create_dir(&shared).unwrap();
    let for_everybody = Descriptor::parse("D:P(A;OICI;FA;;;WD)").unwrap();
    let rights = for_everybody.attributes().lpSecurityDescriptor;
    // SAFETY: the path ends in a zero, and the descriptor outlives the call.
    check(unsafe { SetFileSecurityW(wide(&shared).as_ptr(), DACL_SECURITY_INFORMATION, rights) }).unwrap();
    create_private_folder(&shared).unwrap();
    assert!(!is_private_folder(&shared));
    create_private_folder(&own).unwrap();
    assert!(is_private_folder(&own));
    drop(create_private(&own.join("file")).unwrap());
    assert!(is_private(&open_without_following(&own.join("file")).unwrap()));
}
