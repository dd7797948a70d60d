//! What a change of layout does. All layouts are the same in memory, so nearly always nothing.

use swrast_format::Aspect;

use super::Image;
use crate::abi::*;
use crate::device::Device;
use crate::object::pattern::{self, Discard};

/// A change of layout that has work to do.
#[derive(Clone, Copy)]
pub(crate) struct Transition<'a> {
    image: &'a Image,
    range: vk::ImageSubresourceRange,
    discards: bool,
    /// Whether the range's layers stand for slices of a 3D image.
    names_slices: bool,
}

impl<'a> Transition<'a> {
    #[inline]
    pub fn new(
        device: &Device,
        image: &'a Image,
        [old, new]: [vk::ImageLayout; 2],
        range: vk::ImageSubresourceRange,
    ) -> Option<Self> {
        // Equal layouts are no transition. Programs take over another API's image from `UNDEFINED`, and rely on its
        // contents.
        let discards = old == vk::ImageLayout::UNDEFINED && new != old && !image.is_external && pattern::enabled();
        // Blocks of zeros do not decode to zeros.
        let decodes = old == vk::ImageLayout::ZERO_INITIALIZED_EXT;
        (discards || decodes).then(|| {
            let is_sliced = image.flags.contains(vk::ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE);
            Self { image, range, discards, names_slices: is_sliced && device.extensions.khr_maintenance9 }
        })
    }

    /// # Safety
    /// The image is bound, and nothing else uses the range.
    pub unsafe fn run(&self) {
        // SAFETY: both write to the range alone, which the caller vouches for.
        unsafe {
            if self.discards {
                self.discarded().for_each(|discard| discard.fill());
            }
            self.image.decode(&self.range);
        }
    }

    fn discarded(&self) -> impl Iterator<Item = Discard> {
        let Self { image, range, names_slices, .. } = *self;
        let aspects: Vec<_> = match image.layout.planes.len() {
            // The colour aspect stands for all planes.
            planes if image.format().is_multi_planar() && range.aspect_mask == vk::ImageAspectFlags::COLOR => {
                (0..planes as u8).map(Aspect::Plane).collect()
            }
            _ => format::aspects(range.aspect_mask).collect(),
        };
        let is_whole = image.image_type == vk::ImageType::TYPE_3D && !names_slices;
        aspects.into_iter().flat_map(move |aspect| {
            image.levels(range.base_mip_level, range.level_count).map(move |level| {
                let level = image.bound().surface(aspect, level);
                let surface =
                    if is_whole { level } else { level.slice_range(range.base_array_layer, range.layer_count) };
                Discard { surface, aspect }
            })
        })
    }
}

pub(crate) unsafe fn vk_transition_image_layout(
    device: &Device,
    transitions: &[vk::HostImageLayoutTransitionInfo],
) -> Result<()> {
    for info in transitions {
        // SAFETY: valid usage makes the image alive, bound and idle.
        unsafe {
            let (image, layouts) = (Image::get(info.image), [info.old_layout, info.new_layout]);
            Transition::new(device, image, layouts, info.subresource_range).inspect(|transition| transition.run());
        }
    }
    Ok(())
}
