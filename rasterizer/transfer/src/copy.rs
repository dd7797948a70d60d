//! Copies texel blocks between images, and between images and buffers or host memory.

use swrast_format::Format;
use swrast_image::Surface;
use swrast_platform::sanitizer::{self, Access};

use crate::decode::decode_region;
use crate::pieces::{for_each_pair, for_each_resident};
use crate::region::{Place, for_each_band, row_mut, row_size};

/// Texels in a buffer or in host memory.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    /// The first texel block.
    pub address: *mut u8,
    /// Texels from one row to the next, or zero for the width of the region.
    pub row_length: u32,
    /// Rows of texels from one slice to the next, or zero for the height of the region.
    pub image_height: u32,
}

impl Memory {
    pub(crate) fn surface(&self, format: Format, [width, height, slices]: [u32; 3]) -> Surface {
        let [block_width, block_height] = format.block_extent();
        let row_pitch = self.row_length.max(width).div_ceil(block_width) as usize * format.block_size() as usize;
        let pitch = self.image_height.max(height).div_ceil(block_height) as usize * row_pitch;
        let address = self.address;
        Surface {
            address,
            format,
            width,
            height,
            slices,
            samples: 1,
            row_pitch,
            sample_pitch: pitch,
            slice_pitch: pitch,
            tiles: None,
        }
    }
}

/// Shows ThreadSanitizer an access to the rows of `surface`. The gaps between them are still the application's.
fn show_rows(access: Access, surface: &Surface) {
    if sanitizer::is_present() {
        for slice in 0..surface.slices {
            (0..surface.blocks()[1]).for_each(|y| sanitizer::show(access, surface.row(y, slice, 0), row_size(surface)));
        }
    }
}

/// Copies a region of this width, height and slice count into an image.
///
/// # Safety
/// See the [crate's contract](crate#safety).
pub unsafe fn copy_memory_to_image(source: &Memory, target: &Place, extent: [u32; 3]) {
    let region = target.region(extent);
    let source = source.surface(region.format, extent);
    show_rows(Access::Read, &source);
    // SAFETY: the memory holds the whole extent, the region is the part of it that the bound image has, and nothing
    // else uses that.
    unsafe {
        copy_blocks(&source, &region);
        if region.format == Format::X8_D24_UNORM_PACK32 {
            for_each_resident(&region, |part, _| clear_unused_depth_bits(part));
        }
        decode_region(&target.image, target.level, target.origin, extent);
    }
}

/// The top byte of a 24-bit depth in a buffer is undefined, and equal images should be equal in memory.
///
/// # Safety
/// The surface is valid, has one sample, and nothing else uses it.
unsafe fn clear_unused_depth_bits(surface: &Surface) {
    for_each_band(surface, 1, &|slice, rows| {
        for y in rows {
            // SAFETY: the surface has this row, and each comes once.
            let texels = unsafe { row_mut(surface, y, slice, 0) }.as_chunks_mut().0;
            texels.iter_mut().for_each(|texel| *texel = (u32::from_le_bytes(*texel) & 0xff_ffff).to_le_bytes());
        }
    });
}

/// Copies a region of this width, height and slice count out of an image.
///
/// # Safety
/// See the [crate's contract](crate#safety).
pub unsafe fn copy_image_to_memory(source: &Place, target: &Memory, extent: [u32; 3]) {
    let region = source.region(extent);
    let target = target.surface(region.format, extent);
    show_rows(Access::Write, &target);
    // SAFETY: the region lies in a bound image, and the memory has room for the whole extent and no other user.
    unsafe { copy_blocks(&region, &target) };
}

/// Copies a region between aspects of one block size. Its width and height count the source's texels.
///
/// # Safety
/// See the [crate's contract](crate#safety).
pub unsafe fn copy_image(source: &Place, target: &Place, extent: [u32; 3]) {
    let source = source.region(extent);
    // Between a compressed and an uncompressed format, each block is one texel of the other.
    let same_blocks = source.reinterpret(target.image.layout.description.format.aspect_format(target.aspect));
    let extent = [same_blocks.width, same_blocks.height, source.slices];
    // SAFETY: both regions are cut to bound images, and nothing else uses the target's.
    unsafe {
        copy_blocks(&source, &target.region(extent));
        decode_region(&target.image, target.level, target.origin, extent);
    }
}

/// Copies the rows, slices and samples that both surfaces have.
///
/// # Safety
/// Both surfaces are valid, and nothing else uses the target.
pub(crate) unsafe fn copy_blocks(source: &Surface, target: &Surface) {
    // SAFETY: the caller vouches for both surfaces, and the parts of the target do not overlap.
    unsafe { for_each_pair(source, target, |source, target| copy_rows(source, target)) }
}

/// # Safety
/// As for [`copy_blocks`], with surfaces that are stored by rows.
unsafe fn copy_rows(source: &Surface, target: &Surface) {
    let (size, source_rows) = (row_size(source).min(row_size(target)), source.blocks()[1]);
    let unpadded = size == source.row_pitch && size == target.row_pitch;
    for_each_band(&target.slice_range(0, source.slices), 1, &|slice, rows| {
        let rows = rows.start..rows.end.min(source_rows);
        // Rows that follow each other in both surfaces go in one copy.
        let run = if unpadded { rows.len().max(1) } else { 1 };
        for sample in 0..source.samples.min(target.samples) {
            for y in rows.clone().step_by(run) {
                // SAFETY: both surfaces have these rows.
                unsafe { std::ptr::copy(source.row(y, slice, sample), target.row(y, slice, sample), size * run) };
            }
        }
    });
}
