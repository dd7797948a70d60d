//! Indexed triangle meshes of parametric surfaces.

use std::f32::consts::{PI, TAU};

use libm::{cosf, sincosf, sinf};
use std::mem::offset_of;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use swrast_client::vk::{self, Format};
use swrast_client::{Buffer, Geometry, Gpu, Graphics, Recorder};

use super::matrix::{Vector, add_scaled, cross, normalize};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Vertex {
    position: Vector,
    normal: Vector,
    uv: [f32; 2],
    tangent: Vector,
}

/// Makes a pipeline fetch the first `count` of a mesh's position, normal, texture coordinates and tangent.
pub fn with_attributes(pipeline: Graphics<'_>, count: usize) -> Graphics<'_> {
    let attributes = [
        (Format::R32G32B32_SFLOAT, offset_of!(Vertex, position) as u32),
        (Format::R32G32B32_SFLOAT, offset_of!(Vertex, normal) as u32),
        (Format::R32G32_SFLOAT, offset_of!(Vertex, uv) as u32),
        (Format::R32G32B32_SFLOAT, offset_of!(Vertex, tangent) as u32),
    ];
    pipeline.vertices(size_of::<Vertex>() as u32, &attributes[..count])
}

/// A mesh in host memory, counter-clockwise from outside.
#[derive(Default)]
pub struct Shape {
    vertices: Vec<Vertex>,
    indices: Vec<u32>,
}

impl Shape {
    /// Adds a grid of `cells` over `surface`, whose arguments go from 0 to 1, with the texture `repeats` times on it.
    fn patch(mut self, cells: [u32; 2], repeats: [f32; 2], surface: impl Fn(f32, f32) -> Vector) -> Self {
        const STEP: f32 = 2e-4;
        let (first, stride) = (self.vertices.len() as u32, cells[0] + 1);
        for (row, column) in (0..=cells[1]).flat_map(|row| (0..stride).map(move |column| (row, column))) {
            let (u, v) = (column as f32 / cells[0] as f32, row as f32 / cells[1] as f32);
            // Derivatives are taken a little inside, because they vanish at a sphere's poles.
            let inside = v.clamp(10.0 * STEP, 1.0 - 10.0 * STEP);
            let tangent = normalize(add_scaled(surface(u + STEP, inside), surface(u - STEP, inside), -1.0));
            let bitangent = normalize(add_scaled(surface(u, inside + STEP), surface(u, inside - STEP), -1.0));
            let (normal, uv) = (normalize(cross(tangent, bitangent)), [u * repeats[0], v * repeats[1]]);
            self.vertices.push(Vertex { position: surface(u, v), normal, uv, tangent });
            if row < cells[1] && column < cells[0] {
                let corner = first + row * stride + column;
                self.indices.extend([0, 1, stride + 1, 0, stride + 1, stride].map(|offset| corner + offset));
            }
        }
        self
    }

    /// The square from -1 to 1 in the plane y = 0.
    pub fn ground(cells: u32, repeats: f32) -> Self {
        Self::default().patch([cells; 2], [repeats; 2], |u, v| [2.0 * u - 1.0, 0.0, 1.0 - 2.0 * v])
    }

    /// The cube from -1 to 1.
    pub fn cube() -> Self {
        (0..6).fold(Self::default(), |cube, face| {
            cube.patch([1, 1], [1.0; 2], |u, v| {
                let side = if face < 3 { 1.0 } else { -1.0 };
                let (across, up) = ((2.0 * u - 1.0) * side, 2.0 * v - 1.0);
                [[across, up, side], [side, up, -across], [across, side, -up]][face % 3]
            })
        })
    }

    /// The unit sphere.
    pub fn sphere(rings: u32) -> Self {
        Self::default().patch([2 * rings, rings], [2.0, 1.0], |u, v| {
            let ((sin, cos), (radius, height)) = (sincosf(u * TAU), sincosf(v * PI));
            [radius * sin, -height, radius * cos]
        })
    }

    /// A ring of outer radius 1 about the y axis.
    pub fn torus(sides: u32) -> Self {
        Self::default().patch([2 * sides, sides], [3.0, 1.0], |u, v| {
            let ((sin, cos), (up, out)) = (sincosf(u * TAU), sincosf(v * TAU));
            let radius = 0.7 + 0.3 * out;
            [radius * sin, 0.3 * up, radius * cos]
        })
    }

    /// A trefoil knot of radius about 1 that faces the z axis, with ridges of height `ripple`.
    pub fn knot(cells: [u32; 2], ripple: f32) -> Self {
        let curve = |t: f32| {
            let radius = 0.62 + 0.28 * cosf(3.0 * t);
            [radius * sinf(2.0 * t), radius * cosf(2.0 * t), 0.3 * sinf(3.0 * t)]
        };
        Self::default().patch(cells, [9.0, 1.0], |u, v| {
            let (centre, (sin, cos)) = (curve(u * TAU), sincosf(v * TAU));
            let along = normalize(add_scaled(curve(u * TAU + 0.05), curve(u * TAU - 0.05), -1.0));
            let side = normalize(cross(along, [0.0, 0.0, 1.0]));
            let radius = 0.19 + ripple * sinf(u * 60.0 * TAU) * cosf(v * 8.0 * TAU);
            add_scaled(add_scaled(centre, side, radius * sin), cross(along, side), radius * cos)
        })
    }

    /// The position and the normal of each vertex, each padded to four floats.
    pub fn points(&self) -> Vec<[[f32; 4]; 2]> {
        self.vertices.iter().map(|vertex| [vertex.position, vertex.normal].map(|[x, y, z]| [x, y, z, 0.0])).collect()
    }

    /// Three for each triangle.
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    /// Copies the mesh to a device, for the build of an acceleration structure.
    pub fn geometry(&self, gpu: &Gpu) -> Result<Geometry> {
        let (vertices, indices) = (gpu.build_input(&self.vertices)?, gpu.build_input(&self.indices)?);
        Ok(Geometry::triangles(&vertices, Format::R32G32B32_SFLOAT, size_of::<Vertex>(), Some(&indices)))
    }

    /// Copies the mesh to a device.
    pub fn upload(self, gpu: &Gpu) -> Result<Mesh> {
        let Self { vertices, indices } = self;
        Ok(Mesh { vertices: gpu.buffer(&vertices)?, indices: gpu.buffer(&indices)?, index_count: indices.len() as u32 })
    }
}

/// A mesh on a device.
pub struct Mesh {
    vertices: Buffer,
    indices: Buffer,
    index_count: u32,
}

impl Mesh {
    /// Binds the mesh's buffers and draws it.
    pub fn draw<'a>(&self, cmd: &'a mut Recorder) -> &'a mut Recorder {
        cmd.vertex_buffers(&[&self.vertices]).index_buffer(&self.indices, vk::IndexType::UINT32);
        cmd.draw_indexed(0..self.index_count, 0, 0..1)
    }
}
