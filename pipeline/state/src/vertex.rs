//! Vertex input, input assembly and tessellation state, and the layout of a shaded vertex.

use serde::{Deserialize, Serialize};
use swrast_format::Format;

use crate::mesh::Grid;

/// `maxVertexInputBindings` and `maxVertexInputAttributes`.
pub const MAX_VERTEX_INPUTS: usize = 32;
/// The locations that one stage can pass to the next.
pub const MAX_LOCATIONS: u32 = 32;
/// `maxTessellationPatchSize`.
pub const MAX_PATCH_SIZE: u32 = 32;
/// `maxTessellationGenerationLevel`.
pub const MAX_TESSELLATION_LEVEL: u32 = 64;
/// `maxGeometryOutputVertices`.
pub const MAX_GEOMETRY_OUTPUT_VERTICES: u32 = 1024;
/// `maxGeometryShaderInvocations`.
pub const MAX_GEOMETRY_INVOCATIONS: u32 = 32;
/// `maxTransformFeedbackStreams`.
pub const MAX_STREAMS: usize = 4;
/// `maxTransformFeedbackBuffers`.
pub const MAX_FEEDBACK_BUFFERS: usize = 4;

/// `VkVertexInputRate`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum InputRate {
    /// One element for each vertex.
    #[default]
    Vertex,
    /// One element for each `divisor` instances.
    Instance,
}

/// The part of a vertex attribute that is compiled into the vertex routine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct VertexAttribute {
    /// The shader input location.
    pub location: u32,
    /// The vertex buffer binding.
    pub binding: u32,
    /// The format in memory.
    pub format: Format,
    /// Bytes from the start of an element.
    pub offset: u32,
    /// The input rate of the binding.
    pub rate: InputRate,
}

/// A bound vertex buffer, as the vertex routine reads it. The default is the null buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct VertexBuffer {
    /// The host address of the first bound byte.
    pub address: usize,
    /// The bytes bound. An attribute that reaches past them reads as zero.
    pub size: u64,
    /// Bytes between elements.
    pub stride: u32,
    /// Instances that share an element, or 0 for all of them. Ignored at the vertex rate.
    pub divisor: u32,
}

/// `VkIndexType`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IndexType {
    /// 8 bits.
    U8,
    /// 16 bits.
    #[default]
    U16,
    /// 32 bits.
    U32,
}

impl IndexType {
    /// The bytes of one index.
    pub const fn size(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::U16 => 2,
            Self::U32 => 4,
        }
    }
}

/// A bound index buffer. The default is the null buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexBuffer {
    /// The host address of the first bound byte.
    pub address: usize,
    /// The bytes bound. Indices past them read as zero.
    pub size: u64,
    /// The width of an index.
    pub index_type: IndexType,
    /// The index that restarts assembly, if that is enabled. Only as many low bits count as an index has.
    pub restart_index: u32,
}

impl IndexBuffer {
    /// A range that has just been bound, which makes the index of all ones the one that restarts.
    pub fn new(address: usize, size: u64, index_type: IndexType) -> Self {
        Self { address, size, index_type, restart_index: u32::MAX }
    }
}

impl Default for IndexBuffer {
    fn default() -> Self {
        Self::new(0, 0, IndexType::default())
    }
}

/// `VkPrimitiveTopology`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the variants are the specification's")]
pub enum Topology {
    PointList,
    LineList,
    LineStrip,
    #[default]
    TriangleList,
    TriangleStrip,
    TriangleFan,
    LineListWithAdjacency,
    LineStripWithAdjacency,
    TriangleListWithAdjacency,
    TriangleStripWithAdjacency,
    PatchList,
}

/// `VkProvokingVertexModeEXT`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProvokingVertex {
    /// The first vertex of a primitive gives its flat values.
    #[default]
    First,
    /// The last one does.
    Last,
}

/// `VkTessellationDomainOrigin`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum DomainOrigin {
    /// Vulkan's default.
    #[default]
    UpperLeft,
    /// OpenGL's convention.
    LowerLeft,
}

/// How vertices become primitives. None of it is compiled into a routine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Assembly {
    /// The input topology.
    pub topology: Topology,
    /// Whether the restart index restarts assembly.
    pub primitive_restart: bool,
    /// The vertices of an input patch.
    pub patch_control_points: u32,
    /// The origin of the tessellation domain.
    pub domain_origin: DomainOrigin,
    /// The provoking vertex mode.
    pub provoking_vertex: ProvokingVertex,
    /// The geometry shader stream that is rasterised.
    pub rasterization_stream: u32,
    /// Whether lines are stippled, in which case a line strip stays in one chunk.
    pub line_stipple: bool,
}

