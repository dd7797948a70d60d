//! The process's end.

pub use crate::unix::process::{on_fork, os_string_from_bytes, write_to_stderr};

/// Ends the process from any thread, after writing out the C library's buffered output.
///
/// `exit` would also run the application's destructors, under its running threads.
pub fn exit_at_once(status: i32) -> ! {
    // SAFETY: null stands for all streams. Both calls may be made from any thread, and no code of the process runs
    // after them.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(status)
    }
}
