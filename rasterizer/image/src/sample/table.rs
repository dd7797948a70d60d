//! Which routine serves each instruction and class of texels.
//!
//! A call starts in the quickest routine that might serve it. One that meets a case that it lacks has written nothing
//! yet, and hands the call over to a more general one: from an interior routine to a plain one to the general one.
//!
//! The functions here run at compile time. Each gives the address of a routine, and only the routines whose addresses
//! end up in a table or in another routine are compiled.

use swrast_simd::{Simd, outline, routine};
use swrast_state::image::TexelClass;
use swrast_state::image_call::{ImageRoutine, Operands};
use swrast_state::sampler::{DEFAULT_SAMPLER, Filter, Reduction};

use super::kernel::{
    Compare, Dynamic, Float4, Float9x3, Float11x3, Half, Half2, Half4, Kernel, Snorm8x2, Snorm8x4, Snorm16x2, Srgb8,
    Unorm8, Unorm10x3, Unorm16, Unorm16x2, Unorm16x4, Unorm565, Word, Word2,
};
use super::pool::{Calls, Subset, inlined};
use super::{Call, Helper, Row, access, gather, general, interior, lod, plain, range, reduce, volume};

pub(super) type Table = [[Helper; TexelClass::COUNT]; ImageRoutine::COUNT];

/// Turns an expression in [`Calls`] into a [`Helper`]. It repeats the generic parameters that are in scope. With `each`,
/// the expression is in one [`Call`].
macro_rules! helper {
    (<$form:ident $(, $kernel:ident)?> |$($rest:tt)*) => { helper!(<$form $(, $kernel)?> sampled: true, |$($rest)*) };
    (<$form:ident $(, $kernel:ident)?> $(sampled: $sampled:literal,)? each |$call:ident $(, $mask:pat_param, $component:pat_param)?| $body:expr) => {
        helper!(<$form $(, $kernel)?> $(sampled: $sampled,)? |calls $(, $mask, $component)?| {
            calls.for_each(inlined!(|$call| $body))
        })
    };
    (<$form:ident $(, $kernel:ident)?> sampled: $sampled:literal, |$calls:ident $(, $mask:pat_param, $component:pat_param)?| $body:expr) => {
        routine!(
            Helper,
            swrast_platform::helper,
            [unsafe] fn<$form $(, $kernel: Kernel)?>(
                block: *mut Row, mask: u32, view: u64, sampler: u64, operands: u64, _extra: u64
            ) {
                let sampler = if $sampled { sampler as *const _ } else { &raw const DEFAULT_SAMPLER };
                // SAFETY: compiled code passes its call blocks, filled as the operands say, and the live records of a
                // descriptor.
                let $calls = unsafe { Calls::new(Call::new(block, view, sampler, operands as u32), mask) };
                $(let ($mask, $component) = (mask, _extra as usize);)?
                $body
            }
        )
    };
}

/// Defines a routine that hands the calls which it cannot serve over to `$next`.
macro_rules! shortcut {
    ($name:ident = $module:ident::$function:ident, $next:expr) => {
        const fn $name<S: Simd, K: Kernel>() -> Helper {
            // SAFETY: the table leads here only calls on images that the kernel suits, from the routine's own row. The
            // next routine serves all those too.
            helper!(<S, K> |calls| unsafe {
                calls.without($module::$function::<S, K>(calls)).hand_over(const { $next });
            })
        }
    };
}

shortcut!(plain_flat = plain::sample_flat, general_sample::<S>());
shortcut!(plain_only_level = plain::sample_only_level, general_sample::<S>());
shortcut!(plain_cube = plain::sample_cube, general_sample::<S>());
shortcut!(interior_flat = interior::sample_flat, after_interior::<S, K>());
shortcut!(interior_coordinate = interior::sample_coordinate, after_interior::<S, K>());
shortcut!(interior_only_level = interior::sample_only_level, after_interior::<S, K>());
shortcut!(interior_anisotropic = interior::sample_anisotropic, general_sample::<S>());
shortcut!(interior_volume = volume::sample, general_sample::<S>());
shortcut!(interior_only_volume = volume::sample_only_level, after_only_volume::<S, K>());

