//! A lock on a folder, which leaves no file in it and ends with its process.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod native;

pub use native::FolderLock;

#[test]
fn nobody_is_alone_while_another_shares_the_lock_and_files_can_still_be_renamed() {
    let folder = tempfile::tempdir().unwrap();
    let [mut first, mut second] = [(); 2].map(|()| FolderLock::open(folder.path()).unwrap());
    first.try_lock().unwrap();
    std::fs::write(folder.path().join("draft"), "").unwrap();
    first.lock_shared().unwrap();
    assert!(matches!(second.try_lock(), Err(std::fs::TryLockError::WouldBlock)));
    second.lock_shared().unwrap();
    std::fs::rename(folder.path().join("draft"), folder.path().join("final")).unwrap();
    drop((first, second));
    FolderLock::open(folder.path()).unwrap().try_lock().unwrap();
}
