//! What the geometry front end needs to know about a compiled pre-rasterisation stage.

use serde::{Deserialize, Serialize};
use swrast_spirv::{Domain, ExecutionModes, Spacing, VertexOrder};
use swrast_state::pre_raster::PatchLayout;
use swrast_state::vertex::{MAX_FEEDBACK_BUFFERS, PrimitiveKind, VertexLayout};

use crate::Components;

/// The facts about a routine before the rasteriser. Those of the other stages keep their defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StageInfo {
    /// The layout of the vertex records that it writes.
    pub layout: VertexLayout,
    /// The outputs of the stage before that its code loads.
    pub consumed: Components,
    /// Whether it writes to buffers or images, makes reports or reads a counting clock.
    pub side_effects: bool,
    /// Whether it writes to buffers or images.
    pub writes_memory: bool,
    /// One more than the highest vertex buffer binding that it reads.
    pub binding_count: u32,
    /// The tessellation modes that it declares.
    pub tessellation: TessellationModes,
    /// The layout of the patch records that a control shader writes.
    pub patch: PatchLayout,
    /// The modes of a geometry shader.
    pub geometry: GeometryModes,
    /// The facts about a task or mesh shader.
    pub mesh: Option<MeshInfo>,
    /// What it gives to each transform feedback buffer.
    pub captures: [Option<BufferCapture>; MAX_FEEDBACK_BUFFERS],
}

/// The tessellation modes, which the two tessellation shaders declare between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TessellationModes {
    /// The primitive that is subdivided.
    pub domain: Option<Domain>,
    /// How edges are divided.
    pub spacing: Option<Spacing>,
    /// The winding of triangles.
    pub vertex_order: Option<VertexOrder>,
    /// Whether the output is points.
    pub point_mode: bool,
    /// The vertices of an output patch.
    pub output_vertices: Option<u32>,
}

impl TessellationModes {
    pub(super) fn new(modes: &ExecutionModes) -> Self {
        let &ExecutionModes { domain, spacing, vertex_order, point_mode, output_vertices, .. } = modes;
        Self { domain, spacing, vertex_order, point_mode, output_vertices }
    }

    /// The modes of a control shader, completed by those of the evaluation shader.
    pub fn merge(self, evaluation: Self) -> Self {
        Self {
            domain: evaluation.domain.or(self.domain),
            spacing: evaluation.spacing.or(self.spacing),
            vertex_order: evaluation.vertex_order.or(self.vertex_order),
            point_mode: self.point_mode || evaluation.point_mode,
            output_vertices: self.output_vertices.or(evaluation.output_vertices),
        }
    }

    /// The kind of primitive that the tessellator makes.
    pub fn output_kind(self) -> PrimitiveKind {
        match self.domain {
            _ if self.point_mode => PrimitiveKind::Point,
            Some(Domain::Isolines) => PrimitiveKind::Line,
            _ => PrimitiveKind::Triangle,
        }
    }
}

/// The modes of a geometry shader.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GeometryModes {
    /// Invocations for each input primitive.
    pub invocations: u32,
    /// The most vertices that one invocation emits.
    pub max_vertices: u32,
    /// What its strips are made of.
    pub output: PrimitiveKind,
    /// One more than the highest stream that it emits to.
    pub stream_count: u32,
}

/// What a workgroup of a task or mesh shader needs, and where a mesh shader leaves its primitives.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MeshInfo {
    /// Its invocations.
    pub invocations: u32,
    /// The bytes of its workgroup memory.
    pub memory_size: u32,
    /// The bytes of its payload.
    pub payload_size: u32,
    /// The most vertices that it makes.
    pub max_vertices: u32,
    /// The most primitives that it makes.
    pub max_primitives: u32,
    /// What those are.
    pub output: PrimitiveKind,
    /// How many columns it writes. The first ones hold the indices, one for each corner.
    pub columns: u32,
    /// The column of `CullPrimitiveEXT`.
    pub cull: Option<u32>,
    /// The column of `PrimitiveId`.
    pub id: Option<u32>,
    /// For each other output of a primitive, its column and its offset in a vertex record.
    pub attributes: Vec<(u32, u32)>,
}

impl MeshInfo {
    /// The words of one column.
    #[inline]
    pub fn column_length(&self) -> u32 {
        self.max_primitives.max(1).next_multiple_of(swrast_ir::LANES as u32)
    }
}

/// What one vertex contributes to a transform feedback buffer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BufferCapture {
    /// The vertex stream that feeds the buffer.
    pub stream: u32,
    /// Bytes between vertices in the buffer.
    pub stride: u32,
    /// The captured bytes. The gaps between them are left as they are.
    pub spans: Vec<CaptureSpan>,
}

/// Consecutive bytes of a vertex record that are captured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaptureSpan {
    /// Their offset in the record.
    pub from: u32,
    /// Their offset in the buffer's vertex.
    pub to: u32,
    /// How many there are.
    pub size: u32,
}
