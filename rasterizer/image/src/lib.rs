//! Image layout, texel conversion and sampling.

#[macro_use(each)]
extern crate swrast_simd;

mod codec;
mod layout;
mod resolve;
mod sample;
pub mod srgb;
mod surface;
mod texel;
mod vectors;
mod view;

pub use codec::{Codec, decode_unorm};
pub use layout::{IMAGE_ALIGNMENT, ImageDescription, ImageLayout, LevelLayout, PlaneLayout};
pub use resolve::{ResolveMode, Resolver, Samples};
pub use sample::helper_table;
pub use surface::{BoundImage, DecodedCopy, Surface};
pub use texel::{Texel, Texels, pack, unpack};
pub use view::{ViewDescription, texel_buffer_view};
