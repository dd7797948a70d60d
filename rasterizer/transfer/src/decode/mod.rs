//! Keeps the decoded copies of compressed images equal to their blocks, and decodes for blits what a copy is too
//! coarse for.

mod astc;
mod bc;
mod etc;
mod halves;

use std::array::from_fn;
use std::ops::Range;

use swrast_format::{Compression, Format};
use swrast_image::{BoundImage, Surface};

use crate::copy::Memory;
use crate::region::{crop, for_each_band, row, row_mut};

/// The decoded size of the largest block: 12x12 texels of eight bytes.
const MAX_DECODED_BLOCK: usize = 12 * 12 * 8;
/// How many copied bytes decoding one byte is worth.
const COST: usize = 64;

/// Decodes some slices of a level again, after its blocks were written by other means than this crate's.
/// It does nothing for an image that is not compressed.
///
/// # Safety
/// See the [crate's contract](crate#safety).
pub unsafe fn refresh_decoded(image: &BoundImage, level: u32, slices: Range<u32>) {
    // SAFETY: the caller's contract.
    unsafe { decode_region(image, level, [0, 0, slices.start], [u32::MAX, u32::MAX, slices.len() as u32]) };
}

/// # Safety
/// The image is bound, and nothing else uses the region.
pub(crate) unsafe fn decode_region(image: &BoundImage, level: u32, origin: [u32; 3], extent: [u32; 3]) {
    for (blocks, texels) in image.decoded_surfaces(level) {
        let blocks = crop(blocks, origin, extent);
        let ([columns, rows], [width, height]) = (blocks.blocks(), blocks.format.block_extent());
        // SAFETY: the caller's contract.
        unsafe { decode_surface(&blocks, &crop(texels, origin, [columns * width, rows * height, blocks.slices])) };
    }
}

/// Decodes a region of a linear ASTC image into `memory`, as the half floats that Vulkan specifies. The image's decoded
/// copy has only eight bits a channel. Gives `None` for any other format, and when there is no memory.
///
/// # Safety
/// The image is bound, and nothing writes to the region.
pub(crate) unsafe fn decode_precisely(
    image: &BoundImage,
    level: u32,
    origin: [u32; 3],
    extent: [u32; 3],
    memory: &mut Vec<u8>,
) -> Option<Surface> {
    let (blocks, _) = image.decoded_surfaces(level).next()?;
    if blocks.format.info().compression != Some(Compression::Astc) || blocks.format.is_srgb() {
        return None;
    }
    let [width, height] = blocks.format.block_extent();
    let margin = [origin[0] % width, origin[1] % height, 0];
    let blocks = crop(blocks, from_fn(|axis| origin[axis] - margin[axis]), from_fn(|axis| extent[axis] + margin[axis]));
    let unplaced = Memory { address: std::ptr::null_mut(), row_length: 0, image_height: 0 };
    let mut texels = unplaced.surface(Format::R16G16B16A16_SFLOAT, [blocks.width, blocks.height, blocks.slices]);
    let size = texels.slice_pitch * texels.slices as usize;
    memory.try_reserve_exact(size).ok()?;
    memory.resize(size, 0);
    texels.address = memory.as_mut_ptr();
    // SAFETY: the caller's contract, and `memory` holds the texels.
    unsafe { decode_surface(&blocks, &texels) };
    Some(crop(texels, margin, extent))
}

/// # Safety
/// Both surfaces are valid and have the same size in blocks, and nothing else uses `texels`.
unsafe fn decode_surface(blocks: &Surface, texels: &Surface) {
    let [width, height] = blocks.format.block_extent();
    let pitch = (width * texels.format.block_size()) as usize;
    let block_size = blocks.format.block_size() as usize;
    let decoder = four_by_four_decoder(blocks.format);
    for_each_band(blocks, COST, &|slice, rows| {
        let mut buffer = [0; MAX_DECODED_BLOCK];
        let decoded = &mut buffer[..pitch * height as usize];
        for y in rows {
            let lines = y * height..texels.height.min((y + 1) * height);
            // SAFETY: each row of blocks, and so each line of texels, belongs to one band.
            let (source, mut lines): (_, Vec<_>) =
                unsafe { (row(blocks, y, slice, 0), lines.map(|line| row_mut(texels, line, slice, 0)).collect()) };
            for (x, block) in source.chunks_exact(block_size).enumerate() {
                match decoder {
                    Some(decode) => decode(block, decoded),
                    None => astc::decode(block, [width, height], texels.format, decoded),
                }
                for (index, line) in lines.iter_mut().enumerate() {
                    copy_prefix(&decoded[index * pitch..][..pitch], &mut line[x * pitch..]);
                }
            }
        }
    });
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

type Decoder = fn(block: &[u8], texels: &mut [u8]);

/// The decoder of any compressed format but ASTC.
fn four_by_four_decoder(format: Format) -> Option<Decoder> {
    use Format as F;
    Some(match format {
        F::BC1_RGB_UNORM_BLOCK | F::BC1_RGB_SRGB_BLOCK => bc::bc1_rgb,
        F::BC1_RGBA_UNORM_BLOCK | F::BC1_RGBA_SRGB_BLOCK => bc::bc1_rgba,
        F::BC2_UNORM_BLOCK | F::BC2_SRGB_BLOCK => bc::bc2,
        F::BC3_UNORM_BLOCK | F::BC3_SRGB_BLOCK => bc::bc3,
        F::BC4_UNORM_BLOCK | F::BC5_UNORM_BLOCK => bc::bc4_bc5::<false>,
        F::BC4_SNORM_BLOCK | F::BC5_SNORM_BLOCK => bc::bc4_bc5::<true>,
        F::BC6H_UFLOAT_BLOCK => bc::bc6h::<false>,
        F::BC6H_SFLOAT_BLOCK => bc::bc6h::<true>,
        F::BC7_UNORM_BLOCK | F::BC7_SRGB_BLOCK => bc::bc7,
        F::ETC2_R8G8B8_UNORM_BLOCK | F::ETC2_R8G8B8_SRGB_BLOCK => etc::rgb8,
        F::ETC2_R8G8B8A1_UNORM_BLOCK | F::ETC2_R8G8B8A1_SRGB_BLOCK => etc::rgb8_a1,
        F::ETC2_R8G8B8A8_UNORM_BLOCK | F::ETC2_R8G8B8A8_SRGB_BLOCK => etc::rgba8,
        F::EAC_R11_UNORM_BLOCK | F::EAC_R11G11_UNORM_BLOCK => etc::eac::<false>,
        F::EAC_R11_SNORM_BLOCK | F::EAC_R11G11_SNORM_BLOCK => etc::eac::<true>,
        _ => return None,
    })
}
