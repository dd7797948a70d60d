//! Image layout, texel conversion and sampling.

#[macro_use(each)]
extern crate swrast_simd;

mod codec;
mod layout;
mod sample;
mod srgb;
mod surface;
mod texel;
mod view;

pub use codec::Codec;
pub use layout::{IMAGE_ALIGNMENT, ImageDescription, ImageLayout, LevelLayout, PlaneLayout};
pub use sample::helper_table;
pub use srgb::decode_fixed as srgb_decode_fixed;
pub use surface::{BoundImage, DecodedCopy, Surface};
pub use texel::{Texel, Texels, pack, unpack};
pub use view::{ViewDescription, texel_buffer_view};
