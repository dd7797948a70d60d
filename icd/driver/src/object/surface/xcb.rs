//! Windows on an XCB connection.

use std::ffi::c_void;

use super::Surface;
use crate::abi::*;
use crate::object::instance::Instance;
use crate::physical_device::PhysicalDevice;

pub(crate) unsafe fn vk_create_xcb_surface_khr(
    _: &Instance,
    info: &vk::XcbSurfaceCreateInfoKHR,
    out: &mut vk::SurfaceKHR,
) -> Result<()> {
    // SAFETY: the application keeps the connection open while it uses the surface.
    *out = Surface(unsafe { swrast_wsi::Surface::xcb(info.connection, info.window) }?).into_handle();
    Ok(())
}

pub(crate) unsafe fn vk_get_physical_device_xcb_presentation_support_khr(
    _: &PhysicalDevice,
    _queue_family: u32,
    connection: *mut c_void,
    visual: vk::xcb_visualid_t,
) -> vk::Bool32 {
    // SAFETY: valid usage makes the connection open.
    unsafe { swrast_wsi::xcb_supports_visual(connection, visual) }.into()
}
