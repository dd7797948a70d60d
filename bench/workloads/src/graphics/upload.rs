//! Transfers: a texture is copied from a staging buffer, and its mip chain is made with blits.

use anyhow::{Result, ensure};
use swrast_client::{Commands, Gpu, Image, ImageInfo, vk};

use crate::{Job, Output, Unsupported, Variant};

struct Upload {
    commands: Commands,
    image: Image,
}

fn texel(x: u32, y: u32) -> [u8; 4] {
    [x ^ y, (x * x + y * y) >> 9, (3 * x + y) >> 2, x.wrapping_mul(y) >> 4].map(|channel| channel as u8)
}

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let (format, size) = (variant.texture_format, variant.size(2048, 256));
    if ![vk::Format::R8G8B8A8_UNORM, vk::Format::R8G8B8A8_SRGB, vk::Format::B8G8R8A8_UNORM].contains(&format) {
        return Err(Unsupported(format!("a check for mips of {format:?}")).into());
    }
    let staging = gpu.zeroed_buffer((4 * size * size) as usize)?;
    for y in 0..size {
        staging.write((4 * size * y) as usize, &(0..size).map(|x| texel(x, y)).collect::<Vec<_>>());
    }
    let image = gpu.image(ImageInfo::new(format, size, size).mipmapped().usage(vk::ImageUsageFlags::SAMPLED))?;
    let commands = gpu.record(|cmd| cmd.upload(&staging, &image, &[image.buffer_copy(0)]).generate_mipmaps(&image))?;
    Ok(Box::new(Upload { commands, image }))
}

/// The mean of four encoded values of a channel.
fn mean(values: [u8; 4], srgb: bool) -> f32 {
    let decode = |c: f32| if c <= 0.04045 { c / 12.92 } else { libm::powf((c + 0.055) / 1.055, 2.4) };
    let encode = |c: f32| if c <= 0.003_130_8 { c * 12.92 } else { 1.055 * libm::powf(c, 1.0 / 2.4) - 0.055 };
    let values = values.map(|value| f32::from(value) / 255.0);
    255.0 * if srgb { encode(values.map(decode).iter().sum::<f32>() / 4.0) } else { values.iter().sum::<f32>() / 4.0 }
}

impl Job for Upload {
    fn step(&mut self) -> Result<()> {
        self.commands.run()
    }

    fn output(&mut self) -> Result<Output> {
        let info = *self.image.info();
        let mut above: Vec<[u8; 4]> = self.image.read()?;
        ensure!(
            (0..).zip(&above).all(|(i, &got)| got == texel(i % info.extent[0], i / info.extent[0])),
            "level 0 is wrong"
        );
        let mut all = Vec::new();
        for level in 1..info.levels {
            let size = info.level_extent(level).width as usize;
            let texels: Vec<[u8; 4]> = self.image.read_level(level)?;
            for (index, got) in texels.iter().enumerate().step_by(7) {
                let corner = index / size * 4 * size + index % size * 2;
                for (channel, &got) in got.iter().enumerate() {
                    let four = [0, 1, 2 * size, 2 * size + 1].map(|offset| above[corner + offset][channel]);
                    let expected = mean(four, info.format == vk::Format::R8G8B8A8_SRGB && channel < 3);
                    ensure!(
                        (f32::from(got) - expected).abs() <= 1.5,
                        "level {level}, texel {index}: {got}, not {expected}"
                    );
                }
            }
            all.extend_from_slice(&texels);
            above = texels;
        }
        Ok(Output::checked(&all))
    }
}
