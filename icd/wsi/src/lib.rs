//! Shows finished frames on X11, Wayland, Win32, Metal and headless surfaces.
//!
//! A [`Presenter`] copies each frame out of the swapchain image, so the window system never sees an image that is being
//! drawn and the image is free again as soon as [`Presenter::present`] returns. The window system's libraries are
//! loaded when the first surface that needs them is made.
//!
//! Each window system has a module, which implements `Target` and `Backend` and gives [`Surface`] a constructor.

mod capture;
mod frame;
mod headless;
#[cfg(target_os = "macos")]
mod metal;
#[cfg(target_os = "linux")]
mod shared_memory;
#[cfg(target_os = "linux")]
mod wayland;
#[cfg(target_os = "windows")]
mod win32;
#[cfg(target_os = "linux")]
mod x11;
#[cfg(target_os = "linux")]
mod xlib;

use std::sync::Arc;

pub use frame::{Alpha, ChannelOrder, Extent, Frame};
#[cfg(target_os = "linux")]
pub use {x11::xcb_supports_visual, xlib::xlib_supports_visual};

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

/// One window system's side of a [`Surface`], whose methods say what these mean. Any thread may call them.
trait Target: Send + Sync {
    fn extent(&self) -> Result<Option<Extent>, Error>;
    fn is_supported(&self) -> Result<bool, Error> {
        Ok(true)
    }
    fn has_alpha(&self) -> Result<bool, Error>;
    fn sequencing(&self) -> Sequencing;
    fn presenter(self: Arc<Self>, extent: Extent) -> Result<Box<dyn Backend>, Error>;
}

/// One window system's side of a [`Presenter`].
trait Backend: Send {
    /// Runs on the queue's thread while the window's own thread may be waiting for it, so it must not wait for that one.
    fn present(&mut self, frame: &Frame, pacing: Pacing) -> Result<(), Error>;
}

/// A place where frames can be shown. Clones refer to the same place.
#[derive(Clone)]
pub struct Surface(Arc<dyn Target>);

impl Surface {
    /// The window's size now, or `None` where the frames decide it.
    pub fn extent(&self) -> Result<Option<Extent>, Error> {
        self.0.extent()
    }

    /// Whether frames can be shown here at all. X11 windows with a palette cannot.
    pub fn is_supported(&self) -> Result<bool, Error> {
        self.0.is_supported()
    }

    /// Whether [`Alpha::PreMultiplied`] has an effect here.
    pub fn has_alpha(&self) -> Result<bool, Error> {
        self.0.has_alpha()
    }

    /// How much the moment matters at which a frame is shown.
    pub fn sequencing(&self) -> Sequencing {
        self.0.sequencing()
    }

    /// Prepares to show frames of one size.
    pub fn presenter(&self, extent: Extent) -> Result<Presenter, Error> {
        self.0.clone().presenter(extent).map(Presenter)
    }
}

/// Shows frames of one size on a surface.
pub struct Presenter(Box<dyn Backend>);

impl Presenter {
    /// Shows a frame of the presenter's size, and captures it if the settings ask for that.
    ///
    /// Ends the process if this was the last frame that the settings allow.
    pub fn present(&mut self, frame: &Frame, pacing: Pacing) -> Result<(), Error> {
        let shown = self.0.present(frame, pacing);
        capture::record(frame);
        shown
    }
}
