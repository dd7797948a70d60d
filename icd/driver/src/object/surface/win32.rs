//! Win32 windows.

use super::Surface;
use crate::abi::*;
use crate::object::instance::Instance;
use crate::physical_device::PhysicalDevice;

pub(crate) fn vk_create_win32_surface_khr(
    _: &Instance,
    info: &vk::Win32SurfaceCreateInfoKHR,
    out: &mut vk::SurfaceKHR,
) -> Result<()> {
    *out = Surface(swrast_wsi::Surface::win32(info.hwnd)).into_handle();
    Ok(())
}

pub(crate) fn vk_get_physical_device_win32_presentation_support_khr(
    _: &PhysicalDevice,
    _queue_family: u32,
) -> vk::Bool32 {
    vk::TRUE
}
