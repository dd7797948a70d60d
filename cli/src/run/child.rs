//! Stands between a program and whoever started this command: signals go down, and the way it ended comes up.

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::ptr::null_mut;

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int, sigset_t};

const HELD: [c_int; 8] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD];

fn signal_set(signals: &[c_int]) -> sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        signals.iter().for_each(|&signal| _ = libc::sigaddset(set.as_mut_ptr(), signal));
        set.assume_init()
    }
}

/// Proof that signals are blocked in this single-threaded process.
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
            libc::sigprocmask(libc::SIG_BLOCK, &signal_set(&HELD), &mut original);
        }
        Self { original }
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

    pub fn forward_until_exit(&self, mut child: Child) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
            // SAFETY: zeros are a valid `siginfo_t`, and the child has not been reaped, so the ID is still its own.
            unsafe {
                let signal = libc::sigwaitinfo(&signal_set(&HELD), info.as_mut_ptr());
                // The terminal sends its keys' signals to the whole process group, the child included.
                let from_keyboard = matches!(signal, SIGINT | SIGQUIT) && info.assume_init().si_code == libc::SI_KERNEL;
                if signal > 0 && signal != SIGCHLD && !from_keyboard {
                    libc::kill(child.id() as libc::pid_t, signal);
                }
            }
        }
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
        libc::sigprocmask(libc::SIG_UNBLOCK, &signal_set(&[signal]), null_mut());
        libc::raise(signal);
    }
    // The first process of a container cannot signal itself, so it says the same as a shell would.
    ExitCode::from(128 + signal as u8)
}
