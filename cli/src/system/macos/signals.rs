//! macOS has no `sigwaitinfo`, and does not tell a child of its parent's death.

use std::fs::File;
use std::os::fd::AsRawFd;

use libc::{SIGCHLD, SIGINFO, SIGINT, SIGIO, SIGPIPE, SIGQUIT, SIGTSTP, SIGURG, SIGWINCH, c_int, sigset_t};

use crate::system::unix::child::Sender;

/// The signals of the terminal's keys. The terminal's others do no harm if a child gets them twice.
const FROM_KEYS: [c_int; 4] = [SIGINT, SIGQUIT, SIGTSTP, SIGINFO];
/// The kernel discards a signal that would be ignored, even while it is blocked.
const IGNORED_BY_DEFAULT: [c_int; 5] = [SIGCHLD, SIGWINCH, SIGURG, SIGIO, SIGINFO];

/// Makes sure that blocked signals wait for [`take`]. A child gets the default actions back when it starts its program.
pub fn keep_pending() {
    extern "C" fn do_nothing(_: c_int) {}
    for signal in IGNORED_BY_DEFAULT {
        // SAFETY: the handler has the right type, and touches nothing.
        unsafe { libc::signal(signal, do_nothing as extern "C" fn(c_int) as libc::sighandler_t) };
    }
}

/// Waits for one of the `blocked` signals. `None` if the wait was interrupted.
///
/// The sender is not known. A key's signal is taken for the terminal's whenever it could be, since a program that gets
/// two interrupts often skips its cleaning up.
pub fn take(blocked: &sigset_t) -> Option<(c_int, Sender)> {
    let mut signal = 0;
    // SAFETY: the set is valid.
    let error = unsafe { libc::sigwait(blocked, &mut signal) };
    let sender = match signal {
        SIGPIPE => Sender::ThisProcess,
        _ if FROM_KEYS.contains(&signal) && is_in_foreground() => Sender::Terminal,
        _ => Sender::Other,
    };
    (error == 0 && signal > 0).then_some((signal, sender))
}

fn is_in_foreground() -> bool {
    // SAFETY: the descriptor is open, and the calls only read the process groups.
    File::open("/dev/tty").is_ok_and(|terminal| unsafe { libc::tcgetpgrp(terminal.as_raw_fd()) == libc::getpgrp() })
}

/// A process cannot ask to be signalled when its parent ends.
pub fn follow_parent() {}

pub fn forbid_core_dump() {
    // SAFETY: the limit is valid.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
}
