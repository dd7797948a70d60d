//! Shows frames in a Win32 window, through GDI.
//!
//! None of the calls here sends the window a message. So the queue's thread never waits for the window's thread, which
//! may well be waiting for the queue.

use std::ptr;
use std::sync::Arc;

use windows_sys::Win32::Foundation::{HWND, RECT};
use windows_sys::Win32::Graphics::Gdi::{
    BI_RGB, BITMAPINFO, BITMAPINFOHEADER, DIB_RGB_COLORS, GdiFlush, GetDC, ReleaseDC, SetDIBitsToDevice,
};
use windows_sys::Win32::UI::HiDpi::{GetWindowDpiAwarenessContext, SetThreadDpiAwarenessContext};
use windows_sys::Win32::UI::WindowsAndMessaging::GetClientRect;

use crate::frame::PixelLayout;
use crate::{Backend, Error, Extent, Frame, Pacing, Sequencing, Surface, Target};

/// GDI ignores alpha but copies it, and the desktop's compositor applies it to a window that asks for glass.
const LAYOUT: PixelLayout = PixelLayout::ARGB;

/// An `HWND`. That is a number which the system checks in each call, so a stale one only makes the call fail.
#[derive(Clone, Copy)]
struct Window(isize);

impl Surface {
    /// The client area of a Win32 window.
    pub fn win32(window: isize) -> Self {
        Self(Arc::new(Window(window)))
    }
}

impl Window {
    fn handle(self) -> HWND {
        ptr::without_provenance_mut(self.0 as usize)
    }

    fn gone(self) -> Error {
        Error::lost(format_args!("window {:#x} no longer exists", self.0))
    }

    /// Runs `body` with the window's awareness of DPI.
    ///
    /// Windows scales sizes and drawing for a thread whose awareness is another, and the driver's threads have only
    /// the process's default.
    fn in_own_pixels<T>(self, body: impl FnOnce() -> T) -> T {
        // SAFETY: the calls take handles alone. For a destroyed window both give null and change nothing.
        let before = unsafe { SetThreadDpiAwarenessContext(GetWindowDpiAwarenessContext(self.handle())) };
        let result = body();
        // SAFETY: the value is the system's own handle, or null, which it refuses.
        unsafe { SetThreadDpiAwarenessContext(before) };
        result
    }

    /// Draws rows of pixels in [`LAYOUT`] into the top left corner.
    fn draw(self, pixels: &[u8], Extent { width, height }: Extent) -> Result<(), Error> {
        assert_eq!(pixels.len(), LAYOUT.row_pitch(width) * height as usize);
        let header = BITMAPINFOHEADER {
            biSize: size_of::<BITMAPINFOHEADER>() as u32,
            biWidth: width as i32,
            // A negative height puts the top row first.
            biHeight: -(height as i32),
            biPlanes: 1,
            biBitCount: 32,
            biCompression: BI_RGB,
            ..Default::default()
        };
        let bitmap = BITMAPINFO { bmiHeader: header, ..Default::default() };
        // SAFETY: the pixels have the size that the header gives, and the thread that takes the context returns it.
        unsafe {
            let context = GetDC(self.handle());
            if context.is_null() {
                return Err(self.gone());
            }
            // This also fails while nothing can be seen, as on a locked desktop, and that does not lose the surface.
            let rows = pixels.as_ptr().cast();
            SetDIBitsToDevice(context, 0, 0, width, height, 0, 0, 0, height, rows, &bitmap, DIB_RGB_COLORS);
            // GDI batches a thread's calls, and the frame must not land after the application's next step.
            GdiFlush();
            ReleaseDC(self.handle(), context);
        }
        Ok(())
    }
}

impl Target for Window {
    /// A minimised window has a size of zero.
    fn extent(&self) -> Result<Option<Extent>, Error> {
        let mut area = RECT::default();
        // SAFETY: the call writes only to the local.
        if self.in_own_pixels(|| unsafe { GetClientRect(self.handle(), &mut area) }) == 0 {
            return Err(self.gone());
        }
        Ok(Some(Extent { width: area.right.max(0) as u32, height: area.bottom.max(0) as u32 }))
    }

    fn has_alpha(&self) -> Result<bool, Error> {
        Ok(false)
    }

    fn sequencing(&self) -> Sequencing {
        Sequencing::Visible
    }

    fn presenter(self: Arc<Self>, extent: Extent) -> Result<Box<dyn Backend>, Error> {
        // This also refuses a null handle, which GDI would take for the whole screen.
        self.extent()?;
        let staging = vec![0; LAYOUT.row_pitch(extent.width) * extent.height as usize];
        Ok(Box::new(Presenter { window: *self, staging }))
    }
}

struct Presenter {
    window: Window,
    staging: Vec<u8>,
}

impl Backend for Presenter {
    fn present(&mut self, frame: &Frame, _: Pacing) -> Result<(), Error> {
        frame.convert(LAYOUT, &mut self.staging);
        self.window.in_own_pixels(|| self.window.draw(&self.staging, frame.extent))
    }
}
