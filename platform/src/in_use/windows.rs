//! Windows enforces its locks: nobody can write the bytes under a shared one. So the lock is on a byte that no file has.

use std::fs::{File, TryLockError};
use std::io;
use std::os::windows::io::AsRawHandle;

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFile,
};
use windows_sys::Win32::System::IO::{OVERLAPPED, OVERLAPPED_0, OVERLAPPED_0_0};

/// The upper half of the byte's offset, which is 2^62.
const OFFSET_HIGH: u32 = 1 << 30;

pub fn try_lock_shared(file: &File) -> Result<(), TryLockError> {
    try_lock(file, 0)
}

/// Takes the lock alone for a moment.
pub fn probe(file: &File) -> Result<(), TryLockError> {
    try_lock(file, LOCKFILE_EXCLUSIVE_LOCK)?;
    // SAFETY: the handle is open. Closing it would unlock the byte too, but only when the system gets round to it.
    unsafe { UnlockFile(file.as_raw_handle(), 0, OFFSET_HIGH, 1, 0) };
    Ok(())
}

fn try_lock(file: &File, kind: u32) -> Result<(), TryLockError> {
    let offset = OVERLAPPED_0 { Anonymous: OVERLAPPED_0_0 { Offset: 0, OffsetHigh: OFFSET_HIGH } };
    let mut request = OVERLAPPED { Anonymous: offset, ..Default::default() };
    // SAFETY: the handle is open, and the call does not wait, so it has done with the request when it returns.
    if unsafe { LockFileEx(file.as_raw_handle(), kind | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &mut request) } != 0 {
        return Ok(());
    }
    let error = io::Error::last_os_error();
    let is_held = error.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32);
    Err(if is_held { TryLockError::WouldBlock } else { TryLockError::Error(error) })
}
