//! The operands of image instructions.

use swrast_format::Format;
use swrast_ir::{Memory, Value};

use crate::sparse::Space;

/// The dimensionality of an image type. An input attachment is an arrayed `D2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dim {
    /// 1D.
    D1,
    /// 2D.
    D2,
    /// 3D.
    D3,
    /// Cube.
    Cube,
    /// A texel buffer.
    Buffer,
}

/// The type of the components that an instruction takes or gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SampledType {
    /// `F32`.
    Float,
    /// `I32`, signed or not.
    Int,
    /// `I64`, signed or not.
    Int64,
}

/// An image operand and its type.
#[derive(Clone, Copy, Debug)]
pub struct Image {
    /// The address of the view record. It may differ between lanes.
    pub view: Value,
    /// How the view's record and the sampler's may be read: `Constant` if they are certain to be alive, or else
    /// `ReadOnly`, which keeps their loads out of code that does not use them.
    pub records: Memory,
    /// For a texel buffer, the `I64` address and the `I32` number of its texels, if those of the record do not count.
    pub range: Option<[Value; 2]>,
    /// Where sparse buffers lie, if the device may have partially resident ones.
    pub space: Option<Space>,
    /// The address of the table of helper functions.
    pub helpers: Value,
    /// The dimensionality.
    pub dim: Dim,
    /// Whether the coordinate ends with an array layer.
    pub arrayed: bool,
    /// Whether it is a storage image or storage texel buffer.
    pub storage: bool,
    /// The type of its components.
    pub sampled_type: SampledType,
    /// The format that the shader declares.
    pub format: Option<Format>,
}

/// Where the level of detail comes from.
#[derive(Clone, Copy, Debug)]
pub enum Lod<'a> {
    /// From the differences within each quad, plus a bias if there is one.
    Implicit(Option<Value>),
    /// Given.
    Explicit(Value),
    /// From derivatives along x and y.
    Grad(&'a [Value], &'a [Value]),
}

/// The operands of the `OpImageSample` family.
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    /// The address of the sampler record. It may differ between lanes.
    pub sampler: Value,
    /// The coordinate as the instruction has it, with the layer or the projective divisor.
    pub coordinate: &'a [Value],
    /// Whether it is a `Proj` instruction.
    pub projective: bool,
    /// The level of detail.
    pub lod: Lod<'a>,
    /// The depth reference.
    pub dref: Option<Value>,
    /// `Offset` or `ConstOffset`; empty if there is none.
    pub offset: &'a [Value],
    /// `MinLod`.
    pub min_lod: Option<Value>,
}

/// What a gather takes from each of its four texels.
#[derive(Clone, Copy, Debug)]
pub enum GatherSource {
    /// The component with this `I32` index.
    Component(Value),
    /// The comparison with this reference.
    Dref(Value),
}

/// The operands of `OpImageGather` and `OpImageDrefGather`.
#[derive(Clone, Copy, Debug)]
pub struct Gather<'a> {
    /// The address of the sampler record. It may differ between lanes.
    pub sampler: Value,
    /// The coordinate, with the layer.
    pub coordinate: &'a [Value],
    /// What is gathered.
    pub source: GatherSource,
    /// None, one (`Offset`, `ConstOffset`) or four (`ConstOffsets`).
    pub offsets: &'a [[Value; 2]],
}

/// The integer position of one texel.
#[derive(Clone, Copy, Debug)]
pub struct TexelPosition<'a> {
    /// The coordinate, with the layer. For a cube the third component counts faces.
    pub coordinate: &'a [Value],
    /// `Offset` or `ConstOffset`; empty if there is none.
    pub offset: &'a [Value],
    /// The mip level.
    pub lod: Option<Value>,
    /// The sample.
    pub sample: Option<Value>,
}
