//! Sync file descriptors: each stands for one signal operation, and becomes readable when that is done.
//!
//! The kernel reads an `eventfd`'s count without a lock, so the two ends bring their own fences: all that was written
//! before the signal is visible to whoever finds the file signalled.

use std::io;
use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd};
use std::sync::atomic::{Ordering, fence};

use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};

use super::shared_file::RawHandle;

/// The waiting end of a signal operation.
pub struct SyncFile(OwnedFd);

impl SyncFile {
    /// The handle that stands for a signal that is already done.
    pub const SIGNALED: RawHandle = -1;

    /// Takes a handle over. A failure leaves it alone.
    ///
    /// # Safety
    /// The caller owns `handle`, if it is open, and gives it up on success.
    pub unsafe fn import(handle: RawHandle) -> io::Result<Self> {
        // SAFETY: the call takes no pointer, and fails for a number that is no descriptor.
        if unsafe { libc::fcntl(handle, libc::F_GETFD) } < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is open, and the caller gives it up.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(handle) }))
    }

    /// A new handle for the same signal, which the caller owns.
    pub fn export(&self) -> io::Result<RawHandle> {
        Ok(self.0.try_clone()?.into_raw_fd())
    }

    /// Whether the signal is done. It does not wait.
    pub fn is_signaled(&self) -> bool {
        let ready = poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&Timespec::default()));
        fence(Ordering::Acquire);
        ready.is_ok_and(|count| count > 0)
    }
}

/// The signalling end. Dropping it signals the file, so a lost device leaves nobody waiting.
///
/// Only a kernel driver can make a true sync file. An `eventfd` can be polled, passed on and imported like one.
pub struct SyncSignal(OwnedFd);

impl SyncSignal {
    /// Gives a handle for the waiting end too, which the caller owns.
    pub fn new() -> io::Result<(Self, RawHandle)> {
        // With `SEMAPHORE` a read takes only one from the count.
        let file = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK | EventfdFlags::SEMAPHORE)?;
        Ok((Self(file.try_clone()?), file.into_raw_fd()))
    }
}

impl Drop for SyncSignal {
    fn drop(&mut self) {
        fence(Ordering::Release);
        // No reader uses up this count, so the file stays signalled. The write fails only if the count is higher yet.
        let _ = rustix::io::write(&self.0, &(1u64 << 62).to_ne_bytes());
    }
}
