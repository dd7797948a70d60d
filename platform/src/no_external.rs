//! Stands for the `external` module on systems that have no file descriptors for memory and signals. Nothing can be
//! made or imported, so the types have no values.

use std::ffi::c_int;
use std::fs::File;
use std::io;

/// Whether objects can be exported and imported as file descriptors.
pub const IS_SUPPORTED: bool = false;

/// What Vulkan's structures hold for a file descriptor.
pub type RawHandle = c_int;

fn unsupported<T>() -> io::Result<T> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "this system shares no objects through file descriptors"))
}

/// Always fails.
pub fn shared_file(_name: &str, _size: usize) -> io::Result<File> {
    unsupported()
}

pub(crate) fn export(_file: &File) -> io::Result<RawHandle> {
    unsupported()
}

pub(crate) unsafe fn import<T>(_handle: RawHandle, _import: impl FnOnce(File) -> io::Result<T>) -> io::Result<T> {
    unsupported()
}

/// The waiting end of a signal operation.
pub enum SyncFile {}

impl SyncFile {
    /// The handle that stands for a signal that is already done.
    pub const SIGNALED: RawHandle = -1;

    /// Always fails.
    ///
    /// # Safety
    /// Nothing is required here.
    pub unsafe fn import(_handle: RawHandle) -> io::Result<Self> {
        unsupported()
    }

    /// A new handle for the same signal.
    pub fn export(&self) -> io::Result<RawHandle> {
        match *self {}
    }

    /// Whether the signal is done.
    pub fn is_signaled(&self) -> bool {
        match *self {}
    }
}

/// The signalling end.
pub enum SyncSignal {}

impl SyncSignal {
    /// Always fails.
    pub fn new() -> io::Result<(Self, RawHandle)> {
        unsupported()
    }
}
