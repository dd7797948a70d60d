//! The sixteen texels of a 4x4 block as two vectors.

use swrast_simd::{I32x8, Simd};

/// The alpha of an opaque RGBA texel.
pub(super) const OPAQUE: i32 = 0xff << 24;

/// The upper and the lower eight texels of a block.
pub(super) type Halves<S> = [I32x8<S>; 2];

/// Writes texels of four bytes.
#[inline(always)]
pub(super) fn store<S: Simd>([upper, lower]: Halves<S>, texels: &mut [u8]) {
    texels[..64].copy_from_slice(bytemuck::bytes_of(&[upper.to_array(), lower.to_array()]));
}

/// Writes texels of one or two 16-bit channels.
#[inline(always)]
pub(super) fn store_channels<S: Simd>(red: Halves<S>, green: Option<Halves<S>>, texels: &mut [u8]) {
    if let Some(green) = green {
        return store([red[0] & 0xffff | green[0] << 16, red[1] & 0xffff | green[1] << 16], texels);
    }
    let red: [i32; 16] = bytemuck::cast([red[0].to_array(), red[1].to_array()]);
    for (texel, value) in texels[..32].as_chunks_mut().0.iter_mut().zip(red) {
        *texel = (value as u16).to_le_bytes();
    }
}
