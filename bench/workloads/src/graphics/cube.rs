//! Cube maps: shiny objects that reflect a sky, lit by a blurred level of it, in front of that sky.

use anyhow::Result;
use swrast_client::{Gpu, Graphics, ImageInfo, Load, Stage, sampler_info, vk};

use super::props::{self, Props};
use crate::scenery::shape::with_attributes;
use crate::scenery::texture::Pattern;
use crate::{Job, Variant};

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let side = variant.size(256, 32);
    let faces = (0..6).flat_map(|face| Pattern::ALL[face % 4].texture(side).texels).collect::<Vec<_>>();
    let info = ImageInfo::new(vk::Format::R8G8B8A8_UNORM, side, side).cube().mipmapped();
    let source = gpu.texture(ImageInfo { levels: 1, ..info }, &faces)?;
    let sky = gpu.image(ImageInfo { format: variant.texture_format, ..info }.usage(vk::ImageUsageFlags::SAMPLED))?;
    gpu.run(|cmd| cmd.blit_level((&source, 0), (&sky, 0), vk::Filter::NEAREST).barrier().generate_mipmaps(&sky))?;
    let sampler = gpu.sampler(sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_EDGE))?;
    let set = gpu.descriptors(&[gpu.buffer(&[props::camera(variant)])?.uniform(), sky.sampled(&sampler)])?;

    let (target, pass) = super::with_depth(gpu, variant, Load::DontCare)?;
    let shader = |stage, part| variant.shader(stage, include_str!("../../shaders/cube.glsl"), &[(part, &1)]);
    let backdrop = Graphics::full_screen(&pass, &shader(Stage::Fragment, "SKY")?)?.sets(&[&set]).build()?;
    let shaders = [&shader(Stage::Vertex, "VERTEX")?, &shader(Stage::Fragment, "SHINY")?];
    let pipeline = with_attributes(Graphics::new(&pass, &shaders), 2)
        .sets(&[&set])
        .cull(vk::CullModeFlags::BACK)
        .depth(vk::CompareOp::LESS)
        .build()?;
    let props = Props::scatter(gpu, variant.amount(60, 20))?;
    super::frame(gpu, target, |cmd| {
        props.draw(cmd.begin(&pass).bind(&backdrop).sets(&[&set]).draw(0..3).bind(&pipeline), |cmd, _| cmd).end()
    })
}
