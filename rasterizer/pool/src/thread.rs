//! Starts threads that stay out of the application's way.

use std::io;
use std::mem::MaybeUninit;
use std::thread::{Builder, JoinHandle};

use crate::FloatGuard;

/// Room for the compiler's recursion and for routines' spills. Only touched pages take memory.
const STACK_BYTES: usize = 16 << 20;

/// Signals that a thread raises itself. Blocking them would bypass the application's crash handlers.
const SYNCHRONOUS: [libc::c_int; 6] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS];

/// Starts a driver thread: it has a large stack and the driver's float state, and gets no asynchronous signal.
pub fn spawn<T: Send + 'static>(name: &str, body: impl FnOnce() -> T + Send + 'static) -> io::Result<JoinHandle<T>> {
    // A thread inherits its creator's mask, so there is no moment in which it could take a signal.
    let _blocked = BlockedSignals::new();
    Builder::new().name(name.to_owned()).stack_size(STACK_BYTES).spawn(|| {
        let _float = FloatGuard::enter();
        body()
    })
}

/// Blocks asynchronous signals on this thread, and holds the mask to restore.
struct BlockedSignals(libc::sigset_t);

impl BlockedSignals {
    fn new() -> Self {
        let (mut blocked, mut saved) = (MaybeUninit::uninit(), MaybeUninit::zeroed());
        // SAFETY: `sigfillset` initialises the first set, and all zeros is a valid value of the second.
        unsafe {
            libc::sigfillset(blocked.as_mut_ptr());
            for signal in SYNCHRONOUS {
                libc::sigdelset(blocked.as_mut_ptr(), signal);
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, blocked.as_ptr(), saved.as_mut_ptr());
            Self(saved.assume_init())
        }
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        // SAFETY: the set is initialised.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}
