//! Sparse buffers and images.

mod buffers;
mod images;
mod shaders;

use crate::harness::*;

const BLOCK: u64 = 64 << 10;

fn sparse_gpu() -> Result<Gpu> {
    options().sparse().open()
}

fn memory(gpu: &Gpu, blocks: u64) -> Result<Object<vk::DeviceMemory>> {
    gpu.allocate(vk::MemoryRequirements { size: blocks * BLOCK, alignment: BLOCK, memory_type_bits: 1 })
}

/// The same shape, partially resident and with nothing bound.
fn partial(gpu: &Gpu, info: ImageInfo) -> Result<Image> {
    use vk::ImageCreateFlags as Flags;
    gpu.image(ImageInfo { flags: Flags::SPARSE_BINDING | Flags::SPARSE_RESIDENCY | Flags::SPARSE_ALIASED, ..info })
}

/// Binds all of an image, with its blocks in the reverse order of the memory's.
fn bind_backwards(gpu: &Gpu, image: &Image) -> Result<Object<vk::DeviceMemory>> {
    // SAFETY: the image is alive.
    let blocks = unsafe { gpu.device().get_image_memory_requirements(image.handle()) }.size / BLOCK;
    let memory = memory(gpu, blocks)?;
    for block in 0..blocks {
        gpu.bind_opaque(image, block * BLOCK..(block + 1) * BLOCK, Some((&memory, (blocks - 1 - block) * BLOCK)))?;
    }
    Ok(memory)
}

/// Words that differ from their neighbours in every byte.
fn noise(count: u32) -> Vec<u32> {
    (1..=count).map(|index| index.wrapping_mul(0x9e37_79b9).rotate_left(13).wrapping_mul(0x85eb_ca6b)).collect()
}
