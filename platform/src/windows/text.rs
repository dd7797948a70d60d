//! The system's strings, which are UTF-16 and end in a zero.

use std::ffi::OsStr;
use std::os::windows::ffi::OsStrExt;

use windows_sys::Win32::Foundation::LocalFree;

/// A string to pass to the system.
pub fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// Reads a string that the system has allocated, and frees it.
///
/// # Safety
/// `text` ends in a zero, and is the caller's to free with `LocalFree`.
pub unsafe fn take(text: *mut u16) -> String {
    // SAFETY: reading stops at the zero, and the string is not used after it is freed.
    unsafe {
        let units: Vec<u16> = (0..).map(|n| text.add(n).read()).take_while(|&unit| unit != 0).collect();
        LocalFree(text.cast());
        String::from_utf16_lossy(&units)
    }
}
