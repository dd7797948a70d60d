//! Meshlets: twenty knots, whose task shader drops the meshlets that are out of view or face away.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use swrast_client::{Gpu, Graphics, Load, Stage, vk};

use crate::scenery::matrix::{Matrix, Vector, add_scaled, normalize};
use crate::scenery::shape::Shape;
use crate::{Job, Variant};

/// A meshlet is a square of so many cells: 64 vertices and 98 triangles.
const SIDE: u32 = 7;
/// The meshlets that a task workgroup looks at.
const TASK_SIZE: u32 = 32;
const KNOTS: u32 = 20;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Meshlet {
    centre: Vector,
    radius: f32,
    /// The mean normal, and the sine of the widest angle to it.
    axis: Vector,
    cutoff: f32,
    vertices: [u32; 64],
    /// Three bytes in each word.
    triangles: [u32; 100],
}

fn dot(a: Vector, b: Vector) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

impl Meshlet {
    /// The one whose first vertex is `corner`, in a grid with `stride` vertices in a row.
    fn new(points: &[[[f32; 4]; 2]], corner: u32, stride: u32) -> Self {
        let vertices = std::array::from_fn(|index| corner + index as u32 / 8 * stride + index as u32 % 8);
        let [positions, normals] =
            [0, 1].map(|part| vertices.map(|vertex| std::array::from_fn(|axis| points[vertex as usize][part][axis])));
        let mean = |vectors: &[Vector]| vectors.iter().fold([0.0; 3], |sum, &it| add_scaled(sum, it, 1.0 / 64.0));
        let (centre, axis) = (mean(&positions), normalize(mean(&normals)));
        let radius = positions
            .map(|it| add_scaled(it, centre, -1.0))
            .iter()
            .fold(0f32, |most, &it| most.max(dot(it, it)))
            .sqrt();
        let least = normals.iter().fold(1f32, |least, &it| least.min(dot(it, axis))).max(0.0);
        let triangle = |index: usize| {
            let (cell, corners) = (index as u32 / 2, [[0, 1, 9], [0, 9, 8]][index % 2]);
            (cell / SIDE * 8 + cell % SIDE) * 0x01_0101 + u32::from_le_bytes([corners[0], corners[1], corners[2], 0])
        };
        Self {
            centre,
            radius,
            axis,
            cutoff: (1.0 - least * least).sqrt(),
            vertices,
            triangles: std::array::from_fn(triangle),
        }
    }
}

pub(crate) fn set_up(gpu: &Gpu, variant: &Variant) -> Result<Box<dyn Job>> {
    let [along, around] = [variant.amount(128, 16), variant.size(8, 2)];
    let (points, stride) = (Shape::knot([along * SIDE, around * SIDE], 0.002).points(), along * SIDE + 1);
    let meshlet = |index: u32| Meshlet::new(&points, index / along * SIDE * stride + index % along * SIDE, stride);
    let meshlets: Vec<_> = (0..along * around).map(meshlet).collect();
    let place = |index: u32| {
        let position = [(index % 5) as f32 * 2.0 - 4.0, (index / 5) as f32 * 1.5 - 2.25, -((index % 3) as f32)];
        Matrix::placement(position, 1.0, 0.3 * index as f32, 0.5 * index as f32)
    };
    let camera = Matrix::perspective(0.8, variant.frame(), 1.0, 9.0) * Matrix::look_at([0.0, 0.0, 3.0], [0.0; 3]);
    let transforms: Vec<_> = [camera].into_iter().chain((0..KNOTS).map(place)).collect();
    let set = gpu.descriptors(&[
        gpu.buffer(&transforms)?.uniform(),
        gpu.buffer(&meshlets)?.storage(),
        gpu.buffer(&points)?.storage(),
    ])?;

    let (target, pass) = super::with_depth(gpu, variant, Load::color([0.1, 0.1, 0.12, 1.0]))?;
    let shader = |stage, part| {
        let macros: &[(_, &dyn std::fmt::Display)] = &[(part, &1), ("KNOTS", &KNOTS), ("TASK_SIZE", &TASK_SIZE)];
        variant.shader_for("vulkan1.2", stage, include_str!("../../shaders/meshlets.glsl"), macros)
    };
    let fragment = variant.shader(Stage::Fragment, include_str!("../../shaders/model.frag"), &[])?;
    let pipeline = Graphics::new(&pass, &[&shader(Stage::Task, "TASK")?, &shader(Stage::Mesh, "MESH")?, &fragment])
        .sets(&[&set])
        .cull(vk::CullModeFlags::BACK)
        .depth(vk::CompareOp::LESS)
        .build()?;
    let tasks = [(along * around).div_ceil(TASK_SIZE), KNOTS, 1];
    super::frame(gpu, target, |cmd| cmd.begin(&pass).bind(&pipeline).sets(&[&set]).draw_mesh_tasks(tasks).end())
}
