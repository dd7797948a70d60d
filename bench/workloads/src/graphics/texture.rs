//! Sampling: the inside of a long box, with base, detail and light maps from close up to far away.

use anyhow::Result;
use swrast_client::{Gpu, Graphics, Load, PassInfo, Stage, sampler_info, vk};

use crate::scenery::matrix::Matrix;
use crate::scenery::shape::{Shape, with_attributes};
use crate::scenery::texture::Pattern;
use crate::{Job, Variant};

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let sampler = gpu.sampler(sampler_info(vk::Filter::LINEAR, variant.address_mode))?;
    let mut maps = Vec::new();
    for (pattern, size) in [(Pattern::Bricks, 1024), (Pattern::Marble, 512), (Pattern::Tiles, 256)] {
        maps.push(pattern.texture(variant.size(size, 64)).upload(gpu, variant.texture_format)?.sampled(&sampler));
    }
    let set = gpu.descriptors(&maps)?;
    let target = variant.attachment(gpu, variant.color_format, 1)?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::color([0.0, 0.0, 0.0, 1.0])))?;
    let vertex = variant.shader(Stage::Vertex, include_str!("../../shaders/corridor.vert"), &[])?;
    let fragment = variant.shader(Stage::Fragment, include_str!("../../shaders/corridor.frag"), &[])?;
    let pipeline = with_attributes(Graphics::new(&pass, &[&vertex, &fragment]), 3).sets(&[&set]).build()?;
    let walls = Shape::cube().upload(gpu)?;
    let camera =
        Matrix::perspective(1.1, variant.frame(), 0.05, 40.0) * Matrix::look_at([0.3, -0.2, 5.0], [-0.4, -0.1, 0.0]);
    super::frame(gpu, target, |cmd| walls.draw(cmd.begin(&pass).bind(&pipeline).sets(&[&set]).push(&camera)).end())
}
