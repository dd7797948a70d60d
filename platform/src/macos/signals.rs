//! The driver's signals.

pub(crate) use crate::unix::signals::BlockedSignals;

/// Runs `grow`, which makes a file longer.
///
/// Past `RLIMIT_FSIZE`, macOS sends `SIGXFSZ` to the process and not to the thread, so no mask of ours can hold it back.
pub fn grow_file<T, E>(grow: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    grow()
}
