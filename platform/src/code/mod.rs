//! What the systems ask of generated code, beyond pages that can be run.

#[cfg_attr(target_os = "macos", path = "jit_pages.rs")]
#[cfg_attr(not(target_os = "macos"), path = "no_jit_pages.rs")]
mod jit_pages;
#[cfg(any(test, target_os = "macos"))]
mod ranges;
#[cfg_attr(windows, path = "unwind.rs")]
#[cfg_attr(not(windows), path = "no_unwind.rs")]
mod unwind;

use std::io;
use std::path::PathBuf;

pub use jit_pages::JitPages;
pub use unwind::UnwindData;

/// The file in which `perf` looks for the names of this process's generated code.
pub fn perf_map() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") {
        Ok(format!("/tmp/perf-{}.map", std::process::id()).into())
    } else {
        Err(io::Error::new(io::ErrorKind::Unsupported, "perf runs only on Linux"))
    }
}
