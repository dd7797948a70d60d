//! Windows sends no signal to a running thread: the handler of Ctrl+C gets a thread of its own.

/// Runs `grow`, which makes a file longer. Past a quota that only fails.
pub fn grow_file<T, E>(grow: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    grow()
}

/// There is nothing to block.
pub(crate) struct BlockedSignals;

impl BlockedSignals {
    pub fn asynchronous() -> Self {
        Self
    }
}
