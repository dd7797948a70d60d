//! Shows frames on a Wayland surface through `wl_shm` buffers, on an event queue of the driver's own.

use std::ffi::c_void;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use memmap2::MmapMut;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use wayland_client::backend::{self, ObjectId, WaylandError};
use wayland_client::protocol::wl_buffer::{self, WlBuffer};
use wayland_client::protocol::wl_callback::{self, WlCallback};
use wayland_client::protocol::wl_registry::{self, WlRegistry};
use wayland_client::protocol::wl_shm::{Format, WlShm};
use wayland_client::protocol::wl_shm_pool::WlShmPool;
use wayland_client::protocol::wl_surface::WlSurface;
use wayland_client::{Connection, Dispatch, EventQueue, Proxy, QueueHandle, delegate_noop};

use crate::frame::PixelLayout;
use crate::{Alpha, Backend, Error, Extent, Frame, Pacing, Sequencing, Surface, Target, shared_memory};

/// How long a frame waits for the one before it. A compositor never shows the frames of a hidden window.
const FRAME_TIMEOUT: Duration = Duration::from_millis(250);
/// How many buffers the compositor may hold before a frame waits for one.
const USUAL_BUFFERS: usize = 4;
/// How many it can be given while it does not answer. The oldest is then so far behind that it is drawn over.
const MAX_BUFFERS: usize = 16;

/// The application's display and surface.
struct Window {
    display: *mut c_void,
    surface: *mut c_void,
}

// SAFETY: libwayland's objects may be used from any thread.
unsafe impl Send for Window {}
// SAFETY: a shared window only gives out copies of the two pointers.
unsafe impl Sync for Window {}

impl Surface {
    /// A Wayland surface.
    ///
    /// # Safety
    /// `display` is a `wl_display` and `surface` one of its `wl_surface`s, and both outlive every presenter.
    pub unsafe fn wayland(display: *mut c_void, surface: *mut c_void) -> Self {
        Self(Arc::new(Window { display, surface }))
    }
}

impl Target for Window {
    fn extent(&self) -> Result<Option<Extent>, Error> {
        Ok(None)
    }

    fn has_alpha(&self) -> Result<bool, Error> {
        Ok(true)
    }

    fn sequencing(&self) -> Sequencing {
        Sequencing::Required
    }

    fn presenter(self: Arc<Self>, extent: Extent) -> Result<Box<dyn Backend>, Error> {
        Ok(Box::new(Presenter::new(&self, extent)?))
    }
}

struct Buffer {
    proxy: WlBuffer,
    mapping: MmapMut,
    /// Whether the compositor may still read it.
    held: bool,
    /// When it was last attached.
    attached: Instant,
}

/// What the compositor's events change.
#[derive(Default)]
struct State {
    shm: Option<WlShm>,
    buffers: Vec<Buffer>,
    awaiting_frame: bool,
}

struct Presenter {
    state: State,
    shm: WlShm,
    surface: WlSurface,
    extent: Extent,
    queue: EventQueue<State>,
    connection: Connection,
}

impl Backend for Presenter {
    fn present(&mut self, frame: &Frame, pacing: Pacing) -> Result<(), Error> {
        if pacing == Pacing::Fifo {
            self.wait_until(|state| !state.awaiting_frame)?;
        }
        self.dispatch(Duration::ZERO)?;
        self.wait_until(|state| state.buffers.iter().filter(|buffer| buffer.held).count() < USUAL_BUFFERS)?;
        let index = self.choose_buffer(frame.alpha)?;
        let buffer = &mut self.state.buffers[index];
        frame.convert(PixelLayout::ARGB, &mut buffer.mapping);
        (buffer.held, buffer.attached) = (true, Instant::now());
        self.surface.attach(Some(&buffer.proxy), 0, 0);
        self.surface.damage(0, 0, i32::MAX, i32::MAX);
        if pacing == Pacing::Fifo && !self.state.awaiting_frame {
            self.surface.frame(&self.queue.handle(), ());
            self.state.awaiting_frame = true;
        }
        self.surface.commit();
        unless_would_block(self.connection.flush())
    }
}

impl Presenter {
    fn new(window: &Window, extent: Extent) -> Result<Self, Error> {
        // The first of these calls loads libwayland.
        // SAFETY: `Surface::wayland` was promised a display and a surface that outlive this presenter.
        let (backend, surface) = swrast_platform::without_fork(|| unsafe {
            let surface = ObjectId::from_ptr(WlSurface::interface(), window.surface.cast());
            (backend::Backend::from_foreign_display(window.display.cast()), surface)
        });
        let connection = Connection::from_backend(backend);
        let surface = WlSurface::from_id(&connection, surface.map_err(Error::lost)?).map_err(Error::lost)?;
        let mut queue = connection.new_event_queue();
        let mut state = State::default();
        connection.display().get_registry(&queue.handle(), ());
        queue.roundtrip(&mut state).map_err(Error::lost)?;
        let shm = state.shm.clone().ok_or_else(|| Error::lost("the Wayland compositor offers no wl_shm"))?;
        Ok(Self { state, shm, surface, extent, queue, connection })
    }

