//! Decodes BC1 to BC7 blocks. Each function writes the block's sixteen texels in rows.

use swrast_simd::{F32x8, I32x8, LANES, Simd, dispatch};

use super::halves::{Halves, OPAQUE, store, store_channels};

#[inline(always)]
fn word(block: &[u8]) -> u64 {
    bytemuck::pod_read_unaligned(&block[..8])
}

/// Sixteen fields of `bits` bits, lowest first.
#[inline(always)]
fn fields<S: Simd>(word: u64, bits: i32) -> Halves<S> {
    let (shifts, mask) = (I32x8::INDEX * bits, (1 << bits) - 1);
    let (upper, lower) = (I32x8::splat(word as i32), I32x8::splat((word >> (8 * bits)) as i32));
    [upper.shr_logical_by(shifts) & mask, lower.shr_logical_by(shifts) & mask]
}

/// One 8-bit channel of the palette, from its bits in the two RGB565 endpoints.
#[inline(always)]
fn channel<S: Simd>(word: u64, shift: u32, max: u64, second_share: F32x8<S>) -> I32x8<S> {
    let (first, second) = ((word >> shift & max) as f32, (word >> (16 + shift) & max) as f32);
    ((second_share * (second - first) + first) * (255.0 / max as f32)).round_int()
}

/// The texels of a colour block, with `alpha`. Only BC1 has a mode with three colours, and gives `black` as the fourth.
#[inline(always)]
fn colours<S: Simd>(block: &[u8], alpha: i32, black: Option<i32>) -> Halves<S> {
    let word = word(block);
    let black = black.filter(|_| word as u16 <= (word >> 16) as u16);
    let thirds = [0.0, 1.0, 1.0 / 3.0, 2.0 / 3.0, 0.0, 0.0, 0.0, 0.0];
    let share = F32x8::from_array(if black.is_some() { [0.0, 1.0, 0.5, 0.0, 0.0, 0.0, 0.0, 0.0] } else { thirds });
    let mut palette =
        channel(word, 11, 31, share) | channel(word, 5, 63, share) << 8 | channel(word, 0, 31, share) << 16 | alpha;
    if let Some(black) = black {
        palette = I32x8::INDEX.eq(I32x8::splat(3)).select_int(I32x8::splat(black), palette);
    }
    let [upper, lower] = fields(word >> 32, 2);
    [palette.permute(upper), palette.permute(lower)]
}

/// The values of a one-channel block, with 1 scaled to `one`.
#[inline(always)]
fn ramp<S: Simd>(block: &[u8], signed: bool, one: f32) -> Halves<S> {
    const SEVENTHS: [f32; LANES] = [0.0, 1.0, 1.0 / 7.0, 2.0 / 7.0, 3.0 / 7.0, 4.0 / 7.0, 5.0 / 7.0, 6.0 / 7.0];
    const FIFTHS: [f32; LANES] = [0.0, 1.0, 0.2, 0.4, 0.6, 0.8, 0.0, 0.0];
    let endpoint = |byte: u8| if signed { f32::from(byte as i8) } else { f32::from(byte) };
    let (first, second, max) = (endpoint(block[0]), endpoint(block[1]), if signed { 127.0 } else { 255.0 });
    let eight_steps = first > second;
    let (first, second) = (first.max(-max), second.max(-max));
    let mut palette = F32x8::<S>::from_array(if eight_steps { SEVENTHS } else { FIFTHS }) * (second - first) + first;
    if !eight_steps {
        let limits = F32x8::from_array([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, if signed { -max } else { 0.0 }, max]);
        palette = I32x8::INDEX.gt(I32x8::splat(5)).select(limits, palette);
    }
    let (palette, [upper, lower]) = ((palette * (one / max)).round_int(), fields(word(block) >> 16, 3));
    [palette.permute(upper), palette.permute(lower)]
}

dispatch! {
    pub(super) fn bc1_rgba<S>(block: &[u8], texels: &mut [u8]) {
        store(colours::<S>(block, OPAQUE, Some(0)), texels);
    }
}

dispatch! {
    pub(super) fn bc1_rgb<S>(block: &[u8], texels: &mut [u8]) {
        store(colours::<S>(block, OPAQUE, Some(OPAQUE)), texels);
    }
}

dispatch! {
    pub(super) fn bc2<S>(block: &[u8], texels: &mut [u8]) {
        let (colour, alpha) = (colours::<S>(&block[8..], 0, None), fields(word(block), 4));
        store([colour[0] | (alpha[0] * 0x1100_0000), colour[1] | (alpha[1] * 0x1100_0000)], texels);
    }
}

dispatch! {
    pub(super) fn bc3<S>(block: &[u8], texels: &mut [u8]) {
        let (colour, alpha) = (colours::<S>(&block[8..], 0, None), ramp(block, false, 255.0));
        store([colour[0] | alpha[0] << 24, colour[1] | alpha[1] << 24], texels);
    }
}

/// BC4 and BC5: one 8-byte block for each channel, decoded to 16 bits.
pub(super) fn bc4_bc5<const SIGNED: bool>(block: &[u8], texels: &mut [u8]) {
    ramps(block, SIGNED, texels);
}

dispatch! {
    fn ramps<S>(block: &[u8], signed: bool, texels: &mut [u8]) {
        let one = if signed { f32::from(i16::MAX) } else { f32::from(u16::MAX) };
        let green = if block.len() > 8 { Some(ramp::<S>(&block[8..], signed, one)) } else { None };
        store_channels(ramp(block, signed, one), green, texels);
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
    fn random_colour_blocks_agree_with_an_independent_decoder() {
        let mut random = 1u128;
        for _ in 0..2000 {
            random = random.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1).rotate_left(64);
            let (block, mut ours, mut theirs) = (random.to_le_bytes(), [[0; 64]; 3], [[0; 64]; 3]);
            bc1_rgba(&block, &mut ours[0]);
            bc2(&block, &mut ours[1]);
            bc3(&block, &mut ours[2]);
            bcdec_rs::bc1(&block, &mut theirs[0], 16);
            bcdec_rs::bc2(&block, &mut theirs[1], 16);
            bcdec_rs::bc3(&block, &mut theirs[2], 16);
            // The two round an interpolated value that lies half way differently.
            assert!(
                ours.as_flattened().iter().zip(theirs.as_flattened()).all(|(a, b)| a.abs_diff(*b) <= 1),
                "{random:#x}"
            );
        }
    }

    #[test]
    fn signed_ramps_end_at_minus_one() {
        // Six steps, from -128 to 0. The first texels take both endpoints and both limits.
        let mut texels = [0; 32];
        bc4_bc5::<true>(&[0x80, 0, 0b1000_1000, 0b1111, 0, 0, 0, 0], &mut texels);
        assert_eq!(texels[..8], *bytemuck::bytes_of(&[-32767i16, 0, -32767, 32767]));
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
