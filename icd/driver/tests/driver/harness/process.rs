//! Runs part of a test in a process of its own.

use std::env;
use std::ffi::OsStr;
use std::process::{Command, Output};

use anyhow::{Result, ensure};

const CHILD: &str = "TEST_CHILD";
const STARTED: &str = "the test's own process has started\n";

/// A way to run the calling test again, in a new process.
pub struct Process(Command);

/// What a process wrote.
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

/// In the test's first process, returns the means to start another. In that one, runs `body` and exits.
///
/// Call it first in a test, on the test's own thread, whose name says which test to run.
pub fn own_process(body: impl FnOnce() -> Result<()>) -> Process {
    if env::var_os(CHILD).is_some() {
        print!("{STARTED}");
        body().unwrap();
        std::process::exit(0);
    }
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]).env(CHILD, "1");
    Process(command)
}

/// Ends the process if it is still running after so many seconds, for a test that would otherwise hang when it fails.
pub fn abort_after(seconds: u64) {
    std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_secs(seconds));
        eprintln!("the test has not ended after {seconds} s");
        std::process::abort()
    });
}

impl Process {
    /// Sets a variable for this and later runs.
    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.0.env(name, value);
        self
    }

    /// Starts the process through a `launcher`, such as an emulator. Call it before [`Process::env`].
    #[cfg(target_os = "linux")]
    pub fn under(&mut self, launcher: &str, arguments: &[&str]) -> &mut Self {
        let mut command = Command::new(launcher);
        command.args(arguments).arg(self.0.get_program()).args(self.0.get_args()).env(CHILD, "1");
        self.0 = command;
        self
    }

    /// Starts the process under qemu, with these options for it.
    #[cfg(target_os = "linux")]
    pub fn emulated(&mut self, options: &[&str]) -> &mut Self {
        self.under(&format!("qemu-{}", env::consts::ARCH), options)
    }

    /// Runs the body, which must succeed, and returns what it printed.
    pub fn run(&mut self) -> Result<Printed> {
        let Output { status, stdout, stderr } = self.0.output()?;
        let (stdout, stderr) = (String::from_utf8(stdout)?, String::from_utf8(stderr)?);
        let printed = stdout.split_once(STARTED).map(|(_, printed)| without_notices(printed));
        ensure!(status.success() && printed.is_some(), "the process ended with {status}:\n{stdout}\n{stderr}");
        Ok(Printed { stdout: printed.unwrap_or_default(), stderr })
    }
}

/// The test harness adds a line of its own to the output of a test that is slow, as on a busy or emulated machine.
fn without_notices(printed: &str) -> String {
    printed.split_inclusive('\n').filter(|line| !line.contains(" has been running for over ")).collect()
}
