//! Sampling of compressed images that have no decoded copy, and of partially resident images.
//!
//! The texels that a step needs are fetched onto the stack, from decoded blocks or from tiles. There they pass for a tiny
//! plane of the decoded format, which the usual kernels read. So the bits are those that an ordinary image gives.

use swrast_format::{Channel, Format};
use swrast_simd::{F32x8, I32x8, LANES, Mask8, Simd, outline};
use swrast_state::image::{BlockRecord, PlaneRecord, TileRecord};

use super::block_cache::{RawTexel, Requests};
use super::general::SliceFilter;
use super::kernel::{self, Dynamic, Kernel, Taps, Weights};
use super::slice::{Place, Slice, add_border, or_border};
use super::{Call, Color, gather, tiles};

/// Slots from a block to the one below it. Any square of blocks with this side fits in the cache for small blocks.
const HASH_PITCH: i32 = 45;

/// The block that holds each column or row, and the index within that block.
#[inline(always)]
fn split<S: Simd>(index: I32x8<S>, block_length: u32) -> (I32x8<S>, I32x8<S>) {
    // With so many bits the quotient is exact for indices below 2^14 and lengths from 4 to 12, and nothing overflows.
    const BITS: u32 = 18;
    let block = (index * (1u32 << BITS).div_ceil(block_length) as i32) >> BITS;
    (block, index - block * block_length as i32)
}

/// `N` texels for each lane.
struct Fetched<const N: usize>([[RawTexel; LANES]; N]);

impl<const N: usize> Fetched<N> {
    /// # Safety
    /// The places lie within the call's plane, which holds blocks.
    #[inline(always)]
    unsafe fn new<S: Simd>(call: Call, record: BlockRecord, places: &[Place<S>; N]) -> Self {
        let mut fetched = Self([[[0; _]; _]; _]);
        if let Some(tiles) = &record.tiles {
            for (&place, texels) in places.iter().zip(&mut fetched.0) {
                // SAFETY: the caller vouches for the place.
                outline::<S, _>(
                    #[inline(always)]
                    || unsafe { fetch_from_tiles(call, record.format, tiles, place, texels) },
                );
            }
            return fetched;
        }
        let (format, base) = (record.format, call.plane().base);
        let ([width, height], block_size) = (format.block_extent(), format.block_size() as i32);
        let [mut blocks, mut hashes, mut texels] = [[[0; LANES]; N]; 3];
        for (index, place) in places.iter().enumerate() {
            let ((column, x), (row, y)) = (split(place.column, width), split(place.row, height));
            // The golden ratio scatters the slices of all levels and images over the cache.
            let slice_hash = ((place.slice_offset + base as i32) * 0x9e37_79b9_u32 as i32).shr_logical(20);
            blocks[index] = Place { column, row, ..*place }.offset(block_size).to_array();
            hashes[index] = (slice_hash + row * HASH_PITCH + column).to_array();
            texels[index] = ((y * width as i32 + x) * call.plane().info.block_size as i32).to_array();
        }
        let (blocks, hashes, texels) = (blocks.as_flattened(), hashes.as_flattened(), texels.as_flattened());
        // SAFETY: the blocks around texels of the plane are in its memory.
        unsafe {
            Requests { format, base: base as *const u8, blocks, hashes, texels }.fetch(fetched.0.as_flattened_mut())
        };
        fetched
    }

    /// A plane that holds these texels for as long as they stay where they are.
    #[inline(always)]
    fn plane(&self, call: Call, record: BlockRecord) -> PlaneRecord {
        PlaneRecord { base: self.0.as_ptr() as u64, class: record.class, ..*call.plane() }
    }
}

/// Fills `texels`, which are zeros. Where nothing is bound, a texel is what zeros in memory would give.
///
/// # Safety
/// The place lies within the call's plane, whose tiles hold blocks of `format`.
#[inline(always)]
unsafe fn fetch_from_tiles<S: Simd>(
    call: Call,
    format: Format,
    record: &TileRecord,
    place: Place<S>,
    texels: &mut [RawTexel; LANES],
) {
    let [width, height] = format.block_extent();
    let [(column, x), (row, y)] = match format.is_compressed() {
        true => [split(place.column, width), split(place.row, height)],
        false => [(place.column, I32x8::ZERO), (place.row, I32x8::ZERO)],
    };
    // SAFETY: the blocks around texels of the view are in the view.
    let addresses = unsafe { tiles::addresses(record, Place { column, row, ..place }) };
    if record.shows_residency {
        for (texel, address) in texels.iter_mut().zip(addresses) {
            texel[..4].copy_from_slice(&f32::from(address.is_null()).to_ne_bytes());
        }
        return;
    }
    // SAFETY: each address is that of a block of the format, in bound memory.
    unsafe { tiles::load(&addresses, format.block_size(), texels) };
    if format.is_compressed() {
        let loaded = *texels;
        let (blocks, hashes) =
            (offsets::<S>(0).to_array(), (place.slice_offset * 997 + row * HASH_PITCH + column).to_array());
        let within = ((y * width as i32 + x) * call.plane().texel_size as i32).to_array();
        let base = loaded.as_ptr().cast();
        // SAFETY: the blocks are those that have just been loaded.
        unsafe { Requests { format, base, blocks: &blocks, hashes: &hashes, texels: &within }.fetch(texels) };
    }
}

