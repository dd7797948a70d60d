//! Descriptors in the application's own memory.

mod buffers;
mod heaps;

use crate::harness::*;

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
/// The size of every descriptor. The tests of the properties check it.
const SIZE: usize = 16;

/// The texels 10, 20, 30 and 40 in a row. At u = 1.125, repeating gives 10 and clamping gives 40.
fn ramp(gpu: &Gpu) -> Result<Image> {
    gpu.texture(ImageInfo::new(Format::R32_UINT, 4, 1), &[10u32, 20, 30, 40])
}

fn nearest(address_mode: vk::SamplerAddressMode) -> vk::SamplerCreateInfo<'static> {
    sampler_info(vk::Filter::NEAREST, address_mode)
}
