//! The records that fragment and blend routines share with the rasteriser.
//!
//! Both routines take a list of [`Quad`]s, the list's size in bytes and the address of their arguments. Two consecutive
//! quads are a batch: the first is lanes 0 to 3 and the second lanes 4 to 7. The first has a live sample. The second
//! may be a filler: a copy of the first with no coverage.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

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
    /// The sample that is shaded, with sample shading. [`Quad::FULLY_COVERED`] and [`Quad::RATE`] are in its upper bits.
    pub sample: u16,
    /// The byte offset of its [`Primitive`] from [`FragmentArguments::primitives`].
    pub primitive: u32,
    /// The samples that are still alive.
    pub coverage: Coverage,
    /// The samples that were covered before the depth and stencil tests.
    pub rasterized: Coverage,
}

impl Quad {
    /// The first of four bits of [`Quad::sample`] that say which fragments are fully covered, if the shader asks.
    pub const FULLY_COVERED: u32 = 4;
    /// Where [`Quad::sample`] has the encoded shading rate. The four lanes of a coarse quad are fragments of that size,
    /// its offset is that of its first pixels, and its coverage has only a bit for each fragment.
    pub const RATE: u32 = 8;

    /// The parameters of a fragment or blend routine.
    #[inline(always)]
    pub fn parameters<Arguments>(quads: &[Self], arguments: &Arguments) -> [u64; 4] {
        [quads.as_ptr() as u64, size_of_val(quads) as u64, std::ptr::from_ref(arguments) as u64, 0]
    }
}

/// What the coverage of a batch of coarse quads comes to, for each lane.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(32))]
pub struct CoarseCoverage {
    /// `SampleMask`.
    pub masks: [u32; 8],
    /// The centroid's offset from the centre of the fragment, in x and in y.
    pub centroids: [[f32; 8]; 2],
}

/// What a shader with barycentric inputs needs besides a [`Primitive`], whose size it has.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(32))]
pub struct Barycentrics {
    /// `BaryCoordKHR` and then `BaryCoordNoPerspKHR` at each of [`Primitive::vertices`].
    pub coordinates: [[[f32; 3]; 3]; 2],
    /// The addresses of the records that `PerVertexKHR` inputs read, in the specification's order.
    pub vertices: [usize; 3],
}

const _: () = assert!(size_of::<Barycentrics>() == size_of::<Primitive>(), "one offset finds both");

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

/// How the vertices count towards an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Weighting {
    /// With perspective correction.
    #[default]
    Perspective,
    /// Without it.
    Linear,
    /// The first alone.
    Flat,
}

/// A location that the rasteriser interpolates before the routine runs. Each batch has four rows for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interpolated {
    /// Its number.
    pub location: u8,
    /// A bit for each component that is wanted.
    pub components: u8,
    /// How they are weighted.
    pub weighting: Weighting,
}

impl Interpolated {
    /// The most batches in one call of a routine that has such inputs.
    pub const MOST_BATCHES: usize = 64;
    /// The bytes from one batch's rows to the next one's.
    pub const BATCH_BYTES: usize = 4 * ROW_BYTES as usize;
    /// The bytes from one location's rows to those of the next that is interpolated. The padding spreads them over the
    /// cache.
    pub const PITCH: usize = Self::MOST_BATCHES * Self::BATCH_BYTES + 17 * 64;
}

/// The arguments of a fragment routine.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FragmentArguments {
    /// The address from which [`Quad::primitive`] counts.
    pub primitives: usize,
    /// The same for the [`Barycentrics`], if the shader needs them.
    pub barycentrics: usize,
    /// The address of the first batch's [`CoarseCoverage`], if the shader needs that.
    pub coarse_coverage: usize,
    /// The address of the rows of the [`Interpolated`] locations.
    pub inputs: usize,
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
