//! A frame reaches the display server in order with the program's own requests.

use std::os::unix::net::UnixStream;
use std::time::Duration;

use wayland_client::globals::{GlobalListContents, registry_queue_init};
use wayland_client::protocol::wl_compositor::WlCompositor;
use wayland_client::protocol::wl_registry::{self, WlRegistry};
use wayland_client::protocol::wl_surface::WlSurface;
use wayland_client::{Connection, Dispatch, Proxy, QueueHandle, delegate_noop};

use super::*;

#[test]
fn a_frame_reaches_its_x11_window_before_the_next_request() -> Result<()> {
    let (server, gpu) = (Server::start(&[])?, presenting_gpu()?);
    let window = server.window(60, 50)?;
    let swapchain = on_window(&gpu, &server, window, Format::B8G8R8A8_UNORM)?;
    let _frame = swapchain.start(7, Delay::Work)?;
    let shown = server.screenshot(window)?;
    swapchain.finish()?;
    assert!(shown.pixels == pattern(7, 60, 50));
    Ok(())
}

#[test]
fn an_x11_frame_that_waits_for_the_host_outlasts_a_resized_or_destroyed_window() -> Result<()> {
    let (server, gpu) = (Server::start(&[])?, unvalidated_gpu()?);
    let (window, gate) = (server.window(60, 50)?, gpu.timeline(0)?);
    let swapchain = on_window(&gpu, &server, window, Format::B8G8R8A8_UNORM)?;
    let _frame = swapchain.start(1, Delay::Gate(&gate, 1))?;
    server.resize(window, 60, 20)?;
    gate.signal(1)?;
    swapchain.finish()?;
    assert!(server.screenshot(window)?.pixels == pattern(1, 60, 20));

    let _frame = swapchain.start(2, Delay::Gate(&gate, 2))?;
    server.connection.destroy_window(window)?.check()?;
    gate.signal(2)?;
    swapchain.finish()?;
    assert_eq!(swapchain.acquire(0).unwrap_err().downcast::<vk::Result>()?, vk::Result::ERROR_SURFACE_LOST_KHR);
    let stray = x11rb::connection::Connection::poll_for_event(&server.connection)?;
    assert!(stray.is_none(), "the application got {stray:?}");
    Ok(())
}

struct Client;

impl Dispatch<WlRegistry, GlobalListContents> for Client {
    fn event(
        _: &mut Self,
        _: &WlRegistry,
        _: wl_registry::Event,
        _: &GlobalListContents,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
    }
}

delegate_noop!(Client: WlCompositor);
delegate_noop!(Client: ignore WlSurface);

/// Presents frames that are late in three ways, and sets the buffer scale straight after each.
fn present_and_rescale() -> Result<()> {
    std::env::set_current_dir(scratch_path("wayland-order"))?;
    let connection = Connection::from_socket(UnixStream::connect("socket")?)?;
    let (globals, queue) = registry_queue_init::<Client>(&connection)?;
    let surface = globals.bind::<WlCompositor, _, _>(&queue.handle(), 3..=4, ())?.create_surface(&queue.handle(), ());
    let gpu = unvalidated_gpu()?;
    let info = vk::WaylandSurfaceCreateInfoKHR::default()
        .display(connection.backend().display_ptr().cast())
        .surface(surface.id().as_ptr().cast());
    let functions = ash::khr::wayland_surface::Instance::new(gpu.entry(), gpu.instance());
    // SAFETY: the connection and the surface outlive the swapchain.
    let target = unsafe { functions.create_wayland_surface(&info, None) }?;
    let (swapchain, gate) = (Swapchain::new(&gpu, target, Format::B8G8R8A8_UNORM)?, gpu.timeline(0)?);

    let _slow = swapchain.start(1, Delay::Work)?;
    surface.set_buffer_scale(1);
    let _signalled_by_another_thread = std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(Duration::from_millis(50));
            gate.signal(1)
        });
        swapchain.start(2, Delay::Gate(&gate, 1)).inspect(|_| surface.set_buffer_scale(1))
    })?;
    let _signalled_afterwards = swapchain.start(3, Delay::Gate(&gate, 2))?;
    surface.set_buffer_scale(1);
    gate.signal(2)?;
    swapchain.finish()
}

#[test]
fn a_wayland_frame_is_committed_before_presenting_returns() -> Result<()> {
    let mut process = own_process(present_and_rescale);
    let folder = scratch_folder("wayland-order")?;
    let mut weston = in_runtime_folder("weston", &folder);
    let _weston = start_weston(weston.args(["--backend=headless-backend.so", "--no-config"]), &folder)?;
    let log = process.env("WAYLAND_DEBUG", "client").run()?.stderr;
    let requests = log.lines().filter_map(|line| line.split_once("-> wl_surface")?.1.split(['.', '(']).nth(1));
    let requests: Vec<_> = requests.filter(|&request| request != "frame").collect();
    let (frame, rescale) = (&["attach", "damage", "commit"][..], &["set_buffer_scale"][..]);
    // The last frame cannot be drawn until presenting has returned, and is not shown unfinished.
    assert_eq!(requests, [frame, rescale, frame, rescale, rescale, frame].concat(), "{log}");
    Ok(())
}
