//! Keeps the application's signals from driver threads.

use std::mem::MaybeUninit;
use std::ptr::null_mut;

use libc::{c_int, sigset_t};

/// Signals that a thread raises itself. Blocking them would bypass the application's crash handlers.
const SYNCHRONOUS: [c_int; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS];

/// Blocks signals on this thread, and holds the mask to restore.
pub(crate) struct BlockedSignals(sigset_t);

impl BlockedSignals {
    pub fn asynchronous() -> Self {
        let mut set = MaybeUninit::zeroed();
        // SAFETY: all zeros is a valid set, which the calls only change.
        let set = unsafe {
            libc::sigfillset(set.as_mut_ptr());
            for signal in SYNCHRONOUS {
                libc::sigdelset(set.as_mut_ptr(), signal);
            }
            set.assume_init()
        };
        Self::new(&set)
    }

    pub fn new(blocked: &sigset_t) -> Self {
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
