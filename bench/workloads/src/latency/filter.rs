//! The first result of a small kernel: creating and running a 3x3 filter of a storage image.

use anyhow::{Result, ensure};
use swrast_client::{DescriptorSet, Gpu, Image, ImageInfo, Shader, Stage, vk};

use crate::{Job, Output, Variant};

const SIZE: u32 = 256;

struct Filter {
    gpu: Gpu,
    shader: Shader,
    set: DescriptorSet,
    result: Image,
}

/// The mean of a linear ramp is its middle.
fn texel(index: u32) -> [u8; 4] {
    [(index % SIZE) as u8, (index / SIZE) as u8, 7, 255]
}

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let info = ImageInfo::new(vk::Format::R8G8B8A8_UNORM, SIZE, SIZE).usage(vk::ImageUsageFlags::STORAGE);
    let (source, result) = (gpu.texture(info, &(0..SIZE * SIZE).map(texel).collect::<Vec<_>>())?, gpu.image(info)?);
    let shader = variant.shader(Stage::Compute, include_str!("../../shaders/filter.comp"), &[])?;
    Ok(Box::new(Filter {
        gpu: gpu.clone(),
        shader,
        set: gpu.descriptors(&[source.storage(), result.storage()])?,
        result,
    }))
}

impl Job for Filter {
    fn step(&mut self) -> Result<()> {
        let pipeline = self.gpu.compute(&self.shader, &[&self.set])?;
        self.gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&self.set]).dispatch([SIZE / 16, SIZE / 16, 1]))
    }

    fn output(&mut self) -> Result<Output> {
        let texels = self.result.read::<[u8; 4]>()?;
        // At an edge the mean is a third of a step further in, which rounds to the same.
        ensure!((0..SIZE * SIZE).map(texel).eq(texels.iter().copied()), "the filtered ramp is not the ramp");
        Ok(Output::checked(&texels))
    }
}
