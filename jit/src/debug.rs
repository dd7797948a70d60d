//! What `SWRAST_DEBUG` shows.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

/// One write for each dump, so that those of parallel compiles do not mix. Failures to write are of no concern.
pub(crate) fn dump(name: &str, stage: impl Display, text: impl Display) {
    let _ = io::stderr().write_all(format!("swrast: {name}: {stage}\n{text}\n").as_bytes());
}

/// Tells `perf` the name of the code at an address. Only the first failure is reported.
pub(crate) fn name_for_perf(name: &str, code: &[u8]) {
    // Relaxed: it publishes nothing.
    static HAS_FAILED: AtomicBool = AtomicBool::new(false);
    let line = format!("{:x} {:x} swrast {name}\n", code.as_ptr().addr(), code.len());
    let append = |path: std::path::PathBuf| {
        let map = std::fs::File::options().create(true).append(true).open(&path);
        let written = map.and_then(|mut map| map.write_all(line.as_bytes()));
        written.map_err(|error| io::Error::other(format!("{}: {error}", path.display())))
    };
    if let Err(error) = swrast_platform::code::perf_map().and_then(append)
        && !HAS_FAILED.swap(true, Ordering::Relaxed)
    {
        swrast_settings::report(format_args!("cannot write the names of routines for perf: {error}"));
    }
}
