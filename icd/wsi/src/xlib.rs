//! Finds the XCB connection under an Xlib display.

use std::ffi::c_void;

use libloading::Library;
use once_cell::race::OnceBox;

use crate::x11::xcb_supports_visual;
use crate::{Error, Surface};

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
unsafe fn connection(display: *mut c_void) -> Result<*mut c_void, Error> {
    static GET_XCB_CONNECTION: OnceBox<Option<(GetXcbConnection, Library)>> = OnceBox::new();
    let get = GET_XCB_CONNECTION.get_or_init(|| Box::new(swrast_platform::without_fork(load)));
    let (get, _) = get.as_ref().ok_or_else(|| Error::lost("Xlib surfaces need libX11-xcb.so.1, which is missing"))?;
    // SAFETY: the function only reads a field of the open display, and a static never drops its library.
    Ok(unsafe { get(display) })
}

impl Surface {
    /// A window on an Xlib display.
    ///
    /// # Safety
    /// `display` is a `Display` that stays open while the surface or a presenter of it is in use.
    pub unsafe fn xlib(display: *mut c_void, window: u32) -> Result<Self, Error> {
        // SAFETY: the display owns its connection, so that lives as long.
        unsafe { Self::xcb(connection(display)?, window) }
    }
}

/// Whether windows of this visual can show frames.
///
/// # Safety
/// `display` is an open `Display`.
pub unsafe fn xlib_supports_visual(display: *mut c_void, visual: u32) -> bool {
    // SAFETY: an open display has an open connection.
    unsafe { connection(display).is_ok_and(|connection| xcb_supports_visual(connection, visual)) }
}