/// Where texel `index` of each lane lies in [`Fetched::plane`]. A [`RawTexel`] is readable there, as much as a kernel
/// takes from a texel that has no neighbour.
#[inline(always)]
fn offsets<S: Simd>(index: usize) -> I32x8<S> {
    (I32x8::INDEX + (index * LANES) as i32) * size_of::<RawTexel>() as i32
}

/// One texel for each lane.
///
/// # Safety
/// The place lies within the call's plane, which holds the blocks of `record`.
#[inline(always)]
pub(super) unsafe fn point<S: Simd>(call: Call, record: BlockRecord, place: Place<S>) -> Color<S> {
    outline::<S, _>(
        #[inline(always)]
        // SAFETY: the place is valid, and the offsets are those of the fetched texels.
        move || unsafe {
            let fetched = Fetched::new(call, record, &[place]);
            Dynamic::point(call.with_plane(&fetched.plane(call, record)), &offsets(0))
        },
    )
}

/// [`gather::values`] of four texels.
///
/// # Safety
/// As for [`point`].
#[inline(always)]
pub(super) unsafe fn values<S: Simd>(
    call: Call,
    record: BlockRecord,
    places: &[Place<S>; 4],
    channel: &Channel,
) -> [F32x8<S>; 4] {
    // SAFETY: the places are valid, and the taps are the fetched texels.
    unsafe {
        let fetched = Fetched::new(call, record, places);
        let (plane, taps) = (fetched.plane(call, record), Taps::Scattered(each!(corner in 4 => offsets(corner))));
        gather::values(call.with_plane(&plane), &taps, plane.texel_size as i32, channel)
    }
}

/// [`Slice::linear`], which takes these steps only if some lane is at an edge. They change nothing in the others.
///
/// # Safety
/// The slice was made for the call's plane, which holds the blocks of `record`.
#[inline(always)]
unsafe fn linear<S: Simd>(call: Call, record: BlockRecord, slice: &Slice<S>, coordinate: [F32x8<S>; 2]) -> Color<S> {
    let [(column, x), (row, y)] = each!(axis in 2 => slice.axis(call, axis).linear(coordinate[axis]));
    let (mut first, mut second_weight) = ([column, row], [x, y]);
    if call.sampler().clamps_to_edge && !call.is_seamless() {
        (first, second_weight) = slice.pull_inside(first, second_weight);
    }
    let mut weights = Weights::new(second_weight);
    if call.has_border() {
        weights = slice.without_border(call, first, &weights);
    }
    // SAFETY: the places are wrapped into the plane, and the taps are the fetched texels.
    let color = unsafe {
        let fetched = Fetched::new(call, record, &slice.corner_places(call, first).0);
        let (plane, taps) = (fetched.plane(call, record), Taps::Scattered(each!(corner in 4 => offsets(corner))));
        kernel::filter::<S, Dynamic>(call.with_plane(&plane), &taps, &weights)
    };
    if call.has_border() { add_border::<S, Dynamic>(call, color, &weights) } else { color }
}

/// [`Slice::nearest`].
///
/// # Safety
/// As for [`linear`].
#[inline(always)]
unsafe fn nearest<S: Simd>(call: Call, record: BlockRecord, slice: &Slice<S>, coordinate: [F32x8<S>; 2]) -> Color<S> {
    let [column, row] = each!(axis in 2 => {
        let along = slice.axis(call, axis);
        along.wrap(along.nearest(coordinate[axis]))
    });
    // SAFETY: the indices are wrapped into the slice.
    let color = unsafe { point(call, record, slice.place(column.index, row.index)) };
    or_border::<S, Dynamic>(call, color, column.inside & row.inside)
}

/// Serves any filter on a plane of blocks.
pub(super) struct BlockFilter;

impl SliceFilter for BlockFilter {
    #[inline(always)]
    unsafe fn filter<S: Simd>(call: &Call, slice: &Slice<S>, coordinate: &[F32x8<S>; 2], lanes: &Mask8<S>) -> Color<S> {
        let mut color = [F32x8::ZERO; 4];
        let Some(record) = call.view().blocks else { return color };
        if lanes.any() {
            // SAFETY: the caller vouches for the slice, and the record is the view's.
            color = unsafe { linear(*call, record, slice, *coordinate) };
        }
        if !lanes.all() {
            // SAFETY: as for the linear filter.
            let nearest = unsafe { nearest(*call, record, slice, *coordinate) };
            color = each!(index in 4 => lanes.select(color[index], nearest[index]));
        }
        color
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_index_splits_into_its_block_and_the_rest() {
        swrast_simd::in_every_form!(S => {
            for length in [4, 5, 6, 8, 10, 12] {
                for first in (0..swrast_state::image::MAX_DIMENSION as i32).step_by(LANES) {
                    let indices = I32x8::<S>::INDEX + first;
                    let (block, rest) = split(indices, length as u32);
                    assert_eq!(block.to_array(), indices.to_array().map(|index| index / length));
                    assert_eq!(rest.to_array(), indices.to_array().map(|index| index % length));
                }
            }
        });
    }
}
