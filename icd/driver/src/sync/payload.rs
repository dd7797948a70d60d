//! The state behind fences and semaphores: a counter, which may be shared with other processes.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::io;
use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use swrast_platform::Mutex;

use super::monitor;
use super::sync_file::{self, Export, SIGNALED_FILE};
use crate::abi::*;
use crate::device::Device;
use crate::memory::pages::Pages;
use crate::memory::{export_error, import_error};

/// The value of a signalled fence or binary semaphore. An unsignalled one has zero.
pub(super) const SIGNALED: u64 = 1;

/// The longest that exporting a sync file waits for work that is running.
const EXPORT_PATIENCE: Duration = Duration::from_millis(100);

/// The kinds of file descriptor that a payload is shared through.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FileKind {
    /// A reference to the counter.
    Opaque,
    /// A copy of one signal operation, which becomes readable when it is done.
    Sync,
}

enum Counter {
    Private(AtomicU64),
    External(Pages),
    /// The counter follows the file when it is read.
    SyncFile(AtomicU64, OwnedFd),
}

/// What is signalled along with a payload.
enum Follower {
    Point(Point),
    File(Export),
}

struct Payload {
    counter: Counter,
    /// The lock also covers the signal, so that no follower is added just too late.
    followers: Mutex<VecDeque<Follower>>,
}

impl Payload {
    fn new(counter: Counter) -> Arc<Self> {
        Arc::new(Self { counter, followers: Mutex::default() })
    }

    fn private(value: u64) -> Arc<Self> {
        Self::new(Counter::Private(value.into()))
    }

    fn value(&self) -> u64 {
        if let Counter::SyncFile(counter, file) = &self.counter
            && sync_file::is_signaled(file)
        {
            counter.store(SIGNALED, Ordering::Release);
        }
        self.counter().load(Ordering::Acquire)
    }

    fn counter(&self) -> &AtomicU64 {
        match &self.counter {
            Counter::Private(counter) | Counter::SyncFile(counter, _) => counter,
            // SAFETY: the pages are aligned, hold a counter, and are only accessed atomically.
            Counter::External(pages) => unsafe { AtomicU64::from_ptr(pages.address().cast()) },
        }
    }

    /// Raises the counter to `value`, and gives the followers that this signals.
    fn raise(&self, value: u64) -> VecDeque<Follower> {
        let mut followers = self.followers.lock();
        // An export leaves its object unsignalled. A shared payload cannot be replaced to that end, so the signal
        // goes to the file alone.
        if matches!(self.counter, Counter::External(_))
            && let Some(export) = followers.pop_front()
        {
            return [export].into();
        }
        self.counter().fetch_max(value, Ordering::Release);
        std::mem::take(&mut followers)
    }

    /// A sync file for the signal that a binary payload has had, or that is pending.
    fn sync_file(&self) -> io::Result<c_int> {
        let mut followers = self.followers.lock();
        if self.value() == SIGNALED {
            return Ok(SIGNALED_FILE);
        }
        if let Counter::SyncFile(_, file) = &self.counter {
            return Ok(file.try_clone()?.into_raw_fd());
        }
        let (export, file) = Export::new()?;
        followers.push_back(Follower::File(export));
        Ok(file.into_raw_fd())
    }
}

/// A value of one payload, to be signalled or waited for. It outlives its fence or semaphore, and later imports.
#[derive(Clone)]
pub(crate) struct Point {
    payload: Arc<Payload>,
    value: u64,
    /// Whether a wait unsignals the payload, as for a binary semaphore.
    consumed: bool,
}

impl Point {
    /// The most host memory that a point keeps alive.
    pub const BYTES: usize = size_of::<Self>() + size_of::<Payload>() + 2 * size_of::<usize>();

    /// A point that belongs to no fence or semaphore.
    pub fn unreached() -> Self {
        Self { payload: Payload::private(0), value: SIGNALED, consumed: false }
    }

    pub fn is_reached(&self) -> bool {
        self.payload.value() >= self.value
    }

    /// Whether another process could reach the point, which the monitor would not notice.
    pub fn is_external(&self) -> bool {
        !matches!(self.payload.counter, Counter::Private(_))
    }

