//! The routines that shaders call to sample, gather, read and write images, eight lanes at a time.
//!
//! Every lane is computed whether it is active or not, from whatever it holds: each coordinate is forced into the
//! image before it becomes an address. What one lane gets never depends on the others, except through derivatives.
//!
//! Quick arithmetic turns an infinite texel into NaN where its weight is zero, and leaves the bits of a NaN to the
//! compiler. So only the general routine gives a filtered result that is not finite, after going over it again.
//!
//! Two things are not checked here, because the [`table`] has settled them by the time that a routine runs. The
//! functions that rely on them are unsafe:
//!
//! - A call is *on an image* if its view is neither null nor a texel buffer. An image has a texel in every level, and
//!   slack after its last one, which filters may read.
//! - A [kernel](kernel::Kernel) *suits* a call if the plane's class is not `Blocks`, and the kernel is
//!   for their class, or is `Dynamic`, or is `Compare` in a call with a depth reference.

mod access;
mod anisotropy;
mod axis;
mod block_cache;
mod blocks;
mod call;
mod cube;
mod gather;
mod general;
mod interior;
mod kernel;
mod level;
mod lod;
mod plain;
mod pool;
mod products;
mod range;
mod reduce;
mod slice;
mod table;
mod tiles;
mod volume;
mod ycbcr;

use swrast_simd::{F32x8, Simd, dispatch};

use call::{Call, Row};

/// Red, green, blue and alpha. Integers travel as their bits.
type Color<S> = [F32x8<S>; 4];

/// Whether the first `channels` channels are finite in every lane. Values whose sum overflows count as infinite.
#[inline(always)]
fn is_finite<S: Simd>([red, green, blue, alpha]: Color<S>, channels: usize) -> bool {
    if channels == 1 { red } else { (red + green) + (blue + alpha) }.is_finite().all()
}

/// The call block, the active lanes, the view record, the sampler record, the operands and the gathered component.
type Helper = swrast_platform::Helper<Row>;

dispatch! {
    /// The address of the table of helper functions that suits this CPU.
    pub fn helper_table<S>() -> u64 {
        let table: &'static table::Table = const { &table::table::<S>() };
        std::ptr::from_ref(table) as u64
    }
}

#[cfg(test)]
mod tests;
