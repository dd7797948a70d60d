//! The records that the routines of the pre-rasterisation stages read.
//!
//! Each routine takes the address of the `Resources` and the address of its stage's record. Routines work on eight
//! items at a time, so lists are padded to a multiple of eight with valid entries, and outputs have room for as many.

use serde::{Deserialize, Serialize};

use crate::vertex::{VertexBuffer, VertexLayout};

/// A list of vertices to shade, once for each of some instances.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct VertexRun {
    /// The vertex buffers, by binding.
    pub buffers: *const VertexBuffer,
    /// The `VertexIndex` of each vertex.
    pub indices: *const u32,
    /// Receives `count` records for each instance.
    pub output: *mut u8,
    /// How many vertices there are: at least one.
    pub count: u32,
    /// The first instance, counted from `base_instance`.
    pub first_instance: u32,
    /// How many instances there are: at least one.
    pub instance_count: u32,
    /// `BaseVertex`.
    pub base_vertex: u32,
    /// `BaseInstance`.
    pub base_instance: u32,
    /// `DrawIndex`.
    pub draw_index: u32,
    /// `ViewIndex`.
    pub view: u32,
}

/// A list of patches for a tessellation control shader, or of primitives for a geometry shader.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PrimitiveRun {
    /// The records that the stage before wrote.
    pub vertices: *const u8,
    /// Their layout.
    pub layout: VertexLayout,
    /// The record numbers of each primitive's vertices. The list needs no padding.
    pub corners: *const u32,
    /// The `PrimitiveId` of each primitive. The list needs no padding.
    pub ids: *const u32,
    /// Receives a patch record for each patch, or the maximum number of vertex records for each geometry invocation.
    pub output: *mut u8,
    /// Receives an [`EmittedVertex`] word for each record in `output`. Geometry shaders only.
    pub marks: *mut u32,
    /// Receives the number of vertices that each invocation emitted. Geometry shaders only.
    pub emitted: *mut u32,
    /// The vertices of one primitive.
    pub corner_count: u32,
    /// How many primitives there are: at least one.
    pub count: u32,
    /// The vertices of an output patch, for a control shader that leaves that mode to the evaluation shader.
    pub output_vertices: u32,
    /// `ViewIndex`.
    pub view: u32,
}

/// The bits of the word that describes a vertex emitted by a geometry shader.
pub struct EmittedVertex;

impl EmittedVertex {
    /// The bits that hold the stream.
    pub const STREAM: u32 = 3;
    /// Set when the vertex continues the current strip of its stream.
    pub const CONTINUES: u32 = 4;
}

/// The points of one tessellated patch to evaluate.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct EvaluationRun {
    /// The patch record.
    pub patch: *const u8,
    /// The vertex records within it.
    pub vertices: *const u8,
    /// Their layout.
    pub layout: VertexLayout,
    /// A list for each component of `TessCoord`.
    pub coordinates: [*const f32; 3],
    /// Receives a record for each point.
    pub output: *mut u8,
    /// How many points there are: at least one.
    pub count: u32,
    /// `PatchVertices`.
    pub patch_vertices: u32,
    /// `PrimitiveId`.
    pub primitive_id: u32,
    /// `ViewIndex`.
    pub view: u32,
}

/// The start of a patch record.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(16))]
pub struct TessellationLevels {
    /// `TessLevelOuter`.
    pub outer: [f32; 4],
    /// `TessLevelInner`.
    pub inner: [f32; 2],
}

/// What a control shader writes for a patch: the levels, the per-patch locations, then the vertex records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PatchLayout {
    /// Bytes between patch records: a multiple of 16.
    pub stride: u32,
    /// The offset of the first vertex record.
    pub vertices: u32,
}

impl PatchLayout {
    /// The byte offset of a per-patch location.
    pub const fn location(location: u32) -> u32 {
        size_of::<TessellationLevels>() as u32 + 16 * location
    }
}
