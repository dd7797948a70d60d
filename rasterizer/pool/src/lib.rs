//! The driver's private thread pool, and the rules for any thread that does driver work.
//!
//! A parallel loop runs on the calling thread and on as many pool threads as it has items for. Items are handed out
//! one at a time in increasing order, so choose items worth 10 µs or more. A loop of one item wakes nobody. Loops may
//! nest and may run on several threads at once. A panic in an item reaches the loop's caller.

mod float;
mod fork;
mod lock;
mod observer;
mod parallel;
mod signals;
mod thread;
mod workers;

pub use float::{FloatGuard, float_mode};
pub use fork::{PerProcess, without_fork};
pub use lock::Mutex;
pub use observer::Observer;
pub use parallel::{for_each, for_each_item, for_each_range, for_each_with, join, map};
pub use signals::grow_file;
pub use thread::{spawn, with_stack};
pub use workers::{Lease, threads};
