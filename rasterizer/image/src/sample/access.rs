//! Reads and writes of single texels by their integer position, in whatever format the view has.

use swrast_simd::{F32x8, I32x8, LANES, Mask8, Simd};
use swrast_state::image::TileRecord;
use swrast_state::image_call::Operands;
use swrast_state::sampler::MIPMAP_PRECISION_BITS;
use swrast_state::sparse;

use super::kernel::{Dynamic, Kernel};
use super::level::Level;
use super::pool::{Calls, inlined, room};
use super::slice::{Place, Slice};
use super::{Call, Color, blocks, tiles};
use crate::Codec;

/// Negative where an index is not below a count, or is negative itself. Such signs combine more cheaply than masks.
#[inline(always)]
fn beyond<S: Simd>(index: I32x8<S>, count: I32x8<S>) -> I32x8<S> {
    index | (count - 1 - index)
}

/// Each lane's place, and whether the view has it.
#[inline(always)]
fn find<S: Simd>(call: Call) -> (Place<S>, Mask8<S>) {
    let view = call.view();
    let index = call.int::<S>(Operands::LOD, 0);
    let mut outside = beyond(index, I32x8::splat(view.levels as i32));
    if !call.has(Operands::STORAGE) {
        // A fetch from a level below the view's least level of detail counts as out of bounds.
        outside |= index - (view.min_lod >> MIPMAP_PRECISION_BITS);
    }
    let level = if call.has(Operands::LOD) { Level::new(index) } else { Level::FIRST };
    let mut slice = call.int(Operands::Z, 0);
    if call.has(Operands::STORAGE) && call.has(Operands::Z) {
        outside |= beyond(slice, I32x8::splat(view.storage_slices as i32));
        slice = slice + view.storage_first_slice as i32;
    }
    let [column, row] = each!(axis in 2 => call.int(Operands::XY, axis));
    if call.has(Operands::Z) {
        outside |= beyond(slice, level.size(call, 2));
    }
    let slice = Slice::new(call, level, slice);
    outside |= beyond(column, slice.size()[0]) | beyond(row, slice.size()[1]);
    let mut place = slice.place(column, row);
    if call.has(Operands::SAMPLE) {
        let sample = call.int(Operands::SAMPLE, 0);
        outside |= beyond(sample, I32x8::splat(view.samples as i32));
        place.slice_offset += sample * call.plane().sample_pitch as i32;
    }
    (place, outside.gt(I32x8::splat(-1)))
}

/// Bytes from the plane's base to each lane's texel, and whether there is such a texel. Where not, the offset is zero.
#[inline(always)]
fn locate<S: Simd>(call: Call, texel_size: i32) -> (I32x8<S>, Mask8<S>) {
    let (place, inside) = find(call);
    (place.offset(texel_size) & inside.to_int(), inside)
}

/// The address of each lane's texel in tiles, or null if there is no such texel or no memory for it.
///
/// # Safety
/// The record is that of the call's view, whose format is not compressed.
#[inline(always)]
unsafe fn locate_in_tiles<S: Simd>(call: Call, record: &TileRecord) -> [*mut u8; LANES] {
    let (place, inside) = find::<S>(call);
    // SAFETY: each place is that of a texel, since a view of tiles has a first one.
    let addresses = unsafe { tiles::addresses(record, place.or_first(inside)) };
    let lanes = inside.bits();
    std::array::from_fn(|lane| if lanes >> lane & 1 != 0 { addresses[lane] } else { std::ptr::null_mut() })
}

/// The tiles of a view whose texels can be written.
#[inline(always)]
fn plain_tiles(call: Call) -> Option<TileRecord> {
    call.view().blocks.filter(|blocks| !blocks.format.is_compressed())?.tiles
}

/// See [`ImageRoutine::Locate`](swrast_state::image_call::ImageRoutine::Locate).
#[inline(always)]
pub(super) fn give_addresses<S: Simd>(call: Call) {
    // SAFETY: the record is the view's, and the format is not compressed.
    let addresses =
        plain_tiles(call).map_or([0; LANES], |it| unsafe { locate_in_tiles::<S>(call, &it) }.map(|it| it as u64));
    let [low, high] =
        each!(word in 2 => I32x8::<S>::from_array(addresses.map(|it| (it >> (32 * word)) as i32)).bitcast());
    call.finish([low, high, F32x8::ZERO, F32x8::ZERO]);
}

