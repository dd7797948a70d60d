//! Compilation: 40 materials, no two of which share a shader, are created and each drawn once.

use anyhow::Result;
use swrast_client::{
    DescriptorSet, Gpu, Graphics, Image, ImageInfo, Load, Pass, PassInfo, Shader, Stage, blend, sampler_info, vk,
};

use crate::graphics::read_frame;
use crate::scenery::matrix::Matrix;
use crate::scenery::shape::{Mesh, Shape, with_attributes};
use crate::scenery::texture::Pattern;
use crate::{Job, Output, Variant};

const COLUMNS: u32 = 8;
/// The width and height, in pixels, of each material's part of the picture.
const CELL: u32 = 32;

struct Materials {
    gpu: Gpu,
    target: Image,
    pass: Pass,
    set: DescriptorSet,
    sphere: Mesh,
    shaders: Vec<[Shader; 2]>,
}

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let count = variant.amount(40, 8);
    let info = ImageInfo::new(variant.color_format, COLUMNS * CELL, count.div_ceil(COLUMNS) * CELL);
    let (target, depth) = (gpu.image(info)?, gpu.image(ImageInfo { format: vk::Format::D32_SFLOAT, ..info })?);
    let pass =
        PassInfo::new().color(&target, Load::color([0.1, 0.1, 0.1, 1.0])).depth(&depth, Load::depth_stencil(1.0, 0));
    let pass = gpu.pass(pass)?;

    let sampler = gpu.sampler(sampler_info(vk::Filter::LINEAR, variant.address_mode))?;
    let texture = Pattern::Planks.texture(16);
    let camera = Matrix::perspective(0.8, [1, 1], 1.0, 6.0) * Matrix::look_at([0.0, 0.0, 3.0], [0.0; 3]);
    let set = gpu.descriptors(&[
        gpu.buffer(&[camera, Matrix::placement([0.0; 3], 1.0, 0.4, 0.3)])?.uniform(),
        texture.upload(gpu, variant.texture_format)?.sampled(&sampler),
        texture.normal_map().upload(gpu, vk::Format::R8G8B8A8_UNORM)?.sampled(&sampler),
    ])?;
    let mut shaders = Vec::new();
    for material in 0..count {
        shaders.push([
            variant.shader(Stage::Vertex, include_str!("../../shaders/material.vert"), &[("MATERIAL", &material)])?,
            variant.shader(Stage::Fragment, include_str!("../../shaders/material.frag"), &[("MATERIAL", &material)])?,
        ]);
    }
    Ok(Box::new(Materials { gpu: gpu.clone(), target, pass, set, sphere: Shape::sphere(8).upload(gpu)?, shaders }))
}

impl Job for Materials {
    fn step(&mut self) -> Result<()> {
        let mut pipelines = Vec::new();
        for (material, [vertex, fragment]) in self.shaders.iter().enumerate() {
            let mut pipeline = with_attributes(Graphics::new(&self.pass, &[vertex, fragment]), 4)
                .sets(&[&self.set])
                .cull(vk::CullModeFlags::BACK)
                .depth(vk::CompareOp::LESS);
            if material % 5 == 4 {
                pipeline = pipeline.blend(blend(vk::BlendFactor::SRC_ALPHA, vk::BlendFactor::ONE_MINUS_SRC_ALPHA));
            }
            pipelines.push(pipeline.build()?);
        }
        self.gpu.run(|cmd| {
            cmd.begin(&self.pass);
            for (index, pipeline) in (0..).zip(&pipelines) {
                let offset = vk::Offset2D { x: (index % COLUMNS * CELL) as i32, y: (index / COLUMNS * CELL) as i32 };
                cmd.cover(vk::Rect2D { offset, extent: vk::Extent2D { width: CELL, height: CELL } });
                self.sphere.draw(cmd.bind(pipeline).sets(&[&self.set]));
            }
            cmd.end()
        })
    }

    fn output(&mut self) -> Result<Output> {
        read_frame(&self.gpu, &self.target)
    }
}
