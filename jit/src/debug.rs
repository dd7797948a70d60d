//! What `SWRAST_DEBUG` shows.

use std::fmt::Display;
use std::io::Write;

/// One write for each dump, so that those of parallel compiles do not mix. Failures to write are of no concern.
pub(crate) fn dump(name: &str, stage: impl Display, text: impl Display) {
    let _ = std::io::stderr().write_all(format!("swrast: {name}: {stage}\n{text}\n").as_bytes());
}

/// Tells `perf` the name of the code at an address, in the file where it looks for that.
pub(crate) fn name_for_perf(name: &str, code: &[u8]) {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let line = format!("{:x} {:x} swrast {name}\n", code.as_ptr().addr(), code.len());
    let written = std::fs::File::options()
        .create(true)
        .append(true)
        .open(&path)
        .and_then(|mut map| map.write_all(line.as_bytes()));
    if let Err(error) = written {
        swrast_settings::report(format_args!("cannot write {path}: {error}"));
    }
}