/// Reads what [`locate`] has found. A texel that is not there reads as zero, before the swizzle.
///
/// # Safety
/// The kernel suits the call.
#[inline(always)]
unsafe fn read<S: Simd, K: Kernel>(call: Call, (offset, inside): &(I32x8<S>, Mask8<S>)) {
    let mut color = [F32x8::ZERO; 4];
    if inside.any() {
        // SAFETY: each offset is that of a texel or zero, and since one lane has a texel the view has a first one.
        // The caller vouches for the kernel.
        color = or_zero(unsafe { K::point(call, offset) }, *inside);
    }
    call.finish_swizzled(color);
}

#[inline(always)]
fn or_zero<S: Simd>(texel: Color<S>, inside: Mask8<S>) -> Color<S> {
    each!(index in 4 => (texel[index].bitcast() & inside.to_int()).bitcast())
}

/// [`read`] for any view.
#[inline(always)]
pub(super) fn read_any<S: Simd>(call: Call) {
    let Some(record) = call.view().blocks else {
        // SAFETY: this kernel suits any plane that does not hold blocks.
        return unsafe { read::<S, Dynamic>(call, &locate(call, Dynamic::texel_size(call))) };
    };
    let (place, inside) = find::<S>(call);
    // SAFETY: each place is that of a texel, since a view of blocks has a first one.
    call.finish_swizzled(or_zero(unsafe { blocks::point(call, record, place.or_first(inside)) }, inside));
}

/// [`read`] for pooled calls, in forms that are shorter for the first level.
///
/// # Safety
/// The kernel suits the calls.
#[inline(always)]
pub(super) unsafe fn read_all<S: Simd, K: Kernel>(calls: Calls) {
    let mut places = room();
    macro_rules! locate_with {
        ($present:expr, $optional:expr) => {
            // SAFETY: each use is for calls with the operands that it names.
            unsafe { calls.assuming($present, $optional | Operands::STORAGE) }
                .begin(&mut places, inlined!(|call| Some(locate::<S>(call, K::texel_size(call)))))
        };
    }
    let located = match calls.first().operands() - Operands::STORAGE - Operands::XY {
        others if others.is_empty() => locate_with!(Operands::empty(), Operands::empty()),
        Operands::Z => locate_with!(Operands::Z, Operands::empty()),
        others if others - Operands::Z == Operands::SAMPLE => locate_with!(Operands::SAMPLE, Operands::Z),
        _ => locate_with!(Operands::empty(), Operands::Z | Operands::LOD | Operands::SAMPLE),
    };
    located.finish(inlined!(|call, place| {
        // SAFETY: the caller vouches for the kernel.
        unsafe { read::<S, K>(call, place) };
        Some(())
    }));
}

/// Stores the texels of the `active` lanes, from the lowest lane up. A texel that is not there is dropped.
///
/// # Safety
/// The view's memory may be written.
#[inline(always)]
pub(super) unsafe fn write<S: Simd>(call: Call, active: u32) {
    let plane = call.plane();
    // SAFETY: the record is the view's, and the format is not compressed.
    let in_tiles = plain_tiles(call).map(|record| unsafe { locate_in_tiles::<S>(call, &record) });
    let (offset, inside) = locate::<S>(call, plane.texel_size as i32);
    let base = sparse::writable(plane.base);
    let codec = Codec { format: plane.format, info: plane.info };
    let texel = each!(index in 4 => call.int::<S>(Operands::TEXEL, index));
    let pairs = I32x8::transpose4(codec.encode(texel));
    let (offsets, lanes) = (offset.to_array(), inside.bits() & active);
    for lane in (0..LANES).filter(|lane| lanes >> lane & 1 != 0) {
        let halves: [[u32; 4]; 2] = bytemuck::cast(pairs[lane % 4].to_array());
        let from = halves[lane / 4].as_ptr().cast::<u8>();
        let to = match &in_tiles {
            None if plane.inline_size != 0 => (base + u64::from(offsets[lane] as u32)) as *mut u8,
            Some(addresses) if !addresses[lane].is_null() => addresses[lane],
            _ => continue,
        };
        // SAFETY: the texel is within the view and no larger than the four words. The usual sizes are constants so
        // that they become single stores.
        unsafe {
            match plane.texel_size {
                4 => to.copy_from_nonoverlapping(from, 4),
                8 => to.copy_from_nonoverlapping(from, 8),
                16 => to.copy_from_nonoverlapping(from, 16),
                size => to.copy_from_nonoverlapping(from, size as usize),
            }
        }
    }
}
