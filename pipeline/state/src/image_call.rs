//! How compiled shaders call the routines that read and write images.
//!
//! A routine's register arguments are the addresses of the view and sampler records and the [`Operands`].
//! Its results are rows 0 to 3 of the call block. All take pooled calls, but for those that write or are for ranges.

use crate::image::TexelClass;

/// A row of the table of helper functions, which has an entry for each [`TexelClass`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageRoutine {
    /// Any sampling instruction.
    Sample,
    /// Sampling in one or two dimensions with neither a depth reference nor `MinLod`.
    SampleFlat,
    /// Like `SampleFlat`, with a depth reference.
    CompareFlat,
    /// Like `SampleFlat`, in a cube.
    SampleCube,
    /// Like `CompareFlat`, in a cube.
    CompareCube,
    /// Like `SampleFlat`, in a volume.
    SampleVolume,
    /// A gather with at most one offset.
    Gather,
    /// The level that sampling would read, and the level of detail before clamping.
    QueryLod,
    /// One texel by its integer position.
    Read,
    /// [`Read`](Self::Read) for a texel buffer that has no record of its own. The view gives the format. The address
    /// takes the place of the sampler, and the number of texels follows the operands.
    ReadRange,
    /// [`Write`](Self::Write) for such a texel buffer.
    WriteRange,
    /// The low and the high word of the address of one texel in tiles, or zeros if there is none.
    Locate,
    /// Stores one texel.
    Write,
}

impl ImageRoutine {
    /// The number of rows.
    pub const COUNT: usize = Self::Write as usize + 1;

    /// Whether the row's routines for each class also serve anisotropic samplers. Gathers and explicit levels of detail
    /// ignore anisotropy, and those for cubes look for it themselves.
    pub fn takes_anisotropy(self, operands: Operands) -> bool {
        matches!(self, Self::Gather | Self::SampleCube | Self::CompareCube) || operands.contains(Operands::LOD)
    }

    /// Bytes from the start of the table to this row.
    pub const fn offset(self) -> usize {
        self as usize * TexelClass::COUNT * size_of::<u64>()
    }
}

bitflags::bitflags! {
    /// Which operands a call passes. Those up to `TEXEL` take a row of the call block for each of their bits, packed
    /// in the order of the bits.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Operands: u32 {
        /// The first two coordinates. Every call has them.
        const XY = 0b11;
        /// The third coordinate of a volume or a cube; in an integer position, the slice.
        const Z = 1 << 2;
        /// The array layer, as a float.
        const LAYER = 1 << 3;
        /// The depth reference.
        const DREF = 1 << 4;
        /// The level of detail; in an integer position, the level.
        const LOD = 1 << 5;
        /// The bias of the level of detail.
        const BIAS = 1 << 6;
        /// The least level of detail.
        const MIN_LOD = 1 << 7;
        /// The sample.
        const SAMPLE = 1 << 8;
        /// Texel offsets along the first two axes.
        const OFFSET = 0b11 << 9;
        /// The texel offset along the third axis.
        const OFFSET_Z = 1 << 11;
        /// Three derivatives along x, then three along y.
        const GRAD = 0b11_1111 << 12;
        /// The texel to write.
        const TEXEL = 0b1111 << 18;
        /// The coordinates are a direction.
        const CUBE = 1 << 22;
        /// The descriptor is a storage image.
        const STORAGE = 1 << 23;
    }
}

impl Operands {
    /// The first row of an operand that is present.
    #[inline(always)]
    pub const fn row(self, operand: Self) -> usize {
        (self.bits() & ((1 << operand.bits().trailing_zeros()) - 1)).count_ones() as usize
    }
}
