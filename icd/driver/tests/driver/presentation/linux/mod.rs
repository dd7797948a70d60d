//! X11 and Wayland surfaces, checked by screenshots of a private X server.

mod ordering;
mod server;

use std::ffi::{CString, c_char, c_void};
use std::process::Command;

use x11rb::protocol::xproto::ConnectionExt;

use super::cube::watch_cube;
use super::*;
use server::{Server, in_runtime_folder, start_weston};

fn on_window(gpu: &Gpu, server: &Server, window: u32, format: Format) -> Result<Swapchain> {
    let info =
        vk::XcbSurfaceCreateInfoKHR::default().connection(server.connection.get_raw_xcb_connection()).window(window);
    // SAFETY: the tests keep the server for longer than the swapchain.
    let surface =
        unsafe { ash::khr::xcb_surface::Instance::new(gpu.entry(), gpu.instance()).create_xcb_surface(&info, None) }?;
    Swapchain::new(gpu, surface, format)
}

#[test]
fn a_window_shows_each_frame_exactly_with_and_without_shared_memory() -> Result<()> {
    let gpu = presenting_gpu()?;
    // The smallest request limit makes a frame without shared memory take several requests.
    for arguments in [&[][..], &["-extension", "MIT-SHM", "-maxbigreqsize", "1"]] {
        let server = Server::start(arguments)?;
        for (format, width, height) in [(Format::B8G8R8A8_UNORM, 256, 70), (Format::R8G8B8A8_SRGB, 1801, 600)] {
            let window = server.window(width, height)?;
            let swapchain = on_window(&gpu, &server, window, format)?;
            for frame in 1..=4 {
                assert!(!swapchain.present(frame)?);
                let (screen, expected) =
                    (server.screenshot(server.root())?, pattern(frame, width.into(), height.into()));
                let visible = usize::from(width).min(screen.width as usize);
                let mut rows = screen.pixels.chunks(screen.width as usize).zip(expected.chunks(width.into()));
                assert!(
                    rows.all(|(shown, expected)| shown[..visible] == expected[..visible]),
                    "{format:?} {arguments:?}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn a_resized_window_makes_its_swapchain_suboptimal_until_it_is_replaced() -> Result<()> {
    let (server, gpu) = (Server::start(&[])?, presenting_gpu()?);
    let window = server.window(100, 80)?;
    let mut swapchain = on_window(&gpu, &server, window, Format::B8G8R8A8_UNORM)?;
    for (width, height) in [(333, 217), (31, 5)] {
        server.resize(window, width, height)?;
        assert!(swapchain.present(1)?);
        swapchain.recreate()?;
        assert!(!swapchain.present(2)?);
        assert!(server.screenshot(window)?.pixels == pattern(2, width, height));
    }
    Ok(())
}

#[test]
fn a_destroyed_window_loses_its_surface() -> Result<()> {
    let (server, gpu) = (Server::start(&[])?, presenting_gpu()?);
    let window = server.window(20, 20)?;
    let swapchain = on_window(&gpu, &server, window, Format::B8G8R8A8_UNORM)?;
    server.connection.destroy_window(window)?.check()?;
    assert_eq!(swapchain.acquire(0).unwrap_err().downcast::<vk::Result>()?, vk::Result::ERROR_SURFACE_LOST_KHR);
    Ok(())
}

#[test]
fn an_xlib_window_shows_its_frames() -> Result<()> {
    let (server, gpu) = (Server::start(&[])?, presenting_gpu()?);
    let window = server.window(50, 40)?;
    // SAFETY: both symbols have these types, and the display is closed after its surface has gone.
    unsafe {
        let xlib = libloading::Library::new("libX11.so.6")?;
        let open = xlib.get::<unsafe extern "C" fn(*const c_char) -> *mut c_void>(b"XOpenDisplay\0")?;
        let display = open(CString::new(server.display.clone())?.as_ptr());
        let info = vk::XlibSurfaceCreateInfoKHR::default().dpy(display).window(window.into());
        let surface =
            ash::khr::xlib_surface::Instance::new(gpu.entry(), gpu.instance()).create_xlib_surface(&info, None)?;
        Swapchain::new(&gpu, surface, Format::B8G8R8A8_UNORM)?.present(9)?;
        xlib.get::<unsafe extern "C" fn(*mut c_void) -> i32>(b"XCloseDisplay\0")?(display);
    }
    assert!(server.screenshot(window)?.pixels == pattern(9, 50, 40));
    Ok(())
}

fn watch_on(server: &Server, command: &mut Command) -> Result<()> {
    watch_cube(command.env("DISPLAY", &server.display), || server.screenshot(server.root()))
}

#[test]
fn vkcube_spins_a_textured_cube_on_x11() -> Result<()> {
    watch_on(&Server::start(&[])?, Command::new("vkcube").env_remove("WAYLAND_DISPLAY"))
}

/// The compositor shows its output in a window of the X server.
#[test]
fn vkcube_spins_a_textured_cube_on_wayland() -> Result<()> {
    let (server, folder) = (Server::start(&[])?, scratch_folder("wayland")?);
    std::fs::write(folder.join("weston.ini"), "[shell]\npanel-position=none\nstartup-animation=none\n")?;
    let mut weston = in_runtime_folder("weston", &folder);
    weston.args(["--backend=x11-backend.so", "--use-pixman", "--width=640", "--height=640"]);
    let _weston =
        start_weston(weston.env("DISPLAY", &server.display).arg("--config").arg(folder.join("weston.ini")), &folder)?;
    let program = if find_program("vkcube-wayland").is_some() { "vkcube-wayland" } else { "vkcube" };
    let mut cube = in_runtime_folder(program, &folder);
    watch_on(&server, cube.env("WAYLAND_DISPLAY", "socket"))
}
