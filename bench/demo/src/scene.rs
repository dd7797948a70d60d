//! The objects of the still life, their materials, the camera and the sun.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use swrast_client::vk::{self, Format};
use swrast_client::{Descriptor, DescriptorSet, Gpu, Image, Recorder, sampler_info};
use swrast_workloads::scenery::matrix::{Matrix, Vector, normalize};
use swrast_workloads::scenery::shape::{Mesh, Shape};
use swrast_workloads::scenery::texture::Pattern;

const EYE: Vector = [0.6, 2.3, 9.0];
const SUN: Vector = [-13.0, 11.0, 8.0];

/// `World` in the shaders.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct World {
    camera: Matrix,
    sun_camera: Matrix,
    eye: [f32; 4],
    to_sun: [f32; 4],
}

/// `Thing` in the shaders.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Thing {
    model: Matrix,
    finish: Finish,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Finish {
    tint: Vector,
    roughness: f32,
    /// How much of the surface is metal, then padding.
    metal: [f32; 4],
}

fn matte(roughness: f32) -> Finish {
    Finish { tint: [1.0; 3], roughness, metal: [0.0; 4] }
}

fn glazed(tint: Vector) -> Finish {
    Finish { tint, ..matte(0.25) }
}

fn metal(tint: Vector) -> Finish {
    Finish { tint, roughness: 0.25, metal: [1.0; 4] }
}

/// The scene on a device.
pub struct Scene {
    world: DescriptorSet,
    things: Vec<(Mesh, DescriptorSet)>,
}

impl Scene {
    /// Uploads the scene, for a frame of this `size`.
    pub fn new(gpu: &Gpu, size: [u32; 2], shadow_map: &Image) -> Result<Self> {
        let sampled = |image: &Image| Descriptor::image(vk::DescriptorType::SAMPLED_IMAGE, image);
        let pad = |[x, y, z]: Vector| [x, y, z, 0.0];
        let world = World {
            camera: Matrix::perspective(0.62, size, 0.5, 300.0) * Matrix::look_at(EYE, [0.0, 1.45, 0.0]),
            sun_camera: Matrix::orthographic(9.0, 40.0) * Matrix::look_at(SUN, [0.0; 3]),
            eye: pad(EYE),
            to_sun: pad(normalize(SUN)),
        };
        let comparing = sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::CLAMP_TO_BORDER)
            .border_color(vk::BorderColor::FLOAT_OPAQUE_WHITE);
        let comparing = gpu.sampler(comparing.compare_enable(true).compare_op(vk::CompareOp::LESS_OR_EQUAL))?;
        let repeating = sampler_info(vk::Filter::LINEAR, vk::SamplerAddressMode::REPEAT);
        let repeating = gpu.sampler(repeating.anisotropy_enable(true).max_anisotropy(8.0))?;
        let world = gpu.buffer(&[world])?.uniform();
        let world = gpu.descriptors(&[
            world,
            sampled(shadow_map),
            Descriptor::sampler(&comparing),
            Descriptor::sampler(&repeating),
        ])?;

        let mut maps = Vec::new();
        for texture in Pattern::ALL.map(|pattern| pattern.texture(512)) {
            maps.push([
                texture.upload(gpu, Format::R8G8B8A8_SRGB)?,
                texture.normal_map().upload(gpu, Format::R8G8B8A8_UNORM)?,
            ]);
        }
        let mut things = Vec::new();
        for (shape, pattern, model, finish) in arrangement() {
            let [albedo, normals] = maps[pattern as usize].each_ref().map(sampled);
            let set = gpu.descriptors(&[gpu.buffer(&[Thing { model, finish }])?.uniform(), albedo, normals])?;
            things.push((shape.upload(gpu)?, set));
        }
        Ok(Self { world, things })
    }

    /// Sets like those that [`Scene::draw`] binds.
    pub fn layout(&self) -> [&DescriptorSet; 2] {
        [&self.world, &self.things[0].1]
    }

    /// Draws every object with the pipeline that is bound.
    pub fn draw<'a>(&self, cmd: &'a mut Recorder) -> &'a mut Recorder {
        cmd.each(&self.things, |cmd, (mesh, set)| mesh.draw(cmd.sets(&[&self.world, set])))
    }
}

fn arrangement() -> Vec<(Shape, Pattern, Matrix, Finish)> {
    use Pattern::{Bricks, Marble, Planks, Tiles};
    let place = Matrix::placement;
    let ball = || Shape::sphere(40);
    vec![
        (Shape::knot([480, 48], 0.0), Marble, place([0.0, 1.93, 0.0], 1.85, -0.1, 0.3), metal([1.0, 0.68, 0.26])),
        (Shape::cube(), Bricks, place([-3.9, 1.05, -1.6], 1.05, 0.0, 0.65), matte(0.9)),
        (ball(), Marble, place([-3.9, 2.75, -1.6], 0.65, 0.5, 0.0), matte(0.3)),
        (Shape::cube(), Planks, place([3.7, 0.8, -0.7], 0.8, 0.0, -0.4), matte(0.6)),
        (Shape::torus(48), Marble, place([3.7, 2.45, -0.7], 0.85, 1.57, -0.6), glazed([0.06, 0.5, 0.42])),
        (ball(), Marble, place([-2.2, 0.55, 2.3], 0.55, 1.0, 2.0), glazed([0.85, 0.08, 0.05])),
        (ball(), Marble, place([2.3, 0.5, 2.4], 0.5, 2.0, 1.0), glazed([0.08, 0.22, 0.85])),
        (ball(), Marble, place([1.2, 0.27, 3.3], 0.27, 0.0, 0.0), metal([0.95; 3])),
        (Shape::ground(16, 45.0), Tiles, place([0.0; 3], 110.0, 0.0, 0.5), matte(0.5)),
    ]
}
