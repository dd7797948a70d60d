//! Finds the texels of a partially resident image, one lane at a time.
//!
//! The routines work out the same column, row and slice as for any image. But what they take for the offset of a slice
//! is a code for its level, layer and sample, as [`TileRecord`] describes.

use swrast_simd::{LANES, Simd};
use swrast_state::image::TileRecord;

use super::slice::Place;
use crate::tiling::{self, Spot, Tiling};

/// The address of each lane's texel block, or null where nothing is bound.
///
/// # Safety
/// The record is of a view whose image is alive, and the place lies within that view, in texel blocks.
#[inline(always)]
pub(super) unsafe fn addresses<S: Simd>(record: &TileRecord, place: Place<S>) -> [*mut u8; LANES] {
    let codes = place.slice_offset + record.first as i32;
    // SAFETY: the caller vouches for the record and the place.
    unsafe { look_up(record, &[codes.to_array(), place.column.to_array(), place.row.to_array()]) }
}

/// # Safety
/// As for [`addresses`].
#[inline(never)]
unsafe fn look_up(record: &TileRecord, [codes, columns, rows]: &[[i32; LANES]; 3]) -> [*mut u8; LANES] {
    // SAFETY: the tiling is part of the image.
    let tiling = unsafe { &*(record.tiling as *const Tiling) };
    std::array::from_fn(|lane| {
        let code = codes[lane] as u32;
        let spot = Spot {
            level: code % TileRecord::SAMPLE / TileRecord::LEVEL,
            position: [columns[lane] as u32, rows[lane] as u32, code % TileRecord::LEVEL],
            sample: code / TileRecord::SAMPLE,
        };
        // SAFETY: the spot is within the image, whose table this is.
        unsafe { tiling::resolve(record.table as *mut u8, tiling.offset(spot)) }.unwrap_or(std::ptr::null_mut())
    })
}

/// Copies the `size` bytes at each address to the start of its slot, which is zero where there is no address.
///
/// # Safety
/// So many bytes are readable at each address that is not null.
#[inline(never)]
pub(super) unsafe fn load(addresses: &[*mut u8; LANES], size: u32, slots: &mut [[u8; 16]; LANES]) {
    for (&from, slot) in addresses.iter().zip(slots).filter(|(from, _)| !from.is_null()) {
        let to = slot.as_mut_ptr();
        // SAFETY: no arm reads more than `size` bytes, or writes more than a slot. The sizes are constants so that each
        // becomes one move.
        unsafe {
            match size {
                16 => to.copy_from_nonoverlapping(from, 16),
                8 => to.copy_from_nonoverlapping(from, 8),
                4 => to.copy_from_nonoverlapping(from, 4),
                2 => to.copy_from_nonoverlapping(from, 2),
                _ => to.copy_from_nonoverlapping(from, 1),
            }
        }
    }
}
