//! Partially resident images: their sparse requirements, and which blocks a region has.

use std::ops::Range;

use swrast_format::Aspect;

use super::Image;
use crate::abi::*;
use crate::device::Device;
use crate::physical_device::sparse::format_properties;

impl Image {
    /// The bytes of the resource that hold each row of a region's sparse blocks, in the order in which they are bound.
    pub fn sparse_rows(
        &self,
        bind: &vk::SparseImageMemoryBind,
    ) -> Result<impl ExactSizeIterator<Item = Range<u64>> + use<'_>> {
        let vk::SparseImageMemoryBind { subresource, offset, extent, .. } = *bind;
        let plane = self.layout.planes.get(self.format().plane_index(format::aspect(subresource.aspect_mask)));
        let origin = [offset.x, offset.y, offset.z].map(i32::cast_unsigned);
        let extent = [extent.width, extent.height, extent.depth];
        let tiling = plane.and_then(|plane| plane.tiling.as_ref());
        let is_layer = subresource.array_layer < self.layout.description.layers;
        let rows = tiling.and_then(|it| it.rows(subresource.mip_level, subresource.array_layer, origin, extent));
        rows.filter(|_| is_layer).ok_or_else(|| {
            let cause = format_args!("the image has no sparse blocks at {origin:?} in level {}", subresource.mip_level);
            Error::new(vk::Result::ERROR_UNKNOWN, cause)
        })
    }

    /// Each aspect has its own blocks, and each layer its own mip tail.
    fn sparse_requirements(&self) -> Vec<vk::SparseImageMemoryRequirements> {
        let of_aspect = |(aspect, flag): (Aspect, _)| {
            let tiling = self.layout.planes[self.format().plane_index(aspect)].tiling.as_ref()?;
            Some(vk::SparseImageMemoryRequirements {
                format_properties: format_properties(flag, tiling.granularity),
                image_mip_tail_first_lod: tiling.first_tail_level,
                image_mip_tail_size: tiling.tail.end - tiling.tail.start,
                image_mip_tail_offset: tiling.tail.start,
                image_mip_tail_stride: tiling.layer_pitch,
            })
        };
        crate::physical_device::sparse::aspects(self.format()).filter_map(of_aspect).collect()
    }
}

pub(crate) fn vk_get_image_sparse_memory_requirements(
    _: &Device,
    image: &Image,
    out: Enumeration<vk::SparseImageMemoryRequirements>,
) {
    let _ = out.fill(image.sparse_requirements());
}

pub(crate) unsafe fn vk_get_image_sparse_memory_requirements2(
    _: &Device,
    info: &vk::ImageSparseMemoryRequirementsInfo2,
    out: Enumeration<vk::SparseImageMemoryRequirements2>,
) {
    // SAFETY: valid usage makes the image alive.
    let requirements = unsafe { Image::get(info.image) }.sparse_requirements();
    let _ = out.fill_with(requirements, |out, requirements| out.memory_requirements = requirements);
}

pub(crate) unsafe fn vk_get_device_image_sparse_memory_requirements(
    _: &Device,
    info: &vk::DeviceImageMemoryRequirements,
    out: Enumeration<vk::SparseImageMemoryRequirements2>,
) {
    // SAFETY: valid usage makes the create info readable, and its chain well formed.
    let requirements = unsafe { Image::new(&*info.p_create_info) }.map_or(Vec::new(), |it| it.sparse_requirements());
    let _ = out.fill_with(requirements, |out, requirements| out.memory_requirements = requirements);
}
