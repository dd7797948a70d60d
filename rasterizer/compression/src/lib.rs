//! Decoders for compressed texel blocks. A block's texels depend on its bits and its format alone.

mod astc;
mod bc;
mod etc;
mod halves;

use swrast_format::{Compression, Format};

/// The decoded size of the largest block: 12x12 texels of eight bytes.
pub const MAX_DECODED_BLOCK: usize = 12 * 12 * 8;

/// Writes the texels of one block to the start of `texels`, row after row, in the format that [`Format::decoded`] names.
///
/// # Panics
/// If the format is not compressed, `block` has not the size of its blocks, or `texels` is too short.
pub fn decode(format: Format, block: &[u8], texels: &mut [u8]) {
    use Format as F;
    let decode = match format {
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
        _ => {
            assert_eq!(format.info().compression, Some(Compression::Astc));
            return astc::decode(block, format.block_extent(), format.is_srgb(), texels);
        }
    };
    decode(block, texels);
}
