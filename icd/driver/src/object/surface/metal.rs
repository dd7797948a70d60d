//! Metal layers.

use super::Surface;
use crate::abi::*;
use crate::object::instance::Instance;

pub(crate) unsafe fn vk_create_metal_surface_ext(
    _: &Instance,
    info: &vk::MetalSurfaceCreateInfoEXT,
    out: &mut vk::SurfaceKHR,
) -> Result<()> {
    // SAFETY: valid usage makes the pointer a `CAMetalLayer`.
    *out = Surface(unsafe { swrast_wsi::Surface::metal(info.p_layer.cast_mut()) }?).into_handle();
    Ok(())
}
