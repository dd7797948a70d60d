//! Surfaces, and what swapchains can be made for them.

#[cfg(offers = "VK_EXT_metal_surface")]
pub(crate) mod metal;
#[cfg(offers = "VK_KHR_wayland_surface")]
pub(crate) mod wayland;
#[cfg(offers = "VK_KHR_win32_surface")]
pub(crate) mod win32;
#[cfg(offers = "VK_KHR_xcb_surface")]
pub(crate) mod xcb;
#[cfg(offers = "VK_KHR_xlib_surface")]
pub(crate) mod xlib;

use swrast_state::image::MAX_DIMENSION;
use swrast_wsi::{ChannelOrder, Extent};

use crate::abi::*;
use crate::device::Device;
use crate::object::instance::Instance;
use crate::physical_device::PhysicalDevice;

/// The formats of swapchain images, in order of preference.
pub(crate) const FORMATS: [(vk::Format, ChannelOrder); 4] = [
    (vk::Format::B8G8R8A8_SRGB, ChannelOrder::Bgra),
    (vk::Format::B8G8R8A8_UNORM, ChannelOrder::Bgra),
    (vk::Format::R8G8B8A8_SRGB, ChannelOrder::Rgba),
    (vk::Format::R8G8B8A8_UNORM, ChannelOrder::Rgba),
];

/// A swapchain can change between any of these from one frame to the next.
const PRESENT_MODES: [vk::PresentModeKHR; 4] = [
    vk::PresentModeKHR::IMMEDIATE,
    vk::PresentModeKHR::MAILBOX,
    vk::PresentModeKHR::FIFO,
    vk::PresentModeKHR::FIFO_RELAXED,
];

/// The current extent of a surface whose size follows its swapchain's.
const UNDEFINED_EXTENT: vk::Extent2D = vk::Extent2D { width: u32::MAX, height: u32::MAX };
const SMALLEST_EXTENT: vk::Extent2D = vk::Extent2D { width: 1, height: 1 };
const LARGEST_EXTENT: vk::Extent2D = vk::Extent2D { width: MAX_DIMENSION, height: MAX_DIMENSION };

pub(crate) struct Surface(pub swrast_wsi::Surface);

object!(Surface, vk::SurfaceKHR);

impl From<swrast_wsi::Error> for Error {
    fn from(error: swrast_wsi::Error) -> Self {
        match error {
            swrast_wsi::Error::SurfaceLost(_) => Self::new(vk::Result::ERROR_SURFACE_LOST_KHR, error),
            swrast_wsi::Error::OutOfMemory(_) => Self::new(vk::Result::ERROR_OUT_OF_HOST_MEMORY, error),
        }
    }
}

impl Surface {
    fn extent(&self) -> Result<Option<vk::Extent2D>> {
        Ok(self.0.extent()?.map(|Extent { width, height }| vk::Extent2D { width, height }))
    }

    fn capabilities(&self) -> Result<vk::SurfaceCapabilitiesKHR> {
        let extent = self.extent()?;
        let mut alpha = vk::CompositeAlphaFlagsKHR::OPAQUE | vk::CompositeAlphaFlagsKHR::INHERIT;
        if self.0.has_alpha()? {
            alpha |= vk::CompositeAlphaFlagsKHR::PRE_MULTIPLIED;
        }
        Ok(vk::SurfaceCapabilitiesKHR {
            min_image_count: 2,
            max_image_count: 0,
            current_extent: extent.unwrap_or(UNDEFINED_EXTENT),
            min_image_extent: extent.unwrap_or(SMALLEST_EXTENT),
            max_image_extent: extent.unwrap_or(LARGEST_EXTENT),
            max_image_array_layers: 1,
            supported_transforms: vk::SurfaceTransformFlagsKHR::IDENTITY,
            current_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
            supported_composite_alpha: alpha,
            supported_usage_flags: vk::ImageUsageFlags::TRANSFER_SRC
                | vk::ImageUsageFlags::TRANSFER_DST
                | vk::ImageUsageFlags::SAMPLED
                | vk::ImageUsageFlags::STORAGE
                | vk::ImageUsageFlags::COLOR_ATTACHMENT
                | vk::ImageUsageFlags::INPUT_ATTACHMENT,
        })
    }
}

