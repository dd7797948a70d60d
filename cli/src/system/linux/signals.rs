//! Linux says where each signal comes from, and tells a child of its parent's death.

use std::mem::MaybeUninit;

use libc::{SIGCONT, SIGINT, SIGQUIT, SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH, c_int, sigset_t};

use crate::system::unix::child::Sender;

/// The terminal sends these to a whole process group.
const FROM_TERMINAL: [c_int; 7] = [SIGINT, SIGQUIT, SIGWINCH, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT];

/// Makes sure that blocked signals wait for [`take`].
pub fn keep_pending() {
    // SAFETY: the action is valid. An inherited "ignore" of SIGCHLD would discard the children's statuses.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
}

/// Waits for one of the `blocked` signals. `None` if the wait was interrupted.
pub fn take(blocked: &sigset_t) -> Option<(c_int, Sender)> {
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: the set is valid, and so are zeros as a `siginfo_t`.
    let (signal, info) = unsafe { (libc::sigwaitinfo(blocked, info.as_mut_ptr()), info.assume_init()) };
    let sender = match info.si_code {
        libc::SI_KERNEL if FROM_TERMINAL.contains(&signal) => Sender::Terminal,
        // SAFETY: with this code, the union holds a process's ID.
        libc::SI_USER if unsafe { info.si_pid() } as u32 == std::process::id() => Sender::ThisProcess,
        _ => Sender::Other,
    };
    (signal > 0).then_some((signal, sender))
}

/// Has this process told to end when its parent does. It is one system call, and so safe after `fork`.
pub fn follow_parent() {
    // SAFETY: the option takes a signal's number.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM) };
}

pub fn forbid_core_dump() {
    // SAFETY: the option takes 0 or 1.
    unsafe { libc::prctl(libc::PR_SET_DUMPABLE, 0) };
}
