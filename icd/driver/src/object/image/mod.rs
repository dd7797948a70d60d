//! Images: their layout, memory requirements and binding.

mod decoded;
pub(crate) mod host_copy;
pub(crate) mod residency;
pub(crate) mod transition;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};

use rustc_hash::FxHashMap;
use swrast_checks::Lifeline;
use swrast_format::{Aspect, Format};
use swrast_image::{BoundImage, ImageDescription, ImageLayout, Surface};
use swrast_platform::Mutex;
use swrast_state::lifeline::Fate;
use swrast_transfer::Place;

use crate::abi::*;
use crate::device::Device;
use crate::device::catalogue::{Listed, ViewRecords};
use crate::host::addresses::Placement;
use crate::object::memory::{self, DeviceMemory};
use crate::object::sparse::Sparse;
use decoded::Decoded;

/// A `VkImage`.
pub(crate) struct Image {
    pub layout: ImageLayout,
    pub image_type: vk::ImageType,
    pub flags: vk::ImageCreateFlags,
    /// The usage of all aspects together.
    pub usage: vk::ImageUsageFlags,
    /// Whether its memory may be shared with another API or process.
    pub is_external: bool,
    pub lifeline: Lifeline,
    /// The views that descriptors in heaps refer to, by the words of their create infos.
    pub described_views: Mutex<FxHashMap<[[u32; 4]; 4], Listed<ViewRecords>>>,
    pub sparse: Option<Arc<Sparse>>,
    /// Relaxed: the application orders binding before every use.
    planes: [AtomicPtr<u8>; 3],
    decoded: Option<Decoded>,
}
object!(Image, vk::Image);

