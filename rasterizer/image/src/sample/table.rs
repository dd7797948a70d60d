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
use swrast_state::sampler::{DEFAULT_SAMPLER, Filter};

use super::kernel::{
    Compare, Dynamic, Float4, Float11x3, Half, Half2, Half4, Kernel, Srgb8, Unorm8, Unorm10x3, Unorm16, Unorm16x2,
    Unorm565, Word,
};
use super::{Call, Helper, Row, access, gather, general, interior, plain, range};

pub(super) type Table = [[Helper; TexelClass::COUNT]; ImageRoutine::COUNT];

/// Turns an expression in a [`Call`] into a [`Helper`]. It repeats the generic parameters that are in scope.
macro_rules! helper {
    (<$form:ident $(, $kernel:ident)?> |$($rest:tt)*) => { helper!(<$form $(, $kernel)?> sampled: true, |$($rest)*) };
    (<$form:ident $(, $kernel:ident)?> sampled: $sampled:literal, |$call:ident $(, $mask:pat_param, $component:pat_param)?| $body:expr) => {
        routine!(
            Helper,
            swrast_platform::helper,
            [unsafe] fn<$form $(, $kernel: Kernel)?>(
                block: *mut Row, _mask: u32, view: u64, sampler: u64, operands: u64, _extra: u64
            ) {
                let sampler = if $sampled { sampler as *const _ } else { &raw const DEFAULT_SAMPLER };
                // SAFETY: compiled code passes its call block, filled as the operands say, and the live records of a
                // descriptor.
                let $call = unsafe { Call::new(block, view, sampler, operands as u32) };
                $(let ($mask, $component) = (_mask, _extra as usize);)?
                $body
            }
        )
    };
}

/// Defines a plain routine, which hands over to the general one.
macro_rules! plain {
    ($name:ident = $function:ident) => {
        const fn $name<S: Simd, K: Kernel>() -> Helper {
            // SAFETY: the table leads here only calls on images that the kernel suits, from the routine's own row.
            helper!(<S, K> |call| unsafe {
                if plain::$function::<S, K>(call).is_none() {
                    std::hint::cold_path();
                    general::sample::<S>(call);
                }
            })
        }
    };
}

/// Defines an interior routine, which hands over to `$next`.
macro_rules! interior {
    ($name:ident = $function:ident, $next:expr) => {
        const fn $name<S: Simd, K: Kernel>() -> Helper {
            // SAFETY: the table leads here only calls on images that the kernel suits, from the routine's own row. The
            // next routine serves all those too.
            helper!(<S, K> |call| unsafe {
                if interior::$function::<S, K>(call).is_none() {
                    std::hint::cold_path();
                    call.hand_over(const { $next });
                }
            })
        }
    };
}

plain!(plain_flat = sample_flat);
plain!(plain_only_level = sample_only_level);
plain!(plain_magnified = sample_magnified);
plain!(plain_cube = sample_cube);
interior!(interior_flat = sample_flat, after_interior::<S, K>());
interior!(interior_coordinate = sample_coordinate, after_interior::<S, K>());
interior!(interior_only_level = sample_only_level, after_interior::<S, K>());
interior!(interior_anisotropic = sample_anisotropic, general_sample::<S>());
interior!(interior_volume = sample_volume, general_sample::<S>());
interior!(interior_only_volume = sample_only_volume, after_only_volume::<S, K>());

