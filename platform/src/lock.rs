//! The driver's lock.

use std::sync::{MutexGuard, PoisonError};

/// The standard mutex, without poisoning: a panic already fails its command or loses its device.
///
/// It is a bare futex. A lock that queues its sleepers in a table for the whole process would leave a forked child
/// with entries of threads that it does not have.
#[derive(Default)]
pub struct Mutex<T>(std::sync::Mutex<T>);

impl<T> Mutex<T> {
    /// An open lock around `value`.
    pub const fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    /// Waits for the lock.
    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
