//! Eight-lane vectors with an AVX2 and a portable form that give the same bits.
//!
//! Every type takes a flag `A`, which is true for the AVX2 form. Write kernels as `#[inline(always)]` functions that
//! are generic over the flag, and enter them through [`dispatch!`], which is the only place that may set it to true.
//! A closure or function between the two that is not inlined loses the instruction set and runs slowly.

#[macro_use]
mod dispatch;
mod cache;
mod float;
mod int;
mod mask;
mod short;
mod texel;

pub use cache::{CACHE_LINE, prefetch, prefetch_distant};
pub use dispatch::use_avx2;
pub use float::F32x8;
pub use int::I32x8;
pub use mask::Mask8;
pub use short::I16x16;
pub use texel::{Addresses, outline};

/// The number of 32-bit lanes in a vector.
pub const LANES: usize = 8;
