//! The record through which shaders reach an image view or a texel buffer. `swrast_image` fills it in.

use serde::{Deserialize, Serialize};
use swrast_format::{Format, FormatInfo, Numeric};

/// `maxImageDimension1D`, `2D` and `Cube`.
pub const MAX_DIMENSION: u32 = 16384;
/// `maxImageDimension3D`.
pub const MAX_DIMENSION_3D: u32 = 4096;
/// `maxImageArrayLayers`.
pub const MAX_ARRAY_LAYERS: u32 = 2048;
/// `maxResourceSize`: offsets within an image have 32 bits.
pub const MAX_RESOURCE_SIZE: u64 = (1 << 32) - (1 << 16);
/// `maxTexelBufferElements`.
pub const MAX_TEXEL_BUFFER_ELEMENTS: u32 = 1 << 27;
/// `maxTexelOffset` and `maxTexelGatherOffset`. The minima are one less than its negation.
pub const MAX_TEXEL_OFFSET: u32 = 31;
/// The length of the tables that have an entry for each mip level: one more than the most levels.
pub const LEVEL_TABLE_LENGTH: usize = 16;

/// Where one component of a view comes from. The identity is resolved before it gets here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[repr(u8)]
pub enum Swizzle {
    /// Red.
    R,
    /// Green.
    G,
    /// Blue.
    B,
    /// Alpha.
    A,
    /// Zero.
    Zero,
    /// One.
    One,
}

impl Swizzle {
    /// Each component from itself.
    pub const IDENTITY: [Self; 4] = [Self::R, Self::G, Self::B, Self::A];
}

/// The type of an image view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum ViewType {
    /// 1D, or an array of such.
    D1,
    /// 2D, or an array of such.
    D2,
    /// 3D.
    D3,
    /// A cube, or an array of such.
    Cube,
}

/// A family of formats that share routines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum TexelClass {
    /// No texels at all. Its routines are the general ones, so masking a class to zero selects those.
    Null,
    /// Any format.
    Other,
    /// Compressed blocks, or texels in tiles, which the general routines fetch as they need them. See [`BlockRecord`].
    Blocks,
    /// One 8-bit normalised channel.
    Unorm8,
    /// Two 8-bit normalised channels.
    Unorm8x2,
    /// Four 8-bit normalised channels.
    Unorm8x4,
    /// Three 8-bit sRGB channels and alpha.
    Srgb8x4,
    /// One 16-bit normalised channel.
    Unorm16,
    /// Two 16-bit normalised channels.
    Unorm16x2,
    /// Four 16-bit normalised channels.
    Unorm16x4,
    /// `R8G8_SNORM`.
    Snorm8x2,
    /// `R8G8B8A8_SNORM`.
    Snorm8x4,
    /// `R16G16_SNORM`.
    Snorm16x2,
    /// `R5G6B5_UNORM_PACK16`.
    Unorm565,
    /// `A2B10G10R10_UNORM_PACK32`.
    Unorm10x3,
    /// `B10G11R11_UFLOAT_PACK32`.
    Float11x3,
    /// `E5B9G9R9_UFLOAT_PACK32`.
    Float9x3,
    /// One half float.
    Float16,
    /// Two half floats.
    Float16x2,
    /// Four half floats.
    Float16x4,
    /// One 32-bit channel.
    Word,
    /// Two 32-bit channels.
    Wordx2,
    /// Four 32-bit channels.
    Wordx4,
}

impl TexelClass {
    /// The number of classes.
    pub const COUNT: usize = Self::Wordx4 as usize + 1;
}

/// One number for each mip level. Entries past the last level repeat it.
pub type LevelTable = [u32; LEVEL_TABLE_LENGTH];

