//! Format features, and which images and external resources can be created.

use swrast_format::{Capabilities, Format, Numeric};
use swrast_rays::{Component, VertexFormat};
use swrast_state::image::{MAX_ARRAY_LAYERS, MAX_DIMENSION, MAX_DIMENSION_3D, MAX_RESOURCE_SIZE};
use vk::{FormatFeatureFlags2 as Feature, ImageCreateFlags as Create, ImageUsageFlags as Usage};

use super::PhysicalDevice;
use super::limits::SAMPLE_COUNTS;
use super::sparse;
use crate::abi::*;

fn translate(capabilities: Capabilities, table: &[(Capabilities, Feature)]) -> Feature {
    table.iter().filter(|row| capabilities.contains(row.0)).fold(Feature::empty(), |all, row| all | row.1)
}

fn without_format() -> Feature {
    Feature::STORAGE_READ_WITHOUT_FORMAT | Feature::STORAGE_WRITE_WITHOUT_FORMAT
}

/// Uses that work, but that are reported only on request: VK-GL-CTS 1.4.6 fails or crashes on any driver that has them.
/// `docs/images.md` says why.
fn withheld(format: Format) -> Feature {
    match format {
        _ if swrast_settings::get().all_formats => Feature::empty(),
        Format::A2R10G10B10_SINT_PACK32 | Format::A2B10G10R10_SINT_PACK32 => Feature::STORAGE_WRITE_WITHOUT_FORMAT,
        _ if format.is_color() && matches!(format.numeric(), Numeric::Uscaled | Numeric::Sscaled) => {
            !(Feature::UNIFORM_TEXEL_BUFFER | Feature::VERTEX_BUFFER)
        }
        _ => Feature::empty(),
    }
}

fn image_features(format: Format, tiling: vk::ImageTiling) -> Feature {
    let capabilities = match tiling {
        // As on GPUs, linear compressed images only stage copies.
        vk::ImageTiling::LINEAR if format.is_compressed() => Capabilities::TRANSFER,
        vk::ImageTiling::LINEAR | vk::ImageTiling::OPTIMAL => format.capabilities(),
        _ => Capabilities::empty(),
    };
    let ycbcr = Feature::MIDPOINT_CHROMA_SAMPLES
        | Feature::COSITED_CHROMA_SAMPLES
        | Feature::SAMPLED_IMAGE_YCBCR_CONVERSION_LINEAR_FILTER
        | Feature::SAMPLED_IMAGE_YCBCR_CONVERSION_SEPARATE_RECONSTRUCTION_FILTER;
    let table = [
        (Capabilities::TRANSFER, Feature::TRANSFER_SRC | Feature::TRANSFER_DST | Feature::HOST_IMAGE_TRANSFER),
        (Capabilities::TRANSFER, Feature::COPY_IMAGE_INDIRECT_DST_KHR),
        (Capabilities::SAMPLED, Feature::SAMPLED_IMAGE),
        (Capabilities::FILTER_LINEAR, Feature::SAMPLED_IMAGE_FILTER_LINEAR),
        (Capabilities::FILTER_MINMAX, Feature::SAMPLED_IMAGE_FILTER_MINMAX),
        (Capabilities::DEPTH_COMPARISON, Feature::SAMPLED_IMAGE_DEPTH_COMPARISON),
        (Capabilities::STORAGE, Feature::STORAGE_IMAGE | without_format()),
        (Capabilities::ATOMIC, Feature::STORAGE_IMAGE_ATOMIC),
        (Capabilities::COLOR_ATTACHMENT, Feature::COLOR_ATTACHMENT),
        (Capabilities::BLEND, Feature::COLOR_ATTACHMENT_BLEND),
        (Capabilities::DEPTH_STENCIL_ATTACHMENT, Feature::DEPTH_STENCIL_ATTACHMENT),
        (Capabilities::BLIT_SRC, Feature::BLIT_SRC),
        (Capabilities::BLIT_DST, Feature::BLIT_DST),
        (Capabilities::YCBCR_CONVERSION, ycbcr),
        (Capabilities::DISJOINT, Feature::DISJOINT),
    ];
    let holds_rates = format == Format::R8_UINT && !capabilities.is_empty();
    translate(capabilities, &table) & !withheld(format)
        | if holds_rates { Feature::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR } else { Feature::empty() }
}

