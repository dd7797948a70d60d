//! Anisotropic filtering: a floor and a ceiling of compressed textures that reach to the horizon.

use anyhow::Result;
use swrast_client::{Gpu, Graphics, Load, PassInfo, Stage, sampler_info, vk};

use crate::scenery::matrix::Matrix;
use crate::scenery::shape::{Shape, with_attributes};
use crate::scenery::texture::Pattern;
use crate::{Job, Variant};

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let sampler = sampler_info(vk::Filter::LINEAR, variant.address_mode).anisotropy_enable(true).max_anisotropy(8.0);
    let sampler = gpu.sampler(sampler)?;
    let camera =
        Matrix::perspective(1.0, variant.frame(), 0.1, 200.0) * Matrix::look_at([0.0, 1.5, 0.0], [1.0, 1.5, -4.0]);
    let camera = gpu.buffer(&[camera])?;
    let material = |pattern: Pattern| {
        let albedo = pattern.texture(variant.size(1024, 64)).upload(gpu, vk::Format::BC1_RGB_UNORM_BLOCK)?;
        gpu.descriptors(&[camera.uniform(), albedo.sampled(&sampler)])
    };
    let planes = [(material(Pattern::Tiles)?, 0.0), (material(Pattern::Marble)?, 4.0)];
    let target = variant.attachment(gpu, variant.color_format, 1)?;
    let pass = gpu.pass(PassInfo::new().color(&target, Load::color([0.55, 0.68, 0.85, 1.0])))?;
    let vertex = variant.shader(Stage::Vertex, include_str!("../../shaders/prop.vert"), &[])?;
    let fragment = variant.shader(Stage::Fragment, include_str!("../../shaders/prop.frag"), &[])?;
    let pipeline = with_attributes(Graphics::new(&pass, &[&vertex, &fragment]), 3).sets(&[&planes[0].0]).build()?;
    let plane = Shape::ground(8, 24.0).upload(gpu)?;
    super::frame(gpu, target, |cmd| {
        cmd.begin(&pass).bind(&pipeline);
        cmd.each(&planes, |cmd, (set, y)| {
            plane.draw(cmd.sets(&[set]).push(&Matrix::placement([0.0, *y, 0.0], 60.0, 0.0, 0.0)))
        })
        .end()
    })
}
