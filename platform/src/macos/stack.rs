//! Finds a thread's stack.

/// The lowest and highest address of the calling thread's stack.
pub fn bounds() -> (usize, usize) {
    // SAFETY: both calls only read the record of a thread that is alive, as it is the calling one.
    let (high, size) = unsafe {
        let thread = libc::pthread_self();
        (libc::pthread_get_stackaddr_np(thread).addr(), libc::pthread_get_stacksize_np(thread))
    };
    (high - size, high)
}
