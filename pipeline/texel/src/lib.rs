//! IR for texel encoding and decoding and for image instructions.

pub mod codec;
pub mod image;
pub mod sparse;
