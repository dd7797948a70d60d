//! Linux, on any CPU and with any page size.

mod cgroup;
pub mod futex;
pub mod library;
pub mod memory;
pub mod process;
pub mod shared_file;
pub mod signals;
pub mod stack;
pub mod sync_file;
pub mod thread;

pub use crate::unix::{clock, file};
