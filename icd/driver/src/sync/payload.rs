//! The state behind fences and semaphores: a counter, which may be shared with other processes.

use std::ffi::c_int;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use swrast_pool::Mutex;

use super::monitor;
use crate::abi::*;
use crate::device::Device;
use crate::memory::pages::Pages;
use crate::memory::{export_error, import_error};

/// The value of a signalled fence or binary semaphore. An unsignalled one has zero.
pub(super) const SIGNALED: u64 = 1;

/// The sync file that is already signalled.
const SIGNALED_FILE: c_int = -1;

/// The kinds of file descriptor that a payload is shared through.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FileKind {
    /// A reference to the counter.
    Opaque,
    /// A copy of one signal operation, which becomes readable when it is done.
    Sync,
}

enum Payload {
    Private(AtomicU64),
    External(Pages),
    /// The counter follows the file when it is read.
    SyncFile(AtomicU64, OwnedFd),
}

impl Payload {
    fn value(&self) -> u64 {
        if let Self::SyncFile(counter, file) = self {
            let mut request = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
            // SAFETY: the pointer is to one local request.
            if unsafe { libc::poll(&mut request, 1, 0) } > 0 {
                counter.store(SIGNALED, Ordering::Release);
            }
        }
        self.counter().load(Ordering::Acquire)
    }

    fn counter(&self) -> &AtomicU64 {
        match self {
            Self::Private(counter) | Self::SyncFile(counter, _) => counter,
            // SAFETY: the pages are aligned, hold a counter, and are only accessed atomically.
            Self::External(pages) => unsafe { AtomicU64::from_ptr(pages.address().cast()) },
        }
    }
}

/// A value of one payload, to be signalled or waited for. It outlives its fence or semaphore, and later imports.
pub(crate) struct Point {
    payload: Arc<Payload>,
    value: u64,
    /// Whether a wait unsignals the payload, as for a binary semaphore.
    consumed: bool,
}

impl Point {
    pub fn is_reached(&self) -> bool {
        self.payload.value() >= self.value
    }

    /// Whether another process could reach the point, which the monitor would not notice.
    pub fn is_external(&self) -> bool {
        !matches!(*self.payload, Payload::Private(_))
    }

    /// Whether signalling this point reaches `other`.
    pub fn reaches(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.payload, &other.payload) && self.value >= other.value
    }

    pub fn signal(&self) {
        self.payload.counter().fetch_max(self.value, Ordering::Release);
        monitor::notify();
    }

    /// Ends a queue's wait for the point, which has been reached.
    pub fn consume(&self) {
        if self.consumed {
            self.payload.counter().store(0, Ordering::Relaxed);
        }
    }
}

/// An object's permanent payload, and the temporary one that hides it.
pub(super) struct Payloads(Mutex<(Arc<Payload>, Option<Arc<Payload>>)>);

impl Payloads {
    pub fn new(value: u64, exportable: bool) -> Result<Self> {
        let payload = if exportable {
            let pages = Pages::shareable(size_of::<AtomicU64>());
            Payload::External(pages.map_err(|error| Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, error))?)
        } else {
            Payload::Private(AtomicU64::default())
        };
        payload.counter().store(value, Ordering::Release);
        Ok(Self(Mutex::new((Arc::new(payload), None))))
    }

    fn current(&self) -> Arc<Payload> {
        let (permanent, temporary) = &*self.0.lock();
        Arc::clone(temporary.as_ref().unwrap_or(permanent))
    }

    pub fn value(&self) -> u64 {
        self.current().value()
    }

    pub fn point(&self, value: u64) -> Point {
        Point { payload: self.current(), value, consumed: false }
    }

    /// The point of a wait for a binary semaphore, which also restores the permanent payload.
    pub fn consuming_point(&self) -> Point {
        let (permanent, temporary) = &mut *self.0.lock();
        Point { payload: temporary.take().unwrap_or_else(|| Arc::clone(permanent)), value: SIGNALED, consumed: true }
    }

    /// Restores the permanent payload and unsignals it.
    pub fn reset(&self) {
        self.0.lock().1 = None;
        self.current().counter().store(0, Ordering::Release);
    }

    /// Only a kernel driver can make a sync file, so that export waits for the signal, which has been submitted.
    pub fn export(&self, device: &Device, kind: FileKind) -> Result<c_int> {
        if kind == FileKind::Sync {
            let point = self.consuming_point();
            let _ = device.wait_for(std::slice::from_ref(&point), true, u64::MAX)?;
            point.consume();
            return Ok(SIGNALED_FILE);
        }
        match &*self.current() {
            Payload::External(pages) => pages.export().map_err(export_error),
            _ => Err(export_error(std::io::ErrorKind::Unsupported.into())),
        }
    }

    /// # Safety
    /// The caller owns `fd`, and gives it up on success.
    pub unsafe fn import(&self, fd: c_int, kind: FileKind, temporary: bool) -> Result<()> {
        // SAFETY: the same contract, and `fcntl` shows that the descriptor is open.
        let payload = unsafe {
            match kind {
                FileKind::Opaque => Payload::External(Pages::import(fd, size_of::<AtomicU64>()).map_err(import_error)?),
                FileKind::Sync if fd == SIGNALED_FILE => Payload::Private(SIGNALED.into()),
                FileKind::Sync if libc::fcntl(fd, libc::F_GETFD) < 0 => {
                    return Err(import_error(std::io::Error::last_os_error()));
                }
                FileKind::Sync => Payload::SyncFile(AtomicU64::default(), OwnedFd::from_raw_fd(fd)),
            }
        };
        let (payload, mut payloads) = (Arc::new(payload), self.0.lock());
        if temporary {
            payloads.1 = Some(payload);
        } else {
            *payloads = (payload, None);
        }
        Ok(())
    }
}
