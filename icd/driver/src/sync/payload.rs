//! The state behind fences and semaphores: a counter, which may be shared with other processes.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::monitor;
use crate::abi::*;
use crate::memory::pages::Pages;
use crate::memory::{export_error, import_error};

/// The value of a signalled fence or binary semaphore. An unsignalled one has zero.
pub(super) const SIGNALED: u64 = 1;

enum Payload {
    Private(AtomicU64),
    External(Pages),
}

impl Payload {
    fn counter(&self) -> &AtomicU64 {
        match self {
            Self::Private(counter) => counter,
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
        self.payload.counter().load(Ordering::Acquire) >= self.value
    }

    /// Whether another process could reach the point, which the monitor would not notice.
    pub fn is_external(&self) -> bool {
        matches!(*self.payload, Payload::External(_))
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
        self.current().counter().load(Ordering::Acquire)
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

    pub fn export(&self) -> Result<c_int> {
        match &*self.current() {
            Payload::External(pages) => pages.export().map_err(export_error),
            Payload::Private(_) => Err(export_error(std::io::ErrorKind::Unsupported.into())),
        }
    }

    /// # Safety
    /// The caller owns `fd`, and gives it up on success.
    pub unsafe fn import(&self, fd: c_int, temporary: bool) -> Result<()> {
        // SAFETY: the same contract.
        let pages = unsafe { Pages::import(fd, size_of::<AtomicU64>()) }.map_err(import_error)?;
        let (payload, mut payloads) = (Arc::new(Payload::External(pages)), self.0.lock());
        if temporary {
            payloads.1 = Some(payload);
        } else {
            *payloads = (payload, None);
        }
        Ok(())
    }
}
