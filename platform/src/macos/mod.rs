//! macOS, on ARM64 and x86-64. It uses only what `libSystem` documents.

pub mod futex;
pub mod library;
pub mod memory;
pub mod process;
pub mod signals;
pub mod stack;
pub mod thread;

pub use crate::unix::{clock, file};
