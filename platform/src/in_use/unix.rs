//! `flock` is only advice.

use std::fs::{File, TryLockError};

pub fn try_lock_shared(file: &File) -> Result<(), TryLockError> {
    file.try_lock_shared()
}

/// Takes the lock alone for a moment.
pub fn probe(file: &File) -> Result<(), TryLockError> {
    file.try_lock()?;
    // Closing the file would leave it locked if a child has been forked meanwhile.
    file.unlock().map_err(TryLockError::Error)
}
