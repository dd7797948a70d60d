//! Lets a trace show the work of the pool's threads.

use std::cell::Cell;
use std::time::Duration;

/// Is told of each pool thread's share of a loop.
#[derive(Clone, Copy)]
pub struct Observer {
    /// What the loops are for.
    pub name: &'static str,
    /// Gets the name and how long the share took, on the pool thread and before the loop ends.
    pub share_done: fn(&'static str, Duration),
}

thread_local! {
    static CURRENT: Cell<Option<Observer>> = const { Cell::new(None) };
}

impl Observer {
    /// Sets the observer of the loops that this thread starts, and gives the previous one.
    pub fn replace(observer: Option<Self>) -> Option<Self> {
        CURRENT.replace(observer)
    }

    pub(crate) fn current() -> Option<Self> {
        CURRENT.get()
    }
}