fn buffer_features(format: Format) -> Feature {
    let table = [
        (Capabilities::UNIFORM_TEXEL_BUFFER, Feature::UNIFORM_TEXEL_BUFFER),
        (Capabilities::STORAGE_TEXEL_BUFFER, Feature::STORAGE_TEXEL_BUFFER | without_format()),
        (Capabilities::ATOMIC, Feature::STORAGE_TEXEL_BUFFER_ATOMIC),
        (Capabilities::VERTEX_BUFFER, Feature::VERTEX_BUFFER),
    ];
    translate(format.capabilities(), &table) & !withheld(format)
}

/// How a build of an acceleration structure reads vertices of a format, if it can.
pub(crate) fn structure_vertex_format(format: vk::Format) -> Option<VertexFormat> {
    use {Component::*, vk::Format as F};
    let (component, has_z) = match format {
        F::R32G32_SFLOAT => (Float32, false),
        F::R32G32B32_SFLOAT | F::R32G32B32A32_SFLOAT => (Float32, true),
        F::R16G16_SFLOAT => (Float16, false),
        F::R16G16B16_SFLOAT | F::R16G16B16A16_SFLOAT => (Float16, true),
        F::R16G16_SNORM => (Snorm16, false),
        F::R16G16B16_SNORM | F::R16G16B16A16_SNORM => (Snorm16, true),
        F::R16G16_UNORM => (Unorm16, false),
        F::R16G16B16_UNORM | F::R16G16B16A16_UNORM => (Unorm16, true),
        F::R8G8_SNORM => (Snorm8, false),
        F::R8G8B8_SNORM | F::R8G8B8A8_SNORM => (Snorm8, true),
        F::R8G8_UNORM => (Unorm8, false),
        F::R8G8B8_UNORM | F::R8G8B8A8_UNORM => (Unorm8, true),
        F::A2B10G10R10_UNORM_PACK32 => (Unorm10, true),
        _ => return None,
    };
    Some(VertexFormat { component, has_z })
}

/// The features of linear images, optimal images and buffers.
fn features(format: vk::Format) -> [Feature; 3] {
    let builds =
        structure_vertex_format(format).map_or(Feature::empty(), |_| Feature::ACCELERATION_STRUCTURE_VERTEX_BUFFER_KHR);
    format::from_vk(format).map_or([Feature::empty(); 3], |format| {
        let [linear, optimal] =
            [vk::ImageTiling::LINEAR, vk::ImageTiling::OPTIMAL].map(|it| image_features(format, it));
        [linear, optimal, buffer_features(format) | builds]
    })
}

pub(crate) fn vk_get_physical_device_format_properties(
    _: &PhysicalDevice,
    format: vk::Format,
    out: &mut vk::FormatProperties,
) {
    // The older flags type has the lower 31 bits.
    [out.linear_tiling_features, out.optimal_tiling_features, out.buffer_features] =
        features(format).map(|features| vk::FormatFeatureFlags::from_raw(features.as_raw() as u32 & i32::MAX as u32));
}

pub(crate) unsafe fn vk_get_physical_device_format_properties2(
    device: &PhysicalDevice,
    format: vk::Format,
    out: &mut vk::FormatProperties2,
) {
    vk_get_physical_device_format_properties(device, format, &mut out.format_properties);
    // SAFETY: valid usage makes each link of the output chain writable, and the structure that its tag names.
    if let Some(out) = unsafe { find_mut::<vk::FormatProperties3>(out.p_next) } {
        [out.linear_tiling_features, out.optimal_tiling_features, out.buffer_features] = features(format);
    }
    // SAFETY: valid usage makes each link of the output chain writable, and the structure that its tag names.
    if let Some(resolve) = unsafe { find_mut::<vk::SubpassResolvePerformanceQueryEXT>(out.p_next) } {
        resolve.optimal = vk::TRUE;
    }
}

/// Whether a format with these features can serve every usage.
fn serves(features: Feature, usage: Usage) -> bool {
    let attachment = Feature::COLOR_ATTACHMENT | Feature::DEPTH_STENCIL_ATTACHMENT;
    let needs = [
        (Usage::TRANSFER_SRC, Feature::TRANSFER_SRC),
        (Usage::TRANSFER_DST, Feature::TRANSFER_DST),
        (Usage::HOST_TRANSFER, Feature::HOST_IMAGE_TRANSFER),
        (Usage::SAMPLED, Feature::SAMPLED_IMAGE),
        (Usage::STORAGE, Feature::STORAGE_IMAGE),
        (Usage::COLOR_ATTACHMENT, Feature::COLOR_ATTACHMENT),
        (Usage::DEPTH_STENCIL_ATTACHMENT, Feature::DEPTH_STENCIL_ATTACHMENT),
        (Usage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR, Feature::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR),
        (Usage::INPUT_ATTACHMENT, attachment),
        (Usage::ATTACHMENT_FEEDBACK_LOOP_EXT, attachment),
    ];
    let served = needs.iter().filter(|row| features.intersects(row.1)).fold(Usage::empty(), |all, row| all | row.0);
    (served | Usage::TRANSIENT_ATTACHMENT).contains(usage)
}

