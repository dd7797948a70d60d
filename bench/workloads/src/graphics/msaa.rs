//! Multisampling: simply lit, textured objects at four samples, resolved by the pass.

use anyhow::Result;
use swrast_client::{Gpu, Graphics, Load, PassInfo, Stage, sampler_info, vk};

use super::props::{self, Props};
use crate::scenery::shape::with_attributes;
use crate::scenery::texture::Pattern;
use crate::{Job, Variant};

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let target = variant.attachment(gpu, variant.color_format, 1)?;
    let color = variant.attachment(gpu, variant.color_format, 4)?;
    let depth = variant.attachment(gpu, variant.depth_format, 4)?;
    let pass = PassInfo::new().color(&color, Load::color([0.55, 0.68, 0.85, 1.0])).discard();
    let pass = gpu.pass(pass.depth(&depth, Load::depth_stencil(1.0, 0)).discard().resolve(&target))?;

    let camera = gpu.buffer(&[props::camera(variant)])?;
    let sampler = gpu.sampler(sampler_info(vk::Filter::LINEAR, variant.address_mode))?;
    let mut materials = Vec::new();
    for pattern in Pattern::ALL {
        let albedo = pattern.texture(variant.size(256, 64)).upload(gpu, variant.texture_format)?;
        materials.push(gpu.descriptors(&[camera.uniform(), albedo.sampled(&sampler)])?);
    }
    let vertex = variant.shader(Stage::Vertex, include_str!("../../shaders/prop.vert"), &[])?;
    let fragment = variant.shader(Stage::Fragment, include_str!("../../shaders/prop.frag"), &[])?;
    let pipeline = with_attributes(Graphics::new(&pass, &[&vertex, &fragment]), 3)
        .sets(&[&materials[0]])
        .cull(vk::CullModeFlags::BACK)
        .depth(vk::CompareOp::LESS)
        .build()?;
    let props = Props::scatter(gpu, variant.amount(120, 40))?;
    super::frame(gpu, target, |cmd| {
        props.draw(cmd.begin(&pass).bind(&pipeline), |cmd, pattern| cmd.sets(&[&materials[pattern]])).end()
    })
}
