//! The routines that shaders call to sample, gather, read and write images, eight lanes at a time.
//!
//! Every lane is computed whether it is active or not, from whatever it holds: each coordinate is forced into the
//! image before it becomes an address. What one lane gets never depends on the others, except through derivatives.

mod access;
mod anisotropy;
mod axis;
mod call;
mod cube;
mod gather;
mod general;
mod interior;
mod kernel;
mod level;
mod lod;
mod plain;
mod reduce;
mod slice;
mod ycbcr;

use swrast_simd::F32x8;
use swrast_state::image::TexelClass;
use swrast_state::image_call::ImageRoutine;
use swrast_state::sampler::DEFAULT_SAMPLER;

use call::{Call, Row};
use kernel::{Compare, Dynamic, Half4, Srgb8, Unorm8, Word};

/// Red, green, blue and alpha. Integers travel as their bits.
type Color<const A: bool> = [F32x8<A>; 4];

/// The call block, the active lanes, the view record, the sampler record, the operands and the gathered component.
type Helper = unsafe extern "C" fn(*mut Row, u32, u64, u64, u64, u64);
type Table = [[Helper; TexelClass::COUNT]; ImageRoutine::COUNT];

/// Turns an expression in a [`Call`] into a [`Helper`].
macro_rules! helper {
    (true, $($rest:tt)*) => {
        helper!(@define [#[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,lzcnt,popcnt")]] $($rest)*)
    };
    (false, $($rest:tt)*) => { helper!(@define [] $($rest)*) };
    (@define $attributes:tt |$($rest:tt)*) => { helper!(@define $attributes sampled: true, |$($rest)*) };
    (@define [$($attribute:tt)*] sampled: $sampled:literal, |$call:ident $(, $mask:pat_param, $component:pat_param)?| $body:expr) => {{
        $($attribute)*
        #[inline(never)]
        unsafe extern "C" fn helper(block: *mut Row, _mask: u32, view: u64, sampler: u64, operands: u64, _extra: u64) {
            let sampler = if $sampled { sampler as *const _ } else { &raw const DEFAULT_SAMPLER };
            // SAFETY: compiled code passes its call block, filled as the operands say, and the live records of a
            // descriptor.
            let $call = unsafe { Call::new(block, view, sampler, operands as u32) };
            $(let ($mask, $component) = (_mask, _extra as usize);)?
            $body
        }
        helper as Helper
    }};
}

/// The table with routines that serve every class.
macro_rules! general_table {
    ($avx2:tt) => {{
        let mut table: Table = [[helper!($avx2, |call| general::sample::<$avx2>(call)); _]; _];
        table[ImageRoutine::Gather as usize] =
            [helper!($avx2, |call, _, index| gather::gather::<$avx2>(call, index)); _];
        table[ImageRoutine::QueryLod as usize] = [helper!($avx2, |call| general::query_lod::<$avx2>(call)); _];
        table[ImageRoutine::Read as usize] = [helper!($avx2, sampled: false, |call| access::read::<$avx2, Dynamic>(call)); _];
        table[ImageRoutine::Write as usize] = [helper!($avx2, sampled: false, |call, mask, _| access::write::<$avx2>(call, mask)); _];
        table
    }};
}

static PORTABLE: Table = general_table!(false);

static AVX2: Table = {
    let mut table = general_table!(true);
    macro_rules! specialise {
        ($routine:ident, $function:tt, $default:tt, [$($class:ident: $kernel:ty),*]) => {
            let row = &mut table[ImageRoutine::$routine as usize];
            let null = row[TexelClass::Null as usize];
            *row = [specialise!($function, $default); _];
            row[TexelClass::Null as usize] = null;
            $(row[TexelClass::$class as usize] = specialise!($function, $kernel);)*
        };
        (sample_flat, Dynamic) => { specialise!(@plain sample_flat, Dynamic) };
        (sample_flat, $kernel:ty) => {
            helper!(true, |call| if interior::sample::<true, $kernel>(call).is_none() {
                std::hint::cold_path();
                call.hand_over(specialise!(@plain sample_flat, $kernel));
            })
        };
        ($function:ident, $kernel:ty) => { specialise!(@plain $function, $kernel) };
        (@plain $function:ident, $kernel:ty) => {
            helper!(true, |call| if plain::$function::<true, $kernel>(call).is_none() {
                std::hint::cold_path();
                general::sample::<true>(call);
            })
        };
    }
    specialise!(SampleFlat, sample_flat, Dynamic, [
        Unorm8: Unorm8<1>, Unorm8x4: Unorm8<4>, Srgb8x4: Srgb8, Float16x4: Half4, Word: Word
    ]);
    specialise!(CompareFlat, sample_flat, Compare, []);
    specialise!(SampleCube, sample_cube, Dynamic, [Unorm8x4: Unorm8<4>, Srgb8x4: Srgb8, Float16x4: Half4]);
    let read = &mut table[ImageRoutine::Read as usize];
    read[TexelClass::Unorm8x4 as usize] = helper!(true, sampled: false, |call| access::read::<true, Unorm8<4>>(call));
    read[TexelClass::Float16x4 as usize] = helper!(true, sampled: false, |call| access::read::<true, Half4>(call));
    read[TexelClass::Word as usize] = helper!(true, sampled: false, |call| access::read::<true, Word>(call));
    table
};

/// The address of the table of helper functions that suits this CPU.
pub fn helper_table() -> u64 {
    std::ptr::from_ref(if swrast_simd::use_avx2() { &AVX2 } else { &PORTABLE }) as u64
}

#[cfg(test)]
mod tests;
