//! Shows finished frames on X11, Wayland and headless surfaces.
//!
//! A [`Presenter`] copies each frame out of the swapchain image, so the window system never sees an image that is being
//! drawn and the image is free again as soon as [`Presenter::present`] returns. The window system's libraries are
//! loaded when the first surface that needs them is made.

mod capture;
mod frame;
mod shared_memory;
mod wayland;
mod x11;
mod xlib;

use std::ffi::c_void;
use std::sync::Arc;

pub use frame::{Alpha, ChannelOrder, Extent, Frame};

/// Why a surface cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The window or the connection to its server is gone, or was never usable.
    #[error("the surface is lost: {0}")]
    SurfaceLost(String),
    /// Memory to share with the server could not be had.
    #[error("cannot allocate memory for a frame: {0}")]
    OutOfMemory(std::io::Error),
}

impl Error {
    fn lost(cause: impl std::fmt::Display) -> Self {
        Self::SurfaceLost(cause.to_string())
    }
}

/// Whether a frame waits for the one before it to be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pacing {
    /// It replaces the earlier frame at once.
    Immediate,
    /// It waits, on window systems that say when they have shown a frame.
    Fifo,
}

/// Who can tell whether a frame was shown before or after the application's next step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequencing {
    /// Nobody.
    Free,
    /// The user: the window could be drawn on, resized or destroyed first, or the program end before the capture.
    Visible,
    /// The protocol: a frame's commit applies whatever the application has asked of the surface so far.
    Required,
}

/// A place where frames can be shown. Clones refer to the same place.
#[derive(Clone)]
pub struct Surface(Platform);

#[derive(Clone)]
enum Platform {
    Headless,
    X11(Arc<x11::Window>),
    Wayland(wayland::Target),
}

impl Surface {
    /// A surface that shows nothing. Its frames can still be captured.
    pub fn headless() -> Self {
        Self(Platform::Headless)
    }

    /// A window on an XCB connection.
    ///
    /// # Safety
    /// `connection` is an `xcb_connection_t` that stays open while the surface or a presenter of it is in use.
    pub unsafe fn xcb(connection: *mut c_void, window: u32) -> Result<Self, Error> {
        // SAFETY: the connection stays open while the surface or a presenter is in use, and only they hold the window.
        Ok(Self(Platform::X11(Arc::new(unsafe { x11::Window::new(connection, window) }?))))
    }

    /// A window on an Xlib display.
    ///
    /// # Safety
    /// `display` is a `Display` that stays open while the surface or a presenter of it is in use.
    pub unsafe fn xlib(display: *mut c_void, window: u32) -> Result<Self, Error> {
        // SAFETY: the display owns its connection, so that lives as long.
        unsafe { Self::xcb(xlib::connection(display)?, window) }
    }

    /// A Wayland surface.
    ///
    /// # Safety
    /// `display` is a `wl_display` and `surface` one of its `wl_surface`s, and both outlive every presenter.
    pub unsafe fn wayland(display: *mut c_void, surface: *mut c_void) -> Self {
        // SAFETY: both objects outlive every presenter, and only presenters follow the pointers.
        Self(Platform::Wayland(unsafe { wayland::Target::new(display, surface) }))
    }

    /// The window's size now, or `None` where the frames decide it.
    pub fn extent(&self) -> Result<Option<Extent>, Error> {
        match &self.0 {
            Platform::X11(window) => window.extent().map(Some),
            Platform::Headless | Platform::Wayland(_) => Ok(None),
        }
    }

    /// Whether frames can be shown here at all. X11 windows with a palette cannot.
    pub fn is_supported(&self) -> Result<bool, Error> {
        match &self.0 {
            Platform::X11(window) => Ok(window.pixel_layout()?.is_some()),
            Platform::Headless | Platform::Wayland(_) => Ok(true),
        }
    }

    /// Whether [`Alpha::PreMultiplied`] has an effect here.
    pub fn has_alpha(&self) -> Result<bool, Error> {
        match &self.0 {
            Platform::X11(window) => Ok(window.pixel_layout()?.is_some_and(|layout| layout.has_alpha())),
            Platform::Headless | Platform::Wayland(_) => Ok(true),
        }
    }

    /// How much the moment matters at which a frame is shown.
    pub fn sequencing(&self) -> Sequencing {
        let settings = swrast_settings::get();
        match &self.0 {
            Platform::Wayland(_) => Sequencing::Required,
            Platform::Headless if settings.capture.is_none() && settings.frames.is_none() => Sequencing::Free,
            Platform::Headless | Platform::X11(_) => Sequencing::Visible,
        }
    }

    /// Prepares to show frames of one size.
    pub fn presenter(&self, extent: Extent) -> Result<Presenter, Error> {
        Ok(Presenter(match &self.0 {
            Platform::Headless => Backend::Headless,
            Platform::X11(window) => Backend::X11(x11::Presenter::new(window.clone(), extent)?),
            Platform::Wayland(target) => Backend::Wayland(Box::new(wayland::Presenter::new(*target, extent)?)),
        }))
    }
}

/// Whether windows of this visual can show frames.
///
/// # Safety
/// `connection` is an open `xcb_connection_t`.
pub unsafe fn xcb_supports_visual(connection: *mut c_void, visual: u32) -> bool {
    // SAFETY: the connection is open, and is used only during the call.
    unsafe { x11::supports_visual(connection, visual) }
}

/// Whether windows of this visual can show frames.
///
/// # Safety
/// `display` is an open `Display`.
pub unsafe fn xlib_supports_visual(display: *mut c_void, visual: u32) -> bool {
    // SAFETY: an open display has an open connection.
    unsafe { xlib::connection(display).is_ok_and(|connection| x11::supports_visual(connection, visual)) }
}

/// Shows frames of one size on a surface.
pub struct Presenter(Backend);

enum Backend {
    Headless,
    X11(x11::Presenter),
    Wayland(Box<wayland::Presenter>),
}

impl Presenter {
    /// Shows a frame of the presenter's size, and captures it if the settings ask for that.
    ///
    /// Ends the process if this was the last frame that the settings allow.
    pub fn present(&mut self, frame: &Frame, pacing: Pacing) -> Result<(), Error> {
        let shown = match &mut self.0 {
            Backend::Headless => Ok(()),
            Backend::X11(presenter) => presenter.present(frame),
            Backend::Wayland(presenter) => presenter.present(frame, pacing),
        };
        capture::record(frame);
        shown
    }
}
