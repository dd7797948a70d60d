//! Waits on an address, which are private to the process.

use std::sync::atomic::AtomicU32;
use std::time::Duration;

use windows_sys::Win32::System::Threading::{INFINITE, WaitOnAddress, WakeByAddressAll};

/// Sleeps for up to `timeout`, unless `word` differs from `expected`. It may also return early for no reason.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Duration) {
    // Rounding down would make a caller spin through its last millisecond. A timeout that is too long to pass on is as
    // good as none.
    let milliseconds = u32::try_from(timeout.as_nanos().div_ceil(1_000_000)).unwrap_or(INFINITE);
    // SAFETY: both words are borrowed for the call, which only reads them. Its one error is the timeout.
    unsafe { WaitOnAddress(word.as_ptr().cast(), (&raw const expected).cast(), size_of::<u32>(), milliseconds) };
}

/// Ends every [`wait`] on `word`.
pub fn wake_all(word: &AtomicU32) {
    // SAFETY: the call uses the address only as a key.
    unsafe { WakeByAddressAll(word.as_ptr().cast()) };
}
