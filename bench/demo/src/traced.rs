//! A room with a knot of gold, a ring of paint and a ball of glass, path-traced with ray queries.

use anyhow::Result;
use swrast_client::{Gpu, Instance, Picture, Stage};
use swrast_workloads::scenery::matrix::Matrix;
use swrast_workloads::scenery::shape::Shape;

use crate::wgsl::Wgsl;

const SIZE: [u32; 2] = [640, 360];
pub const SAMPLES: u32 = 64;

/// In the order in which `traced.wgsl` knows them.
#[derive(Clone, Copy)]
enum Material {
    Room,
    Gold,
    Paint,
    Glass,
}

pub fn render(gpu: &Gpu) -> Result<Picture> {
    let objects = [
        (Shape::cube(), Matrix::placement([0.0, 3.0, 1.0], 3.0, 0.0, 0.0), Material::Room),
        (Shape::knot([400, 32], 0.0), Matrix::placement([0.0, 1.15, -0.3], 1.1, 0.0, 0.3), Material::Gold),
        (Shape::torus(32), Matrix::placement([-1.7, 0.23, 0.7], 0.75, 0.0, 0.0), Material::Paint),
        (Shape::sphere(48), Matrix::placement([1.6, 0.6, 0.8], 0.6, 0.0, 0.0), Material::Glass),
    ];
    // An instance's custom index is where its corners start among the normals of all.
    let (mut normals, mut bottoms, mut instances) = (Vec::new(), Vec::new(), Vec::new());
    for (shape, placement, material) in objects {
        let (bottom, columns): (_, [[f32; 4]; 4]) =
            (gpu.structure(&[shape.geometry(gpu)?])?, bytemuck::cast(placement));
        instances.push(Instance {
            transform: std::array::from_fn(|row| columns.map(|column| column[row])),
            index_and_mask: 0xff00_0000 | normals.len() as u32,
            offset_and_flags: material as u32,
            reference: bottom.address(),
        });
        let points = shape.points();
        normals.extend(shape.indices().iter().map(|&index| points[index as usize][1]));
        bottoms.push(bottom);
    }

    let [width, height] = SIZE;
    let (pixels, frame) =
        (gpu.zeroed_buffer(4 * (width * height) as usize)?, gpu.buffer(&[width, height, SAMPLES, 0])?);
    let (scene, normals) = (gpu.top_level(&instances)?, gpu.buffer(&normals)?);
    let set = gpu.descriptors(&[scene.descriptor(), normals.storage(), pixels.storage(), frame.uniform()])?;
    let pipeline =
        gpu.compute(&Wgsl::parse(include_str!("traced.wgsl"))?.compile(Stage::Compute, "trace_paths")?, &[&set])?;
    gpu.run(|cmd| cmd.bind(&pipeline).sets(&[&set]).dispatch([width / 8, height / 8, 1]))?;
    Ok(Picture { width, height, pixels: pixels.read() })
}
