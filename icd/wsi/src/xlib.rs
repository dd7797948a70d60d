//! Finds the XCB connection under an Xlib display.

use std::ffi::c_void;

use once_cell::race::OnceBox;

use crate::Error;

type GetXcbConnection = unsafe extern "C" fn(display: *mut c_void) -> *mut c_void;

fn load() -> Option<GetXcbConnection> {
    // SAFETY: the names are C strings, the library is never closed, and the symbol has this signature.
    unsafe {
        let library = libc::dlopen(c"libX11-xcb.so.1".as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
        if library.is_null() {
            return None;
        }
        let symbol = libc::dlsym(library, c"XGetXCBConnection".as_ptr());
        std::mem::transmute::<*mut c_void, Option<GetXcbConnection>>(symbol)
    }
}

/// The `xcb_connection_t` that `display` talks through.
///
/// # Safety
/// `display` is an open `Display`.
pub(crate) unsafe fn connection(display: *mut c_void) -> Result<*mut c_void, Error> {
    static GET_XCB_CONNECTION: OnceBox<Option<GetXcbConnection>> = OnceBox::new();
    let get = GET_XCB_CONNECTION.get_or_init(|| Box::new(swrast_platform::without_fork(load)));
    let get = get.ok_or_else(|| Error::lost("Xlib surfaces need libX11-xcb.so.1, which is missing"))?;
    // SAFETY: passed on from the caller.
    Ok(unsafe { get(display) })
}
