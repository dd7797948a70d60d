//! Image views.

use std::ops::Range;

use swrast_checks::Lifeline;
use swrast_format::{Aspect, Format};
use swrast_image::{Surface, ViewDescription};
use swrast_state::image::{ViewRecord, ViewType};
use swrast_state::lifeline::Fate;

use crate::abi::*;
use crate::device::Device;
use crate::object::image::Image;

/// A `VkImageView`.
pub(crate) struct ImageView {
    /// What descriptors point to.
    pub record: ViewRecord,
    /// What the record points to.
    _residency: Option<Box<ViewRecord>>,
    pub lifeline: Lifeline,
    pub image: Shared<Image>,
    pub format: Format,
    pub aspects: vk::ImageAspectFlags,
    pub levels: Range<u32>,
    /// Array layers, or depth slices in a 2D view of a 3D image.
    pub layers: Range<u32>,
    /// Whether `layers` stands for all the slices of a 3D image.
    volume: bool,
}
object!(ImageView, vk::ImageView);

impl ImageView {
    /// One aspect of the view's first level, as an attachment sees it: colour has the view's format and plane.
    pub fn surface(&self, aspect: Aspect) -> Surface {
        let image = self.image.bound();
        let level = match aspect {
            Aspect::Depth | Aspect::Stencil => image.surface(aspect, self.levels.start),
            _ => image.surface(format::aspect(self.aspects), self.levels.start).reinterpret(self.format),
        };
        if self.volume { level } else { level.slice_range(self.layers.start, self.layers.len() as u32) }
    }
}

pub(crate) unsafe fn vk_create_image_view(
    _: &Device,
    info: &vk::ImageViewCreateInfo,
    out: &mut vk::ImageView,
) -> Result<()> {
    // SAFETY: valid usage makes the image alive and the chain well formed. The view takes a reference of its own.
    let (image, min_lod, sliced) = unsafe {
        (
            Image::share(info.image),
            find::<vk::ImageViewMinLodCreateInfoEXT>(info.p_next),
            find::<vk::ImageViewSlicedCreateInfoEXT>(info.p_next),
        )
    };
    let view_type = match info.view_type {
        vk::ImageViewType::TYPE_1D | vk::ImageViewType::TYPE_1D_ARRAY => ViewType::D1,
        vk::ImageViewType::TYPE_3D => ViewType::D3,
        vk::ImageViewType::CUBE | vk::ImageViewType::CUBE_ARRAY => ViewType::Cube,
        _ => ViewType::D2,
    };

    // Resolve the counts that mean "all the rest". In a 2D view of a 3D image, the layers are the level's slices.
    let range = info.subresource_range;
    let levels = image.levels(range.base_mip_level, range.level_count);
    let depth = image.layout.level_extent(levels.start)[2];
    let slices = |first: u32, count| first..first.saturating_add(count).min(depth);
    let volume = view_type == ViewType::D3;
    let layers = match image.image_type {
        vk::ImageType::TYPE_3D if !volume => slices(range.base_array_layer, range.layer_count),
        _ => image.layers(range.base_array_layer, range.layer_count),
    };
    let format = format::require(info.format)?;
    let mut record = image.bound().view(&ViewDescription {
        view_type,
        format,
        aspect: format::aspect(range.aspect_mask),
        base_level: levels.start,
        levels: levels.len() as u32,
        base_layer: layers.start,
        layers: layers.len() as u32,
        components: format::swizzles(info.components),
        min_lod: min_lod.map_or(0.0, |clamp| clamp.min_lod),
        storage_slices: sliced.map(|sliced| slices(sliced.slice_offset, sliced.slice_count)),
    });
    let _residency = swrast_image::residency_view(&record);
    record.residency = _residency.as_deref().map_or(0, |view| std::ptr::from_ref(view) as u64);
    let lifeline = Lifeline::new(Fate::ViewDestroyed)?;
    lifeline.depend_on(&image.lifeline);
    *out =
        ImageView { record, _residency, lifeline, image, format, aspects: range.aspect_mask, levels, layers, volume }
            .into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_image_view(_: &Device, _: Destroyed<ImageView>) {}
