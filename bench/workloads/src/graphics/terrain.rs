//! Tessellation: hills from a height map, divided more finely near the camera.

use anyhow::Result;
use swrast_client::{Gpu, Graphics, Load, Stage, sampler_info, vk};

use crate::scenery::matrix::Matrix;
use crate::scenery::texture::Pattern;
use crate::{Job, Unsupported, Variant};

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    if gpu.properties().limits.max_tessellation_generation_level == 0 {
        return Err(Unsupported("tessellation".into()).into());
    }
    let (target, pass) = super::with_depth(gpu, variant, Load::color([0.55, 0.68, 0.85, 1.0]))?;
    let sampler = gpu.sampler(sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::REPEAT))?;
    let map = Pattern::Marble.texture(variant.size(256, 64)).upload(gpu, variant.texture_format)?;
    let set = gpu.descriptors(&[map.sampled(&sampler)])?;
    let patches = variant.size(24, 6);
    let shader = |stage, part| {
        variant.shader(stage, include_str!("../../shaders/terrain.glsl"), &[(part, &1), ("PATCHES", &patches)])
    };
    let shaders = [
        shader(Stage::Vertex, "VERTEX")?,
        shader(Stage::TessellationControl, "CONTROL")?,
        shader(Stage::TessellationEvaluation, "EVALUATION")?,
        shader(Stage::Fragment, "FRAGMENT")?,
    ];
    let pipeline =
        Graphics::new(&pass, &shaders.each_ref()).sets(&[&set]).patches(4).depth(vk::CompareOp::LESS).build()?;
    let camera =
        Matrix::perspective(0.9, variant.frame(), 0.02, 4.0) * Matrix::look_at([0.5, 0.22, 1.05], [0.5, 0.0, 0.6]);
    super::frame(gpu, target, |cmd| {
        cmd.begin(&pass).bind(&pipeline).sets(&[&set]).push(&camera);
        // A draw for each row of patches. lavapipe leaves out most of a draw that makes many more vertices.
        for row in 0..patches {
            cmd.draw(4 * patches * row..4 * patches * (row + 1));
        }
        cmd.end()
    })
}
