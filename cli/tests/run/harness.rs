//! Starts the command, and gives it a program that is the same on every system.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

pub const COMMAND: &str = env!("CARGO_BIN_EXE_swrast");

/// A test's working directory, which knows nothing of the build.
pub struct Folder(TempDir);

impl Folder {
    /// The first thing that a test does. In a process that [`Folder::run`] has started, it does not return.
    pub fn new() -> Self {
        crate::program::act_if_asked();
        #[cfg(windows)]
        crate::windows::register_if_elevated();
        Self(tempfile::Builder::new().prefix("swrast tést ").tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    /// Writes a file, and the folders that it needs.
    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.join(name).parent().unwrap()).unwrap();
        fs::write(self.join(name), text).unwrap();
    }

    /// The names in a subfolder, in order.
    pub fn list(&self, name: &str) -> Vec<OsString> {
        let mut names: Vec<_> = fs::read_dir(self.join(name)).unwrap().map(|it| it.unwrap().file_name()).collect();
        names.sort();
        names
    }

    /// The command, with no display.
    pub fn swrast(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(COMMAND);
        command.args(arguments).current_dir(self.path()).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        command.env("SWRAST_CACHE", self.join("cache"));
        command
    }

    /// `swrast run` with a [program](crate::program) that takes these steps. Both lists have spaces between their words.
    pub fn run(&self, options: &str, steps: &str) -> Command {
        let mut command = self.swrast(&["run", "--no-xvfb"]);
        command.args(options.split_whitespace()).arg("--").args(crate::program::line(steps.split_whitespace()));
        command
    }
}

#[track_caller]
pub fn expect(command: &mut Command, status: i32, words: &str) {
    let Output { status: actual, stdout, stderr } = command.output().unwrap();
    let text = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
    assert!(actual.code() == Some(status) && text.contains(words), "{actual}:\n{text}");
}