/// The parameters of one draw, direct or read from an indirect buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Draw {
    /// The index buffer, for an indexed draw.
    pub indices: Option<IndexBuffer>,
    /// `firstIndex` or `firstVertex`.
    pub first: u32,
    /// `indexCount` or `vertexCount`.
    pub count: u32,
    /// `vertexOffset`. Ignored without indices.
    pub vertex_offset: i32,
    /// `firstInstance`.
    pub first_instance: u32,
    /// `instanceCount`.
    pub instance_count: u32,
    /// The `DrawIndex` built-in.
    pub draw_index: u32,
}

impl Draw {
    /// A draw of mesh tasks. It is split like a list of points, each of which is a workgroup.
    pub fn of_workgroups(grid: Grid, draw_index: u32) -> Self {
        let [first, first_instance, _] = grid.0;
        Self { first, first_instance, count: grid.total(), instance_count: 1, draw_index, ..Self::default() }
    }

    /// The grid that [`Draw::of_workgroups`] was given, unless that is empty.
    pub fn workgroups(&self) -> Grid {
        Grid([self.first, self.first_instance, self.count / self.first.max(1) / self.first_instance.max(1)])
    }
}

/// What the rasteriser can draw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum PrimitiveKind {
    /// One vertex.
    Point,
    /// Two vertices.
    Line,
    /// Three vertices.
    #[default]
    Triangle,
}

impl PrimitiveKind {
    /// The vertices of one primitive.
    pub const fn vertices(self) -> usize {
        self as usize + 1
    }
}

/// An array of clip or cull distances in a vertex record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[repr(C)]
pub struct Distances {
    /// The byte offset of the first `f32`.
    pub offset: u32,
    /// How many there are.
    pub count: u32,
}

/// Where a stage puts its outputs in a vertex record.
///
/// A record is 16-byte aligned. The position is at offset 0, and the locations that it holds follow without gaps, with
/// a 32-bit word for each component. A 16-bit component takes a word in the form that it has in the IR, and a 64-bit
/// one takes two, low word first. The other built-ins come last. An offset of 0 means that the record lacks an output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[repr(C)]
pub struct VertexLayout {
    /// Bytes between records: a multiple of 16.
    pub stride: u32,
    /// The offset of `PointSize`.
    pub point_size: u32,
    /// The offset of `Layer`.
    pub layer: u32,
    /// The offset of `ViewportIndex`.
    pub viewport_index: u32,
    /// The offset of the `PrimitiveId` that a geometry shader writes.
    pub primitive_id: u32,
    /// The offset of `PrimitiveShadingRateKHR`.
    pub shading_rate: u32,
    /// `ClipDistance`.
    pub clip: Distances,
    /// `CullDistance`.
    pub cull: Distances,
    /// The locations.
    pub locations: LocationPlaces,
    /// The offset of the [`Self::SET_WORDS`] that say which outputs are set, under the check for undefined values.
    pub set_words: u32,
}

impl VertexLayout {
    /// The bytes that can be read from the start of any record, so that a stage may read an output nobody wrote.
    pub const READABLE: u32 = 1024;
    /// The words that have a bit for each word of the locations and of the position.
    pub const SET_WORDS: u32 = (4 * MAX_LOCATIONS + 4).div_ceil(u32::BITS);
}

/// For each location, its offset in a vertex record in units of [`Self::BYTES`].
///
/// A location that the record lacks has 0, so a shader that reads it all the same gets the position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[repr(transparent)]
pub struct LocationPlaces([u8; MAX_LOCATIONS as usize]);

impl LocationPlaces {
    /// The size of a location, and of the position.
    pub const BYTES: u32 = 16;

    /// Puts the locations whose bits are set one after another, behind the position.
    pub fn packed(locations: u32) -> Self {
        let mut last = 0;
        Self(std::array::from_fn(|location| {
            let is_present = u8::from(locations >> location & 1 != 0);
            last += is_present;
            last * is_present
        }))
    }

    /// The byte offset of a location, if the record has it.
    #[inline]
    pub fn offset(&self, location: u32) -> Option<u32> {
        let place = *self.0.get(location as usize)?;
        (place != 0).then_some(u32::from(place) * Self::BYTES)
    }
}
