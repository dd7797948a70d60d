//! Hidden surfaces: walls of textured objects that stand 25 deep, drawn from front to back.

use anyhow::Result;
use swrast_client::{Gpu, Graphics, Load, Stage, sampler_info, vk};

use crate::scenery::matrix::Matrix;
use crate::scenery::shape::{Shape, with_attributes};
use crate::scenery::texture::Pattern;
use crate::{Job, Variant};

const ACROSS: u32 = 6;
const DOWN: u32 = 4;

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let (target, pass) = super::with_depth(gpu, variant, Load::color([0.55, 0.68, 0.85, 1.0]))?;
    let camera = gpu.buffer(&[Matrix::perspective(0.8, variant.frame(), 1.0, 80.0)])?;
    let sampler = gpu.sampler(sampler_info(vk::Filter::LINEAR, variant.address_mode))?;
    let albedo = Pattern::Bricks.texture(variant.size(256, 64)).upload(gpu, variant.texture_format)?;
    let set = gpu.descriptors(&[camera.uniform(), albedo.sampled(&sampler)])?;
    let vertex = variant.shader(Stage::Vertex, include_str!("../../shaders/prop.vert"), &[])?;
    let fragment = variant.shader(Stage::Fragment, include_str!("../../shaders/prop.frag"), &[])?;
    let pipeline = with_attributes(Graphics::new(&pass, &[&vertex, &fragment]), 3)
        .sets(&[&set])
        .cull(vk::CullModeFlags::BACK)
        .depth(vk::CompareOp::LESS)
        .build()?;
    let meshes = [Shape::cube().upload(gpu)?, Shape::sphere(6).upload(gpu)?];
    // Each wall is as large on the screen as the first.
    let place = |index: u32| {
        let (wall, distance) = (index / (ACROSS * DOWN), 8.0 + 2.0 * (index / (ACROSS * DOWN)) as f32);
        let shift = (wall % 3) as f32 / 3.0;
        let [x, y] = [(index % ACROSS) as f32 - 2.8 + shift, (index / ACROSS % DOWN) as f32 - 1.8 + shift];
        Matrix::placement(
            [x * distance / 4.0, y * distance / 4.7, -distance],
            distance / 9.0,
            index as f32,
            0.7 * index as f32,
        )
    };
    super::frame(gpu, target, |cmd| {
        let objects = 0..variant.amount(25, 5) * ACROSS * DOWN;
        cmd.begin(&pass).bind(&pipeline).sets(&[&set]);
        cmd.each(objects, |cmd, index| meshes[usize::from(index % 5 == 0)].draw(cmd.push(&place(index)))).end()
    })
}
