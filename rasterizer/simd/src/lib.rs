//! Eight-lane vectors, with an SSE, an AVX2 and a NEON form that give the same bits.
//!
//! Every type takes the form as a parameter `S`. Write kernels as `#[inline(always)]` functions that are generic over
//! [`Simd`], and enter them through [`dispatch!`]. A closure or function between the two that is not inlined loses the
//! instruction set and runs slowly.
//!
//! The types that implement [`Simd`] have no name outside this crate, and are handed to generic code only once the CPU
//! has been checked. So code that has an `S` may use its instructions, and vector operations are safe.

#[macro_use]
mod dispatch;
#[macro_use]
mod vector;

mod addresses;
mod cache;
mod float;
mod form;
mod int;
mod mask;
mod short;

pub use addresses::Addresses;
pub use cache::{CACHE_LINE, prefetch, prefetch_distant};
#[doc(hidden)]
pub use dispatch::Entry;
pub use dispatch::{Form, outline};
pub use float::F32x8;
pub use form::Simd;
pub use int::I32x8;
pub use mask::Mask8;
pub use short::I16x16;

/// The number of 32-bit lanes in a vector.
pub const LANES: usize = 8;
