//! Windows on an Xlib display.

use std::ffi::c_void;

use super::Surface;
use crate::abi::*;
use crate::object::instance::Instance;
use crate::physical_device::PhysicalDevice;

pub(crate) unsafe fn vk_create_xlib_surface_khr(
    _: &Instance,
    info: &vk::XlibSurfaceCreateInfoKHR,
    out: &mut vk::SurfaceKHR,
) -> Result<()> {
    // SAFETY: the application keeps the display open while it uses the surface.
    *out = Surface(unsafe { swrast_wsi::Surface::xlib(info.dpy, info.window as u32) }?).into_handle();
    Ok(())
}

pub(crate) unsafe fn vk_get_physical_device_xlib_presentation_support_khr(
    _: &PhysicalDevice,
    _queue_family: u32,
    display: *mut c_void,
    visual: vk::VisualID,
) -> vk::Bool32 {
    // SAFETY: valid usage makes the display open.
    unsafe { swrast_wsi::xlib_supports_visual(display, visual) }.into()
}
