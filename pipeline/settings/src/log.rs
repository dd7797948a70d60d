//! `SWRAST_LOG`: how the processes of a job tell whoever started it what happened in them.
//!
//! The file has a line for each event: a word, a space and a text. Each line is appended in one write, so any number
//! of processes can share the file, and one that crashes loses nothing.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

/// What a line of the log says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// A device was created. The text names the checks that it makes, with spaces between them.
    Device,
    /// A process whose shaders are checked has begun to record commands.
    Commands,
    /// A frame was presented while frames are captured or limited. The text is its number in the process.
    Frame,
    /// A frame was saved. The text is the file's path.
    Capture,
    /// A check has found a fault, or something that was asked for could not be done. The text is the name of
    /// the check or output, a space, and the report.
    Failure,
    /// The same fault as in the `Failure` of a check that follows, for programs to read. The text is a
    /// [`Finding`](crate::finding::Finding).
    Finding,
    /// A check has met one of its limits. The text is its name, a space, and a line that says what it leaves out.
    Incomplete,
}

impl Event {
    const ALL: [Self; 7] =
        [Self::Device, Self::Commands, Self::Frame, Self::Capture, Self::Failure, Self::Finding, Self::Incomplete];

    fn word(self) -> &'static str {
        match self {
            Self::Device => "device",
            Self::Commands => "commands",
            Self::Frame => "frame",
            Self::Capture => "capture",
            Self::Failure => "failure",
            Self::Finding => "finding",
            Self::Incomplete => "incomplete",
        }
    }

    /// The event and the text of a line, unless it has a word that this release does not know.
    pub fn parse(line: &str) -> Option<(Self, &str)> {
        let (word, text) = line.split_once(' ')?;
        Some((Self::ALL.into_iter().find(|event| event.word() == word)?, text))
    }

    /// Adds a line to the log, if there is one. The first error is also reported on stderr.
    pub fn log(self, text: impl Display) -> io::Result<()> {
        // Relaxed: it only saves doing this again, and publishes nothing.
        static REPORTED: AtomicBool = AtomicBool::new(false);
        let Some(path) = &crate::get().log else { return Ok(()) };
        let line = format!("{} {text}", self.word()).replace(char::is_control, " ") + "\n";
        append(path, &line).inspect_err(|error| {
            if !REPORTED.swap(true, Ordering::Relaxed) {
                crate::report(format_args!("cannot write the log {}: {error}", path.display()));
            }
        })
    }
}

/// From its first line to its end, a process marks the file as in use. So a reader that finds no mark
/// knows that no more is to come from those that have written.
fn append(path: &Path, line: &str) -> io::Result<()> {
    // Relaxed: it only saves doing this again, and publishes nothing.
    static MARKED: AtomicBool = AtomicBool::new(false);
    // The file is opened for each line, since programs close descriptors that are not theirs.
    let mut file = File::options().read(true).create(true).append(true).open(path)?;
    file.write_all(line.as_bytes())?;
    if !MARKED.load(Ordering::Relaxed) && swrast_platform::in_use::mark(&file) {
        MARKED.store(true, Ordering::Relaxed);
        std::mem::forget(file);
    }
    Ok(())
}
