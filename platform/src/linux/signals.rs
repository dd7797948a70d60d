//! Keeps the application's signals from driver threads, and the driver's from the application.

use std::mem::MaybeUninit;
use std::ptr::null_mut;

use libc::{c_int, sigset_t};

/// Signals that a thread raises itself. Blocking them would bypass the application's crash handlers.
const SYNCHRONOUS: [c_int; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS];

/// Runs `grow`, which makes a file longer. Past `RLIMIT_FSIZE` that only fails, where `SIGXFSZ` would end the process.
pub fn grow_file<T, E>(grow: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    let too_large = set_of(|signal| signal == libc::SIGXFSZ);
    let _blocked = BlockedSignals::new(&too_large);
    grow().inspect_err(|_| {
        // SAFETY: the pointers are to locals. The call takes the signal if it is pending, and does not wait.
        unsafe { libc::sigtimedwait(&too_large, null_mut(), &libc::timespec { tv_sec: 0, tv_nsec: 0 }) };
    })
}

fn set_of(is_member: impl Fn(c_int) -> bool) -> sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: all zeros is a valid set, which the calls only change.
    unsafe {
        libc::sigfillset(set.as_mut_ptr());
        for signal in (1..=libc::SIGRTMAX()).filter(|&signal| !is_member(signal)) {
            libc::sigdelset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

/// Blocks signals on this thread, and holds the mask to restore.
pub(crate) struct BlockedSignals(sigset_t);

impl BlockedSignals {
    pub fn asynchronous() -> Self {
        Self::new(&set_of(|signal| !SYNCHRONOUS.contains(&signal)))
    }

    fn new(blocked: &sigset_t) -> Self {
        let mut saved = *blocked;
        // SAFETY: both sets are initialised.
        unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, blocked, &mut saved) };
        Self(saved)
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        // SAFETY: the set is initialised.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, null_mut()) };
    }
}
