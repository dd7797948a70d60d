//! Stands between a program and whoever started this command: signals go down, and the way it ended comes up.

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::ptr::null_mut;

use libc::{SIGCHLD, SIGCONT, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH, c_int, sigset_t};

/// The terminal sends these to a whole process group, the child included.
const FROM_TERMINAL: [c_int; 7] = [SIGINT, SIGQUIT, SIGWINCH, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT];
/// The shell waits for this process, so it has to stop when the child does.
const STOPPING: [c_int; 3] = [SIGTSTP, SIGTTIN, SIGTTOU];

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
pub struct Signals {
    /// The mask from before, which children get back.
    original: sigset_t,
}

impl Signals {
    pub fn hold() -> Self {
        let mut original = signal_set(&[]);
        // SAFETY: both sets are valid. An inherited "ignore" of SIGCHLD would discard the children's statuses.
        unsafe {
            libc::signal(SIGCHLD, libc::SIG_DFL);
            libc::sigprocmask(libc::SIG_BLOCK, &all_signals(), &mut original);
        }
        Self { original }
    }

    /// Lets signals have their usual effect again, those that are waiting included.
    pub fn release(self) {
        // SAFETY: the set is valid.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &self.original, null_mut()) };
    }

    /// Starts a child that is told to end if this process is killed.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let original = self.original;
        // SAFETY: the closure makes only system calls, which are safe after `fork`.
        unsafe {
            command.pre_exec(move || {
                libc::prctl(libc::PR_SET_PDEATHSIG, SIGTERM);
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
            let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
            // SAFETY: zeros are a valid `siginfo_t`, and the child has not been reaped, so the ID is still its own.
            unsafe {
                let signal = libc::sigwaitinfo(&all_signals(), info.as_mut_ptr());
                if signal <= 0 || signal == SIGCHLD {
                    continue;
                }
                let info = info.assume_init();
                let from_terminal = FROM_TERMINAL.contains(&signal) && info.si_code == libc::SI_KERNEL;
                let child_has_it = from_terminal && libc::sigismember(&missed, signal) == 0;
                // Such as the SIGPIPE of a message to a closed stderr.
                let own = info.si_code == libc::SI_USER && info.si_pid() as u32 == std::process::id();
                if !child_has_it && !own {
                    libc::kill(child.id() as libc::pid_t, signal);
                }
                libc::sigdelset(&mut missed, signal);
                if STOPPING.contains(&signal) {
                    take_effect(signal);
                }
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

/// Asks a child to clean up and end, and waits for that.
pub fn terminate(child: &mut Child) {
    if let Ok(None) = child.try_wait() {
        // SAFETY: the child has not been reaped, so the ID is still its own.
        unsafe { libc::kill(child.id() as libc::pid_t, SIGTERM) };
        let _ = child.wait();
    }
}

/// Dies of the signal that a child died of, or gives its exit code.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or_default() as u8);
    };
    // SAFETY: the calls take only valid arguments. This process must not dump a core over the child's.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(signal, libc::SIG_DFL);
    }
    take_effect(signal);
    // The first process of a container cannot signal itself, so it says the same as a shell would.
    ExitCode::from(128 + signal as u8)
}
