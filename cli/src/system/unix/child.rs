//! Stands between a program and whoever started this command: signals go down, and the way it ended comes up.

use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::ptr::null_mut;

use anyhow::Result;
use libc::{SIGCHLD, SIGTSTP, SIGTTIN, SIGTTOU, c_int, sigset_t};

use crate::system::native::signals;

/// The shell waits for this process, so it has to stop when the child does.
const STOPPING: [c_int; 3] = [SIGTSTP, SIGTTIN, SIGTTOU];

/// Where a signal comes from.
pub enum Sender {
    /// It has signalled the whole process group, the child included.
    Terminal,
    /// Such as the SIGPIPE of a message to a closed stderr.
    ThisProcess,
    Other,
}

/// The command that starts a program, which is looked for on `PATH`.
pub fn command(program: &OsStr) -> io::Result<Command> {
    Ok(Command::new(program))
}

/// Every signal that can be caught.
fn all_signals() -> sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigfillset` initialises the set.
    unsafe {
        libc::sigfillset(set.as_mut_ptr());
        set.assume_init()
    }
}

fn signal_set(signals: &[c_int]) -> sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        signals.iter().for_each(|&signal| _ = libc::sigaddset(set.as_mut_ptr(), signal));
        set.assume_init()
    }
}

/// Proof that signals are blocked on this thread, which is the only one that takes any.
pub struct Supervisor {
    /// The mask from before, which children get back.
    original: sigset_t,
}

impl Supervisor {
    pub fn new() -> Result<Self> {
        signals::keep_pending();
        let mut original = signal_set(&[]);
        // SAFETY: both sets are valid.
        unsafe { libc::sigprocmask(libc::SIG_BLOCK, &all_signals(), &mut original) };
        Ok(Self { original })
    }

    /// Lets signals have their usual effect again, those that are waiting included.
    #[cfg(target_os = "linux")]
    pub fn release(self) {
        // SAFETY: the set is valid.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &self.original, null_mut()) };
    }

    /// What the program has left running is its own affair, and keeps no file from being deleted.
    pub fn dismiss(self) {}

    /// Starts a child that is told to end if this process is killed, where the system can do that.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let original = self.original;
        // SAFETY: the closure makes only system calls, which are safe after `fork`.
        unsafe {
            command.pre_exec(move || {
                signals::follow_parent();
                libc::sigprocmask(libc::SIG_SETMASK, &original, null_mut());
                Ok(())
            })
        }
        .spawn()
    }

    /// Starts the program and passes signals on to it until it ends.
    pub fn run(&self, command: &mut Command) -> io::Result<ExitStatus> {
        // A key that was pressed before the child existed has not reached it.
        let mut missed = signal_set(&[]);
        // SAFETY: the set is valid.
        unsafe { libc::sigpending(&mut missed) };
        let mut child = self.spawn(command)?;
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            let Some((signal, sender)) = signals::take(&all_signals()).filter(|(signal, _)| *signal != SIGCHLD) else {
                continue;
            };
            // SAFETY: the set is valid, and the child has not been reaped, so the ID is still its own.
            unsafe {
                let is_news = match sender {
                    Sender::Terminal => libc::sigismember(&missed, signal) != 0,
                    Sender::ThisProcess => false,
                    Sender::Other => true,
                };
                if is_news {
                    libc::kill(child.id() as libc::pid_t, signal);
                }
                libc::sigdelset(&mut missed, signal);
            }
            if STOPPING.contains(&signal) {
                take_effect(signal);
            }
        }
    }
}

/// Lets a blocked signal do to this process what it usually does.
fn take_effect(signal: c_int) {
    let set = signal_set(&[signal]);
    // SAFETY: the set is valid.
    unsafe {
        libc::raise(signal);
        libc::sigprocmask(libc::SIG_UNBLOCK, &set, null_mut());
        libc::sigprocmask(libc::SIG_BLOCK, &set, null_mut());
    }
}

/// What a program ended with.
pub fn describe_end(status: ExitStatus) -> String {
    status.to_string()
}

/// Dies of the signal that a child died of, or gives its exit code.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or_default() as u8);
    };
    // This process must not dump a core over the child's.
    signals::forbid_core_dump();
    // SAFETY: the action is valid.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
    take_effect(signal);
    // The first process of a container cannot signal itself, so it says the same as a shell would.
    ExitCode::from(128 + signal as u8)
}