/// Whether a view of an image of `format`, created with `flags`, may have the format `view`.
fn may_view(format: Format, flags: Create, view: Format) -> bool {
    let as_blocks = flags.contains(Create::BLOCK_TEXEL_VIEW_COMPATIBLE) && view.block_size() == format.block_size();
    let as_plane =
        format.is_multi_planar() && format.planes().iter().any(|plane| view.is_compatible_with(plane.format));
    view.is_compatible_with(format) || as_plane || (as_blocks && view.is_color() && !view.is_compressed())
}

fn image_properties(info: &vk::PhysicalDeviceImageFormatInfo2) -> Option<vk::ImageFormatProperties> {
    let format = format::from_vk(info.format)?;
    let features = image_features(format, info.tiling);
    let absent = info.flags.contains(Create::PROTECTED) || !sparse::allows(format, info);
    let (planar, ycbcr) = (info.ty == vk::ImageType::TYPE_2D, format.requires_ycbcr_conversion());
    // This looks at every format, so it comes last. Programs ask about all combinations of flags.
    let views_serve = || {
        let views = Format::ALL.iter().filter(|&&view| may_view(format, info.flags, view));
        serves(views.fold(features, |all, &view| all | image_features(view, info.tiling)), info.usage)
    };
    let is_served = || serves(features, info.usage) || info.flags.contains(Create::EXTENDED_USAGE) && views_serve();
    if features.is_empty() || absent || (ycbcr && !planar) || !is_served() {
        return None;
    }
    let ([width, height, depth], layers) = match info.ty {
        vk::ImageType::TYPE_1D => ([MAX_DIMENSION, 1, 1], MAX_ARRAY_LAYERS),
        vk::ImageType::TYPE_2D => ([MAX_DIMENSION, MAX_DIMENSION, 1], MAX_ARRAY_LAYERS),
        vk::ImageType::TYPE_3D => ([MAX_DIMENSION_3D; 3], 1),
        _ => return None,
    };
    let multisampled = planar
        && info.tiling == vk::ImageTiling::OPTIMAL
        && !info.flags.contains(Create::CUBE_COMPATIBLE)
        && features.intersects(Feature::COLOR_ATTACHMENT | Feature::DEPTH_STENCIL_ATTACHMENT);
    Some(vk::ImageFormatProperties {
        max_extent: vk::Extent3D { width, height, depth },
        max_mip_levels: if ycbcr { 1 } else { width.ilog2() + 1 },
        max_array_layers: layers,
        sample_counts: if multisampled { SAMPLE_COUNTS } else { vk::SampleCountFlags::TYPE_1 },
        max_resource_size: if info.flags.contains(Create::SPARSE_RESIDENCY) {
            swrast_image::MAX_TILED_SIZE
        } else {
            MAX_RESOURCE_SIZE
        },
    })
}

/// `None` for a handle type that the driver does not know.
fn external_properties(handle_type: vk::ExternalMemoryHandleTypeFlags) -> Option<vk::ExternalMemoryProperties> {
    use vk::{ExternalMemoryFeatureFlags as Flags, ExternalMemoryHandleTypeFlags as Type};
    let (external_memory_features, export_from_imported_handle_types) = match handle_type {
        Type::OPAQUE_FD if cfg!(offers = "VK_KHR_external_memory_fd") => {
            (Flags::IMPORTABLE | Flags::EXPORTABLE, handle_type)
        }
        Type::HOST_ALLOCATION_EXT | Type::HOST_MAPPED_FOREIGN_MEMORY_EXT => (Flags::IMPORTABLE, Type::empty()),
        _ => return None,
    };
    Some(vk::ExternalMemoryProperties {
        external_memory_features,
        export_from_imported_handle_types,
        compatible_handle_types: handle_type,
    })
}

fn unsupported() -> Error {
    vk::Result::ERROR_FORMAT_NOT_SUPPORTED.into()
}

pub(crate) fn vk_get_physical_device_image_format_properties(
    _: &PhysicalDevice,
    format: vk::Format,
    ty: vk::ImageType,
    tiling: vk::ImageTiling,
    usage: Usage,
    flags: Create,
    out: &mut vk::ImageFormatProperties,
) -> Result<()> {
    let info = vk::PhysicalDeviceImageFormatInfo2 { format, ty, tiling, usage, flags, ..Default::default() };
    *out = Default::default();
    *out = image_properties(&info).ok_or_else(unsupported)?;
    Ok(())
}

