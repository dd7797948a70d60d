//! Which payload a fence or semaphore has, and how waits, exports and imports change that.

use std::sync::Arc;
use std::time::Duration;

use swrast_platform::Mutex;
use swrast_platform::external::{RawHandle, SyncFile};

use crate::abi::*;
use crate::device::Device;
use crate::host::payload::{Payload, Point, SIGNALED};
use crate::object::memory::{export_error, import_error};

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

/// The payloads of one object.
pub(super) struct Payloads(Mutex<Installed>);

struct Installed {
    permanent: Arc<Payload>,
    /// A temporary import, which hides the permanent payload until the next wait or reset.
    temporary: Option<Arc<Payload>>,
}

impl Payloads {
    pub fn new(value: u64, exportable: bool) -> Result<Self> {
        let permanent = if exportable {
            Payload::shareable(value).map_err(|error| Error::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, error))?
        } else {
            Payload::private(value)
        };
        Ok(Self(Mutex::new(Installed { permanent, temporary: None })))
    }

    fn current(&self) -> Arc<Payload> {
        let Installed { permanent, temporary } = &*self.0.lock();
        Arc::clone(temporary.as_ref().unwrap_or(permanent))
    }

    pub fn value(&self) -> u64 {
        self.current().value()
    }

    pub fn point(&self, value: u64) -> Point {
        Point::new(self.current(), value)
    }

    /// The point of a wait for a binary semaphore, which also restores the permanent payload.
    ///
    /// The wait takes a private payload away with it. The object is then unsignalled at once, and its next signal
    /// cannot be mixed up with the one that is still pending, however far behind the queue is.
    pub fn consuming_point(&self) -> Point {
        let Installed { permanent, temporary } = &mut *self.0.lock();
        Point::consuming(match temporary.take() {
            Some(imported) => imported,
            // Other processes know this very counter, so it has to stay.
            None if permanent.is_shared() => Arc::clone(permanent),
            None => std::mem::replace(permanent, Payload::private(0)),
        })
    }

    /// Restores the permanent payload and unsignals it, as `vkResetFences` must.
    pub fn reset(&self) {
        let mut installed = self.0.lock();
        installed.temporary = None;
        installed.permanent.reset();
    }

    pub fn export(&self, device: &Device, kind: FileKind) -> Result<RawHandle> {
        match kind {
            FileKind::Opaque => self.current().export().map_err(export_error),
            FileKind::Sync => self.export_sync_file(device),
        }
    }

    /// A sync file has "copy transference": it takes the signal with it, done or pending, as a wait would.
    fn export_sync_file(&self, device: &Device) -> Result<RawHandle> {
        let payload = self.current();
        // A kernel driver accepts the file for a signal that is done, but not our stand-in for a pending one. So
        // work that is running gets a moment to end. A lost device signals the file, and is no error here.
        let _ = device.wait_until(EXPORT_PATIENCE, || payload.value() == SIGNALED || device.is_stalled());
        let file = payload.sync_file().map_err(export_error)?;
        // A payload that stays with the object has to be unsignalled here. A pending signal never reaches it.
        let taken = self.consuming_point();
        if file == SyncFile::SIGNALED && taken.is_external() {
            taken.consume();
        }
        Ok(file)
    }

    /// # Safety
    /// The caller owns `fd`, and gives it up on success.
    pub unsafe fn import(&self, fd: RawHandle, kind: FileKind, temporary: bool) -> Result<()> {
        // SAFETY: the caller owns the descriptor, and nothing can fail once either import has taken it.
        let imported = unsafe {
            match kind {
                FileKind::Opaque => Payload::import(fd),
                FileKind::Sync => Payload::import_sync_file(fd),
            }
        };
        let (payload, mut installed) = (imported.map_err(import_error)?, self.0.lock());
        if temporary {
            installed.temporary = Some(payload);
        } else {
            *installed = Installed { permanent: payload, temporary: None };
        }
        Ok(())
    }
}
