//! Images, their views, and samplers.

use std::ops::Range;

use anyhow::{Context, Result};
use ash::vk;
use bytemuck::{NoUninit, Pod};

use crate::{Gpu, Object, format};

/// The shape of an [`Image`].
#[derive(Clone, Copy, Debug)]
pub struct ImageInfo {
    /// The format.
    pub format: vk::Format,
    /// Width, height and depth of level 0.
    pub extent: [u32; 3],
    /// The number of mip levels.
    pub levels: u32,
    /// The number of array layers.
    pub layers: u32,
    /// The number of samples.
    pub samples: u32,
    /// How shaders see the whole image.
    pub view_type: vk::ImageViewType,
    /// The usage besides transfers. By default, all that the format allows.
    pub usage: Option<vk::ImageUsageFlags>,
    /// Creation flags besides those that the view type needs.
    pub flags: vk::ImageCreateFlags,
}

impl ImageInfo {
    /// A 2D image with one level, layer and sample.
    pub fn new(format: vk::Format, width: u32, height: u32) -> Self {
        Self {
            format,
            extent: [width, height, 1],
            levels: 1,
            layers: 1,
            samples: 1,
            view_type: vk::ImageViewType::TYPE_2D,
            usage: None,
            flags: vk::ImageCreateFlags::empty(),
        }
    }

    /// With the full mip chain.
    pub fn mipmapped(self) -> Self {
        Self { levels: self.extent.into_iter().fold(1, u32::max).ilog2() + 1, ..self }
    }

    /// As a 2D array.
    pub fn layers(self, layers: u32) -> Self {
        Self { layers, view_type: vk::ImageViewType::TYPE_2D_ARRAY, ..self }
    }

    /// As a cube.
    pub fn cube(self) -> Self {
        Self { layers: 6, view_type: vk::ImageViewType::CUBE, ..self }
    }

    /// As a 3D image.
    pub fn depth(self, depth: u32) -> Self {
        Self { extent: [self.extent[0], self.extent[1], depth], view_type: vk::ImageViewType::TYPE_3D, ..self }
    }

    /// With this many samples.
    pub fn samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// With only this usage, and transfers.
    pub fn usage(self, usage: vk::ImageUsageFlags) -> Self {
        Self { usage: Some(usage), ..self }
    }

    /// The extent of a mip level.
    pub fn level_extent(&self, level: u32) -> vk::Extent3D {
        let [width, height, depth] = self.extent.map(|size| (size >> level).max(1));
        vk::Extent3D { width, height, depth }
    }

    fn possible_usage(&self, features: vk::FormatFeatureFlags) -> vk::ImageUsageFlags {
        type Feature = vk::FormatFeatureFlags;
        type Usage = vk::ImageUsageFlags;
        let storage = if self.samples == 1 { Usage::STORAGE } else { Usage::empty() };
        [
            (Feature::SAMPLED_IMAGE, Usage::SAMPLED),
            (Feature::STORAGE_IMAGE, storage),
            (Feature::COLOR_ATTACHMENT, Usage::COLOR_ATTACHMENT | Usage::INPUT_ATTACHMENT),
            (Feature::DEPTH_STENCIL_ATTACHMENT, Usage::DEPTH_STENCIL_ATTACHMENT | Usage::INPUT_ATTACHMENT),
        ]
        .into_iter()
        .filter(|&(feature, _)| features.contains(feature))
        .fold(Usage::empty(), |all, (_, usage)| all | usage)
    }
}

/// An optimally tiled image in the `GENERAL` layout, with a view of all of it.
#[derive(Clone)]
pub struct Image {
    pub(crate) object: Object<vk::Image>,
    info: ImageInfo,
    whole: View,
}

/// An image view. An `&Image` stands for the view of all of it wherever one is asked for.
#[derive(Clone)]
pub struct View {
    pub(crate) object: Object<vk::ImageView>,
    pub(crate) format: vk::Format,
    pub(crate) samples: u32,
    pub(crate) extent: vk::Extent3D,
    pub(crate) layers: u32,
}

