//! The process's standard error and its forks.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;

/// Writes to standard error without the standard library's lock, which a forked child could inherit while it is held.
pub fn write_to_stderr(bytes: &[u8]) -> io::Result<()> {
    match io::stderr().as_fd().try_clone_to_owned() {
        Ok(copy) => File::from(copy).write_all(bytes),
        // The process has run out of descriptors, which may be the very thing to report.
        Err(_) => io::stderr().write_all(bytes),
    }
}

/// Reverses [`OsStr::as_encoded_bytes`], for bytes from a file that may hold anything.
pub fn os_string_from_bytes(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).to_owned()
}

/// Has the handlers called around every `fork`, for the rest of the process's life.
///
/// # Safety
/// They do only what a signal handler may do.
pub unsafe fn on_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: the handlers are safe in a child that has lost its threads, and the library is never unmapped.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}
