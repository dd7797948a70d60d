//! Copies, blits, clears, resolves and decoding of compressed images.
//!
//! Each function does one region of one aspect, on the pool if it is large, and returns when it is done. Regions are
//! cut to the images that they lie in. Whatever writes to a compressed image also updates its decoded copy.
//!
//! # Safety
//! All functions share one contract: the images are bound to live memory, the addresses are valid for the bytes that
//! the call describes, and nothing else uses the written bytes, or writes the read ones, during the call.

mod blit;
mod buffer;
mod clear;
mod copy;
mod decode;
mod pieces;
mod region;
mod resolve;

pub use blit::{BlitRegion, Filter, blit};
pub use buffer::{copy_buffer, fill_buffer};
pub use clear::clear;
pub use copy::{Memory, copy_image, copy_image_to_memory, copy_memory_to_image};
pub use decode::refresh_decoded;
pub use region::Place;
pub use resolve::resolve;
