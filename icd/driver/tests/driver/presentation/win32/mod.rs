//! Win32 surfaces, checked by reading the screen.

mod window;

use std::process::Command;

use windows_sys::Win32::UI::HiDpi::{DPI_AWARENESS_CONTEXT_UNAWARE, SetThreadDpiAwarenessContext};
use windows_sys::Win32::UI::WindowsAndMessaging::{SW_MINIMIZE, SW_RESTORE};

use super::cube::watch_cube;
use super::*;
use window::{Window, screenshot, take_screen};

fn on_window(gpu: &Gpu, window: &Window) -> Result<Swapchain> {
    Swapchain::new(gpu, window.surface(gpu)?, Format::B8G8R8A8_UNORM)
}

fn size(swapchain: &Swapchain) -> [u32; 2] {
    let limits = swapchain.capabilities().unwrap();
    assert_eq!([limits.min_image_extent, limits.max_image_extent], [limits.current_extent; 2]);
    [limits.current_extent.width, limits.current_extent.height]
}

#[test]
fn a_window_shows_each_frame_exactly_in_every_format() -> Result<()> {
    let (_screen, gpu) = (take_screen(), presenting_gpu()?);
    for format in [Format::B8G8R8A8_UNORM, Format::B8G8R8A8_SRGB, Format::R8G8B8A8_UNORM, Format::R8G8B8A8_SRGB] {
        let window = Window::new(301, 70);
        let swapchain = Swapchain::new(&gpu, window.surface(&gpu)?, format)?;
        for frame in 1..=3 {
            assert!(!swapchain.present(frame)?);
            assert!(window.comes_to_show(&pattern(frame, 301, 70)), "{format:?}, frame {frame}");
        }
    }
    Ok(())
}

#[test]
fn a_resized_window_makes_its_swapchain_suboptimal_until_it_is_replaced() -> Result<()> {
    let (_screen, gpu, window) = (take_screen(), presenting_gpu()?, Window::new(100, 80));
    let mut swapchain = on_window(&gpu, &window)?;
    for (width, height) in [(333, 217), (31, 5)] {
        window.resize(width, height);
        assert!(swapchain.present(1)?);
        swapchain.recreate()?;
        assert!(!swapchain.present(2)?);
        assert!(window.comes_to_show(&pattern(2, width, height)));
    }
    Ok(())
}

#[test]
fn a_minimized_window_has_no_size_and_shows_frames_again_once_it_is_restored() -> Result<()> {
    // Validation objects to the swapchain without pixels.
    let (_screen, gpu, window) = (take_screen(), unvalidated_gpu()?, Window::new(200, 80));
    let swapchain = on_window(&gpu, &window)?;
    window.show(SW_MINIMIZE);
    assert_eq!(size(&swapchain), [0, 0]);
    assert!(swapchain.present(1)?);
    let refusal = on_window(&gpu, &window).err().expect("a swapchain needs pixels");
    assert_eq!(refusal.downcast::<vk::Result>()?, vk::Result::ERROR_INITIALIZATION_FAILED);
    window.show(SW_RESTORE);
    assert!(!swapchain.present(2)?);
    assert!(window.comes_to_show(&pattern(2, 200, 80)));
    Ok(())
}

#[test]
fn a_window_that_is_destroyed_under_a_waiting_frame_loses_its_surface() -> Result<()> {
    let (_screen, gpu, window) = (take_screen(), unvalidated_gpu()?, Window::new(60, 50));
    let (swapchain, gate) = (on_window(&gpu, &window)?, gpu.timeline(0)?);
    let _frame = swapchain.start(1, Delay::Gate(&gate, 1))?;
    drop(window);
    gate.signal(1)?;
    swapchain.finish()?;
    assert_eq!(swapchain.acquire(0).unwrap_err().downcast::<vk::Result>()?, vk::Result::ERROR_SURFACE_LOST_KHR);
    assert_eq!(swapchain.capabilities().unwrap_err().downcast::<vk::Result>()?, vk::Result::ERROR_SURFACE_LOST_KHR);
    Ok(())
}

/// A message from the queue's thread would never be answered, since this one handles none meanwhile.
#[test]
fn a_frame_is_drawn_before_presenting_returns_and_without_the_windows_thread() -> Result<()> {
    let (_screen, gpu, window) = (take_screen(), presenting_gpu()?, Window::new(60, 50));
    let swapchain = on_window(&gpu, &window)?;
    let _frame = swapchain.start(7, Delay::Work)?;
    let drawn = window.contents();
    swapchain.finish()?;
    assert!(drawn == pattern(7, 60, 50));
    Ok(())
}

/// The two threads disagree about sizes on a screen of more than 96 dots per inch.
#[test]
fn a_thread_that_is_unaware_of_dpi_gets_the_windows_own_size_and_stays_unaware() -> Result<()> {
    let (_screen, gpu, window) = (take_screen(), presenting_gpu()?, Window::new(300, 120));
    let swapchain = on_window(&gpu, &window)?;
    // SAFETY: the arguments are the system's own values.
    let (aware, unaware) = unsafe {
        (
            SetThreadDpiAwarenessContext(DPI_AWARENESS_CONTEXT_UNAWARE),
            SetThreadDpiAwarenessContext(DPI_AWARENESS_CONTEXT_UNAWARE),
        )
    };
    assert_eq!(size(&swapchain), [300, 120]);
    assert!(!swapchain.present(3)?);
    // SAFETY: the argument is the system's own value.
    assert_eq!(unsafe { SetThreadDpiAwarenessContext(aware) }, unaware);
    assert!(window.comes_to_show(&pattern(3, 300, 120)));
    Ok(())
}

#[test]
fn vkcube_spins_a_textured_cube_in_a_window() -> Result<()> {
    let _screen = take_screen();
    watch_cube(&mut Command::new("vkcube"), || Ok(screenshot()))
}
