//! What a stage needs to know about an entry point: its modes, its interface and what its code does.

use serde::{Deserialize, Serialize};
use swrast_state::footprint::Footprint;
use swrast_state::layout::{DescriptorPlace, MemoryPath};
use swrast_state::shader::SubgroupSize;
use swrast_state::vertex::VertexLayout;

/// The facts about one specialised entry point.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reflection {
    /// The declared execution modes.
    pub modes: ExecutionModes,
    /// What the code reachable from the entry point does.
    pub uses: Uses,
    /// Whether it writes to a buffer or an image. In [`Uses::side_effects`], the reports of a check count as well.
    pub writes_memory: bool,
    /// Whether it tells the race detector what it does. Its workgroups must then run one by one, as written.
    pub is_checked_for_races: bool,
    /// Every word of the inputs that the code refers to.
    pub inputs: Vec<InterfaceWord>,
    /// Every word of the outputs that the code refers to, that has an initialiser or that is captured.
    pub outputs: Vec<InterfaceWord>,
    /// The bytes that [`Environment::workgroup_memory`](crate::Environment::workgroup_memory) must have, padding included.
    pub workgroup_memory_size: u32,
    /// The invocations that must run in step. Above eight, the stage has to [join](swrast_ir::InStep::Joined) them.
    pub joined_size: SubgroupSize,
    /// The bytes of the largest payload with which it traces a ray or calls a shader, if it does either.
    pub payload_size: Option<u32>,
    /// Whether the stage must zero the workgroup memory before each workgroup starts.
    pub zero_workgroup_memory: bool,
    /// The bytes of a task or mesh shader's payload.
    pub task_payload_size: u32,
    /// The buffers of a compute shader that have parts which it only adds to.
    pub summed_buffers: Vec<DescriptorPlace>,
    /// If there are any, all the descriptors that could overlap them, their own included.
    pub memory_paths: Vec<MemoryPath>,
    /// For a reproducible compute shader, where it reads and writes, unless that cannot be said.
    pub footprint: Option<Footprint>,
}

impl Reflection {
    /// The number of words of an input built-in: zero if the shader does not use it.
    pub fn input_words(&self, built_in: BuiltIn) -> u32 {
        count_words(&self.inputs, built_in)
    }

    /// The number of words of an output built-in: zero if the shader does not use it.
    pub fn output_words(&self, built_in: BuiltIn) -> u32 {
        count_words(&self.outputs, built_in)
    }
}

fn count_words(words: &[InterfaceWord], wanted: BuiltIn) -> u32 {
    let ends = words.iter().filter_map(|word| match word.slot {
        Slot::BuiltIn { built_in, element } if built_in == wanted => Some(element + 1),
        _ => None,
    });
    ends.max().unwrap_or(0)
}

/// The execution modes of an entry point.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExecutionModes {
    /// The workgroup size of a compute, task or mesh shader, from whichever declaration takes precedence.
    pub local_size: [u32; 3],
    /// How a compute shader groups invocations for derivatives. The stage puts each group in lanes 0-3 or 4-7.
    pub derivative_group: Option<DerivativeGroup>,
    /// `OutputVertices` of a tessellation, geometry or mesh shader.
    pub output_vertices: Option<u32>,
    /// `OutputPrimitivesEXT` of a mesh shader.
    pub output_primitives: Option<u32>,
    /// `Invocations` of a geometry shader.
    pub invocations: Option<u32>,
    /// What a geometry shader consumes.
    pub input_primitive: Option<InputPrimitive>,
    /// What a geometry or mesh shader produces.
    pub output_primitive: Option<OutputPrimitive>,
    /// The tessellation domain, which either tessellation stage may declare.
    pub domain: Option<Domain>,
    /// The tessellation spacing, which either tessellation stage may declare.
    pub spacing: Option<Spacing>,
    /// The tessellation winding, which either tessellation stage may declare.
    pub vertex_order: Option<VertexOrder>,
    /// `PointMode`.
    pub point_mode: bool,
    /// `Xfb`.
    pub transform_feedback: bool,
    /// `EarlyFragmentTests`.
    pub early_fragment_tests: bool,
    /// `PostDepthCoverage`.
    pub post_depth_coverage: bool,
    /// The promise about `FragDepth`.
    pub depth_promise: Option<DepthPromise>,
    /// Any of the fragment interlock modes. The stage keeps overlapping fragments in order.
    pub interlock: bool,
    /// `RequireFullQuadsKHR`.
    pub full_quads: bool,
}

