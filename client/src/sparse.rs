//! Binds memory to sparse buffers and images.

use anyhow::{Context, Result};
use ash::vk;

use crate::{Buffer, Gpu, Image, Object};

/// Memory for sparse resources, from a byte offset on. `None` unbinds.
pub type Source<'a> = Option<(&'a Object<vk::DeviceMemory>, u64)>;

fn parts(source: Source<'_>) -> (vk::DeviceMemory, u64) {
    source.map_or(Default::default(), |(memory, offset)| (memory.handle(), offset))
}

fn range(bytes: std::ops::Range<u64>, source: Source<'_>) -> [vk::SparseMemoryBind; 1] {
    let ((memory, memory_offset), size) = (parts(source), bytes.end - bytes.start);
    [vk::SparseMemoryBind { resource_offset: bytes.start, size, memory, memory_offset, ..Default::default() }]
}

/// Each of these waits until the binding is done. The caller keeps the memory for as long as it is used.
impl Gpu {
    /// Binds some bytes of a sparse buffer.
    pub fn bind_bytes(&self, buffer: &Buffer, bytes: std::ops::Range<u64>, source: Source<'_>) -> Result<()> {
        let binds = range(bytes, source);
        let buffers = [vk::SparseBufferMemoryBindInfo::default().buffer(buffer.handle()).binds(&binds)];
        self.bind_sparse(vk::BindSparseInfo::default().buffer_binds(&buffers))
    }

    /// Binds some bytes of a sparse image's opaque layout.
    pub fn bind_opaque(&self, image: &Image, bytes: std::ops::Range<u64>, source: Source<'_>) -> Result<()> {
        let binds = range(bytes, source);
        let images = [vk::SparseImageOpaqueMemoryBindInfo::default().image(image.handle()).binds(&binds)];
        self.bind_sparse(vk::BindSparseInfo::default().image_opaque_binds(&images))
    }

    /// Binds a box of texels in the first level and layer of a partially resident image.
    pub fn bind_texels(&self, image: &Image, origin: [u32; 3], extent: [u32; 3], source: Source<'_>) -> Result<()> {
        let ([x, y, z], [width, height, depth]) = (origin.map(u32::cast_signed), extent);
        let (memory, memory_offset) = parts(source);
        let binds = [vk::SparseImageMemoryBind {
            subresource: vk::ImageSubresource::default().aspect_mask(image.subresource(0).aspect_mask),
            offset: vk::Offset3D { x, y, z },
            extent: vk::Extent3D { width, height, depth },
            memory,
            memory_offset,
            ..Default::default()
        }];
        let images = [vk::SparseImageMemoryBindInfo::default().image(image.handle()).binds(&binds)];
        self.bind_sparse(vk::BindSparseInfo::default().image_binds(&images))
    }

    fn bind_sparse(&self, info: vk::BindSparseInfo<'_>) -> Result<()> {
        let fence = self.fence(false)?;
        // SAFETY: all that the info names is borrowed until the fence has been signalled.
        unsafe { self.device().queue_bind_sparse(*self.queue(), &[info], fence.handle()) }
            .context("vkQueueBindSparse")?;
        fence.wait(u64::MAX)?;
        self.check()
    }
}
