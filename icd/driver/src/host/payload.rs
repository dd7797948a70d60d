//! The state behind fences and semaphores: a counter, which may be shared with other processes.
//!
//! A signal releases and a look acquires. So whoever finds a value reached sees all that the signalling thread has
//! written or has acquired, mapped memory included.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use swrast_platform::external::{RawHandle, SyncFile, SyncSignal};
use swrast_platform::memory::Pages;
use swrast_platform::{Mutex, sanitizer};

use super::monitor;

/// The value of a signalled fence or binary semaphore. An unsignalled one has zero.
pub(crate) const SIGNALED: u64 = 1;

enum Counter {
    Private(AtomicU64),
    External(Pages),
    /// The counter follows the file when it is read.
    SyncFile(AtomicU64, SyncFile),
}

/// What is signalled along with a payload.
enum Follower {
    Point(Point),
    File(SyncSignal),
}

/// A counter that only rises, until it is reset.
pub(crate) struct Payload {
    counter: Counter,
    /// The lock also covers the signal, so that no follower is added just too late.
    followers: Mutex<VecDeque<Follower>>,
}

impl Payload {
    fn new(counter: Counter) -> Arc<Self> {
        if !matches!(counter, Counter::Private(_)) {
            sanitizer::stop_showing();
        }
        Arc::new(Self { counter, followers: Mutex::default() })
    }

    /// A counter of this process alone.
    pub fn private(value: u64) -> Arc<Self> {
        Self::new(Counter::Private(value.into()))
    }

    /// A counter that can be exported.
    pub fn shareable(value: u64) -> io::Result<Arc<Self>> {
        let payload = Self::new(Counter::External(Pages::shareable(size_of::<AtomicU64>())?));
        // Relaxed: no other thread has the payload yet.
        payload.counter().store(value, Ordering::Relaxed);
        Ok(payload)
    }

    /// The counter that [`Self::export`] made a descriptor for.
    ///
    /// # Safety
    /// The caller owns `fd`, and gives it up on success.
    pub unsafe fn import(fd: RawHandle) -> io::Result<Arc<Self>> {
        // SAFETY: the caller owns the descriptor, and gives it up if the mapping succeeds.
        Ok(Self::new(Counter::External(unsafe { Pages::import(fd, size_of::<AtomicU64>()) }?)))
    }

    /// A binary payload that is signalled when the sync file is.
    ///
    /// # Safety
    /// The caller owns `fd`, and gives it up on success.
    pub unsafe fn import_sync_file(fd: RawHandle) -> io::Result<Arc<Self>> {
        if fd == SyncFile::SIGNALED {
            return Ok(Self::private(SIGNALED));
        }
        // SAFETY: the caller owns the descriptor, and nothing fails after it has been taken.
        Ok(Self::new(Counter::SyncFile(AtomicU64::default(), unsafe { SyncFile::import(fd) }?)))
    }

    /// A new descriptor for a shared counter, which the caller owns.
    pub fn export(&self) -> io::Result<RawHandle> {
        match &self.counter {
            Counter::External(pages) => pages.export(),
            _ => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    /// Whether other processes may have the same counter.
    pub fn is_shared(&self) -> bool {
        matches!(self.counter, Counter::External(_))
    }

    /// Releases like a signal, since an application may also wait for an event to be reset.
    pub fn reset(&self) {
        sanitizer::release(self.identity());
        self.counter().store(0, Ordering::Release);
    }

    pub fn value(&self) -> u64 {
        if let Counter::SyncFile(counter, file) = &self.counter
            && file.is_signaled()
        {
            // Release: it passes on what the look at the file has acquired.
            counter.store(SIGNALED, Ordering::Release);
        }
        let value = self.counter().load(Ordering::Acquire);
        sanitizer::acquire(self.identity());
        value
    }

    /// What ThreadSanitizer knows the counter by. Two imports of one counter have two addresses, so all external ones
    /// go by the same name.
    fn identity(&self) -> &AtomicU64 {
        static EXTERNAL: AtomicU64 = AtomicU64::new(0);
        if let Counter::Private(counter) = &self.counter { counter } else { &EXTERNAL }
    }

    fn counter(&self) -> &AtomicU64 {
        match &self.counter {
            Counter::Private(counter) | Counter::SyncFile(counter, _) => counter,
            // SAFETY: `shareable` and `import` map a whole aligned counter, which lives as long as `self`. Every process
            // accesses it only atomically.
            Counter::External(pages) => unsafe { AtomicU64::from_ptr(pages.address().cast()) },
        }
    }

    /// Raises the counter to `value`, and gives the followers that this signals.
    fn raise(&self, value: u64) -> VecDeque<Follower> {
        sanitizer::release(self.identity());
        let mut followers = self.followers.lock();
        // An export leaves its object unsignalled. A shared payload cannot be replaced to that end, so the signal
        // goes to the file alone.
        if self.is_shared()
            && let Some(export) = followers.pop_front()
        {
            return [export].into();
        }
        // As a read-modify-write, it also carries the releases of earlier signals to those who read a later value.
        // `fetch_max` would do the same, but an instrumented build does not show that to ThreadSanitizer.
        self.counter().update(Ordering::Release, Ordering::Relaxed, |reached| reached.max(value));
        std::mem::take(&mut followers)
    }

    /// A sync file for the signal that a binary payload has had, or that is pending.
    pub fn sync_file(&self) -> io::Result<RawHandle> {
        let mut followers = self.followers.lock();
        if self.value() == SIGNALED {
            return Ok(SyncFile::SIGNALED);
        }
        if let Counter::SyncFile(_, file) = &self.counter {
            return file.export();
        }
        sanitizer::stop_showing();
        let (export, file) = SyncSignal::new()?;
        followers.push_back(Follower::File(export));
        Ok(file)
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

    pub fn new(payload: Arc<Payload>, value: u64) -> Self {
        Self { payload, value, consumed: false }
    }

    /// The point of a wait that unsignals a binary payload.
    pub fn consuming(payload: Arc<Payload>) -> Self {
        Self { payload, value: SIGNALED, consumed: true }
    }

    /// A point that belongs to no fence or semaphore.
    pub fn unreached() -> Self {
        Self::new(Payload::private(0), SIGNALED)
    }

    /// Such a point, which the calling thread has signalled.
    pub fn reached() -> Self {
        let point = Self::unreached();
        point.signal();
        point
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
                // Dropping it signals the file.
                Follower::File(_export) => {}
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
        self.payload.reset();
    }

    /// Ends a queue's wait for the point, which has been reached.
    pub fn consume(&self) {
        if self.consumed {
            self.reset();
        }
    }
}
