//! Windows locks only the bytes of files, so the sharing modes of a folder's handles stand in.
//!
//! Each holder has the folder open for writing, which programs that merely list it or work in it do not. One that is
//! alone does not share that right.

use std::fs::{File, TryLockError};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use windows_sys::Win32::Foundation::ERROR_SHARING_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ADD_FILE, FILE_FLAG_BACKUP_SEMANTICS, FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE,
};

/// No call waits for a sharing mode to change, so the wait polls. It is bounded, as any program may refuse to share.
const POLLS: u32 = 1000;
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// An advisory lock on a folder, held until it is dropped.
pub struct FolderLock {
    folder: PathBuf,
    held: Option<File>,
}

impl FolderLock {
    /// Takes no lock yet.
    pub fn open(folder: &Path) -> io::Result<Self> {
        Ok(Self { folder: std::path::absolute(folder)?, held: None })
    }

    /// Takes the lock alone, if nobody holds it.
    pub fn try_lock(&mut self) -> Result<(), TryLockError> {
        self.reopen(FILE_SHARE_READ | FILE_SHARE_DELETE)
    }

    /// Shares the lock, and waits while somebody else holds it alone.
    pub fn lock_shared(&mut self) -> io::Result<()> {
        for _ in 0..POLLS {
            match self.reopen(FILE_SHARE_READ | FILE_SHARE_DELETE | FILE_SHARE_WRITE) {
                Err(TryLockError::WouldBlock) => std::thread::sleep(POLL_INTERVAL),
                outcome => return Ok(outcome?),
            }
        }
        Err(io::ErrorKind::TimedOut.into())
    }

    fn reopen(&mut self, shared_rights: u32) -> Result<(), TryLockError> {
        // The earlier handle would be in the new one's way.
        self.held = None;
        let mut options = File::options();
        // Only with this flag does a folder open.
        options.custom_flags(FILE_FLAG_BACKUP_SEMANTICS).access_mode(FILE_ADD_FILE).share_mode(shared_rights);
        self.held = Some(options.open(&self.folder).map_err(|error| match error.raw_os_error() {
            Some(code) if code as u32 == ERROR_SHARING_VIOLATION => TryLockError::WouldBlock,
            _ => TryLockError::Error(error),
        })?);
        Ok(())
    }
}
