//! The workloads of ray queries.

use anyhow::Result;
use swrast_client::{Buffer, Commands, Gpu, Instance, Picture, Stage, Structure, glsl_for};

use crate::scenery::shape::Shape;
use crate::{Job, Output, Variant};

struct Scene {
    knot: Structure,
    _floor: Structure,
    pixels: Buffer,
    size: [u32; 2],
    render: Commands,
    /// What a step runs, if not `render`.
    build: Option<Commands>,
}

impl Scene {
    fn new(gpu: &Gpu, variant: &Variant, bounces: u32) -> Result<Self> {
        let knot = super::knot(variant);
        let (knot, floor) =
            (gpu.structure(&[knot.geometry(gpu)?])?, gpu.structure(&[Shape::ground(1, 1.0).geometry(gpu)?])?);
        let place = |bottom: &Structure, transform| Instance { transform, ..bottom.instance([0.0; 3]) };
        let knots = super::knot_places().map(|transform| place(&knot, transform));
        let top = gpu.top_level(&[&knots[..], &[place(&floor, super::FLOOR)]].concat())?;

        let size = super::picture_size(variant);
        let pixels = gpu.zeroed_buffer(4 * (size[0] * size[1]) as usize)?;
        let set = gpu.descriptors(&[top.descriptor(), pixels.storage()])?;
        let source = include_str!("../../shaders/rays.comp").replace("BOUNCES", &bounces.to_string());
        let pipeline = gpu.compute(&glsl_for("vulkan1.2", Stage::Compute, &source)?, &[&set])?;
        let workgroups = [size[0].div_ceil(8), size[1].div_ceil(8), 1];
        let render = gpu.record(|cmd| cmd.bind(&pipeline).sets(&[&set]).push(&size).dispatch(workgroups))?;
        Ok(Self { knot, _floor: floor, pixels, size, render, build: None })
    }
}

impl Job for Scene {
    fn step(&mut self) -> Result<()> {
        self.build.as_mut().unwrap_or(&mut self.render).run()
    }

    fn output(&mut self) -> Result<Output> {
        // A structure's bytes are the driver's own business, so a build is judged by a picture of it.
        if self.build.is_some() {
            self.render.run()?;
        }
        let [width, height] = self.size;
        Ok(Output { bytes: self.pixels.read(), picture: Some(Picture { width, height, pixels: self.pixels.read() }) })
    }
}

pub(crate) fn shadows(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    Ok(Box::new(Scene::new(gpu, variant, 0)?))
}

pub(crate) fn bounces(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    Ok(Box::new(Scene::new(gpu, variant, 4)?))
}

pub(crate) fn build(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let scene = Scene::new(gpu, variant, 0)?;
    Ok(Box::new(Scene { build: Some(gpu.record(|cmd| cmd.build(&scene.knot))?), ..scene }))
}
