//! Shows frames in an X11 window, through MIT-SHM where the server is local and in the requests themselves elsewhere.

use std::ffi::c_void;
use std::sync::Arc;

use memmap2::MmapMut;
use rustix::net::{AddressFamily, getsockname};
use x11rb::connection::{Connection, RequestConnection};
use x11rb::errors::ConnectionError;
use x11rb::protocol::shm::{self, ConnectionExt as _};
use x11rb::protocol::xproto::{ConnectionExt as _, CreateGCAux, ImageFormat, ImageOrder, Setup, VisualClass};
use x11rb::xcb_ffi::{XCBConnection, load_libxcb};

use crate::frame::PixelLayout;
use crate::{Backend, Error, Extent, Frame, Pacing, Sequencing, Surface, Target, shared_memory};

/// The size of a PutImage request without its pixels, in its long form.
const PUT_IMAGE_HEADER: usize = 28;

/// A window on the application's connection.
struct Window {
    connection: XCBConnection,
    id: u32,
}

/// # Safety
/// `connection` is an `xcb_connection_t` that stays open while the result is in use.
unsafe fn borrow_connection(connection: *mut c_void) -> Result<XCBConnection, Error> {
    swrast_platform::without_fork(load_libxcb).map_err(Error::lost)?;
    if connection.is_null() {
        return Err(Error::lost("the X connection is null"));
    }
    // SAFETY: the pointer is to a connection that outlives the result, which is told not to close it.
    unsafe { XCBConnection::from_raw_xcb_connection(connection, false) }
        .map_err(|_| Error::lost("the X connection has failed"))
}

/// Whether windows of this visual can show frames.
///
/// # Safety
/// `connection` is an open `xcb_connection_t`.
pub unsafe fn xcb_supports_visual(connection: *mut c_void, visual: u32) -> bool {
    // SAFETY: the connection is open, and the borrowed one is dropped before this returns.
    unsafe { borrow_connection(connection) }.is_ok_and(|connection| visual_layout(connection.setup(), visual).is_some())
}

/// The layout of a visual's pixels, if they hold their colours directly.
fn visual_layout(setup: &Setup, id: u32) -> Option<PixelLayout> {
    let mut depths = setup.roots.iter().flat_map(|screen| &screen.allowed_depths);
    let (depth, visual) =
        depths.find_map(|depth| Some((depth.depth, depth.visuals.iter().find(|visual| visual.visual_id == id)?)))?;
    let format = setup.pixmap_formats.iter().find(|format| format.depth == depth)?;
    let colour = visual.red_mask | visual.green_mask | visual.blue_mask;
    let alpha = if depth == 32 { !colour } else { 0 };
    let usable = matches!(visual.class, VisualClass::TRUE_COLOR | VisualClass::DIRECT_COLOR)
        && setup.image_byte_order == ImageOrder::LSB_FIRST
        && format.scanline_pad == 32
        && format.bits_per_pixel >= 8;
    usable.then_some(PixelLayout {
        bytes: usize::from(format.bits_per_pixel / 8),
        masks: [visual.red_mask, visual.green_mask, visual.blue_mask, alpha],
    })
}

impl Surface {
    /// A window on an XCB connection.
    ///
    /// # Safety
    /// `connection` is an `xcb_connection_t` that stays open while the surface or a presenter of it is in use.
    pub unsafe fn xcb(connection: *mut c_void, window: u32) -> Result<Self, Error> {
        // SAFETY: the connection stays open while the surface or a presenter is in use, and only they hold the window.
        Ok(Self(Arc::new(Window { connection: unsafe { borrow_connection(connection) }?, id: window })))
    }
}

impl Target for Window {
    fn extent(&self) -> Result<Option<Extent>, Error> {
        Ok(Some(self.geometry()?.0))
    }

    fn is_supported(&self) -> Result<bool, Error> {
        Ok(self.pixel_layout()?.is_some())
    }

    fn has_alpha(&self) -> Result<bool, Error> {
        Ok(self.pixel_layout()?.is_some_and(|layout| layout.has_alpha()))
    }

    fn sequencing(&self) -> Sequencing {
        Sequencing::Visible
    }

    fn presenter(self: Arc<Self>, extent: Extent) -> Result<Box<dyn Backend>, Error> {
        Ok(Box::new(Presenter::new(self, extent)?))
    }
}

impl Window {
    /// Asks for the size and depth. The server has carried out all earlier requests by the time it answers.
    fn geometry(&self) -> Result<(Extent, u8), Error> {
        let reply = self.connection.get_geometry(self.id).map_err(Error::lost)?.reply().map_err(|_| self.gone())?;
        Ok((Extent { width: reply.width.into(), height: reply.height.into() }, reply.depth))
    }

