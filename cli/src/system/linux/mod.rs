//! Linux.

pub mod display;
pub mod files;
pub mod loader;
pub mod signals;
mod xvfb;

pub use super::unix::{child, quote};

pub const CACHE_HELP: &str = "The folder that keeps compiled shaders, or off [default: ~/.cache/swrast]";
pub const DOCTOR_NEEDS_A_CHILD: bool = false;
