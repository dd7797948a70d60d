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
use kernel::{
    Compare, Dynamic, Float4, Float11x3, Half, Half2, Half4, Srgb8, Unorm8, Unorm10x3, Unorm16, Unorm16x2, Unorm565,
    Word,
};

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

/// A plain routine, which hands over to the general one.
macro_rules! plain {
    ($function:ident, $kernel:ty) => {
        helper!(true, |call| if plain::$function::<true, $kernel>(call).is_none() {
            std::hint::cold_path();
            general::sample::<true>(call);
        })
    };
}

/// An interior routine, which hands over to `$next`.
macro_rules! interior {
    ($function:ident, $kernel:ty, $next:expr) => {
        helper!(true, |call| if interior::$function::<true, $kernel>(call).is_none() {
            std::hint::cold_path();
            call.hand_over($next);
        })
    };
}

/// An interior gather, which hands over to the general one.
macro_rules! interior_gather {
    ($kernel:ty) => {
        helper!(true, |call, _, index| if interior::gather::<true, $kernel>(call, index).is_none() {
            std::hint::cold_path();
            swrast_simd::outline::<true, _>(
                #[inline(always)]
                move || gather::gather::<true>(call, index),
            );
        })
    };
}

/// Puts a routine into a row for every class with texels, and then better ones for some classes.
const fn specialise(table: &mut Table, routine: ImageRoutine, default: Helper, better: &[(TexelClass, Helper)]) {
    let row = &mut table[routine as usize];
    let null = row[TexelClass::Null as usize];
    *row = [default; _];
    row[TexelClass::Null as usize] = null;
    let mut index = 0;
    while index < better.len() {
        row[better[index].0 as usize] = better[index].1;
        index += 1;
    }
}

static AVX2: Table = {
    use {ImageRoutine as Routine, TexelClass as Class};
    const GENERAL: Helper = helper!(true, |call| general::sample::<true>(call));
    const FLAT: Helper = plain!(sample_flat, Dynamic);
    let mut table = general_table!(true);
    let flat = [
        (Class::Unorm8, interior!(sample_flat, Unorm8<1>, plain!(sample_flat, Unorm8<1>))),
        (Class::Unorm8x4, interior!(sample_flat, Unorm8<4>, plain!(sample_flat, Unorm8<4>))),
        (Class::Srgb8x4, interior!(sample_flat, Srgb8, plain!(sample_flat, Srgb8))),
        (Class::Word, interior!(sample_flat, Word, plain!(sample_flat, Word))),
        (Class::Unorm8x2, interior!(sample_flat, Unorm8<2>, FLAT)),
        (Class::Unorm16, interior!(sample_flat, Unorm16, FLAT)),
        (Class::Unorm16x2, interior!(sample_flat, Unorm16x2, FLAT)),
        (Class::Unorm565, interior!(sample_flat, Unorm565, FLAT)),
        (Class::Unorm10x3, interior!(sample_flat, Unorm10x3, FLAT)),
        (Class::Float11x3, interior!(sample_flat, Float11x3, FLAT)),
        (Class::Float16, interior!(sample_flat, Half, FLAT)),
        (Class::Float16x2, interior!(sample_flat, Half2, FLAT)),
        (Class::Float16x4, interior!(sample_flat, Half4, FLAT)),
        (Class::Wordx4, interior!(sample_flat, Float4, FLAT)),
    ];
    specialise(&mut table, Routine::SampleFlat, interior!(sample_flat, Dynamic, FLAT), &flat);
    specialise(&mut table, Routine::CompareFlat, interior!(sample_flat, Compare, plain!(sample_flat, Compare)), &[]);
    let cube = [
        (Class::Unorm8x4, plain!(sample_cube, Unorm8<4>)),
        (Class::Srgb8x4, plain!(sample_cube, Srgb8)),
        (Class::Float16x4, plain!(sample_cube, Half4)),
    ];
    specialise(&mut table, Routine::SampleCube, plain!(sample_cube, Dynamic), &cube);
    let volume = [
        (Class::Unorm8, interior!(sample_volume, Unorm8<1>, GENERAL)),
        (Class::Unorm8x4, interior!(sample_volume, Unorm8<4>, GENERAL)),
    ];
    specialise(&mut table, Routine::SampleVolume, interior!(sample_volume, Dynamic, GENERAL), &volume);
    const GATHER_WORDS: Helper = interior_gather!(Word);
    let gather = [(Class::Unorm8x4, GATHER_WORDS), (Class::Srgb8x4, GATHER_WORDS), (Class::Word, GATHER_WORDS)];
    specialise(&mut table, Routine::Gather, interior_gather!(Dynamic), &gather);
    let read = &mut table[Routine::Read as usize];
    read[Class::Unorm8x4 as usize] = helper!(true, sampled: false, |call| access::read::<true, Unorm8<4>>(call));
    read[Class::Float16x4 as usize] = helper!(true, sampled: false, |call| access::read::<true, Half4>(call));
    read[Class::Word as usize] = helper!(true, sampled: false, |call| access::read::<true, Word>(call));
    table
};

/// The address of the table of helper functions that suits this CPU.
pub fn helper_table() -> u64 {
    std::ptr::from_ref(if swrast_simd::use_avx2() { &AVX2 } else { &PORTABLE }) as u64
}

#[cfg(test)]
mod tests;
