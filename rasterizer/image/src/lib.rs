//! Image layout, texel conversion and sampling.

#[macro_use(each)]
extern crate swrast_simd;

mod codec;
mod layout;
mod pieces;
mod resolve;
mod sample;
pub mod srgb;
mod surface;
mod texel;
mod tiling;
mod vectors;
mod view;

pub use codec::{Codec, decode_unorm};
pub use layout::{IMAGE_ALIGNMENT, ImageDescription, ImageLayout, LevelLayout, MAX_TILED_SIZE, PlaneLayout};
pub use pieces::{Piece, Pieces};
pub use resolve::{ResolveMode, Resolver, Samples};
pub use sample::helper_table;
pub use surface::{BoundImage, DecodedCopy, Surface, Tiles};
pub use texel::{Texel, Texels, pack, unpack};
pub use tiling::{Tiling, sparse_granularity};
pub use view::{ViewDescription, residency_view, texel_buffer_view};
