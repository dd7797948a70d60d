//! What the scenes and the demo are built from.

mod bc1;
pub mod matrix;
mod random;
pub mod shape;
pub mod texture;

pub use random::Random;
