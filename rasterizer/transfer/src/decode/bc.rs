//! Decodes BC1 to BC7 blocks. Each function writes the block's sixteen texels in rows.

pub(super) fn bc1_rgba(block: &[u8], texels: &mut [u8]) {
    bcdec_rs::bc1(block, texels, 16);
}

/// Without an alpha channel, the transparent entry of the palette is opaque black.
pub(super) fn bc1_rgb(block: &[u8], texels: &mut [u8]) {
    bc1_rgba(block, texels);
    texels.as_chunks_mut::<4>().0.iter_mut().for_each(|texel| texel[3] = u8::MAX);
}

pub(super) fn bc2(block: &[u8], texels: &mut [u8]) {
    bcdec_rs::bc2(block, texels, 16);
}

pub(super) fn bc3(block: &[u8], texels: &mut [u8]) {
    bcdec_rs::bc3(block, texels, 16);
}

/// BC4 and BC5: one 8-byte block for each channel, decoded to 16 bits.
pub(super) fn bc4_bc5<const SIGNED: bool>(block: &[u8], texels: &mut [u8]) {
    let channels = block.len() / 8;
    for (channel, block) in block.chunks_exact(8).enumerate() {
        let mut values = [0.0; 16];
        bcdec_rs::bc4_float(block, &mut values, 4, SIGNED);
        for (texel, value) in texels.as_chunks_mut().0.chunks_exact_mut(channels).zip(values) {
            let scaled = value * if SIGNED { f32::from(i16::MAX) } else { f32::from(u16::MAX) };
            texel[channel] = ((scaled + 0.5f32.copysign(scaled)) as i32 as u16).to_le_bytes();
        }
    }
}

pub(super) fn bc6h<const SIGNED: bool>(block: &[u8], texels: &mut [u8]) {
    let mut colours = [[0; 3]; 16];
    bcdec_rs::bc6h_half(block, colours.as_flattened_mut(), 12, SIGNED);
    for (texel, [red, green, blue]) in texels.as_chunks_mut::<8>().0.iter_mut().zip(colours) {
        *texel = bytemuck::cast([red, green, blue, half::f16::ONE.to_bits()]);
    }
}

pub(super) fn bc7(block: &[u8], texels: &mut [u8]) {
    bcdec_rs::bc7(block, texels, 16);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_bc1_with_alpha_has_transparent_texels() {
        let block = [0, 0, 0xff, 0xff, 0b1101, 0, 0, 0];
        let mut texels = [0; 64];
        bc1_rgba(&block, &mut texels);
        assert_eq!(texels[..8], [255, 255, 255, 255, 0, 0, 0, 0]);
        bc1_rgb(&block, &mut texels);
        assert_eq!(texels[..8], [255, 255, 255, 255, 0, 0, 0, 255]);
    }

    #[test]
    fn bc5_keeps_the_precision_of_interpolated_values() {
        // Texel 0 is 6/7 of 1/255 in red, and the second endpoint in green.
        let block = [1, 0, 2, 0, 0, 0, 0, 0, 0, 255, 1, 0, 0, 0, 0, 0];
        let mut texels = [0; 64];
        bc4_bc5::<false>(&block, &mut texels);
        assert_eq!(texels[..4], [220, 0, 255, 255]);
    }
}