/// The texels of one plane of a view. Level 0 and slice 0 are the view's first.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct PlaneRecord {
    /// The address of the first texel.
    pub base: u64,
    /// Bytes in a texel.
    pub texel_size: u32,
    /// Which routines read the texels.
    pub class: TexelClass,
    /// The format of the texels in memory.
    pub format: Format,
    /// The same size, and the number of the same format, if shaders can work out a texel's address. Otherwise zero.
    pub inline_size: u32,
    /// See `inline_size`.
    pub inline_format: i32,
    /// Its row of the format table.
    pub info: &'static FormatInfo,
    /// Whether blue comes first in memory, in a class with four 8-bit channels.
    pub blue_first: bool,
    /// Bytes from one sample of a texel to the next.
    pub sample_pitch: u32,
    /// Width, height and slices.
    pub sizes: [LevelTable; 3],
    /// Texels from one row to the next. It fits in 15 bits.
    pub row_texels: LevelTable,
    /// Bytes from `base` to the level.
    pub offsets: LevelTable,
    /// Bytes from one slice to the next.
    pub slice_pitches: LevelTable,
}

impl PlaneRecord {
    /// A plane with no texels.
    pub const EMPTY: Self = Self {
        base: 0,
        sizes: [[0; LEVEL_TABLE_LENGTH]; 3],
        texel_size: 0,
        class: TexelClass::Null,
        format: Format::R8_UINT,
        inline_size: 0,
        inline_format: 0,
        info: Format::R8_UINT.info(),
        blue_first: false,
        sample_pitch: 0,
        row_texels: [0; LEVEL_TABLE_LENGTH],
        offsets: [0; LEVEL_TABLE_LENGTH],
        slice_pitches: [0; LEVEL_TABLE_LENGTH],
    };

    /// The width, height or slices of level 0.
    #[inline(always)]
    pub const fn extent(&self, axis: usize) -> u32 {
        self.sizes[axis][0]
    }
}

/// How the blocks of a plane of the class [`TexelClass::Blocks`] become texels.
///
/// That plane's sizes count texels, and its format is that of decoded texels. Its `row_texels` counts blocks.
#[derive(Clone, Copy, Debug)]
pub struct BlockRecord {
    /// The format in memory. Only with `tiles` can it be uncompressed.
    pub format: Format,
    /// The class of the decoded texels.
    pub class: TexelClass,
    /// Present if the image is partially resident.
    pub tiles: Option<TileRecord>,
}

/// How a view finds the blocks of a partially resident image.
///
/// The plane's offsets and pitches do not count bytes. They add up to a code: the slice, plus multiples of
/// [`LEVEL`](Self::LEVEL) and [`SAMPLE`](Self::SAMPLE).
#[derive(Clone, Copy, Debug)]
pub struct TileRecord {
    /// The address of the plane's tiling.
    pub tiling: u64,
    /// The address of the image's table of blocks.
    pub table: u64,
    /// The code of the view's first level and slice, from which the plane's offsets count.
    pub first: u32,
    /// Whether this is a [residency view](ViewRecord::residency).
    pub shows_residency: bool,
}

impl TileRecord {
    /// What a mip level adds to a code.
    pub const LEVEL: u32 = 1 << 16;
    /// What a sample adds to it.
    pub const SAMPLE: u32 = Self::LEVEL * LEVEL_TABLE_LENGTH as u32;
}

/// Where a YCbCr view finds one of its channels.
#[derive(Clone, Copy, Debug)]
pub struct ChannelSource {
    /// An index into [`ViewRecord::planes`].
    pub plane: u8,
    /// The channel of that plane.
    pub channel: u8,
}

/// Numbers that follow from a view's first plane, worked out ahead for the fastest sampling routines.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct FilterTables {
    /// The width of level 0 twice, then its height twice.
    pub derivative_scales: [f32; 4],
    /// For each level, its width and its height in units of the sub-texel precision.
    pub scales: [[f32; LEVEL_TABLE_LENGTH]; 2],
    /// In the same units, the last distance from the first texel's centre that lies before the last texel's. There is a
    /// pair for samplers without a border, to which a single row is as good as two equal ones, and one for the others.
    pub limits: [[[i32; LEVEL_TABLE_LENGTH]; 2]; 2],
    /// For each level, the addresses of its first two rows, or twice that of its only one.
    pub rows: [[u64; 2]; LEVEL_TABLE_LENGTH],
}

