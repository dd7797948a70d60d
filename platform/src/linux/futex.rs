//! Futexes that are private to the process.

use std::sync::atomic::AtomicU32;
use std::time::Duration;

use rustix::thread::futex::{self, Flags, Timespec};

/// Sleeps for up to `timeout`, unless `word` differs from `expected`. It may also return early for no reason.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Duration) {
    // A timeout that is too long to pass on is as good as none.
    let timeout = Timespec::try_from(timeout).ok();
    // The errors are a changed word, a signal and the timeout. Each means that the caller should look again.
    let _ = futex::wait(word, Flags::PRIVATE, expected, timeout.as_ref());
}

/// Ends every [`wait`] on `word`.
pub fn wake_all(word: &AtomicU32) {
    // The kernel takes the count as a signed number. The call fails only for a bad address.
    let _ = futex::wake(word, Flags::PRIVATE, i32::MAX as u32);
}