pub(crate) fn vk_create_headless_surface_ext(
    _: &Instance,
    _: &vk::HeadlessSurfaceCreateInfoEXT,
    out: &mut vk::SurfaceKHR,
) -> Result<()> {
    *out = Surface(swrast_wsi::Surface::headless()).into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_surface_khr(_: &Instance, _: Destroyed<Surface>) {}

pub(crate) fn vk_get_physical_device_surface_support_khr(
    _: &PhysicalDevice,
    _queue_family: u32,
    surface: &Surface,
    out: &mut vk::Bool32,
) -> Result<()> {
    *out = surface.0.is_supported()?.into();
    Ok(())
}

pub(crate) fn vk_get_physical_device_surface_capabilities_khr(
    _: &PhysicalDevice,
    surface: &Surface,
    out: &mut vk::SurfaceCapabilitiesKHR,
) -> Result<()> {
    *out = surface.capabilities()?;
    Ok(())
}

pub(crate) unsafe fn vk_get_physical_device_surface_capabilities2_khr(
    _: &PhysicalDevice,
    info: &vk::PhysicalDeviceSurfaceInfo2KHR,
    out: &mut vk::SurfaceCapabilities2KHR,
) -> Result<()> {
    // SAFETY: valid usage makes the handle alive, the chains valid and the array of modes as long as its count.
    unsafe {
        out.surface_capabilities = Surface::get(info.surface).capabilities()?;
        if let Some(protected) = find_mut::<vk::SurfaceProtectedCapabilitiesKHR>(out.p_next) {
            protected.supports_protected = vk::FALSE;
        }
        if let Some(flags) = find_mut::<vk::SwapchainFlagsSurfaceCapabilitiesEXT>(out.p_next) {
            use vk::SwapchainCreateFlagsKHR as Flags;
            flags.swapchain_supported_flags = Flags::MUTABLE_FORMAT
                | Flags::DEFERRED_MEMORY_ALLOCATION_EXT
                | Flags::MULTISAMPLED_RENDER_TO_SINGLE_SAMPLED_EXT;
        }
        if let Some(scaling) = find_mut::<vk::SurfacePresentScalingCapabilitiesEXT>(out.p_next) {
            *scaling = vk::SurfacePresentScalingCapabilitiesEXT {
                p_next: scaling.p_next,
                min_scaled_image_extent: out.surface_capabilities.min_image_extent,
                max_scaled_image_extent: out.surface_capabilities.max_image_extent,
                ..Default::default()
            };
        }
        if let Some(compatible) = find_mut::<vk::SurfacePresentModeCompatibilityEXT>(out.p_next) {
            // A list that is cut short must still hold the mode that was asked about.
            let asked = find::<vk::SurfacePresentModeEXT>(info.p_next).map(|mode| mode.present_mode);
            let mut modes = PRESENT_MODES;
            modes.sort_by_key(|&mode| Some(mode) != asked);
            let _ = Enumeration::new(&mut compatible.present_mode_count, compatible.p_present_modes).fill(modes);
        }
    }
    Ok(())
}

fn surface_formats() -> [vk::SurfaceFormatKHR; FORMATS.len()] {
    FORMATS.map(|(format, _)| vk::SurfaceFormatKHR { format, color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR })
}

pub(crate) fn vk_get_physical_device_surface_formats_khr(
    _: &PhysicalDevice,
    _: vk::SurfaceKHR,
    out: Enumeration<vk::SurfaceFormatKHR>,
) -> Result<vk::Result> {
    Ok(out.fill(surface_formats()))
}

pub(crate) fn vk_get_physical_device_surface_formats2_khr(
    _: &PhysicalDevice,
    _: &vk::PhysicalDeviceSurfaceInfo2KHR,
    out: Enumeration<vk::SurfaceFormat2KHR>,
) -> Result<vk::Result> {
    Ok(out.fill_with(surface_formats(), |item, format| item.surface_format = format))
}

pub(crate) fn vk_get_physical_device_surface_present_modes_khr(
    _: &PhysicalDevice,
    _: vk::SurfaceKHR,
    out: Enumeration<vk::PresentModeKHR>,
) -> Result<vk::Result> {
    Ok(out.fill(PRESENT_MODES))
}

pub(crate) fn vk_get_physical_device_present_rectangles_khr(
    _: &PhysicalDevice,
    surface: &Surface,
    out: Enumeration<vk::Rect2D>,
) -> Result<vk::Result> {
    // This command has no code for a lost surface. Such a surface has no area.
    Ok(out.fill(surface.extent().ok().map(|extent| vk::Rect2D::from(extent.unwrap_or(LARGEST_EXTENT)))))
}

pub(crate) fn vk_get_device_group_present_capabilities_khr(
    _: &Device,
    out: &mut vk::DeviceGroupPresentCapabilitiesKHR,
) -> Result<()> {
    out.present_mask = std::array::from_fn(|device| u32::from(device == 0));
    out.modes = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
    Ok(())
}

pub(crate) fn vk_get_device_group_surface_present_modes_khr(
    _: &Device,
    _: vk::SurfaceKHR,
    out: &mut vk::DeviceGroupPresentModeFlagsKHR,
) -> Result<()> {
    *out = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
    Ok(())
}
