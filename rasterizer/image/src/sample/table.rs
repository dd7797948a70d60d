//! Which routine serves each instruction and class of texels.

use swrast_state::image::TexelClass;
use swrast_state::image_call::{ImageRoutine, Operands};
use swrast_state::sampler::{DEFAULT_SAMPLER, Filter};

use super::kernel::{
    Compare, Dynamic, Float4, Float11x3, Half, Half2, Half4, Srgb8, Unorm8, Unorm10x3, Unorm16, Unorm16x2, Unorm565,
    Word,
};
use super::{Call, Helper, Row, access, gather, general, interior, plain};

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
        table[ImageRoutine::Read as usize] = [helper!($avx2, sampled: false, |call| access::read_any::<$avx2>(call)); _];
        table[ImageRoutine::Write as usize] = [helper!($avx2, sampled: false, |call, mask, _| access::write::<$avx2>(call, mask)); _];
        table
    }};
}

pub(super) static PORTABLE: Table = general_table!(false);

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

/// The routine for flat images of one class, which picks among the others and jumps there. A class that is given a
/// `$plain` routine to share is rare, and has fewer of its own.
macro_rules! flat {
    ($kernel:ty) => {
        flat!($kernel, plain!(sample_flat, $kernel), interior!(sample_coordinate, $kernel, PLAIN))
    };
    ($kernel:ty, $plain:expr) => {
        flat!($kernel, $plain, LINEAR)
    };
    ($kernel:ty, $plain:expr, $coordinate:expr) => {{
        const PLAIN: Helper = $plain;
        const LINEAR: Helper = interior!(sample_flat, $kernel, PLAIN);
        const LINEAR_LEVEL: Helper = interior!(sample_only_level, $kernel, PLAIN);
        const NEAREST_LEVEL: Helper = plain!(sample_only_level, $kernel);
        helper!(false, |call| {
            let only_level = call.view.levels == 1 && !call.has(Operands::LAYER | Operands::GRAD);
            let nearest = || [call.state().min_filter, call.state().mag_filter] == [Filter::Nearest; 2];
            match (call.sampler.linear, only_level) {
                (true, true) => call.hand_over(LINEAR_LEVEL),
                (true, false) if call.operands == Operands::XY => call.hand_over($coordinate),
                (true, false) => call.hand_over(LINEAR),
                (false, true) if nearest() => call.hand_over(NEAREST_LEVEL),
                (false, _) => call.hand_over(PLAIN),
            }
        })
    }};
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

macro_rules! read {
    ($kernel:ty) => {
        helper!(true, sampled: false, |call| access::read_mostly_flat::<true, $kernel>(call))
    };
}

/// Puts a routine into a row for every class whose texels have addresses, and then better ones for some classes.
const fn specialise(table: &mut Table, routine: ImageRoutine, default: Helper, better: &[(TexelClass, Helper)]) {
    let row = &mut table[routine as usize];
    let general = row[TexelClass::Null as usize];
    *row = [default; _];
    row[TexelClass::Null as usize] = general;
    row[TexelClass::Blocks as usize] = general;
    let mut index = 0;
    while index < better.len() {
        row[better[index].0 as usize] = better[index].1;
        index += 1;
    }
}

pub(super) static AVX2: Table = {
    use {ImageRoutine as Routine, TexelClass as Class};
    const GENERAL: Helper = helper!(true, |call| general::sample::<true>(call));
    const FLAT: Helper = plain!(sample_flat, Dynamic);
    let mut table = general_table!(true);
    let flat = [
        (Class::Unorm8, flat!(Unorm8<1>)),
        (Class::Unorm8x4, flat!(Unorm8<4>)),
        (Class::Srgb8x4, flat!(Srgb8)),
        (Class::Word, flat!(Word)),
        (Class::Float16x4, flat!(Half4)),
        (Class::Unorm8x2, flat!(Unorm8<2>, FLAT)),
        (Class::Unorm16, flat!(Unorm16, FLAT)),
        (Class::Unorm16x2, flat!(Unorm16x2, FLAT)),
        (Class::Unorm565, flat!(Unorm565, FLAT)),
        (Class::Unorm10x3, flat!(Unorm10x3, FLAT)),
        (Class::Float11x3, flat!(Float11x3, FLAT)),
        (Class::Float16, flat!(Half, FLAT)),
        (Class::Float16x2, flat!(Half2, FLAT)),
        (Class::Wordx4, flat!(Float4, FLAT)),
        // A sampler that is not plain leads here too.
        (
            Class::Null,
            helper!(false, |call| match call.plane.class {
                _ if !call.sampler.linear || call.state().max_anisotropy == 1.0 => call.hand_over(GENERAL),
                Class::Null | Class::Blocks => call.hand_over(GENERAL),
                Class::Unorm8x4 => call.hand_over(interior!(sample_anisotropic, Unorm8<4>, GENERAL)),
                Class::Srgb8x4 => call.hand_over(interior!(sample_anisotropic, Srgb8, GENERAL)),
                _ => call.hand_over(interior!(sample_anisotropic, Dynamic, GENERAL)),
            }),
        ),
    ];
    specialise(&mut table, Routine::SampleFlat, flat!(Dynamic, FLAT), &flat);
    specialise(&mut table, Routine::CompareFlat, flat!(Compare), &[]);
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
    let read = [
        (Class::Unorm8, read!(Unorm8<1>)),
        (Class::Unorm8x4, read!(Unorm8<4>)),
        (Class::Srgb8x4, read!(Srgb8)),
        (Class::Float16x4, read!(Half4)),
        (Class::Word, read!(Word)),
        (Class::Wordx4, read!(Float4)),
    ];
    specialise(&mut table, Routine::Read, read!(Dynamic), &read);
    table
};
