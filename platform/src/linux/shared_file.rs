//! Memory that other processes can map, and the descriptors that carry it.

use std::fs::File;
use std::io;
use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd, RawFd};

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

use super::signals::grow_file;

/// What the application holds for an exported object.
pub type RawHandle = RawFd;

/// A file of `size` zeros that exists only in memory. `name` shows in the system's tools.
pub fn shared_file(name: &str, size: usize) -> io::Result<File> {
    let file = File::from(memfd_create(name, MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
    grow_file(|| file.set_len(size as u64))?;
    // Another owner who cut the file would make accesses to our mapping of it fault.
    fcntl_add_seals(&file, SealFlags::SHRINK)?;
    Ok(file)
}

/// A new handle for a file, which the caller owns.
pub fn export(file: &File) -> io::Result<RawHandle> {
    Ok(file.try_clone()?.into_raw_fd())
}

/// Runs `import` on the file behind a handle. The handle is closed on success and only then, as Vulkan's imports ask.
///
/// # Safety
/// The caller owns `handle`, if it is open, and gives it up on success.
pub unsafe fn import<T>(handle: RawHandle, import: impl FnOnce(File) -> io::Result<T>) -> io::Result<T> {
    // The import gets a copy, so that a failure leaves the handle open. Copying also shows that it is open at all.
    // SAFETY: the call takes no pointer, and fails for a number that is no descriptor.
    let copy = unsafe { libc::fcntl(handle, libc::F_DUPFD_CLOEXEC, 0) };
    if copy < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the copy is new, so nobody else owns it.
    let imported = import(unsafe { File::from_raw_fd(copy) })?;
    // SAFETY: the handle is open, and the caller gives it up now that the import has succeeded.
    drop(unsafe { OwnedFd::from_raw_fd(handle) });
    Ok(imported)
}