    fn choose_buffer(&mut self, alpha: Alpha) -> Result<usize, Error> {
        let buffers = &self.state.buffers;
        let free = buffers.iter().position(|buffer| !buffer.held);
        let oldest = (0..buffers.len()).min_by_key(|&index| buffers[index].attached);
        match free.or(oldest.filter(|_| buffers.len() >= MAX_BUFFERS)) {
            Some(index) => Ok(index),
            None => self.add_buffer(alpha),
        }
    }

    fn add_buffer(&mut self, alpha: Alpha) -> Result<usize, Error> {
        let Extent { width, height } = self.extent;
        let row_pitch = PixelLayout::ARGB.row_pitch(width);
        let (file, mapping) = shared_memory::allocate(row_pitch * height as usize).map_err(Error::OutOfMemory)?;
        let format = if alpha == Alpha::Opaque { Format::Xrgb8888 } else { Format::Argb8888 };
        let (queue, index) = (self.queue.handle(), self.state.buffers.len());
        let pool = self.shm.create_pool(file.as_fd(), mapping.len() as i32, &queue, ());
        let proxy = pool.create_buffer(0, width as i32, height as i32, row_pitch as i32, format, &queue, index);
        pool.destroy();
        self.state.buffers.push(Buffer { proxy, mapping, held: false, attached: Instant::now() });
        Ok(index)
    }

    /// Handles events until `done` holds or [`FRAME_TIMEOUT`] has passed.
    fn wait_until(&mut self, done: impl Fn(&State) -> bool) -> Result<(), Error> {
        let deadline = Instant::now() + FRAME_TIMEOUT;
        while !done(&self.state)
            && let Some(remaining) = deadline.checked_duration_since(Instant::now())
        {
            self.dispatch(remaining)?;
        }
        Ok(())
    }

    /// Handles the events that have arrived, waiting up to `timeout` if there are none.
    fn dispatch(&mut self, timeout: Duration) -> Result<(), Error> {
        if self.queue.dispatch_pending(&mut self.state).map_err(Error::lost)? > 0 {
            return Ok(());
        }
        unless_would_block(self.connection.flush())?;
        if let Some(reader) = self.queue.prepare_read() {
            let timeout = Timespec::try_from(timeout).map_err(Error::lost)?;
            let ready = poll(&mut [PollFd::from_borrowed_fd(reader.connection_fd(), PollFlags::IN)], Some(&timeout));
            if ready.is_ok_and(|count| count > 0) {
                unless_would_block(reader.read().map(drop))?;
            }
        }
        self.queue.dispatch_pending(&mut self.state).map(drop).map_err(Error::lost)
    }
}

fn unless_would_block(result: Result<(), WaylandError>) -> Result<(), Error> {
    match result {
        Err(WaylandError::Io(error)) if error.kind() == std::io::ErrorKind::WouldBlock => Ok(()),
        other => other.map_err(Error::lost),
    }
}

impl Drop for Presenter {
    fn drop(&mut self) {
        for buffer in &self.state.buffers {
            buffer.proxy.destroy();
        }
        // A lost connection has freed the buffers already.
        let _ = self.connection.flush();
    }
}

impl Dispatch<WlRegistry, ()> for State {
    fn event(
        state: &mut Self,
        registry: &WlRegistry,
        event: wl_registry::Event,
        _: &(),
        _: &Connection,
        queue: &QueueHandle<Self>,
    ) {
        if let wl_registry::Event::Global { name, interface, .. } = event
            && interface == WlShm::interface().name
        {
            state.shm = Some(registry.bind(name, 1, queue, ()));
        }
    }
}

impl Dispatch<WlBuffer, usize> for State {
    fn event(
        state: &mut Self,
        _: &WlBuffer,
        _release: wl_buffer::Event,
        index: &usize,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        state.buffers[*index].held = false;
    }
}

impl Dispatch<WlCallback, ()> for State {
    fn event(
        state: &mut Self,
        _: &WlCallback,
        _done: wl_callback::Event,
        _: &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        state.awaiting_frame = false;
    }
}

delegate_noop!(State: ignore WlShm);
delegate_noop!(State: WlShmPool);
