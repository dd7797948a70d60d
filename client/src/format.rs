//! The few facts about formats that copies and attachments need.

use ash::vk::{self, Format};

/// The aspects that an image of `format` has.
pub(crate) fn aspects(format: Format) -> vk::ImageAspectFlags {
    match format {
        Format::D16_UNORM | Format::X8_D24_UNORM_PACK32 | Format::D32_SFLOAT => vk::ImageAspectFlags::DEPTH,
        Format::S8_UINT => vk::ImageAspectFlags::STENCIL,
        Format::D16_UNORM_S8_UINT | Format::D24_UNORM_S8_UINT | Format::D32_SFLOAT_S8_UINT => {
            vk::ImageAspectFlags::DEPTH | vk::ImageAspectFlags::STENCIL
        }
        _ => vk::ImageAspectFlags::COLOR,
    }
}

/// The aspect that sampling and copies use unless told otherwise: depth, for a combined format.
pub(crate) fn first_aspect(format: Format) -> vk::ImageAspectFlags {
    let aspects = aspects(format);
    if aspects.contains(vk::ImageAspectFlags::DEPTH) { vk::ImageAspectFlags::DEPTH } else { aspects }
}

/// The bytes that a texel of the first aspect takes in a buffer, for the uncompressed Vulkan 1.0 formats.
pub(crate) fn texel_size(format: Format) -> Option<usize> {
    /// The last format of each run of enumerants that have one size.
    const RUNS: [(Format, usize); 24] = [
        (Format::R4G4_UNORM_PACK8, 1),
        (Format::A1R5G5B5_UNORM_PACK16, 2),
        (Format::R8_SRGB, 1),
        (Format::R8G8_SRGB, 2),
        (Format::B8G8R8_SRGB, 3),
        (Format::A2B10G10R10_SINT_PACK32, 4),
        (Format::R16_SFLOAT, 2),
        (Format::R16G16_SFLOAT, 4),
        (Format::R16G16B16_SFLOAT, 6),
        (Format::R16G16B16A16_SFLOAT, 8),
        (Format::R32_SFLOAT, 4),
        (Format::R32G32_SFLOAT, 8),
        (Format::R32G32B32_SFLOAT, 12),
        (Format::R32G32B32A32_SFLOAT, 16),
        (Format::R64_SFLOAT, 8),
        (Format::R64G64_SFLOAT, 16),
        (Format::R64G64B64_SFLOAT, 24),
        (Format::R64G64B64A64_SFLOAT, 32),
        (Format::E5B9G9R9_UFLOAT_PACK32, 4),
        (Format::D16_UNORM, 2),
        (Format::D32_SFLOAT, 4),
        (Format::S8_UINT, 1),
        (Format::D16_UNORM_S8_UINT, 2),
        (Format::D32_SFLOAT_S8_UINT, 4),
    ];
    RUNS.iter().find(|(last, _)| format <= *last).map(|&(_, size)| size)
}
