//! Image layout, texel conversion and sampling.

/// An array whose elements are the expression for each index. Unlike a closure it is sure to be inlined, which
/// vector code needs to keep its instruction set.
macro_rules! each {
    ($index:ident in [$($value:literal),*] => $element:expr) => {
        [$({ let $index: usize = $value; $element }),*]
    };
    ($index:ident in 2 => $element:expr) => { each!($index in [0, 1] => $element) };
    ($index:ident in 3 => $element:expr) => { each!($index in [0, 1, 2] => $element) };
    ($index:ident in 4 => $element:expr) => { each!($index in [0, 1, 2, 3] => $element) };
}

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
pub use surface::{BoundImage, Surface};
pub use texel::{Texel, Texels, pack, unpack};
pub use view::{ViewDescription, texel_buffer_view};