const fn general_sample<S: Simd>() -> Helper {
    helper!(<S> |call| {
        // SAFETY: SPIR-V has no instruction that samples a texel buffer.
        unsafe { general::sample::<S>(call) }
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

/// The routine for flat images of one class, which picks among the others and jumps there.
const fn flat<S: Simd, K: Kernel>() -> Helper {
    // It has no vector code, and without the form's instructions it cannot inline the routines that have.
    swrast_platform::helper!(
        #[inline(never)]
        unsafe fn pick<S: Simd, K: Kernel>(block: *mut Row, _: u32, view: u64, sampler: u64, operands: u64, _: u64) {
            // SAFETY: compiled code passes its call block, filled as the operands say, and the live records of a descriptor.
            let call = unsafe { Call::new(block, view, sampler as *const _, operands as u32) };
            let only_level = call.view().levels == 1 && !call.has(Operands::LAYER | Operands::GRAD);
            let nearest = || [call.state().min_filter, call.state().mag_filter] == [Filter::Nearest; 2];
            // SAFETY: each of these takes the same calls as this routine, for its kernel is the same or `Dynamic`.
            unsafe {
                match (call.sampler().linear, only_level) {
                    (true, true) => call.hand_over(const { interior_only_level::<S, K>() }),
                    (true, false) if call.operands() == Operands::XY => call.hand_over(
                        const { if K::IS_COMMON { interior_coordinate::<S, K>() } else { interior_flat::<S, K>() } },
                    ),
                    (true, false) => call.hand_over(const { interior_flat::<S, K>() }),
                    (false, true) if nearest() => call.hand_over(const { plain_only_level::<S, K>() }),
                    (false, false) if call.operands() == Operands::XY => call.hand_over(
                        const { if K::IS_COMMON { plain_magnified::<S, K>() } else { after_interior::<S, K>() } },
                    ),
                    (false, _) => call.hand_over(const { after_interior::<S, K>() }),
                }
            }
        }
    );
    pick::<S, K>
}

/// The routine for flat images whose sampler is not plain, and for null views.
const fn unusual_flat<S: Simd>() -> Helper {
    swrast_platform::helper!(
        #[inline(never)]
        unsafe fn pick<S: Simd>(block: *mut Row, _: u32, view: u64, sampler: u64, operands: u64, _: u64) {
            // SAFETY: compiled code passes its call block, filled as the operands say, and the live records of a descriptor.
            let call = unsafe { Call::new(block, view, sampler as *const _, operands as u32) };
            let general = const { general_sample::<S>() };
            // SAFETY: null views and blocks go to the general routine, and each other class to a kernel that suits it.
            unsafe {
                match call.plane().class {
                    _ if !call.sampler().linear || call.state().max_anisotropy == 1.0 => call.hand_over(general),
                    TexelClass::Null | TexelClass::Blocks => call.hand_over(general),
                    TexelClass::Unorm8x4 => call.hand_over(const { interior_anisotropic::<S, Unorm8<4>>() }),
                    TexelClass::Srgb8x4 => call.hand_over(const { interior_anisotropic::<S, Srgb8>() }),
                    _ => call.hand_over(const { interior_anisotropic::<S, Dynamic>() }),
                }
            }
        }
    );
    pick::<S>
}

/// An interior gather, which hands over to the general one.
const fn interior_gather<S: Simd, K: Kernel>() -> Helper {
    helper!(<S, K> |call, _, index| {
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
    helper!(<S, K> sampled: false, |call| {
        // SAFETY: the table leads here only calls that the kernel suits.
        unsafe { access::read_mostly_flat::<S, K>(call) }
    })
}

/// The table with routines that serve every class.
pub(super) const fn general_table<S: Simd>() -> Table {
    let gather = helper!(<S> |call, _, index| {
        // SAFETY: SPIR-V has no instruction that gathers from a texel buffer.
        unsafe { gather::gather::<S>(call, index) }
    });
    let write = helper!(<S> sampled: false, |call, mask, _| {
        // SAFETY: a shader writes only through a storage descriptor.
        unsafe { access::write::<S>(call, mask) }
    });

    let mut table: Table = [[general_sample::<S>(); _]; _];
    table[ImageRoutine::Gather as usize] = [gather; _];
    table[ImageRoutine::QueryLod as usize] = [helper!(<S> |call| general::query_lod::<S>(call)); _];
    table[ImageRoutine::Read as usize] = [helper!(<S> sampled: false, |call| access::read_any::<S>(call)); _];
    table[ImageRoutine::Write as usize] = [write; _];
    table[ImageRoutine::Locate as usize] = [helper!(<S> sampled: false, |call| access::give_addresses::<S>(call)); _];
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
        (Class::Float16, flat::<S, Half>()),
        (Class::Float16x2, flat::<S, Half2>()),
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
    ];
    specialise(&mut table, Routine::SampleCube, plain_cube::<S, Dynamic>(), &cubes);
    let volumes = [
        (Class::Unorm8, interior_only_volume::<S, Unorm8<1>>()),
        (Class::Unorm8x4, interior_only_volume::<S, Unorm8<4>>()),
        (Class::Unorm16, interior_only_volume::<S, Unorm16>()),
        (Class::Float16, interior_only_volume::<S, Half>()),
        (Class::Float16x4, interior_only_volume::<S, Half4>()),
        (Class::Word, interior_only_volume::<S, Word>()),
    ];
    specialise(&mut table, Routine::SampleVolume, interior_volume::<S, Dynamic>(), &volumes);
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
