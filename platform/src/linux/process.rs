//! The process's end.

use std::ffi::c_int;

pub use crate::unix::process::{on_fork, os_string_from_bytes, write_to_stderr};

unsafe extern "C" {
    fn fcloseall() -> c_int;
}

/// Ends the process from any thread, after writing out the C library's buffered output.
///
/// `exit` would also run the application's destructors, under its running threads.
pub fn exit_at_once(status: i32) -> ! {
    // SAFETY: both calls may be made from any thread, and no code of the process runs after them.
    unsafe {
        fcloseall();
        libc::_exit(status)
    }
}