/// The routine for unnormalised coordinates, which come with one level and one filter.
const fn unnormalized<S: Simd, K: Kernel>() -> Helper {
    helper!(<S, K> |calls| {
        // SAFETY: `unusual_flat` leads here only calls that the kernel suits, and the general routine serves any.
        unsafe {
            let served = match calls.first().sampler().linear {
                true => interior::sample_only_level::<S, K>(calls.in_texels()),
                false => plain::sample_only_level::<S, K>(calls.in_texels()),
            };
            calls.without(served).hand_over(const { general_sample::<S>() });
        }
    })
}

const fn general_sample<S: Simd>() -> Helper {
    helper!(<S> each |call| {
        // SAFETY: SPIR-V has no instruction that samples a texel buffer.
        unsafe { general::sample::<S>(call) }
    })
}

const fn reduce_words<S: Simd>() -> Helper {
    helper!(<S> |calls| {
        // SAFETY: `unusual_flat` leads here only the calls that it serves, and the general routine serves any.
        unsafe { calls.without(reduce::sample_words::<S>(calls)).hand_over(const { general_sample::<S>() }) }
    })
}

/// Only kernels that keep equal texels need one.
const fn only_texel<S: Simd, K: Kernel>() -> Helper {
    if !K::KEEPS_EQUAL_TEXELS {
        return general_sample::<S>();
    }
    helper!(<S, K> |calls| {
        // SAFETY: `flat` and `unusual_flat` lead here only the calls that it serves.
        unsafe { plain::sample_only_texel::<S, K>(calls) }
    })
}

/// The plain routine for flat images of one class. The rare classes share one.
const fn after_interior<S: Simd, K: Kernel>() -> Helper {
    if K::IS_COMMON { plain_flat::<S, K>() } else { plain_flat::<S, Dynamic>() }
}

/// The routine for volumes of one class with several levels. The rare classes share one.
const fn after_only_volume<S: Simd, K: Kernel>() -> Helper {
    if K::IS_COMMON { interior_volume::<S, K>() } else { interior_volume::<S, Dynamic>() }
}

/// Gives the calls that are magnified. They have a coordinate alone, or a depth reference too.
const fn magnified<S: Simd>() -> unsafe fn(Calls) -> Subset {
    routine!(unsafe fn(Calls) -> Subset, [] fn<S>(calls: Calls) -> Subset {
        // SAFETY: no operand is assumed.
        let calls = unsafe { calls.assuming(Operands::empty(), Operands::empty()) };
        // Neighbouring calls are mostly alike, so the ends speak for the rest where neither is.
        match calls.ends().filter(inlined!(|call| lod::is_magnified::<S>(call))) {
            Subset::NONE => Subset::NONE,
            ends => ends.union(calls.without(ends).filter(inlined!(|call| lod::is_magnified::<S>(call)))),
        }
    })
}

/// The routine for flat images of one class, which picks among the others and jumps there.
const fn flat<S: Simd, K: Kernel>() -> Helper {
    // It has no vector code, and without the form's instructions it cannot inline the routines that have.
    swrast_platform::helper!(
        #[inline(never)]
        unsafe fn pick<S: Simd, K: Kernel>(block: *mut Row, mask: u32, view: u64, sampler: u64, operands: u64, _: u64) {
            // SAFETY: compiled code passes its call blocks, filled as the operands say, and the live records of a descriptor.
            let calls = unsafe { Calls::new(Call::new(block, view, sampler as *const _, operands as u32), mask) };
            let call = calls.first();
            // SAFETY: each of these takes the same calls as this routine, for its kernel is the same or `Dynamic`. Those
            // for the first level get only calls that select it and their filter.
            unsafe {
                let first_level = match call.state().mag_filter {
                    _ if plain::has_only_texel::<K>(call) => const { only_texel::<S, K>() },
                    Filter::Linear => const { interior_only_level::<S, K>() },
                    Filter::Nearest => const { plain_only_level::<S, K>() },
                };
                if lod::is_irrelevant(call) && !call.has(Operands::GRAD) {
                    return calls.hand_over(first_level);
                }
                let is_bare = call.operands() == Operands::XY | K::OPERANDS;
                let magnified = match is_bare && lod::starts_at_zero(call) {
                    true => (const { magnified::<S>() })(calls),
                    false => Subset::NONE,
                };
                calls.only(magnified).hand_over(first_level);
                calls.without(magnified).hand_over(match call.sampler().linear {
                    true if is_bare => {
                        const { if K::IS_COMMON { interior_coordinate::<S, K>() } else { interior_flat::<S, K>() } }
                    }
                    true => const { interior_flat::<S, K>() },
                    false => const { after_interior::<S, K>() },
                });
            }
        }
    );
    pick::<S, K>
}

