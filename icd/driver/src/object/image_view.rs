//! Image views.

use std::ops::Range;
use std::sync::OnceLock;

use swrast_checks::Lifeline;
use swrast_format::{Aspect, Format};
use swrast_image::{Surface, ViewDescription};
use swrast_state::descriptor::raw::{Key, Kind};
use swrast_state::image::{ViewRecord, ViewType};
use swrast_state::lifeline::Fate;

use crate::abi::*;
use crate::device::Device;
use crate::device::catalogue::{Catalogue, Listing, ViewRecords, key_in};
use crate::object::image::Image;

/// A `VkImageView`.
pub(crate) struct ImageView {
    /// What descriptors point to.
    pub record: ViewRecord,
    /// What the record points to.
    residency: Option<Box<ViewRecord>>,
    pub lifeline: Lifeline,
    /// Set at its creation, if the device has descriptor buffers.
    pub listing: OnceLock<Listing>,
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

/// # Safety
/// `info` is valid.
unsafe fn new_view(info: &vk::ImageViewCreateInfo, when_dropped: Fate) -> Result<ImageView> {
    // SAFETY: a valid info has a live image and a well-formed chain. The view takes a reference of its own.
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
    let residency = swrast_image::residency_view(&record);
    record.residency = residency.as_deref().map_or(0, |view| std::ptr::from_ref(view) as u64);
    let (lifeline, listing) = (Lifeline::new(when_dropped)?, OnceLock::new());
    lifeline.depend_on(&image.lifeline);
    let aspects = range.aspect_mask;
    Ok(ImageView { record, residency, lifeline, listing, image, format, aspects, levels, layers, volume })
}

/// The key of a view that is no object, for a heap. Its image keeps one record for all that are described alike.
///
/// # Safety
/// `info` is valid.
pub(crate) unsafe fn describe(catalogue: &Catalogue, info: &vk::ImageViewCreateInfo) -> Result<Key> {
    // SAFETY: a valid info has a live image and a well-formed chain.
    let (image, min_lod, sliced) = unsafe {
        let min_lod = find::<vk::ImageViewMinLodCreateInfoEXT>(info.p_next).map_or(0.0, |clamp| clamp.min_lod);
        let sliced = find::<vk::ImageViewSlicedCreateInfoEXT>(info.p_next).map(|it| [it.slice_offset, it.slice_count]);
        (Image::get(info.image), min_lod, sliced.unwrap_or_default())
    };
    let (range, vk::ComponentMapping { r, g, b, a }) = (info.subresource_range, info.components);
    let description = [
        [r, g, b, a].map(|swizzle| swizzle.as_raw() as u32),
        [range.base_mip_level, range.level_count, range.base_array_layer, range.layer_count],
        [info.view_type.as_raw() as u32, info.format.as_raw() as u32, range.aspect_mask.as_raw(), min_lod.to_bits()],
        [sliced[0], sliced[1], 0, 0],
    ];
    key_in(&image.described_views, description, || {
        // SAFETY: the info is valid.
        let view = unsafe { new_view(info, Fate::ImageDestroyed) }?;
        catalogue.keep(Kind::View, ViewRecords(view.record, view.residency), view.lifeline)
    })
}

pub(crate) unsafe fn vk_create_image_view(
    device: &Device,
    info: &vk::ImageViewCreateInfo,
    out: &mut vk::ImageView,
) -> Result<()> {
    // SAFETY: valid usage makes the info valid.
    let view = Shared::new(unsafe { new_view(info, Fate::ViewDestroyed) }?);
    if device.extensions.ext_descriptor_buffer {
        let listing = device.state.catalogue()?.list(Kind::View, &view.record, &view.lifeline)?;
        view.listing.get_or_init(|| listing);
    }
    *out = view.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_image_view(_: &Device, _: Destroyed<ImageView>) {}
