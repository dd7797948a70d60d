//! A 2D game: two layers of tiles and many blended sprites, all from one atlas with a nearest filter.

use anyhow::Result;
use swrast_client::vk::{self, Format};
use swrast_client::{Gpu, Graphics, Load, PassInfo, blend, sampler_info};

use crate::scenery::Random;
use crate::scenery::texture::Pattern;
use crate::{Job, Variant};

/// The pixels across a tile. It has half as many texels.
const TILE: u32 = 32;

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let ([width, height], mut random) = (variant.frame(), Random(4));
    let (across, tiles) = (width.div_ceil(TILE), width.div_ceil(TILE) * height.div_ceil(TILE));
    // The corner in pixels, the picture in the atlas, and the opacity.
    let mut quads = Vec::new();
    for index in 0..2 * tiles {
        let [x, y] = [index % across, index % tiles / across].map(|cell| (cell * TILE) as f32);
        quads.push([x, y, random.below(256) as f32, if index < tiles { 1.0 } else { 0.3 }]);
    }
    for _ in 0..variant.amount(3000, 100) {
        quads.push([
            random.below(width) as f32 - 16.0,
            random.below(height) as f32 - 16.0,
            random.below(256) as f32,
            1.0,
        ]);
    }
    let (count, quads) = (quads.len() as u32, gpu.buffer(&quads)?);
    let atlas = Pattern::Bricks.texture(256).upload(gpu, variant.texture_format)?;
    let sampler = gpu.sampler(sampler_info(vk::Filter::NEAREST, vk::SamplerAddressMode::CLAMP_TO_EDGE))?;
    let set = gpu.descriptors(&[atlas.sampled(&sampler)])?;

    let target = variant.attachment(gpu, variant.color_format, 1)?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::DontCare))?;
    let shaders = variant.program(include_str!("../../shaders/sprites.glsl"))?;
    let opaque = Graphics::new(&pass, &shaders.each_ref())
        .sets(&[&set])
        .instances(16, &[(Format::R32G32B32A32_SFLOAT, 0)])
        .topology(vk::PrimitiveTopology::TRIANGLE_STRIP);
    let ground = opaque.build()?;
    let blended = opaque.blend(blend(variant.blend_factors.0, variant.blend_factors.1)).build()?;
    super::frame(gpu, target, |cmd| {
        cmd.begin(&pass).bind(&ground).sets(&[&set]).push(&[width, height]).vertex_buffers(&[&quads]);
        cmd.draw_instanced(0..4, 0..tiles).bind(&blended).draw_instanced(0..4, tiles..count).end()
    })
}
