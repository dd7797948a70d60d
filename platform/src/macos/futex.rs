//! Futexes made of a condition variable, as the system's own are public only from macOS 14.4.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Condvar, PoisonError};
use std::time::Duration;

use crate::{Mutex, PerProcess};

/// All words share these, since a wait may end early for no reason.
static SLEEPERS: PerProcess<(Mutex<()>, Condvar)> = PerProcess::new();

/// Sleeps for up to `timeout`, unless `word` differs from `expected`. It may also return early for no reason.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Duration) {
    let (lock, woken) = SLEEPERS.get();
    let held = lock.lock();
    // Relaxed: a waker takes the lock after its change. So either the change shows here, or the waker finds us asleep.
    if word.load(Ordering::Relaxed) == expected {
        drop(woken.wait_timeout(held, timeout).unwrap_or_else(PoisonError::into_inner));
    }
}

/// Ends every [`wait`] on `_word`.
pub fn wake_all(_word: &AtomicU32) {
    let (lock, woken) = SLEEPERS.get();
    drop(lock.lock());
    woken.notify_all();
}
