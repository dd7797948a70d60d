//! State changes: recording and drawing 5,000 tiny objects, each with another pipeline, set and vertex buffer than the last.

use anyhow::Result;
use swrast_client::{
    Commands, DescriptorSet, Gpu, Graphics, Image, Load, Pass, Pipeline, Stage, blend, sampler_info, vk,
};

use crate::scenery::Random;
use crate::scenery::matrix::Matrix;
use crate::scenery::shape::{Mesh, Shape, with_attributes};
use crate::scenery::texture::Pattern;
use crate::{Job, Output, Variant};

struct Draws {
    gpu: Gpu,
    target: Image,
    pass: Pass,
    pipelines: Vec<Pipeline>,
    materials: Vec<DescriptorSet>,
    meshes: [Mesh; 3],
    models: Vec<Matrix>,
    commands: Commands,
}

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let (target, pass) = super::with_depth(gpu, variant, Load::color([0.1, 0.1, 0.12, 1.0]))?;
    let camera = gpu.buffer(&[Matrix::perspective(0.8, variant.frame(), 1.0, 80.0)])?;
    let sampler = gpu.sampler(sampler_info(vk::Filter::LINEAR, variant.address_mode))?;
    let material = |index: usize| {
        let albedo = Pattern::ALL[index % 4].texture(16).upload(gpu, variant.texture_format)?;
        gpu.descriptors(&[camera.uniform(), albedo.sampled(&sampler)])
    };
    let materials = (0..7).map(material).collect::<Result<Vec<_>>>()?;
    let vertex = variant.shader(Stage::Vertex, include_str!("../../shaders/prop.vert"), &[])?;
    let fragment = variant.shader(Stage::Fragment, include_str!("../../shaders/prop.frag"), &[])?;
    let pipeline = |index: usize| {
        let pipeline = with_attributes(Graphics::new(&pass, &[&vertex, &fragment]), 3)
            .sets(&[&materials[0]])
            .cull([vk::CullModeFlags::BACK, vk::CullModeFlags::NONE][index % 2])
            .depth([vk::CompareOp::LESS, vk::CompareOp::LESS_OR_EQUAL][index / 2 % 2]);
        if index == 4 { pipeline.blend(blend(variant.blend_factors.0, variant.blend_factors.1)) } else { pipeline }
            .build()
    };
    let pipelines = (0..5).map(pipeline).collect::<Result<_>>()?;
    let meshes = [Shape::cube().upload(gpu)?, Shape::ground(1, 1.0).upload(gpu)?, Shape::sphere(2).upload(gpu)?];
    let mut random = Random(8);
    let mut model = |_| {
        let position = [random.between(-22.0, 22.0), random.between(-12.0, 12.0), random.between(-34.0, -30.0)];
        Matrix::placement(position, 0.14, random.between(0.0, 3.0), random.between(0.0, 3.0))
    };
    let models = (0..variant.amount(5000, 300)).map(&mut model).collect();
    let commands = gpu.record(|cmd| cmd)?;
    Ok(Box::new(Draws { gpu: gpu.clone(), target, pass, pipelines, materials, meshes, models, commands }))
}

impl Job for Draws {
    fn step(&mut self) -> Result<()> {
        let Self { pass, pipelines, materials, meshes, models, commands, .. } = self;
        commands.record(|cmd| {
            cmd.begin(pass).each(models.iter().enumerate(), |cmd, (index, model)| {
                cmd.bind(&pipelines[index % pipelines.len()]).sets(&[&materials[index % materials.len()]]).push(model);
                meshes[index % meshes.len()].draw(cmd)
            });
            cmd.end()
        })?;
        commands.run()
    }

    fn output(&mut self) -> Result<Output> {
        super::read_frame(&self.gpu, &self.target)
    }
}