/// What a descriptor's view address points to. It must not move while a descriptor refers to it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct ViewRecord {
    /// Mip levels. A null view has none.
    pub levels: u32,
    /// Samples in a texel.
    pub samples: u32,
    /// The first slice that storage access sees.
    pub storage_first_slice: u32,
    /// How many slices storage access sees.
    pub storage_slices: u32,
    /// The least level of detail, relative to level 0, in units of the mipmap precision.
    pub min_lod: i32,
    /// The greatest level of detail, likewise.
    pub max_lod: i32,
    /// The swizzle, in which channels that the format lacks have become constants.
    pub components: [Swizzle; 4],
    /// The bits of [`Swizzle::One`].
    pub one: u32,
    /// Tables for filtering.
    pub filter: FilterTables,
    /// The texels. Only YCbCr views have more than the first plane.
    pub planes: [PlaneRecord; 3],
    /// Where red, green, blue and alpha are, for a YCbCr conversion.
    pub sources: [ChannelSource; 4],
    /// How many times narrower and shorter than luma the chroma is.
    pub chroma_divisor: [u32; 2],
    /// The numeric type of the view's format, which decoded texels need not have.
    pub numeric: Numeric,
    /// Present if the first plane's class is [`TexelClass::Blocks`].
    pub blocks: Option<BlockRecord>,
    /// For a partially resident image, the address of a view like this one whose red is one where no memory is bound,
    /// and zero elsewhere and in the border. So an instruction that gets zero there has read only resident texels.
    /// Otherwise it is null.
    pub residency: u64,
}

impl ViewRecord {
    /// Whether this is another view's [`residency`](Self::residency).
    #[inline(always)]
    pub fn shows_residency(&self) -> bool {
        matches!(self.blocks, Some(BlockRecord { tiles: Some(TileRecord { shows_residency: true, .. }), .. }))
    }

    /// Addresses that include all that a shader can reach through the view, unless it is null.
    pub fn addresses(&self) -> Option<std::ops::Range<u64>> {
        let storage_slices = self.storage_first_slice + self.storage_slices;
        let planes = self.planes.iter().filter(|plane| plane.base != 0).map(|plane| {
            let level_end = |level: usize| {
                let slices = u64::from(plane.sizes[2][level].max(storage_slices));
                u64::from(plane.offsets[level]) + slices * u64::from(plane.slice_pitches[level])
            };
            // A texel buffer is one row, and has no pitch.
            let row = u64::from(plane.extent(0)) * u64::from(plane.texel_size);
            plane.base..plane.base + (0..plane.offsets.len()).map(level_end).fold(row, u64::max)
        });
        planes.reduce(|first, second| first.start.min(second.start)..first.end.max(second.end))
    }

    /// A view with no texels.
    pub const EMPTY: Self = Self {
        levels: 0,
        samples: 0,
        storage_first_slice: 0,
        storage_slices: 0,
        min_lod: 0,
        max_lod: 0,
        components: [Swizzle::Zero; 4],
        one: 0,
        filter: FilterTables {
            derivative_scales: [0.0; _],
            scales: [[0.0; _]; _],
            limits: [[[0; _]; _]; _],
            rows: [[0; _]; _],
        },
        planes: [PlaneRecord::EMPTY; 3],
        sources: [ChannelSource { plane: 0, channel: 0 }; 4],
        chroma_divisor: [1; 2],
        numeric: Numeric::Uint,
        blocks: None,
        residency: 0,
    };
}

/// The view of a null or unwritten descriptor.
pub static EMPTY_VIEW: ViewRecord = ViewRecord::EMPTY;