/// The routine for flat images whose sampler is not plain, and for null views.
const fn unusual_flat<S: Simd>() -> Helper {
    swrast_platform::helper!(
        #[inline(never)]
        unsafe fn pick<S: Simd>(block: *mut Row, mask: u32, view: u64, sampler: u64, operands: u64, _: u64) {
            // SAFETY: compiled code passes its call blocks, filled as the operands say, and the live records of a descriptor.
            let calls = unsafe { Calls::new(Call::new(block, view, sampler as *const _, operands as u32), mask) };
            let call = calls.first();
            let (general, state) = (const { general_sample::<S>() }, call.state());
            let (averages, converts) = (state.reduction == Reduction::WeightedAverage, state.ycbcr.is_some());
            let reduces = !averages && !converts && !state.unnormalized_coordinates;
            let is_level_free = lod::is_irrelevant(call) && !call.has(Operands::GRAD) && state.max_anisotropy == 1.0;
            let in_texels = averages && !converts && state.unnormalized_coordinates && is_level_free;
            // SAFETY: null views and blocks go to the general routine, and each other class to a kernel that suits it.
            unsafe {
                match call.plane().class {
                    TexelClass::Word if call.sampler().linear && reduces => {
                        calls.hand_over(const { reduce_words::<S>() })
                    }
                    TexelClass::Null | TexelClass::Blocks => calls.hand_over(general),
                    TexelClass::Unorm8x4 if in_texels => calls.hand_over(const { unnormalized::<S, Unorm8<4>>() }),
                    _ if in_texels => calls.hand_over(const { unnormalized::<S, Dynamic>() }),
                    _ if !call.sampler().linear || state.max_anisotropy == 1.0 => calls.hand_over(general),
                    TexelClass::Unorm8x4 if call.is_constant() => {
                        calls.hand_over(const { only_texel::<S, Unorm8<4>>() })
                    }
                    TexelClass::Srgb8x4 if call.is_constant() => calls.hand_over(const { only_texel::<S, Srgb8>() }),
                    TexelClass::Unorm8x4 => calls.hand_over(const { interior_anisotropic::<S, Unorm8<4>>() }),
                    TexelClass::Srgb8x4 => calls.hand_over(const { interior_anisotropic::<S, Srgb8>() }),
                    TexelClass::Unorm8 => calls.hand_over(const { interior_anisotropic::<S, Unorm8<1>>() }),
                    TexelClass::Unorm8x2 => calls.hand_over(const { interior_anisotropic::<S, Unorm8<2>>() }),
                    TexelClass::Float16x4 => calls.hand_over(const { interior_anisotropic::<S, Half4>() }),
                    _ => calls.hand_over(const { interior_anisotropic::<S, Dynamic>() }),
                }
            }
        }
    );
    pick::<S>
}

/// An interior gather, which hands over to the general one.
const fn interior_gather<S: Simd, K: Kernel>() -> Helper {
    helper!(<S, K> each |call, _, index| {
        // SAFETY: the table leads here only calls on images whose texels have the kernel's size.
        if unsafe { interior::gather::<S, K>(call, index) }.is_none() {
            std::hint::cold_path();
            outline::<S, _>(
                #[inline(always)]
                // SAFETY: an image is not a texel buffer.
                move || unsafe { gather::gather::<S>(call, index) },
            );
        }
    })
}

const fn read<S: Simd, K: Kernel>() -> Helper {
    helper!(<S, K> sampled: false, |calls| {
        // SAFETY: the table leads here only calls that the kernel suits.
        unsafe { access::read_all::<S, K>(calls) }
    })
}