impl Gpu {
    /// An image with undefined contents. A sparse one has no memory yet.
    pub fn image(&self, info: ImageInfo) -> Result<Image> {
        type ViewType = vk::ImageViewType;
        let (image_type, flags) = match info.view_type {
            ViewType::TYPE_1D | ViewType::TYPE_1D_ARRAY => (vk::ImageType::TYPE_1D, info.flags),
            ViewType::TYPE_3D => (vk::ImageType::TYPE_3D, info.flags),
            ViewType::CUBE | ViewType::CUBE_ARRAY => {
                (vk::ImageType::TYPE_2D, info.flags | vk::ImageCreateFlags::CUBE_COMPATIBLE)
            }
            _ => (vk::ImageType::TYPE_2D, info.flags),
        };
        let usage = info.usage.unwrap_or_else(|| info.possible_usage(self.format_features(info.format)));
        let create_info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(image_type)
            .format(info.format)
            .extent(info.level_extent(0))
            .mip_levels(info.levels)
            .array_layers(info.layers)
            .samples(vk::SampleCountFlags::from_raw(info.samples))
            .usage(usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        let device = self.device();
        // SAFETY: the image is new, and keeps its memory alive.
        let object = unsafe {
            let handle = device.create_image(&create_info, None).context("vkCreateImage")?;
            if flags.contains(vk::ImageCreateFlags::SPARSE_BINDING) {
                self.own(handle)
            } else {
                let memory = self.allocate(device.get_image_memory_requirements(handle));
                let object = self.own_with(handle, memory.iter().map(Object::keep).collect());
                device.bind_image_memory(handle, memory?.handle(), 0)?;
                object
            }
        };
        let whole = View::new(&object, &info, |_| ())?;
        let image = Image { object, info, whole };
        self.run(|cmd| cmd.transition(&image, vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL))?;
        Ok(image)
    }

    /// An image whose level 0 holds `texels`, layer after layer.
    pub fn texture<T: NoUninit>(&self, info: ImageInfo, texels: &[T]) -> Result<Image> {
        let image = self.image(info)?;
        image.write(0, texels)?;
        Ok(image)
    }

    /// A sampler; see [`sampler_info`].
    pub fn sampler(&self, info: vk::SamplerCreateInfo<'_>) -> Result<Object<vk::Sampler>> {
        // SAFETY: the sampler is new.
        Ok(unsafe { self.own(self.device().create_sampler(&info, None)?) })
    }
}

/// Describes a sampler that uses `filter` within and between all levels, and `address_mode` on every axis.
pub fn sampler_info(filter: vk::Filter, address_mode: vk::SamplerAddressMode) -> vk::SamplerCreateInfo<'static> {
    let linear = filter == vk::Filter::LINEAR;
    vk::SamplerCreateInfo::default()
        .mag_filter(filter)
        .min_filter(filter)
        .mipmap_mode(if linear { vk::SamplerMipmapMode::LINEAR } else { vk::SamplerMipmapMode::NEAREST })
        .address_mode_u(address_mode)
        .address_mode_v(address_mode)
        .address_mode_w(address_mode)
        .max_lod(vk::LOD_CLAMP_NONE)
}

impl Image {
    /// The raw handle.
    pub fn handle(&self) -> vk::Image {
        self.object.handle()
    }

    /// The shape.
    pub fn info(&self) -> &ImageInfo {
        &self.info
    }

    /// Every aspect, level and layer.
    pub fn range(&self) -> vk::ImageSubresourceRange {
        whole_range(&self.info)
    }

    /// All layers of one level; depth, for a combined depth and stencil format.
    pub fn subresource(&self, level: u32) -> vk::ImageSubresourceLayers {
        vk::ImageSubresourceLayers::default()
            .aspect_mask(format::first_aspect(self.info.format))
            .mip_level(level)
            .layer_count(self.info.layers)
    }

