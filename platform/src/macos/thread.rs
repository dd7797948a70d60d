//! How the system's tools know a thread.

use std::ffi::CStr;

/// The calling thread's number, as debuggers and profilers show it. The system counts all threads since it started.
pub fn id() -> u32 {
    let mut id = 0;
    // SAFETY: the thread is alive, and the call writes only to the local.
    unsafe { libc::pthread_threadid_np(libc::pthread_self(), &mut id) };
    id as u32
}

/// The calling thread's name, even if the application gave it.
pub fn name() -> Option<String> {
    /// `MAXTHREADNAMESIZE`
    const MOST_BYTES: usize = 64;
    let mut name = [0u8; MOST_BYTES];
    // SAFETY: the thread is alive, and the call writes at most the given number of bytes.
    unsafe { libc::pthread_getname_np(libc::pthread_self(), name.as_mut_ptr().cast(), MOST_BYTES) };
    let name = CStr::from_bytes_until_nul(&name).ok()?;
    (!name.is_empty()).then(|| name.to_string_lossy().into_owned())
}
