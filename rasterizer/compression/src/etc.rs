//! Decodes ETC2 and EAC blocks. Each public function writes the block's sixteen texels in rows.
//!
//! A block is a big-endian 64-bit word whose per-texel fields run down the columns.

use swrast_simd::{I32x8, Simd, dispatch};

use super::halves::{Halves, OPAQUE, store, store_channels};

/// The small and the large step of each table of the individual and differential modes.
const STEPS: [[i32; 2]; 8] = [[2, 8], [5, 17], [9, 29], [13, 42], [18, 60], [24, 80], [33, 106], [47, 183]];
/// The distances of the T and H modes.
const DISTANCES: [i32; 8] = [3, 6, 11, 16, 23, 32, 41, 64];
/// The four negative modifiers of each EAC table. The positive ones are their bitwise complements.
const EAC_MODIFIERS: [[i32; 4]; 16] = [
    [-3, -6, -9, -15],
    [-3, -7, -10, -13],
    [-2, -5, -8, -13],
    [-2, -4, -6, -13],
    [-3, -6, -8, -12],
    [-3, -7, -9, -11],
    [-4, -7, -8, -11],
    [-3, -5, -8, -11],
    [-2, -6, -8, -10],
    [-2, -5, -8, -10],
    [-2, -4, -8, -10],
    [-2, -5, -7, -10],
    [-3, -4, -7, -10],
    [-1, -2, -3, -10],
    [-4, -6, -8, -9],
    [-3, -5, -7, -9],
];

type Colour = [i32; 3];

#[derive(Clone, Copy)]
struct Word(u64);

impl Word {
    #[inline(always)]
    fn new(block: &[u8]) -> Self {
        Self(u64::from_be_bytes(*block.first_chunk().expect("a block has eight bytes")))
    }

    /// `count` bits from bit `low` up.
    #[inline(always)]
    fn bits(self, low: u32, count: u32) -> i32 {
        (self.0 >> low) as i32 & ((1 << count) - 1)
    }

    /// Three fields that are `step` bits apart, from bit `low` down.
    #[inline(always)]
    fn colour(self, low: u32, step: u32, count: u32) -> Colour {
        [self.bits(low, count), self.bits(low - step, count), self.bits(low - 2 * step, count)]
    }
}

/// The column and the row of each texel in one half of a block.
#[inline(always)]
fn positions<S: Simd>(half: i32) -> (I32x8<S>, I32x8<S>) {
    (I32x8::INDEX & 3, (I32x8::INDEX >> 2) + 2 * half)
}

/// Widens channels of at least four bits to eight.
#[inline(always)]
fn widen(colour: Colour, bits: [u32; 3]) -> Colour {
    let channel = |c: usize| colour[c] << (8 - bits[c]) | colour[c] >> (2 * bits[c] - 8);
    [channel(0), channel(1), channel(2)]
}

#[inline(always)]
fn opaque<S: Simd>([red, green, blue]: [I32x8<S>; 3]) -> I32x8<S> {
    let (low, high) = (I32x8::ZERO, I32x8::splat(255));
    red.clamp(low, high) | green.clamp(low, high) << 8 | blue.clamp(low, high) << 16 | OPAQUE
}

dispatch! {
    pub(super) fn rgb8<S>(block: &[u8], texels: &mut [u8]) {
        store(colours::<S>(Word::new(block), false), texels);
    }
}

dispatch! {
    pub(super) fn rgb8_a1<S>(block: &[u8], texels: &mut [u8]) {
        store(colours::<S>(Word::new(block), true), texels);
    }
}

dispatch! {
    pub(super) fn rgba8<S>(block: &[u8], texels: &mut [u8]) {
        let (word, colour) = (Word::new(block), colours::<S>(Word::new(&block[8..]), false));
        let palette = (modifiers(word) * word.bits(52, 4) + word.bits(56, 8)).clamp(I32x8::ZERO, I32x8::splat(255));
        let alpha = look_up(word, palette << 24);
        store([colour[0] & !OPAQUE | alpha[0], colour[1] & !OPAQUE | alpha[1]], texels);
    }
}

/// R11 and RG11: one 8-byte block for each channel, widened to 16 bits.
pub(super) fn eac<const SIGNED: bool>(block: &[u8], texels: &mut [u8]) {
    eac_channels(block, SIGNED, texels);
}

dispatch! {
    fn eac_channels<S>(block: &[u8], signed: bool, texels: &mut [u8]) {
        let green = if block.len() > 8 { Some(eac_channel::<S>(&block[8..], signed)) } else { None };
        store_channels(eac_channel(block, signed), green, texels);
    }
}

