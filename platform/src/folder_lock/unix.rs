//! `flock` works on a folder as on any file.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

/// An advisory lock on a folder, held until it is dropped.
pub struct FolderLock(File);

impl FolderLock {
    /// Takes no lock yet.
    pub fn open(folder: &Path) -> io::Result<Self> {
        File::open(folder).map(Self)
    }

    /// Takes the lock alone, if nobody holds it.
    pub fn try_lock(&mut self) -> Result<(), TryLockError> {
        self.0.try_lock()
    }

    /// Shares the lock, and waits while somebody else holds it alone.
    pub fn lock_shared(&mut self) -> io::Result<()> {
        self.0.lock_shared()
    }
}
