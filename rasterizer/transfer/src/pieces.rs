//! Takes surfaces that are stored in tiles apart, so that the rest of the crate sees only rows.

use swrast_image::{Piece, Pieces, Surface};
use swrast_state::sparse::BLOCK_SIZE;

use crate::region::BYTES_PER_ITEM;

fn for_each(pieces: &Pieces, work: &(dyn Fn(Piece) + Sync)) {
    let grain = BYTES_PER_ITEM / BLOCK_SIZE as usize;
    swrast_pool::for_each_range(pieces.count(), grain, |indices| indices.for_each(|index| work(pieces.get(index))));
}

/// Calls `write` with each part of `target` that has memory, and with where that starts in texel blocks.
///
/// # Safety
/// The surface lies within a live image, or is stored by rows.
#[inline]
pub(crate) unsafe fn for_each_resident(target: &Surface, write: impl Fn(&Surface, [u32; 3]) + Sync) {
    // SAFETY: the caller vouches for the image.
    let Some(pieces) = (unsafe { target.pieces() }) else { return write(target, [0; 3]) };
    for_each(&pieces, &|piece| {
        if piece.is_resident {
            write(&piece.surface, piece.origin);
        }
    });
}

/// Calls `transfer` with parts of `source` and `target` that hold the same texel blocks. A source is zeros where it has
/// no memory, and a target is left out there.
///
/// # Safety
/// As for [`for_each_resident`], for both surfaces.
#[inline]
pub(crate) unsafe fn for_each_pair(source: &Surface, target: &Surface, transfer: impl Fn(&Surface, &Surface) + Sync) {
    if source.tiles.is_none() && target.tiles.is_none() {
        return transfer(source, target);
    }
    let beside =
        |whole: &Surface, origin, part: &Surface| whole.part(origin, [part.blocks()[0], part.blocks()[1], part.slices]);
    let from_source = |target: &Surface, origin| {
        let source = beside(source, origin, target);
        // SAFETY: this is a part of the source, for which the caller vouches.
        match unsafe { source.pieces() } {
            Some(pieces) => for_each(&pieces, &|it| transfer(&it.surface, &beside(target, it.origin, &it.surface))),
            None => transfer(&source, target),
        }
    };
    // SAFETY: the caller vouches for the target.
    unsafe { for_each_resident(&beside(target, [0; 3], source), from_source) }
}