#[inline(always)]
fn eac_channel<S: Simd>(block: &[u8], signed: bool) -> Halves<S> {
    let word = Word::new(block);
    let offsets = modifiers(word) * (word.bits(52, 4) * 8).max(1);
    let palette = if signed {
        let values = offsets + i32::from(block[0] as i8).max(-127) * 8;
        let magnitudes = values.abs().min(I32x8::splat(1023));
        let wide = magnitudes << 5 | magnitudes >> 5;
        values.lt(I32x8::ZERO).select_int(-wide, wide)
    } else {
        let values = (offsets + (i32::from(block[0]) * 8 + 4)).clamp(I32x8::ZERO, I32x8::splat(2047));
        values << 5 | values >> 6
    };
    look_up(word, palette)
}

#[inline(always)]
fn modifiers<S: Simd>(word: Word) -> I32x8<S> {
    let [a, b, c, d] = EAC_MODIFIERS[word.bits(48, 4) as usize];
    I32x8::from_array([a, b, c, d, !a, !b, !c, !d])
}

/// The entries that the 3-bit indices of an EAC block pick. Each 24 bits hold two columns, first texel highest.
#[inline(always)]
fn look_up<S: Simd>(word: Word, palette: I32x8<S>) -> Halves<S> {
    let (x, y) = positions(0);
    let columns = x.gt(I32x8::splat(1)).select_int(I32x8::splat(word.bits(0, 24)), I32x8::splat(word.bits(24, 24)));
    let shifts = I32x8::splat(21) - ((x & 1) * 4 + y) * 3;
    [palette.permute(columns.shr_by(shifts)), palette.permute(columns.shr_by(shifts - 6))]
}

/// Four colours for each half of a block. Each is one of two base colours plus an offset.
struct Palette {
    bases: [Colour; 2],
    base: [i32; 8],
    offsets: [i32; 8],
}

#[inline(always)]
fn colours<S: Simd>(word: Word, punch_through: bool) -> Halves<S> {
    // This bit picks the differential modes. Punch-through blocks have no other, and use it to say "opaque".
    let flag = word.bits(33, 1) != 0;
    let transparent = punch_through && !flag;
    let (base, deltas) = (word.colour(59, 8, 5), word.colour(56, 8, 3));
    let moved = |channel: usize| base[channel] + (deltas[channel] << 29 >> 29);
    let other = [moved(0), moved(1), moved(2)];
    let Palette { bases, base, offsets } = match other {
        _ if !flag && !punch_through => {
            half_palettes(word, [widen(word.colour(60, 8, 4), [4; 3]), widen(word.colour(56, 8, 4), [4; 3])], false)
        }
        [0..32, 0..32, 0..32] => half_palettes(word, [widen(base, [5; 3]), widen(other, [5; 3])], transparent),
        [0..32, 0..32, _] => return [planar(word, 0), planar(word, 1)],
        [0..32, ..] => h_palette(word),
        _ => t_palette(word),
    };
    let (second, mut channels) = (I32x8::from_array(base).gt(I32x8::ZERO), [I32x8::from_array(offsets); 3]);
    for (index, channel) in channels.iter_mut().enumerate() {
        *channel += second.select_int(I32x8::splat(bases[1][index]), I32x8::splat(bases[0][index]));
    }
    let palette =
        opaque(channels) & I32x8::from_array(if transparent { [!0, !0, 0, !0, !0, !0, 0, !0] } else { [!0; 8] });
    [palette.permute(entries(word, 0)), palette.permute(entries(word, 1))]
}

/// The palette entries of the upper or the lower texels.
#[inline(always)]
fn entries<S: Simd>(word: Word, half: i32) -> I32x8<S> {
    let (x, y) = positions(half);
    let bits = I32x8::splat(word.0 as i32).shr_logical_by(x * 4 + y);
    let side = if word.bits(32, 1) == 0 { x } else { y };
    (side & 2) << 1 | (bits >> 15) & 2 | bits & 1
}

/// The individual and differential modes give each half of the block a base colour and a table.
#[inline(always)]
fn half_palettes(word: Word, bases: [Colour; 2], transparent: bool) -> Palette {
    let ([a, b], [c, d]) = (STEPS[word.bits(37, 3) as usize], STEPS[word.bits(34, 3) as usize]);
    let (a, c) = if transparent { (0, 0) } else { (a, c) };
    Palette { bases, base: [0, 0, 0, 0, 1, 1, 1, 1], offsets: [a, b, -a, -b, c, d, -c, -d] }
}

