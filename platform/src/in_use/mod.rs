//! Marks a file as in use, in a way that keeps nobody from reading or writing it.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod native;

use std::fs::{File, TryLockError};
use std::path::Path;

/// Marks a file that is open for reading until it is closed, however the process ends. Any number of marks can be on one
/// file. Gives whether that has worked.
pub fn mark(file: &File) -> bool {
    native::try_lock_shared(file).is_ok()
}

/// Whether there is a mark on the file.
pub fn is_marked(path: &Path) -> bool {
    let file = File::options().read(true).append(true).open(path);
    file.is_ok_and(|file| matches!(native::probe(&file), Err(TryLockError::WouldBlock)))
}

#[test]
fn a_file_is_marked_until_its_last_user_closes_it_and_can_be_written_meanwhile() {
    use std::io::Write;

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("log");
    let open = || File::options().read(true).create(true).append(true).open(&path).unwrap();
    let [first, second] = [open(), open()];
    assert!(!is_marked(&path));
    assert!(mark(&first) && mark(&second));
    open().write_all(b"line").unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), b"line");
    drop(first);
    assert!(is_marked(&path));
    drop(second);
    assert!(!is_marked(&path));
}