pub(crate) unsafe fn vk_get_physical_device_image_format_properties2(
    _: &PhysicalDevice,
    info: &vk::PhysicalDeviceImageFormatInfo2,
    out: &mut vk::ImageFormatProperties2,
) -> Result<()> {
    out.image_format_properties = Default::default();
    // SAFETY: valid usage makes both chains well formed, and the output's writable.
    unsafe {
        let stencil = find::<vk::ImageStencilUsageCreateInfo>(info.p_next).map_or(info.usage, |it| it.stencil_usage);
        let properties = image_properties(&info.usage(info.usage | stencil)).ok_or_else(unsupported)?;
        let external = match find::<vk::PhysicalDeviceExternalImageFormatInfo>(info.p_next) {
            Some(it) if !it.handle_type.is_empty() => external_properties(it.handle_type)
                .filter(|_| !info.flags.contains(Create::SPARSE_BINDING))
                .ok_or_else(unsupported)?,
            _ => Default::default(),
        };
        out.image_format_properties = properties;
        if let Some(out) = find_mut::<vk::ExternalImageFormatProperties>(out.p_next) {
            out.external_memory_properties = external;
        }
        if let Some(out) = find_mut::<vk::SamplerYcbcrConversionImageFormatProperties>(out.p_next) {
            out.combined_image_sampler_descriptor_count = 1;
        }
        if let Some(out) = find_mut::<vk::HostImageCopyDevicePerformanceQuery>(out.p_next) {
            (out.optimal_device_access, out.identical_memory_layout) = (vk::TRUE, vk::TRUE);
        }
    }
    Ok(())
}

pub(crate) fn vk_get_physical_device_external_buffer_properties(
    _: &PhysicalDevice,
    info: &vk::PhysicalDeviceExternalBufferInfo,
    out: &mut vk::ExternalBufferProperties,
) {
    // Only memory that the driver places can have an address again.
    let is_placed = info.handle_type == vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
    let plain_flags = if is_placed { vk::BufferCreateFlags::DEVICE_ADDRESS_CAPTURE_REPLAY } else { Default::default() };
    // A handle type is compatible with itself even if it is not supported.
    let none = vk::ExternalMemoryProperties::default().compatible_handle_types(info.handle_type);
    out.external_memory_properties =
        external_properties(info.handle_type).filter(|_| plain_flags.contains(info.flags)).unwrap_or(none);
}

fn sparse_properties(info: &vk::PhysicalDeviceSparseImageFormatInfo2) -> Vec<vk::SparseImageFormatProperties> {
    let (vk::PhysicalDeviceSparseImageFormatInfo2 { format, ty, samples, usage, tiling, .. }, flags) =
        (*info, Create::SPARSE_BINDING | Create::SPARSE_RESIDENCY);
    let image = image_properties(&vk::PhysicalDeviceImageFormatInfo2 {
        format,
        ty,
        tiling,
        usage,
        flags,
        ..Default::default()
    });
    let format = format::from_vk(format).filter(|_| image.is_some_and(|image| image.sample_counts.contains(samples)));
    format.map_or(Vec::new(), |format| sparse::shapes(format, info))
}

pub(crate) fn vk_get_physical_device_sparse_image_format_properties(
    _: &PhysicalDevice,
    format: vk::Format,
    ty: vk::ImageType,
    samples: vk::SampleCountFlags,
    usage: Usage,
    tiling: vk::ImageTiling,
    out: Enumeration<vk::SparseImageFormatProperties>,
) {
    let info = vk::PhysicalDeviceSparseImageFormatInfo2 { format, ty, samples, usage, tiling, ..Default::default() };
    let _ = out.fill(sparse_properties(&info));
}

pub(crate) fn vk_get_physical_device_sparse_image_format_properties2(
    _: &PhysicalDevice,
    info: &vk::PhysicalDeviceSparseImageFormatInfo2,
    out: Enumeration<vk::SparseImageFormatProperties2>,
) {
    let _ = out.fill_with(sparse_properties(info), |out, properties| out.properties = properties);
}

pub(crate) fn vk_get_physical_device_multisample_properties_ext(
    _: &PhysicalDevice,
    samples: vk::SampleCountFlags,
    out: &mut vk::MultisamplePropertiesEXT,
) {
    let size = u32::from(samples != vk::SampleCountFlags::TYPE_1 && SAMPLE_COUNTS.contains(samples));
    out.max_sample_location_grid_size = vk::Extent2D { width: size, height: size };
}