impl Image {
    /// An image without memory.
    ///
    /// # Safety
    /// The chain of `info` is valid.
    pub unsafe fn new(info: &vk::ImageCreateInfo) -> Result<Self> {
        let vk::Extent3D { width, height, depth } = info.extent;
        let description = ImageDescription {
            format: format::require(info.format)?,
            extent: [width, height, depth],
            levels: info.mip_levels,
            layers: info.array_layers,
            samples: info.samples.as_raw(),
            linear: info.tiling == vk::ImageTiling::LINEAR,
        };
        let layout = match info.flags.contains(vk::ImageCreateFlags::SPARSE_RESIDENCY) {
            true => ImageLayout::tiled(&description, info.image_type == vk::ImageType::TYPE_3D),
            false => ImageLayout::new(&description),
        };
        let layout = layout.ok_or_else(|| {
            let cause = format_args!("an image of {width}x{height}x{depth} texels is empty or exceeds maxResourceSize");
            Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, cause)
        })?;
        // SAFETY: the chain is valid, and only a value is taken from it.
        let stencil = unsafe { find::<vk::ImageStencilUsageCreateInfo>(info.p_next) };
        let usage = stencil.map_or(info.usage, |stencil| info.usage | stencil.stencil_usage);
        Ok(Self {
            layout,
            image_type: info.image_type,
            flags: info.flags,
            usage,
            is_external: false,
            lifeline: Lifeline::new(Fate::ImageDestroyed)?,
            described_views: Mutex::default(),
            sparse: None,
            planes: Default::default(),
            decoded: None,
        })
    }

    pub fn format(&self) -> Format {
        self.layout.description.format
    }

    /// The bytes of memory that the whole image needs.
    pub fn size(&self) -> u64 {
        self.layout.size
    }

    /// Binds the whole image.
    ///
    /// # Safety
    /// [`Self::size`] bytes at `address` stay valid while the image is used.
    pub unsafe fn bind(&self, address: *mut u8) {
        for (plane, address) in self.planes.iter().zip(BoundImage::new(&self.layout, address).planes) {
            plane.store(address, Ordering::Relaxed);
        }
    }

    /// Binds device memory to the whole image, or to the plane that `aspect` names if the image is disjoint.
    ///
    /// # Safety
    /// The memory is not freed while the image is used.
    pub(super) unsafe fn bind_memory(
        &self,
        aspect: Option<vk::ImageAspectFlags>,
        memory: &DeviceMemory,
        offset: u64,
    ) -> Result<()> {
        let address = memory.range(offset, self.size_of(aspect))?;
        self.lifeline.depend_on(&memory.lifeline);
        match self.disjoint_plane(aspect) {
            Some(plane) => self.planes[plane].store(address, Ordering::Relaxed),
            // SAFETY: `range` has checked that the whole image fits, and the caller keeps the memory.
            None => unsafe { self.bind(address) },
        }
        Ok(())
    }

    /// The image with its memory.
    pub fn bound(&self) -> BoundImage<'_> {
        let planes = self.planes.each_ref().map(|plane| plane.load(Ordering::Relaxed));
        BoundImage { layout: &self.layout, planes, decoded: self.decoded.as_ref().map(Decoded::copy) }
    }

    /// A range of levels whose count may be `VK_REMAINING_MIP_LEVELS`.
    pub fn levels(&self, base: u32, count: u32) -> Range<u32> {
        base..base.saturating_add(count).min(self.layout.description.levels)
    }

    /// A range of layers whose count may be `VK_REMAINING_ARRAY_LAYERS`.
    pub fn layers(&self, base: u32, count: u32) -> Range<u32> {
        base..base.saturating_add(count).min(self.layout.description.layers)
    }

    /// Makes the decoded copy, if there is one, agree with the blocks.
    ///
    /// # Safety
    /// The image is bound, and nothing else uses the range.
    pub unsafe fn decode(&self, range: &vk::ImageSubresourceRange) {
        let layers = self.layers(range.base_array_layer, range.layer_count);
        let slices = if self.image_type == vk::ImageType::TYPE_3D { 0..u32::MAX } else { layers };
        for level in self.levels(range.base_mip_level, range.level_count) {
            // SAFETY: the image is bound, the level is one of its own, and nothing else uses these slices.
            unsafe { swrast_transfer::refresh_decoded(&self.bound(), level, slices.clone()) };
        }
    }

    /// One aspect of the level and layers that a copy names. For a 3D image, all of the level's slices.
    pub fn surface(&self, aspect: Aspect, subresource: &vk::ImageSubresourceLayers) -> Surface {
        let level = self.bound().surface(aspect, subresource.mip_level);
        match self.image_type {
            vk::ImageType::TYPE_3D => level,
            _ => level.slice_range(subresource.base_array_layer, subresource.layer_count),
        }
    }

    /// Where a copy's region of one aspect starts.
    pub fn place(&self, aspect: Aspect, subresource: &vk::ImageSubresourceLayers, offset: vk::Offset3D) -> Place<'_> {
        let origin = [offset.x as u32, offset.y as u32, subresource.base_array_layer + offset.z as u32];
        Place { image: self.bound(), aspect, level: subresource.mip_level, origin }
    }

    /// The width, height and slices of a copy's region.
    pub fn region_extent(&self, subresource: &vk::ImageSubresourceLayers, extent: vk::Extent3D) -> [u32; 3] {
        let layers = self.layers(subresource.base_array_layer, subresource.layer_count).len() as u32;
        [extent.width, extent.height, if self.image_type == vk::ImageType::TYPE_3D { extent.depth } else { layers }]
    }

    /// The plane that is bound on its own when a command names `aspect`.
    fn disjoint_plane(&self, aspect: Option<vk::ImageAspectFlags>) -> Option<usize> {
        let disjoint = self.flags.contains(vk::ImageCreateFlags::DISJOINT) && self.format().is_multi_planar();
        aspect.filter(|_| disjoint).map(|aspect| self.format().plane_index(format::aspect(aspect)))
    }

    fn size_of(&self, aspect: Option<vk::ImageAspectFlags>) -> u64 {
        self.disjoint_plane(aspect).map_or(self.size(), |plane| self.layout.planes[plane].size)
    }

    fn requirements(&self, aspect: Option<vk::ImageAspectFlags>) -> vk::MemoryRequirements {
        memory::requirements(self.size_of(aspect), self.flags.contains(vk::ImageCreateFlags::SPARSE_BINDING))
    }

    /// Gives a sparse image its addresses, or its table of blocks.
    fn make_sparse(&mut self) -> Result<()> {
        if self.layout.planes[0].tiling.is_some() {
            self.sparse = Some(Sparse::tiled(self.size())?);
        } else {
            // The application binds the planes of a disjoint image one after another, each in whole blocks.
            if self.disjoint_plane(Some(vk::ImageAspectFlags::PLANE_0)).is_some() {
                self.layout.align_planes(swrast_state::sparse::BLOCK_SIZE);
            }
            self.sparse = Some(Sparse::contiguous(self.size(), Placement::Anywhere)?);
        }
        // SAFETY: the image keeps what the address leads to.
        self.sparse.as_ref().inspect(|sparse| unsafe { self.bind(sparse.address()) });
        Ok(())
    }

    fn subresource_layout(&self, subresource: &vk::ImageSubresource) -> vk::SubresourceLayout {
        let plane = &self.layout.planes[self.format().plane_index(format::aspect(subresource.aspect_mask))];
        let level = &plane.levels[subresource.mip_level as usize];
        let start = if self.disjoint_plane(Some(subresource.aspect_mask)).is_some() { 0 } else { plane.offset };
        vk::SubresourceLayout {
            offset: start + level.offset + u64::from(subresource.array_layer) * level.slice_pitch,
            size: level.slice_pitch * u64::from(level.extent[2]),
            row_pitch: level.row_pitch,
            array_pitch: level.slice_pitch,
            depth_pitch: level.slice_pitch,
        }
    }
}

