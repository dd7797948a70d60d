//! The records that fragment and blend routines share with the rasteriser.
//!
//! Both routines take a list of [`Quad`]s, the list's size in bytes and the address of their arguments. Two consecutive
//! quads are a batch: the first is lanes 0 to 3 and the second lanes 4 to 7. The first has a live sample. The second
//! may be a filler: a copy of the first with no coverage.

use bytemuck::{Pod, Zeroable};

use crate::raster::MAX_SAMPLES;
use crate::vertex::{Distances, LocationPlaces};

/// The width and height of a tile in pixels.
pub const TILE_SIZE: u32 = 64;
/// The bytes of one quad in a plane. A plane holds one 32-bit word for each pixel of a tile, in rows of quads.
pub const QUAD_BYTES: u32 = 16;
/// The bytes of one row of quads in a plane.
pub const QUAD_ROW_BYTES: u32 = TILE_SIZE / 2 * QUAD_BYTES;
/// The bytes from one plane to the next. The padding absorbs a batch that overhangs the last quad, and spreads
/// planes over the cache.
pub const PLANE_BYTES: u32 = TILE_SIZE / 2 * QUAD_ROW_BYTES + 320;
/// The bytes of one output word for a whole batch.
pub const ROW_BYTES: u32 = 32;

/// Bit `4 * sample + pixel` stands for a sample of a quad. Pixels count left to right, then downwards.
pub type Coverage = u32;
/// Every sample of a quad's first pixel.
pub const FIRST_PIXEL: Coverage = 0x1111_1111;

/// The part of one primitive that lies in one 2x2 block of pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Quad {
    /// The byte offset of the block in a plane.
    pub offset: u16,
    /// The sample that is shaded, with sample shading.
    pub sample: u16,
    /// The byte offset of its [`Primitive`] from [`FragmentArguments::primitives`].
    pub primitive: u32,
    /// The samples that are still alive.
    pub coverage: Coverage,
    /// The samples that were covered before the depth and stencil tests.
    pub rasterized: Coverage,
}

/// A quantity that is linear in framebuffer coordinates. Its value is its index in a [`Primitive`]'s vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linear {
    /// The weight of the second vertex, divided by w.
    Second,
    /// The weight of the third vertex, divided by w.
    Third,
    /// 1/w.
    InverseW,
    /// The depth.
    Depth,
}

/// What the fragment routine knows of a primitive.
///
/// Attributes have no planes of their own: they are weighted sums of the three vertex records.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(32))]
pub struct Primitive {
    /// Each [`Linear`] at the anchor.
    pub origin: [f32; 4],
    /// Their change from one pixel to the next.
    pub ddx: [f32; 4],
    /// Their change from one row to the next.
    pub ddy: [f32; 4],
    /// The anchor, in pixels from the centre of the tile's first pixel.
    pub anchor: [f32; 2],
    /// `PrimitiveId`.
    pub id: u32,
    /// Whether it faces the front: 1 or 0.
    pub front_facing: u32,
    /// The addresses of its vertex records, the provoking one first.
    pub vertices: [usize; 3],
    /// `Layer`, except with multiview.
    pub layer: u32,
    /// `ViewportIndex`.
    pub viewport: u32,
}

/// The arguments of a fragment routine.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FragmentArguments {
    /// The address from which [`Quad::primitive`] counts.
    pub primitives: usize,
    /// The address that the first batch's outputs go to.
    pub outputs: usize,
    /// The address of the [`Resources`](crate::descriptor::Resources).
    pub resources: usize,
    /// The framebuffer coordinates of the tile's first pixel.
    pub tile: [u32; 2],
    /// The framebuffer layer that the tile lies in.
    pub layer: u32,
    /// `ViewIndex`.
    pub view: u32,
    /// The sample count.
    pub samples: u32,
    /// Each sample's offset from the pixel centre, in x and in y.
    pub sample_offsets: [[f32; MAX_SAMPLES]; 2],
    /// Where vertex records keep `ClipDistance`.
    pub clip: Distances,
    /// Where vertex records keep `CullDistance`.
    pub cull: Distances,
    /// Where vertex records keep each location.
    pub locations: LocationPlaces,
    /// Where they keep the bits that say which outputs are set, under the check for undefined values.
    pub set_words: u32,
}

/// The arguments of a blend routine.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct BlendArguments {
    /// The address of the attachment's first plane. Each sample has one plane for each word of a texel.
    pub planes: usize,
    /// The addresses of the first batch's four colour rows, for both sources.
    pub sources: [usize; 2],
    /// The bytes from one batch's outputs to the next.
    pub stride: u32,
    /// The sample count.
    pub samples: u32,
    /// The blend constants.
    pub constants: [f32; 4],
}