fn t_palette(word: Word) -> Palette {
    let first = [word.bits(59, 2) << 2 | word.bits(56, 2), word.bits(52, 4), word.bits(48, 4)];
    let d = DISTANCES[(word.bits(34, 2) << 1 | word.bits(32, 1)) as usize];
    let bases = [widen(first, [4; 3]), widen(word.colour(44, 4, 4), [4; 3])];
    Palette { bases, base: [0, 1, 1, 1, 0, 1, 1, 1], offsets: [0, d, 0, -d, 0, d, 0, -d] }
}

fn h_palette(word: Word) -> Palette {
    let (green, blue) = (word.bits(56, 3) << 1 | word.bits(52, 1), word.bits(51, 1) << 3 | word.bits(47, 3));
    let bases = [widen([word.bits(59, 4), green, blue], [4; 3]), widen(word.colour(43, 4, 4), [4; 3])];
    let d = DISTANCES[(word.bits(34, 1) << 2 | word.bits(32, 1) << 1 | i32::from(bases[0] >= bases[1])) as usize];
    Palette { bases, base: [0, 0, 1, 1, 0, 0, 1, 1], offsets: [d, -d, d, -d, d, -d, d, -d] }
}

#[inline(always)]
fn planar<S: Simd>(word: Word, half: i32) -> I32x8<S> {
    const BITS: [u32; 3] = [6, 7, 6];
    let blue = word.bits(48, 1) << 5 | word.bits(43, 2) << 3 | word.bits(39, 3);
    let origin = widen([word.bits(57, 6), word.bits(56, 1) << 6 | word.bits(49, 6), blue], BITS);
    let right = widen([word.bits(34, 5) << 1 | word.bits(32, 1), word.bits(25, 7), word.bits(19, 6)], BITS);
    let below = widen([word.bits(13, 6), word.bits(6, 7), word.bits(0, 6)], BITS);
    let ((x, y), mut channels) = (positions(half), [I32x8::ZERO; 3]);
    for (c, channel) in channels.iter_mut().enumerate() {
        *channel = (x * (right[c] - origin[c]) + y * (below[c] - origin[c]) + (4 * origin[c] + 2)) >> 2;
    }
    opaque(channels)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(decode: fn(&[u8], &mut [u8]), word: u64) -> [[u8; 4]; 16] {
        let mut texels = [[0; 4]; 16];
        decode(&word.to_be_bytes(), texels.as_flattened_mut());
        texels
    }

    #[test]
    fn individual_mode_gives_each_half_its_colour_and_table() {
        // Halves (1, 3, 5) and (2, 4, 6) side by side, with tables 0 and 1. Texel (0, 1) takes the large negative step.
        let texels = decoded(rgb8, 0x1234_5604_0002_0002);
        assert_eq!([texels[0], texels[4], texels[2]], [[19, 53, 87, 255], [9, 43, 77, 255], [39, 73, 107, 255]]);
    }

    #[test]
    fn overflowing_red_selects_the_t_mode() {
        // Colours (15, 1, 2) and (3, 4, 5), distance 3. Texel (1, 0) takes the second colour plus the distance.
        let texels = decoded(rgb8, 0xfb12_3452_0000_0010);
        assert_eq!(texels[..2], [[255, 17, 34, 255], [54, 71, 88, 255]]);
    }

    #[test]
    fn overflowing_green_selects_the_h_mode() {
        // Colours (15, 0, 0) and (1, 0, 0). The first is the greater, which makes the distance 6.
        assert_eq!(decoded(rgb8, 0x7804_0802_0010_0000)[..2], [[255, 6, 6, 255], [23, 6, 6, 255]]);
    }

    #[test]
    fn overflowing_blue_selects_the_planar_mode() {
        // Black at the origin, red to the right and blue below.
        let texels = decoded(rgb8, 0x0000_047f_0000_003f);
        assert_eq!([texels[1], texels[11]], [[64, 0, 0, 255], [191, 0, 128, 255]]);
    }

    #[test]
    fn punch_through_blocks_have_a_transparent_entry_and_no_small_step() {
        let texels = decoded(rgb8_a1, 0x8080_8000_0010_0000);
        assert_eq!(texels[..2], [[132, 132, 132, 255], [0; 4]]);
    }

    #[test]
    fn eac_keeps_all_eleven_bits() {
        // Base 100 and a zero multiplier, so that the modifier -3 counts once: 100 * 8 + 4 - 3.
        let mut texels = [0; 32];
        eac::<false>(&[100, 0, 0, 0, 0, 0, 0, 0], &mut texels);
        assert_eq!(u16::from_le_bytes([texels[0], texels[1]]), 801 << 5 | 801 >> 6);
        eac::<true>(&[0x80, 0, 0, 0, 0, 0, 0, 0], &mut texels);
        assert_eq!(i16::from_le_bytes([texels[0], texels[1]]), -(1019 << 5 | 1019 >> 5));
    }
}
