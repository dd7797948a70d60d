//! Geometry: one finely divided, lit mesh, as a model viewer draws it.

use anyhow::Result;
use swrast_client::{Gpu, Graphics, Load, Stage, vk};

use crate::scenery::matrix::Matrix;
use crate::scenery::shape::{Shape, with_attributes};
use crate::{Job, Variant};

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let around = (variant.amount(500_000, 20_000) / 32).isqrt();
    let knot = Shape::knot([16 * around, around], 0.008).upload(gpu)?;
    let (target, pass) = super::with_depth(gpu, variant, Load::color([0.1, 0.1, 0.12, 1.0]))?;

    let camera = Matrix::perspective(0.7, variant.frame(), 1.0, 6.0) * Matrix::look_at([0.0, 0.0, 3.0], [0.0; 3]);
    let set = gpu.descriptors(&[gpu.buffer(&[camera, Matrix::placement([0.0; 3], 1.0, 0.4, 0.3)])?.uniform()])?;
    let vertex = variant.shader(Stage::Vertex, include_str!("../../shaders/model.vert"), &[])?;
    let fragment = variant.shader(Stage::Fragment, include_str!("../../shaders/model.frag"), &[])?;
    let pipeline = with_attributes(Graphics::new(&pass, &[&vertex, &fragment]), 2)
        .sets(&[&set])
        .cull(vk::CullModeFlags::BACK)
        .depth(vk::CompareOp::LESS)
        .build()?;
    super::frame(gpu, target, |cmd| knot.draw(cmd.begin(&pass).bind(&pipeline).sets(&[&set])).end())
}
