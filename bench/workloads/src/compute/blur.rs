//! Storage images: a separable Gaussian blur of a frame, in two dispatches.

use anyhow::{Context, Result, ensure};
use swrast_client::vk::{self, Format};
use swrast_client::{Gpu, ImageInfo, Stage};

use crate::graphics::read_frame;
use crate::scenery::Random;
use crate::{Job, Output, Unsupported, Variant};

/// The binomial weights, which add up to 256.
const WEIGHTS: [f32; 9] = [1.0, 8.0, 28.0, 56.0, 70.0, 56.0, 28.0, 8.0, 1.0];

fn texel(x: u32, y: u32) -> [u8; 4] {
    Random(u64::from(y / 3) << 32 | u64::from(x / 3)).bits().to_le_bytes()
}

fn blurred(x: u32, y: u32, [width, height]: [u32; 2]) -> [f32; 4] {
    let taps = |centre: u32, size: u32| {
        (0..).zip(WEIGHTS).map(move |(tap, weight)| ((centre + tap).saturating_sub(4).min(size - 1), weight))
    };
    let mut sum = [0.0; 4];
    for (row, row_weight) in taps(y, height) {
        for (column, weight) in taps(x, width) {
            sum.iter_mut()
                .zip(texel(column, row))
                .for_each(|(sum, value)| *sum += f32::from(value) * row_weight * weight / 65536.0);
        }
    }
    sum
}

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let qualifier = match variant.color_format {
        Format::R8G8B8A8_UNORM => "rgba8",
        Format::R16G16B16A16_SFLOAT => "rgba16f",
        other => return Err(Unsupported(format!("storage images of {other:?}")).into()),
    };
    let ([width, height], side) = (variant.frame(), variant.workgroup(gpu)?.isqrt());
    let info = ImageInfo::new(variant.color_format, width, height).usage(vk::ImageUsageFlags::STORAGE);
    let (source, between, result) = (gpu.image(info)?, gpu.image(info)?, gpu.image(info)?);
    let texels: Vec<_> = (0..width * height).map(|index| texel(index % width, index / width)).collect();
    let staging = gpu.texture(ImageInfo { format: Format::R8G8B8A8_UNORM, ..info }, &texels)?;
    gpu.run(|cmd| cmd.blit_level((&staging, 0), (&source, 0), vk::Filter::NEAREST))?;

    let across = gpu.descriptors(&[source.storage(), between.storage()])?;
    let down = gpu.descriptors(&[between.storage(), result.storage()])?;
    let macros: &[(_, &dyn std::fmt::Display)] = &[("SIDE", &side), ("FORMAT", &qualifier)];
    let pipeline =
        gpu.compute(&variant.shader(Stage::Compute, include_str!("../../shaders/blur.comp"), macros)?, &[&across])?;
    let groups = [width.div_ceil(side), height.div_ceil(side), 1];
    let commands = gpu.record(|cmd| {
        cmd.bind(&pipeline).sets(&[&across]).push(&[1, 0]).dispatch(groups).barrier();
        cmd.sets(&[&down]).push(&[0, 1]).dispatch(groups)
    })?;
    let gpu = gpu.clone();
    super::kernel(commands, move || {
        let Output { bytes, picture } = read_frame(&gpu, &result)?;
        check(&picture.context("a frame has a picture")?.pixels, [width, height])?;
        Ok(Output::checked(&bytes))
    })
}

fn check(pixels: &[[u8; 4]], [width, height]: [u32; 2]) -> Result<()> {
    for (index, got) in (0..).zip(pixels).step_by(97) {
        let (x, y) = (index % width, index / width);
        let expected = blurred(x, y, [width, height]);
        let close = got.iter().zip(expected).all(|(&got, expected)| (f32::from(got) - expected).abs() <= 1.5);
        ensure!(close, "texel ({x}, {y}) is {got:?}, not {expected:?}");
    }
    Ok(())
}

swrast_simd::dispatch! {
    /// The weighted sums of bytes fit in 16 bits.
    fn weigh<S>(taps: [&[u8]; 9], out: &mut [u8]) {
        let taps = taps.map(|tap| &tap[..out.len()]);
        for (at, out) in out.iter_mut().enumerate() {
            let mut sum = 128u16;
            for (tap, weight) in taps.iter().zip(WEIGHTS) {
                sum = sum.wrapping_add(u16::from(tap[at]).wrapping_mul(weight as u16));
            }
            *out = (sum >> 8) as u8;
        }
    }
}

pub(crate) fn native(variant: &Variant) -> Result<Box<dyn Job>> {
    const BAND: usize = 16;
    let size @ [width, height] = variant.frame();
    let source: Vec<u8> = (0..width * height).flat_map(|index| texel(index % width, index / width)).collect();
    let (pitch, last_row) = (4 * width as usize, height as usize - 1);
    let step = move |[source, between, result]: &mut [Vec<u8>; 3]| {
        swrast_pool::for_each_item(
            source.chunks(BAND * pitch).zip(between.chunks_mut(BAND * pitch)),
            |(rows, outs)| {
                for (row, out) in rows.chunks(pitch).zip(outs.chunks_mut(pitch)) {
                    let padded = [&row[..4].repeat(4), row, &row[pitch - 4..].repeat(4)].concat();
                    weigh(std::array::from_fn(|tap| &padded[4 * tap..]), out);
                }
            },
        );
        swrast_pool::for_each_item(result.chunks_mut(BAND * pitch).enumerate(), |(band, outs)| {
            for (y, out) in (band * BAND..).zip(outs.chunks_mut(pitch)) {
                weigh(std::array::from_fn(|tap| &between[(y + tap).saturating_sub(4).min(last_row) * pitch..]), out);
            }
        });
    };
    super::native([source.clone(), source.clone(), source], None, step, move |[.., result]| {
        check(result.as_chunks().0, size).map(|()| Output::checked(result))
    })
}
