//! Wayland surfaces.

use std::ffi::c_void;

use super::Surface;
use crate::abi::*;
use crate::object::instance::Instance;
use crate::physical_device::PhysicalDevice;

pub(crate) unsafe fn vk_create_wayland_surface_khr(
    _: &Instance,
    info: &vk::WaylandSurfaceCreateInfoKHR,
    out: &mut vk::SurfaceKHR,
) -> Result<()> {
    // SAFETY: the application keeps both alive until it has destroyed the surface's swapchains.
    *out = Surface(unsafe { swrast_wsi::Surface::wayland(info.display, info.surface) }).into_handle();
    Ok(())
}

pub(crate) fn vk_get_physical_device_wayland_presentation_support_khr(
    _: &PhysicalDevice,
    _queue_family: u32,
    _display: *mut c_void,
) -> vk::Bool32 {
    vk::TRUE
}
