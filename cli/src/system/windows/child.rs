//! Stands between a program and whoever started this command: Ctrl-C is the program's to handle, the way it ended comes
//! up, and nothing that it started stays.

use std::ffi::OsStr;
use std::io;
use std::os::windows::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use windows_sys::Win32::Foundation::{self, NTSTATUS, STATUS_CONTROL_C_EXIT};
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::core::BOOL;

use super::job::Job;

/// The exit codes of processes that Windows has ended, or could not start.
const CRASHES: [(NTSTATUS, &str); 13] = [
    (Foundation::STATUS_ACCESS_VIOLATION, "an access violation"),
    (Foundation::STATUS_IN_PAGE_ERROR, "an error in reading a mapped file"),
    (Foundation::STATUS_STACK_OVERFLOW, "a stack overflow"),
    (Foundation::STATUS_STACK_BUFFER_OVERRUN, "an abort or a failed security check"),
    (Foundation::STATUS_HEAP_CORRUPTION, "a corrupted heap"),
    (Foundation::STATUS_NO_MEMORY, "a lack of memory"),
    (Foundation::STATUS_ILLEGAL_INSTRUCTION, "an illegal instruction"),
    (Foundation::STATUS_INTEGER_DIVIDE_BY_ZERO, "a division by zero"),
    (Foundation::STATUS_BREAKPOINT, "a breakpoint"),
    (Foundation::STATUS_DLL_NOT_FOUND, "a missing DLL, which may be vulkan-1.dll"),
    (Foundation::STATUS_ENTRYPOINT_NOT_FOUND, "a function missing from a DLL"),
    (Foundation::STATUS_INVALID_IMAGE_FORMAT, "a DLL that is broken or for another CPU"),
    (Foundation::STATUS_DLL_INIT_FAILED, "a DLL that failed to start"),
];

/// Relaxed: it publishes nothing.
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// The console sends each event to all its processes, so there is nothing to pass on.
extern "system" fn outlast_the_program(event: u32) -> BOOL {
    INTERRUPTED.store(true, Ordering::Relaxed);
    // When the console closes, Windows ends the process once this returns, or after some seconds. Meanwhile the
    // program ends, and the main thread cleans up.
    while ![CTRL_C_EVENT, CTRL_BREAK_EVENT].contains(&event) {
        std::thread::park();
    }
    BOOL::from(true)
}

/// The command that starts a program, which is looked for on `PATH` and then in the working directory, with each
/// extension of `PATHEXT`.
///
/// The standard library goes by the extension to start a batch file through cmd, and then escapes the arguments for it.
pub fn command(program: &OsStr) -> io::Result<Command> {
    let found = which::which(program).or_else(|_| which::which(Path::new(".").join(program)));
    let path = found.map_err(|_| io::Error::new(io::ErrorKind::NotFound, "program not found"))?;
    Ok(Command::new(path))
}

/// Proof that this process outlasts its children, and that they do not outlast it.
pub struct Supervisor(Job);

impl Supervisor {
    pub fn new() -> Result<Self> {
        // SAFETY: the handler has the right type, and may run on any thread. Children do not inherit it.
        unsafe { SetConsoleCtrlHandler(Some(outlast_the_program), BOOL::from(true)) };
        Ok(Self(Job::join().context("cannot make a job object for the program")?))
    }

    /// Starts the program and waits for its end.
    pub fn run(&self, command: &mut Command) -> io::Result<ExitStatus> {
        // A key that was pressed before the child existed would not reach it.
        if INTERRUPTED.load(Ordering::Relaxed) {
            return Ok(ExitStatus::from_raw(STATUS_CONTROL_C_EXIT as u32));
        }
        command.status()
    }

    /// Ends what the program has left running, since files that are in use cannot be deleted.
    pub fn dismiss(self) {
        self.0.end_others();
    }
}

fn crash(status: ExitStatus) -> Option<&'static str> {
    CRASHES.into_iter().find(|(code, _)| status.code() == Some(*code)).map(|(_, name)| name)
}

/// What a program ended with.
pub fn describe_end(status: ExitStatus) -> String {
    crash(status).map_or_else(|| status.to_string(), |name| format!("{name} ({status})"))
}

/// Exits with all 32 bits of a child's code. A crash is named, since no shell on Windows does that.
pub fn end_like(status: ExitStatus) -> ExitCode {
    if crash(status).is_some() {
        swrast_settings::report(format_args!("the program ended with {}", describe_end(status)));
    }
    std::process::exit(status.code().expect("every process on Windows has an exit code"))
}