/// `DerivativeGroupQuadsKHR` or `DerivativeGroupLinearKHR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DerivativeGroup {
    /// 2x2 blocks of local invocation ids.
    Quads,
    /// Runs of four local invocation indices.
    Linear,
}

/// The input of a geometry shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the variants are SPIR-V's execution modes")]
pub enum InputPrimitive {
    Points,
    Lines,
    LinesAdjacency,
    Triangles,
    TrianglesAdjacency,
}

/// The output of a geometry or mesh shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the variants are SPIR-V's execution modes")]
pub enum OutputPrimitive {
    Points,
    LineStrip,
    TriangleStrip,
    Lines,
    Triangles,
}

/// The primitive that the tessellator subdivides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the variants are SPIR-V's execution modes")]
pub enum Domain {
    Triangles,
    Quads,
    Isolines,
}

/// How the tessellator divides an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the variants are SPIR-V's execution modes")]
pub enum Spacing {
    Equal,
    FractionalEven,
    FractionalOdd,
}

/// The winding of tessellated triangles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the variants are SPIR-V's execution modes")]
pub enum VertexOrder {
    Clockwise,
    CounterClockwise,
}

/// How a written depth relates to the interpolated one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the variants are SPIR-V's execution modes")]
pub enum DepthPromise {
    Greater,
    Less,
    Unchanged,
}

/// What the code reachable from an entry point does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uses {
    /// It writes to a buffer or an image.
    pub side_effects: bool,
    /// It has atomics, fences for the whole device, or memory or accesses that are declared to be shared. So it may
    /// wait for another subgroup or workgroup.
    pub communication: bool,
    /// It has pointers into physical storage, or into a descriptor heap.
    pub device_addresses: bool,
    /// It terminates or demotes invocations.
    pub discard: bool,
    /// It has a control barrier whose scope is wider than the subgroup.
    pub barriers: bool,
    /// It takes derivatives, explicitly or to choose a level of detail.
    pub derivatives: bool,
    /// It samples, gathers or fetches texels.
    pub sampling: bool,
    /// It reads a clock.
    pub clock: bool,
    /// It has a loop.
    pub loops: bool,
    /// It has subgroup operations or built-ins.
    pub subgroups: bool,
    /// It has a control barrier for the subgroup.
    pub subgroup_barriers: bool,
    /// It loads, stores or multiplies cooperative matrices.
    pub matrices: bool,
    /// It reads input attachments.
    pub input_attachments: bool,
    /// It has an `InterpolateAt*` instruction.
    pub interpolation_functions: bool,
    /// An input is `SampleId`, `SamplePosition` or decorated `Sample`, which turns sample shading on.
    pub sample_shading: bool,
}

/// One 32-bit word of an input or output. A 64-bit scalar is two unsigned words, low one first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct InterfaceWord {
    /// Where it lives.
    pub slot: Slot,
    /// What it holds.
    pub kind: WordKind,
    /// The width of the declared scalar: 16, 32 or 64. Narrow scalars travel widened.
    pub bits: u8,
    /// Whether there is one for each vertex of a patch or primitive, so that accesses name a vertex.
    pub per_vertex: bool,
    /// Whether it belongs to a primitive of a mesh. What an access to such an output names is then a primitive.
    pub per_primitive: bool,
    /// The `Patch` decoration; also set for the tessellation levels.
    pub patch: bool,
    /// How a fragment input is interpolated. Anything but a 16- or 32-bit float is flat.
    pub interpolation: Interpolation,
    /// Where a fragment input is interpolated.
    pub sampling: Sampling,
    /// The `Index` decoration: 1 for the second source of dual-source blending.
    pub index: u8,
    /// The vertex stream.
    pub stream: u8,
    /// Where transform feedback stores it.
    pub capture: Option<Capture>,
}

