//! The process's end and its standard error.

use std::ffi::{OsString, c_int, c_void};
use std::io::{self, Write};
use std::os::windows::io::AsRawHandle;
use std::sync::mpsc;
use std::time::Duration;

use windows_sys::Win32::System::Diagnostics::Debug::OutputDebugStringW;
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, TerminateProcess};
use windows_sys::{s, w};

/// How long the end of the process waits for buffered output.
const FLUSH_PATIENCE: Duration = Duration::from_secs(5);

/// Ends the process from any thread, after writing out the C library's buffered output.
///
/// `ExitProcess` would also run the destructors of every library, after ending threads that may hold their locks.
pub fn exit_at_once(status: i32) -> ! {
    // Flushing takes each stream's lock, which a thread that waits for input holds for as long as it waits.
    let (flushing, has_ended) = mpsc::channel::<()>();
    let _ = std::thread::Builder::new().spawn(move || {
        flush_c_streams();
        drop(flushing);
    });
    let _ = has_ended.recv_timeout(FLUSH_PATIENCE);
    // SAFETY: the call takes no pointer, and no code of the process runs after it.
    unsafe { TerminateProcess(GetCurrentProcess(), status as u32) };
    std::process::abort()
}

/// The system has several C libraries, each with its own streams, and the application's need not be the driver's.
fn flush_c_streams() {
    type Flush = unsafe extern "C" fn(stream: *mut c_void) -> c_int;
    for name in [w!("ucrtbase.dll"), w!("ucrtbased.dll"), w!("msvcrt.dll")] {
        // SAFETY: the names end in a zero. `fflush` has that type, and takes null to mean all streams.
        unsafe {
            let library = GetModuleHandleW(name);
            if !library.is_null()
                && let Some(flush) = GetProcAddress(library, s!("fflush"))
            {
                std::mem::transmute::<unsafe extern "system" fn() -> isize, Flush>(flush)(std::ptr::null_mut());
            }
        }
    }
}

/// Writes to standard error. A program with windows and no console has none, so there the debugger gets the text.
pub fn write_to_stderr(bytes: &[u8]) -> io::Result<()> {
    if !io::stderr().as_raw_handle().is_null() {
        return io::stderr().write_all(bytes);
    }
    let text = super::text::wide(os_string_from_bytes(bytes));
    // SAFETY: the text ends in a zero.
    unsafe { OutputDebugStringW(text.as_ptr()) };
    Ok(())
}

/// Reverses [`std::ffi::OsStr::as_encoded_bytes`] for all that is Unicode. The bytes come from a file that may hold
/// anything, and the rest is replaced.
pub fn os_string_from_bytes(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Windows has no `fork`, so the handlers are never called.
///
/// # Safety
/// Nothing is required here.
pub unsafe fn on_fork(_before: extern "C" fn(), _in_parent: extern "C" fn(), _in_child: extern "C" fn()) {}
