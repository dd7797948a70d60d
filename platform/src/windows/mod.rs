//! Windows 10 and later, on x86-64.

mod access;
pub mod clock;
pub mod file;
pub mod futex;
mod job;
pub mod library;
pub mod memory;
pub mod process;
pub mod signals;
pub mod stack;
mod text;
pub mod thread;
