//! What Linux and macOS do alike, through POSIX. The folder of each system takes its share from here.

pub mod clock;
pub mod file;
pub mod memory;
pub mod process;
pub mod signals;
