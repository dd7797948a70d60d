//! A path tracer as a ray-tracing pipeline: a hit group for each material, spheres from an intersection shader, and
//! shadow rays from the closest-hit shaders.

use anyhow::Result;
use swrast_client::{Buffer, Commands, Geometry, Gpu, Instance, Picture, Stage, Structure};

use crate::scenery::shape::Shape;
use crate::{Job, Output, Variant};

/// The hit groups, in their order in the table.
#[derive(Clone, Copy)]
enum Material {
    Paint,
    Metal,
    Floor,
    Glass,
}

/// The centre and the radius of each glass sphere.
const SPHERES: [[f32; 4]; 3] = [[-1.1, -0.75, 2.0, 0.45], [1.3, -0.85, 2.2, 0.35], [0.2, -0.98, 2.5, 0.22]];

struct Paths {
    _bottoms: [Structure; 3],
    pixels: Buffer,
    size: [u32; 2],
    render: Commands,
}

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    // More work means more samples of the same scene.
    let (shape, samples) = (super::knot(&Variant { scale: 1.0, ..*variant }), variant.amount(2, 1).max(1));
    let (knot, floor) =
        (gpu.structure(&[shape.geometry(gpu)?])?, gpu.structure(&[Shape::ground(1, 1.0).geometry(gpu)?])?);
    let ball = gpu.structure(&[Geometry::boxes(&gpu.build_input(&[[-1f32, -1.0, -1.0, 1.0, 1.0, 1.0]])?)])?;
    let place = |bottom: &Structure, transform, material: Material| Instance {
        transform,
        offset_and_flags: material as u32,
        ..bottom.instance([0.0; 3])
    };
    let materials = [Material::Paint, Material::Metal].into_iter().cycle();
    let mut instances: Vec<_> =
        super::knot_places().into_iter().zip(materials).map(|(at, it)| place(&knot, at, it)).collect();
    instances.push(place(&floor, super::FLOOR, Material::Floor));
    let scaled = |[x, y, z, radius]: [f32; 4]| [[radius, 0.0, 0.0, x], [0.0, radius, 0.0, y], [0.0, 0.0, radius, z]];
    instances.extend(SPHERES.map(|sphere| place(&ball, scaled(sphere), Material::Glass)));

    let size = [variant.size(800, 68), variant.size(450, 38)];
    let pixels = gpu.zeroed_buffer(4 * (size[0] * size[1]) as usize)?;
    let mesh = [gpu.buffer(&shape.points())?, gpu.buffer(shape.indices())?];
    let set = gpu.descriptors(&[
        gpu.top_level(&instances)?.descriptor(),
        pixels.storage(),
        mesh[0].storage(),
        mesh[1].storage(),
    ])?;
    let shader =
        |stage, part| variant.shader_for("vulkan1.2", stage, include_str!("../../shaders/paths.glsl"), &[(part, &1)]);
    let hit = |part| shader(Stage::ClosestHit, part);
    let groups: [&[_]; 7] = [
        &[&shader(Stage::RayGeneration, "CAMERA")?],
        &[&shader(Stage::Miss, "SKY")?],
        &[&shader(Stage::Miss, "SUNLIT")?],
        &[&hit("PAINT")?],
        &[&hit("METAL")?],
        &[&hit("FLOOR")?],
        &[&hit("GLASS")?, &shader(Stage::Intersection, "SPHERE")?],
    ];
    let rays = gpu.ray_pipeline(&groups, 2, &[&set])?;
    let render = gpu
        .record(|cmd| cmd.bind(&rays.pipeline).sets(&[&set]).push(&samples).trace_rays(&rays, [size[0], size[1], 1]))?;
    Ok(Box::new(Paths { _bottoms: [knot, floor, ball], pixels, size, render }))
}

impl Job for Paths {
    fn step(&mut self) -> Result<()> {
        self.render.run()
    }

    fn output(&mut self) -> Result<Output> {
        let [width, height] = self.size;
        Ok(Output { bytes: self.pixels.read(), picture: Some(Picture { width, height, pixels: self.pixels.read() }) })
    }
}