pub(crate) unsafe fn vk_create_image(_: &Device, info: &vk::ImageCreateInfo, out: &mut vk::Image) -> Result<()> {
    // SAFETY: valid usage makes each link of the chain the structure that its tag names.
    let (mut image, external) = unsafe { (Image::new(info)?, find::<vk::ExternalMemoryImageCreateInfo>(info.p_next)) };
    image.is_external = external.is_some_and(|external| !external.handle_types.is_empty());
    if info.flags.intersects(vk::ImageCreateFlags::SPARSE_BINDING | vk::ImageCreateFlags::SPARSE_RESIDENCY) {
        image.make_sparse()?;
    } else if decoded::suits(info, external) {
        image.decoded = Decoded::new(&image.layout);
    }
    *out = image.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_image(_: &Device, image: Destroyed<Image>) {
    // Its views keep the object, but not the right to use it.
    image.0.inspect(|image| image.lifeline.end(Fate::ImageDestroyed));
}

pub(crate) fn vk_get_image_memory_requirements(_: &Device, image: &Image, out: &mut vk::MemoryRequirements) {
    *out = image.requirements(None);
}

pub(crate) unsafe fn vk_get_image_memory_requirements2(
    device: &Device,
    info: &vk::ImageMemoryRequirementsInfo2,
    out: &mut vk::MemoryRequirements2,
) {
    // SAFETY: valid usage makes the image alive, both chains well formed, and the output's writable.
    unsafe {
        let aspect = find::<vk::ImagePlaneMemoryRequirementsInfo>(info.p_next).map(|plane| plane.plane_aspect);
        memory::write_requirements(device, Image::get(info.image).requirements(aspect), out);
    }
}

pub(crate) unsafe fn vk_get_device_image_memory_requirements(
    device: &Device,
    info: &vk::DeviceImageMemoryRequirements,
    out: &mut vk::MemoryRequirements2,
) {
    // SAFETY: valid usage makes the create info readable, both chains well formed, and the output's writable.
    unsafe {
        // An image that cannot be created asks for more than can be allocated.
        let requirements = Image::new(&*info.p_create_info).map(|image| image.requirements(Some(info.plane_aspect)));
        memory::write_requirements(device, requirements.unwrap_or_else(|_| memory::requirements(u64::MAX, false)), out);
    }
}

pub(crate) fn vk_get_image_subresource_layout(
    _: &Device,
    image: &Image,
    subresource: &vk::ImageSubresource,
    out: &mut vk::SubresourceLayout,
) {
    *out = image.subresource_layout(subresource);
}

pub(crate) unsafe fn vk_get_image_subresource_layout2(
    _: &Device,
    image: &Image,
    subresource: &vk::ImageSubresource2,
    out: &mut vk::SubresourceLayout2,
) {
    out.subresource_layout = image.subresource_layout(&subresource.image_subresource);
    // SAFETY: valid usage makes each link of the output chain writable, and the structure that its tag names.
    if let Some(host_copy) = unsafe { find_mut::<vk::SubresourceHostMemcpySize>(out.p_next) } {
        host_copy.size = out.subresource_layout.size;
    }
}

pub(crate) unsafe fn vk_get_device_image_subresource_layout(
    device: &Device,
    info: &vk::DeviceImageSubresourceInfo,
    out: &mut vk::SubresourceLayout2,
) {
    // SAFETY: valid usage makes the create info and the subresource readable, and the output's chain writable.
    unsafe {
        if let Ok(image) = Image::new(&*info.p_create_info) {
            vk_get_image_subresource_layout2(device, &image, &*info.p_subresource, out);
        }
    }
}