/// The table with routines that serve every class.
pub(super) const fn general_table<S: Simd>() -> Table {
    let gather = helper!(<S> each |call, _, index| {
        // SAFETY: SPIR-V has no instruction that gathers from a texel buffer.
        unsafe { gather::gather::<S>(call, index) }
    });
    let write = helper!(<S> sampled: false, each |call, mask, _| {
        // SAFETY: a shader writes only through a storage descriptor.
        unsafe { access::write::<S>(call, mask) }
    });

    let mut table: Table = [[general_sample::<S>(); _]; _];
    table[ImageRoutine::Gather as usize] = [gather; _];
    table[ImageRoutine::QueryLod as usize] = [helper!(<S> each |call| general::query_lod::<S>(call)); _];
    table[ImageRoutine::Read as usize] = [helper!(<S> sampled: false, each |call| access::read_any::<S>(call)); _];
    table[ImageRoutine::Write as usize] = [write; _];
    table[ImageRoutine::Locate as usize] =
        [helper!(<S> sampled: false, each |call| access::give_addresses::<S>(call)); _];
    table[ImageRoutine::ReadRange as usize] = [range::read; _];
    table[ImageRoutine::WriteRange as usize] = [range::write; _];
    table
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

/// The table that shaders use.
pub(super) const fn table<S: Simd>() -> Table {
    use {ImageRoutine as Routine, TexelClass as Class};
    let mut table = general_table::<S>();
    if S::IS_FALLBACK {
        return table;
    }
    let flats = [
        (Class::Unorm8, flat::<S, Unorm8<1>>()),
        (Class::Unorm8x4, flat::<S, Unorm8<4>>()),
        (Class::Srgb8x4, flat::<S, Srgb8>()),
        (Class::Word, flat::<S, Word>()),
        (Class::Float16x4, flat::<S, Half4>()),
        (Class::Unorm8x2, flat::<S, Unorm8<2>>()),
        (Class::Unorm16, flat::<S, Unorm16>()),
        (Class::Unorm16x2, flat::<S, Unorm16x2>()),
        (Class::Unorm565, flat::<S, Unorm565>()),
        (Class::Unorm10x3, flat::<S, Unorm10x3>()),
        (Class::Float11x3, flat::<S, Float11x3>()),
        (Class::Float9x3, flat::<S, Float9x3>()),
        (Class::Float16, flat::<S, Half>()),
        (Class::Float16x2, flat::<S, Half2>()),
        (Class::Unorm16x4, flat::<S, Unorm16x4>()),
        (Class::Snorm8x2, flat::<S, Snorm8x2>()),
        (Class::Snorm8x4, flat::<S, Snorm8x4>()),
        (Class::Snorm16x2, flat::<S, Snorm16x2>()),
        (Class::Wordx2, flat::<S, Word2>()),
        (Class::Wordx4, flat::<S, Float4>()),
        // A sampler that is not plain leads here too.
        (Class::Null, unusual_flat::<S>()),
    ];
    specialise(&mut table, Routine::SampleFlat, flat::<S, Dynamic>(), &flats);
    specialise(&mut table, Routine::CompareFlat, flat::<S, Compare>(), &[]);
    let cubes = [
        (Class::Unorm8x4, plain_cube::<S, Unorm8<4>>()),
        (Class::Srgb8x4, plain_cube::<S, Srgb8>()),
        (Class::Float16x4, plain_cube::<S, Half4>()),
        (Class::Float11x3, plain_cube::<S, Float11x3>()),
        (Class::Word, plain_cube::<S, Word>()),
    ];
    specialise(&mut table, Routine::SampleCube, plain_cube::<S, Dynamic>(), &cubes);
    specialise(&mut table, Routine::CompareCube, plain_cube::<S, Compare>(), &[]);
    let volumes = [
        (Class::Unorm8, interior_only_volume::<S, Unorm8<1>>()),
        (Class::Unorm8x4, interior_only_volume::<S, Unorm8<4>>()),
        (Class::Unorm16, interior_only_volume::<S, Unorm16>()),
        (Class::Float16, interior_only_volume::<S, Half>()),
        (Class::Float16x4, interior_only_volume::<S, Half4>()),
        (Class::Word, interior_only_volume::<S, Word>()),
    ];
    specialise(&mut table, Routine::SampleVolume, interior_only_volume::<S, Dynamic>(), &volumes);
    let words = interior_gather::<S, Word>();
    let gathers = [(Class::Unorm8x4, words), (Class::Srgb8x4, words), (Class::Word, words)];
    specialise(&mut table, Routine::Gather, interior_gather::<S, Dynamic>(), &gathers);
    let reads = [
        (Class::Unorm8, read::<S, Unorm8<1>>()),
        (Class::Unorm8x4, read::<S, Unorm8<4>>()),
        (Class::Srgb8x4, read::<S, Srgb8>()),
        (Class::Float16x4, read::<S, Half4>()),
        (Class::Word, read::<S, Word>()),
        (Class::Wordx4, read::<S, Float4>()),
    ];
    specialise(&mut table, Routine::Read, read::<S, Dynamic>(), &reads);
    table
}
