//! Sync file descriptors: each stands for one signal operation, and becomes readable when that is done.

use std::ffi::c_int;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

/// The sync file that is already signalled.
pub(crate) const SIGNALED_FILE: c_int = -1;

pub(super) fn is_signaled(file: &OwnedFd) -> bool {
    let mut request = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the pointer is to one local request.
    unsafe { libc::poll(&mut request, 1, 0) > 0 }
}

/// The driver's end of an exported file. Dropping it signals the file, so a lost device leaves nobody waiting.
///
/// Only a kernel driver can make a true sync file. An `eventfd` can be polled, passed on and imported like one.
pub(super) struct Export(OwnedFd);

impl Export {
    /// Gives the application's descriptor too.
    pub fn new() -> io::Result<(Self, OwnedFd)> {
        // SAFETY: the call takes no pointer. With `EFD_SEMAPHORE` a read takes only one from the count.
        let fd = unsafe { libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK | libc::EFD_SEMAPHORE) };
        if fd < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new.
        let file = unsafe { OwnedFd::from_raw_fd(fd) };
        Ok((Self(file.try_clone()?), file))
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        // SAFETY: the call takes no pointer. No reader uses up this count, so the file stays signalled.
        unsafe { libc::eventfd_write(self.0.as_raw_fd(), 1 << 62) };
    }
}
