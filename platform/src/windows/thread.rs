//! How the system's tools know a thread.

use windows_sys::Win32::System::Threading::{GetCurrentThread, GetCurrentThreadId, GetThreadDescription};

/// The calling thread's number, as debuggers and profilers show it.
pub fn id() -> u32 {
    // SAFETY: the call takes no pointer.
    unsafe { GetCurrentThreadId() }
}

/// The calling thread's name, even if the application gave it.
pub fn name() -> Option<String> {
    let mut text = std::ptr::null_mut();
    // SAFETY: on success the call leaves a string that is ours to free.
    let name = unsafe { (GetThreadDescription(GetCurrentThread(), &mut text) >= 0).then(|| super::text::take(text)) };
    // A thread has no name until it is given one.
    name.filter(|name| !name.is_empty())
}