    /// The copy between all of a level and the start of a buffer.
    pub fn buffer_copy(&self, level: u32) -> vk::BufferImageCopy {
        vk::BufferImageCopy::default()
            .image_subresource(self.subresource(level))
            .image_extent(self.info.level_extent(level))
    }

    /// A view of the whole image, but for what `change` does to its description.
    pub fn view_with(&self, change: impl FnOnce(&mut vk::ImageViewCreateInfo<'_>)) -> Result<View> {
        View::new(&self.object, &self.info, change)
    }

    /// A view of some levels and layers.
    pub fn view(&self, view_type: vk::ImageViewType, levels: Range<u32>, layers: Range<u32>) -> Result<View> {
        self.view_with(|info| {
            info.view_type = view_type;
            info.subresource_range = (info.subresource_range)
                .base_mip_level(levels.start)
                .level_count(levels.end - levels.start)
                .base_array_layer(layers.start)
                .layer_count(layers.end - layers.start);
        })
    }

    /// Fills all layers of a level.
    pub fn write<T: NoUninit>(&self, level: u32, texels: &[T]) -> Result<()> {
        let gpu = self.object.gpu();
        let staging = gpu.buffer(texels)?;
        gpu.run(|cmd| cmd.upload(&staging, self, &[self.buffer_copy(level)]))
    }

    /// All layers of level 0, row by row.
    pub fn read<T: Pod>(&self) -> Result<Vec<T>> {
        self.read_level(0)
    }

    /// All layers of a level, row by row.
    pub fn read_level<T: Pod>(&self, level: u32) -> Result<Vec<T>> {
        let texel_size = format::texel_size(self.info.format).context("cannot read this format back")?;
        self.read_region(self.buffer_copy(level), texel_size)
    }

    /// The stencil aspect of level 0.
    pub fn read_stencil(&self) -> Result<Vec<u8>> {
        let mut region = self.buffer_copy(0);
        region.image_subresource.aspect_mask = vk::ImageAspectFlags::STENCIL;
        self.read_region(region, 1)
    }

    fn read_region<T: Pod>(&self, region: vk::BufferImageCopy, texel_size: usize) -> Result<Vec<T>> {
        let vk::Extent3D { width, height, depth } = region.image_extent;
        let texels: usize = [width, height, depth, self.info.layers].map(|size| size as usize).iter().product();
        let gpu = self.object.gpu();
        let staging = gpu.zeroed_buffer(texels * texel_size)?;
        gpu.run(|cmd| cmd.download(self, &staging, &[region]))?;
        Ok(staging.read())
    }
}

fn whole_range(info: &ImageInfo) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default()
        .aspect_mask(format::aspects(info.format))
        .level_count(info.levels)
        .layer_count(info.layers)
}

impl View {
    fn new(
        image: &Object<vk::Image>,
        shape: &ImageInfo,
        change: impl FnOnce(&mut vk::ImageViewCreateInfo<'_>),
    ) -> Result<Self> {
        let mut info = vk::ImageViewCreateInfo::default()
            .image(image.handle())
            .view_type(shape.view_type)
            .format(shape.format)
            .subresource_range(whole_range(shape));
        change(&mut info);
        let gpu = image.gpu();
        Ok(Self {
            // SAFETY: the view is new, and keeps its image alive.
            object: unsafe { gpu.own_with(gpu.device().create_image_view(&info, None)?, vec![image.keep()]) },
            format: info.format,
            samples: shape.samples,
            extent: shape.level_extent(info.subresource_range.base_mip_level),
            layers: info.subresource_range.layer_count,
        })
    }

    /// The raw handle.
    pub fn handle(&self) -> vk::ImageView {
        self.object.handle()
    }
}

impl AsRef<View> for View {
    fn as_ref(&self) -> &View {
        self
    }
}

impl AsRef<View> for Image {
    fn as_ref(&self) -> &View {
        &self.whole
    }
}
