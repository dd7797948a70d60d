//! Finds the XCB connection under an Xlib display.

use std::ffi::c_void;

use libloading::Library;
use once_cell::race::OnceBox;

use crate::Error;

type GetXcbConnection = unsafe extern "C" fn(display: *mut c_void) -> *mut c_void;

/// The function, with the library that has to stay loaded for it.
fn load() -> Option<(GetXcbConnection, Library)> {
    // SAFETY: the library's initialisers ask nothing of us, and Xlib declares the symbol with this signature.
    unsafe {
        let library = Library::new("libX11-xcb.so.1").ok()?;
        Some((*library.get::<GetXcbConnection>("XGetXCBConnection").ok()?, library))
    }
}

/// The `xcb_connection_t` that `display` talks through.
///
/// # Safety
/// `display` is an open `Display`.
pub(crate) unsafe fn connection(display: *mut c_void) -> Result<*mut c_void, Error> {
    static GET_XCB_CONNECTION: OnceBox<Option<(GetXcbConnection, Library)>> = OnceBox::new();
    let get = GET_XCB_CONNECTION.get_or_init(|| Box::new(swrast_platform::without_fork(load)));
    let (get, _) = get.as_ref().ok_or_else(|| Error::lost("Xlib surfaces need libX11-xcb.so.1, which is missing"))?;
    // SAFETY: the function only reads a field of the open display, and a static never drops its library.
    Ok(unsafe { get(display) })
}
