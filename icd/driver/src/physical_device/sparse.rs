//! Which images can be sparse, and the shapes of their blocks.

use swrast_format::{Aspect, Capabilities, Format};
use vk::{ImageCreateFlags as Create, ImageUsageFlags as Usage};

use crate::abi::*;

/// Whether this system has sparse resources. Buffers need what only Linux offers the driver: one file's pages at several
/// addresses.
pub(crate) const IS_OFFERED: bool = cfg!(offers = "sparseBinding");

pub(super) fn properties() -> vk::PhysicalDeviceSparseProperties {
    vk::PhysicalDeviceSparseProperties::default()
        .residency_standard2_d_block_shape(IS_OFFERED)
        .residency_standard2_d_multisample_block_shape(IS_OFFERED)
        .residency_standard3_d_block_shape(IS_OFFERED)
        .residency_non_resident_strict(IS_OFFERED)
}

/// Whether an image that could be made without the sparse flags can be made with those that it has.
pub(super) fn allows(format: Format, info: &vk::PhysicalDeviceImageFormatInfo2) -> bool {
    if !info.flags.contains(Create::SPARSE_RESIDENCY) {
        return IS_OFFERED || !info.flags.intersects(Create::SPARSE_BINDING | Create::SPARSE_ALIASED);
    }
    let has_shape = |plane: &swrast_format::Plane| swrast_image::sparse_granularity(plane.format, 1, false).is_some();
    IS_OFFERED
        && info.tiling == vk::ImageTiling::OPTIMAL
        && info.ty != vk::ImageType::TYPE_1D
        && !info.usage.intersects(Usage::TRANSIENT_ATTACHMENT | Usage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR)
        && !format.capabilities().contains(Capabilities::YCBCR_CONVERSION)
        && format.planes().iter().all(has_shape)
}

/// The aspects of a format that can be partially resident.
pub(crate) fn aspects(format: Format) -> impl Iterator<Item = (Aspect, vk::ImageAspectFlags)> {
    use vk::ImageAspectFlags as Flags;
    let all = [
        (format.is_color(), (Aspect::Color, Flags::COLOR)),
        (format.has_depth(), (Aspect::Depth, Flags::DEPTH)),
        (format.has_stencil(), (Aspect::Stencil, Flags::STENCIL)),
    ];
    all.into_iter().filter_map(|(is_present, aspect)| is_present.then_some(aspect))
}

pub(crate) fn format_properties(
    aspect_mask: vk::ImageAspectFlags,
    [width, height, depth]: [u32; 3],
) -> vk::SparseImageFormatProperties {
    let image_granularity = vk::Extent3D { width, height, depth };
    vk::SparseImageFormatProperties { aspect_mask, image_granularity, flags: Default::default() }
}

/// The properties of each aspect of a partially resident image that can be made.
pub(super) fn shapes(
    format: Format,
    info: &vk::PhysicalDeviceSparseImageFormatInfo2,
) -> Vec<vk::SparseImageFormatProperties> {
    let (samples, is_volume) = (info.samples.as_raw(), info.ty == vk::ImageType::TYPE_3D);
    let of_aspect = |(aspect, flag)| {
        Some(format_properties(
            flag,
            swrast_image::sparse_granularity(format.aspect_format(aspect), samples, is_volume)?,
        ))
    };
    aspects(format).filter_map(of_aspect).collect()
}