    /// Whether signalling this point reaches `other`.
    pub fn reaches(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.payload, &other.payload) && self.value >= other.value
    }

    pub fn signal(&self) {
        for follower in self.payload.raise(self.value) {
            match follower {
                Follower::Point(point) => point.signal(),
                Follower::File(export) => drop(export),
            }
        }
        monitor::notify();
    }

    /// Signals `next` as soon as this point, which is one of [`Point::unreached`], is reached.
    pub fn then_signal(&self, next: Self) {
        let mut followers = self.payload.followers.lock();
        if self.is_reached() {
            drop(followers);
            next.signal();
        } else {
            followers.push_back(Follower::Point(next));
        }
    }

    /// Unsignals a binary payload.
    pub fn reset(&self) {
        self.payload.counter().store(0, Ordering::Release);
    }

    /// Ends a queue's wait for the point, which has been reached.
    pub fn consume(&self) {
        if self.consumed {
            self.reset();
        }
    }
}

/// An object's permanent payload, and the temporary one that hides it.
pub(super) struct Payloads(Mutex<(Arc<Payload>, Option<Arc<Payload>>)>);

impl Payloads {
    pub fn new(value: u64, exportable: bool) -> Result<Self> {
        let payload = if exportable {
            let pages = Pages::shareable(size_of::<AtomicU64>());
            let pages = pages.map_err(|error| Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, error))?;
            Payload::new(Counter::External(pages))
        } else {
            Payload::private(0)
        };
        payload.counter().store(value, Ordering::Release);
        Ok(Self(Mutex::new((payload, None))))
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
    ///
    /// The wait takes a private payload away with it. The object is then unsignalled at once, and its next signal
    /// cannot be mixed up with the one that is still pending, however far behind the queue is.
    pub fn consuming_point(&self) -> Point {
        let (permanent, temporary) = &mut *self.0.lock();
        let payload = temporary.take().unwrap_or_else(|| match permanent.counter {
            Counter::External(_) => Arc::clone(permanent),
            _ => std::mem::replace(permanent, Payload::private(0)),
        });
        Point { payload, value: SIGNALED, consumed: true }
    }

    /// Restores the permanent payload and unsignals it.
    pub fn reset(&self) {
        self.0.lock().1 = None;
        self.current().counter().store(0, Ordering::Release);
    }

    /// A sync file takes the signal with it, done or pending, as a wait for a semaphore would.
    pub fn export(&self, device: &Device, kind: FileKind) -> Result<c_int> {
        let payload = self.current();
        if kind == FileKind::Sync {
            // A kernel driver accepts the file for a signal that is done, but not our stand-in for a pending one. So
            // work that is running gets a moment to end. A lost device signals the file, and is no error here.
            let _ = device.wait_until(EXPORT_PATIENCE, || payload.value() == SIGNALED || device.is_stalled());
            let file = payload.sync_file().map_err(export_error)?;
            let taken = self.consuming_point();
            if file == SIGNALED_FILE && taken.is_external() {
                taken.consume();
            }
            return Ok(file);
        }
        match &payload.counter {
            Counter::External(pages) => pages.export().map_err(export_error),
            _ => Err(export_error(io::ErrorKind::Unsupported.into())),
        }
    }

    /// # Safety
    /// The caller owns `fd`, and gives it up on success.
    pub unsafe fn import(&self, fd: c_int, kind: FileKind, temporary: bool) -> Result<()> {
        // SAFETY: the same contract, and `fcntl` shows that the descriptor is open.
        let counter = unsafe {
            match kind {
                FileKind::Opaque => Counter::External(Pages::import(fd, size_of::<AtomicU64>()).map_err(import_error)?),
                FileKind::Sync if fd == SIGNALED_FILE => Counter::Private(SIGNALED.into()),
                FileKind::Sync if libc::fcntl(fd, libc::F_GETFD) < 0 => {
                    return Err(import_error(io::Error::last_os_error()));
                }
                FileKind::Sync => Counter::SyncFile(AtomicU64::default(), OwnedFd::from_raw_fd(fd)),
            }
        };
        let (payload, mut payloads) = (Payload::new(counter), self.0.lock());
        if temporary {
            payloads.1 = Some(payload);
        } else {
            *payloads = (payload, None);
        }
        Ok(())
    }
}
