//! The driver's private thread pool.
//!
//! A parallel loop runs on the calling thread and on as many pool threads as it has items for. Items are handed out
//! one at a time in increasing order, so choose items worth 10 µs or more. A loop of one item wakes nobody. Loops may
//! nest and may run on several threads at once. A panic in an item reaches the loop's caller.

mod in_order;
mod observer;
mod parallel;
mod workers;

pub use in_order::InOrder;
pub use observer::Observer;
pub use parallel::{for_each, for_each_item, for_each_range, for_each_with, join, map};
pub use workers::{Lease, threads};