/// The place of a word in a stage interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Slot {
    /// A word of a user-defined variable.
    Location {
        /// The location, below [`Limit::InterfaceLocations`](crate::Limit::InterfaceLocations).
        location: u32,
        /// The component, 0 to 3.
        component: u32,
    },
    /// A word of a built-in variable.
    BuiltIn {
        /// The built-in.
        built_in: BuiltIn,
        /// The vector component or array element, below [`BuiltIn::maximum_words`].
        element: u32,
    },
}

/// The meaning of an interface word. Floats are `F32` values, Booleans `Bool` and the others `I32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum WordKind {
    Float,
    Signed,
    Unsigned,
    Bool,
}

/// The interpolation decorations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the variants are SPIR-V's decorations")]
pub enum Interpolation {
    Perspective,
    NoPerspective,
    Flat,
}

/// The auxiliary storage decorations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the variants are SPIR-V's decorations")]
pub enum Sampling {
    Center,
    Centroid,
    Sample,
}

/// The transform feedback decorations, worked out for one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Capture {
    /// `XfbBuffer`.
    pub buffer: u32,
    /// `XfbStride`.
    pub stride: u32,
    /// The byte offset of this word within a vertex.
    pub offset: u32,
}

/// The built-ins that a stage supplies or consumes. The front end itself answers `DeviceIndex`, `WorkgroupSize`,
/// `NumSubgroups`, `SubgroupSize`, `SubgroupLocalInvocationId`, the subgroup masks and `HelperInvocation`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the variants are SPIR-V's built-ins")]
pub enum BuiltIn {
    Position,
    PointSize,
    ClipDistance,
    CullDistance,
    VertexIndex,
    InstanceIndex,
    BaseVertex,
    BaseInstance,
    DrawIndex,
    ViewIndex,
    PrimitiveId,
    InvocationId,
    Layer,
    ViewportIndex,
    TessLevelOuter,
    TessLevelInner,
    TessCoord,
    PatchVertices,
    FragCoord,
    PointCoord,
    FrontFacing,
    SampleId,
    SamplePosition,
    SampleMask,
    FragDepth,
    FragStencilRef,
    NumWorkgroups,
    WorkgroupId,
    LocalInvocationId,
    GlobalInvocationId,
    LocalInvocationIndex,
    /// The number of the eight lanes in their workgroup. The front end works out that of a wider subgroup.
    SubgroupId,
    /// The indices of a mesh's point, line or triangle.
    PrimitiveIndices,
    CullPrimitive,
    BaryCoord,
    BaryCoordNoPersp,
    FullyCovered,
    PrimitiveShadingRate,
    ShadingRate,
    /// The driver's own, under the check for undefined values: a bit for each word of the locations and of the position,
    /// which says that the vertex has it set. A fragment shader that asks for an interpolated word of it gets the bits
    /// that all vertices have.
    SetWords,
}

impl BuiltIn {
    /// The most words that a variable of this built-in can have.
    pub const fn maximum_words(self) -> u32 {
        use BuiltIn::*;
        match self {
            ClipDistance | CullDistance => 8,
            SetWords => VertexLayout::SET_WORDS,
            Position | FragCoord | TessLevelOuter => 4,
            TessCoord | NumWorkgroups | WorkgroupId | LocalInvocationId | GlobalInvocationId => 3,
            PrimitiveIndices | BaryCoord | BaryCoordNoPersp => 3,
            TessLevelInner | PointCoord | SamplePosition => 2,
            _ => 1,
        }
    }
}
