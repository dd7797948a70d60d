//! macOS.

pub mod display;
pub mod files;
pub mod loader;
pub mod signals;

pub use super::unix::{child, quote};

pub const CACHE_HELP: &str = "The folder that keeps compiled shaders, or off [default: ~/Library/Caches/swrast]";
/// A process keeps the library search path that it started with, which may lack the loader's folder.
pub const DOCTOR_NEEDS_A_CHILD: bool = true;
