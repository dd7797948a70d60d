//! All that the command does differently on Linux, macOS and Windows.
//!
//! Each system has a folder, which is compiled as the private module `native` and has to provide the items below.

#[cfg(not(target_os = "linux"))]
mod desktop;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod native;
#[cfg(unix)]
mod unix;

use std::fs::File;
use std::path::Path;

pub use native::child::{Supervisor, command, describe_end, end_like};
pub use native::display::{Display, diagnose_displays};
pub use native::files::{
    SPECIAL_IN_PATHS, comparable_name, library_path, may_hold_code, place_library, private_folder,
    spare_temporary_folders,
};
pub use native::loader::{
    ADVICE, HOW_TO_GET_THE_LOADER, HOW_TO_REGISTER, LIBRARY, LOADER, UNSUPPORTED_SWITCHES, installed_manifests,
    is_elevated, show_loader,
};
#[cfg(windows)]
pub use native::registry;
pub use native::{CACHE_HELP, DOCTOR_NEEDS_A_CHILD, quote};

/// Where the driver's library comes from.
#[derive(Clone, Copy)]
pub enum Library<'a> {
    File(&'a Path),
    Embedded(&'static [u8]),
}

/// A library that a manifest can name.
pub struct Placed {
    /// The manifest's `library_path`.
    pub name: String,
    /// The library, if it is kept in memory.
    pub _memory: Option<File>,
}

/// The width and the height of a private display.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has private displays"))]
pub struct Screen(pub u16, pub u16);

/// What the doctor finds out about one thing.
pub enum Diagnosis {
    Works(String),
    /// Something that only some programs would miss.
    Note(String),
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has displays to connect to"))]
    Broken {
        error: anyhow::Error,
        fix: String,
    },
}