    fn gone(&self) -> Error {
        Error::lost(format_args!("X window {:#x} or its server no longer exists", self.id))
    }

    fn pixel_layout(&self) -> Result<Option<PixelLayout>, Error> {
        let request = self.connection.get_window_attributes(self.id).map_err(Error::lost)?;
        Ok(visual_layout(self.connection.setup(), request.reply().map_err(|_| self.gone())?.visual))
    }

    /// Shares `size` bytes with the server, if it can take them.
    fn attach_segment(&self, size: usize) -> Option<Staging> {
        let connection = &self.connection;
        // Sending a descriptor over TCP would make libxcb close the application's connection.
        if getsockname(connection).ok()?.address_family() != AddressFamily::UNIX {
            return None;
        }
        connection.extension_information(shm::X11_EXTENSION_NAME).ok()??;
        let version = connection.shm_query_version().ok()?.reply().ok()?;
        if (version.major_version, version.minor_version) < (1, 2) {
            return None;
        }
        let (file, mapping) = shared_memory::allocate(size).ok()?;
        let segment = connection.generate_id().ok()?;
        connection.shm_attach_fd(segment, file, true).ok()?.check().ok()?;
        Some(Staging::Shared { segment, mapping })
    }
}

/// Where a frame waits, in the window's layout, for the server to take it.
enum Staging {
    Shared { segment: shm::Seg, mapping: MmapMut },
    Private(Vec<u8>),
}

struct Presenter {
    window: Arc<Window>,
    context: u32,
    layout: PixelLayout,
    staging: Staging,
}

impl Presenter {
    fn new(window: Arc<Window>, extent: Extent) -> Result<Self, Error> {
        let layout = window.pixel_layout()?.ok_or_else(|| Error::lost("the X window's visual is not true colour"))?;
        let connection = &window.connection;
        let context = connection.generate_id().map_err(Error::lost)?;
        let request = connection.create_gc(context, window.id, &CreateGCAux::new().graphics_exposures(0));
        request.map_err(Error::lost)?.check().map_err(|_| window.gone())?;
        let size = layout.row_pitch(extent.width) * extent.height as usize;
        let staging = window.attach_segment(size).unwrap_or_else(|| Staging::Private(vec![0; size]));
        Ok(Self { window, context, layout, staging })
    }

    fn put_image(&mut self, frame: &Frame, depth: u8) -> Result<(), ConnectionError> {
        let Window { connection, id } = &*self.window;
        let (width, height) = (frame.extent.width as u16, frame.extent.height as u16);
        match &mut self.staging {
            Staging::Shared { segment, mapping } => {
                frame.convert(self.layout, mapping);
                let (context, format) = (self.context, ImageFormat::Z_PIXMAP.into());
                connection
                    .shm_put_image(
                        *id, context, width, height, 0, 0, width, height, 0, 0, depth, format, false, *segment, 0,
                    )?
                    .ignore_error();
            }
            Staging::Private(pixels) => {
                frame.convert(self.layout, pixels);
                let row_pitch = self.layout.row_pitch(frame.extent.width);
                let rows_per_request = ((connection.maximum_request_bytes() - PUT_IMAGE_HEADER) / row_pitch).max(1);
                for (index, band) in pixels.chunks(rows_per_request * row_pitch).enumerate() {
                    let (top, rows) = ((index * rows_per_request) as i16, (band.len() / row_pitch) as u16);
                    connection
                        .put_image(ImageFormat::Z_PIXMAP, *id, self.context, width, rows, 0, top, 0, depth, band)?
                        .ignore_error();
                }
            }
        }
        connection.flush()
    }
}

impl Backend for Presenter {
    fn present(&mut self, frame: &Frame, _: Pacing) -> Result<(), Error> {
        // This round trip also proves that the server has finished reading the previous frame.
        let (_, depth) = self.window.geometry()?;
        self.put_image(frame, depth).map_err(Error::lost)
    }
}

impl Drop for Presenter {
    fn drop(&mut self) {
        let connection = &self.window.connection;
        if let Staging::Shared { segment, .. } = self.staging
            && let Ok(request) = connection.shm_detach(segment)
        {
            request.ignore_error();
        }
        // Waiting for the outcome lets the last frame reach the window. A lost connection has freed everything.
        let _ = connection.free_gc(self.context).map(|request| request.check());
    }
}
