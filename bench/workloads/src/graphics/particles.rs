//! Particles: small glowing quads that are added into a target of half floats, as a scatter plot's points are.

use anyhow::Result;
use swrast_client::vk::{self, BlendFactor, Format};
use swrast_client::{Gpu, Graphics, Load, PassInfo, blend};

use crate::scenery::Random;
use crate::{Job, Variant};

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let (count, mut random) = (variant.amount(60_000, 2000), Random(3));
    let mut particle = |_| {
        let [x, y] = [(); 2].map(|()| random.between(-0.5, 0.5) + random.between(-0.5, 0.5));
        [x, y, random.between(2.0, 6.0), random.between(0.0, 1.0)]
    };
    let particles = gpu.buffer(&(0..count).map(&mut particle).collect::<Vec<_>>())?;
    let target = variant.attachment(gpu, Format::R16G16B16A16_SFLOAT, 1)?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::color([0.0, 0.0, 0.02, 1.0])))?;
    let pipeline = Graphics::new(&pass, &variant.program(include_str!("../../shaders/particles.glsl"))?.each_ref())
        .instances(16, &[(Format::R32G32B32A32_SFLOAT, 0)])
        .topology(vk::PrimitiveTopology::TRIANGLE_STRIP)
        .blend(blend(BlendFactor::ONE, BlendFactor::ONE))
        .build()?;
    let pixel = variant.frame().map(|size| 2.0 / size as f32);
    super::frame(gpu, target, |cmd| {
        cmd.begin(&pass).bind(&pipeline).push(&pixel).vertex_buffers(&[&particles]).draw_instanced(0..4, 0..count).end()
    })
}
