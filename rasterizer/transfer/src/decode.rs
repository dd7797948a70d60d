//! Decodes boxes of compressed blocks, and keeps the decoded copy of an image equal to its blocks.

use std::ops::Range;

use swrast_compression::MAX_DECODED_BLOCK;
use swrast_format::Aspect;
use swrast_image::{BoundImage, Surface};

use crate::region::{for_each_band, row, row_mut};

/// How many copied bytes decoding one byte is worth.
const COST: usize = 64;

/// Decodes some slices of a level again, after its blocks were written by other means than this crate's.
/// It does nothing for an image without a decoded copy.
///
/// # Safety
/// See the [crate's contract](crate#safety).
pub unsafe fn refresh_decoded(image: &BoundImage, level: u32, slices: Range<u32>) {
    // SAFETY: the image is bound and nothing else uses these slices. The extent is cut to the level.
    unsafe { decode_region(image, level, [0, 0, slices.start], [u32::MAX, u32::MAX, slices.len() as u32]) };
}

/// # Safety
/// The image is bound, and nothing else uses the region.
pub(crate) unsafe fn decode_region(image: &BoundImage, level: u32, origin: [u32; 3], extent: [u32; 3]) {
    let Some(copy) = image.decoded else { return };
    let blocks = image.surface(Aspect::Color, level).crop(origin, extent);
    let ([columns, rows], [width, height]) = (blocks.blocks(), blocks.format.block_extent());
    let texels = copy.layout.surface(copy.address, level).crop(origin, [columns * width, rows * height, blocks.slices]);
    // SAFETY: the caller keeps the region to this call, and each row of blocks belongs to one band.
    for_each_band(&blocks, COST, &|slice, rows| unsafe { decode_rows(&blocks, &texels, slice, rows) });
}

/// Decodes some rows of blocks in one slice.
///
/// # Safety
/// Both surfaces are valid, have those rows and have the same size in blocks, and nothing else uses those texels.
pub(crate) unsafe fn decode_rows(blocks: &Surface, texels: &Surface, slice: u32, rows: Range<u32>) {
    let [width, height] = blocks.format.block_extent();
    let pitch = (width * texels.format.block_size()) as usize;
    let mut decoded = [0; MAX_DECODED_BLOCK];
    for y in rows {
        let lines = y * height..texels.height.min((y + 1) * height);
        // SAFETY: the surfaces have this row of blocks and these lines, which differ from one another.
        let (source, mut lines): (_, Vec<_>) =
            unsafe { (row(blocks, y, slice, 0), lines.map(|line| row_mut(texels, line, slice, 0)).collect()) };
        for (x, block) in source.chunks_exact(blocks.format.block_size() as usize).enumerate() {
            swrast_compression::decode(blocks.format, block, &mut decoded);
            for (index, line) in lines.iter_mut().enumerate() {
                copy_prefix(&decoded[index * pitch..][..pitch], &mut line[x * pitch..]);
            }
        }
    }
}

/// Copies as much of `source` as fits. The usual length is spelled out so that it needs no call.
fn copy_prefix(source: &[u8], target: &mut [u8]) {
    if let (Ok(source), Some(target)) = (<&[u8; 16]>::try_from(source), target.first_chunk_mut()) {
        *target = *source;
    } else {
        let size = source.len().min(target.len());
        target[..size].copy_from_slice(&source[..size]);
    }
}
