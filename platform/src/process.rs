//! The application's process, as far as the driver has to touch it.

pub use crate::system::process::{exit_at_once, os_string_from_bytes, write_to_stderr};
