//! Keeps the driver's signals from the application.

use std::mem::MaybeUninit;
use std::ptr::null_mut;

pub(crate) use crate::unix::signals::BlockedSignals;

/// Runs `grow`, which makes a file longer. Past `RLIMIT_FSIZE` that only fails, where `SIGXFSZ` would end the process.
pub fn grow_file<T, E>(grow: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    let mut too_large = MaybeUninit::zeroed();
    // SAFETY: all zeros is the empty set, which the call only changes.
    let too_large = unsafe {
        libc::sigaddset(too_large.as_mut_ptr(), libc::SIGXFSZ);
        too_large.assume_init()
    };
    let _blocked = BlockedSignals::new(&too_large);
    grow().inspect_err(|_| {
        // SAFETY: the pointers are to locals. The call takes the signal if it is pending, and does not wait.
        unsafe { libc::sigtimedwait(&too_large, null_mut(), &libc::timespec { tv_sec: 0, tv_nsec: 0 }) };
    })
}
