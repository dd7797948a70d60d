//! Decodes ETC2 and EAC blocks. Each public function writes the block's sixteen texels in rows.
//!
//! A block is a big-endian 64-bit word whose per-texel fields run down the columns.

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
type Palette = [[u8; 4]; 4];

#[derive(Clone, Copy)]
struct Word(u64);

impl Word {
    fn new(block: &[u8]) -> Self {
        Self(u64::from_be_bytes(*block.first_chunk().expect("a block has eight bytes")))
    }

    /// `count` bits from bit `low` up.
    fn bits(self, low: usize, count: u32) -> i32 {
        (self.0 >> low) as i32 & ((1 << count) - 1)
    }

    /// The EAC modifier of the texel with this row-major index.
    fn eac_modifier(self, texel: usize) -> i32 {
        let index = self.bits(45 - 3 * column_major(texel), 3) as usize;
        let negative = EAC_MODIFIERS[self.bits(48, 4) as usize][index & 3];
        if index < 4 { negative } else { !negative }
    }
}

fn column_major(texel: usize) -> usize {
    texel % 4 * 4 + texel / 4
}

/// Widens a value of at least four bits to eight.
fn widen(value: i32, bits: u32) -> i32 {
    value << (8 - bits) | value >> (2 * bits - 8)
}

fn opaque(colour: Colour, offset: i32) -> [u8; 4] {
    let [red, green, blue] = colour.map(|channel| (channel + offset).clamp(0, 255) as u8);
    [red, green, blue, u8::MAX]
}

pub(super) fn rgb8(block: &[u8], texels: &mut [u8]) {
    colour(Word::new(block), false, texels.as_chunks_mut().0);
}

pub(super) fn rgb8_a1(block: &[u8], texels: &mut [u8]) {
    colour(Word::new(block), true, texels.as_chunks_mut().0);
}

pub(super) fn rgba8(block: &[u8], texels: &mut [u8]) {
    rgb8(&block[8..], texels);
    let word = Word::new(block);
    for (index, texel) in texels.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        texel[3] = (word.bits(56, 8) + word.eac_modifier(index) * word.bits(52, 4)).clamp(0, 255) as u8;
    }
}

/// R11 and RG11: one 8-byte block for each channel, widened to 16 bits.
pub(super) fn eac<const SIGNED: bool>(block: &[u8], texels: &mut [u8]) {
    let channels = block.len() / 8;
    for (channel, block) in block.chunks_exact(8).enumerate() {
        let word = Word::new(block);
        let multiplier = (word.bits(52, 4) * 8).max(1);
        for (index, texel) in texels.as_chunks_mut().0.chunks_exact_mut(channels).enumerate() {
            let offset = word.eac_modifier(index) * multiplier;
            let wide = if SIGNED {
                let value = (i32::from(block[0] as i8).max(-127) * 8 + offset).clamp(-1023, 1023);
                (value.abs() << 5 | value.abs() >> 5) * value.signum()
            } else {
                let value = (i32::from(block[0]) * 8 + 4 + offset).clamp(0, 2047);
                value << 5 | value >> 6
            };
            texel[channel] = (wide as u16).to_le_bytes();
        }
    }
}

fn colour(word: Word, punch_through: bool, texels: &mut [[u8; 4]]) {
    // This bit picks the differential modes. Punch-through blocks have no other, and use it to say "opaque".
    let flag = word.bits(33, 1) != 0;
    let transparent = punch_through && !flag;
    let mut palettes = if flag || punch_through {
        let base = [59, 51, 43].map(|low| word.bits(low, 5));
        let other = [0, 1, 2].map(|channel| base[channel] + (word.bits(56 - 8 * channel, 3) << 29 >> 29));
        match other.iter().position(|value| !(0..32).contains(value)) {
            Some(0) => [t_palette(word); 2],
            Some(1) => [h_palette(word); 2],
            Some(_) => return planar(word, texels),
            None => half_palettes(word, [base, other].map(|colour| colour.map(|value| widen(value, 5))), transparent),
        }
    } else {
        half_palettes(word, [60, 56].map(|low| [0, 8, 16].map(|step| widen(word.bits(low - step, 4), 4))), false)
    };
    if transparent {
        palettes.iter_mut().for_each(|palette| palette[2] = [0; 4]);
    }
    let flipped = word.bits(32, 1) != 0;
    for (index, texel) in texels.iter_mut().enumerate() {
        let bit = column_major(index);
        let half = if flipped { index / 8 } else { index % 4 / 2 };
        *texel = palettes[half][(word.bits(16 + bit, 1) << 1 | word.bits(bit, 1)) as usize];
    }
}

/// The individual and differential modes give each half of the block a base colour and a table.
fn half_palettes(word: Word, bases: [Colour; 2], transparent: bool) -> [Palette; 2] {
    [0, 1].map(|half| {
        let [small, large] = STEPS[word.bits(37 - 3 * half, 3) as usize];
        let small = if transparent { 0 } else { small };
        [small, large, -small, -large].map(|step| opaque(bases[half], step))
    })
}

fn t_palette(word: Word) -> Palette {
    let first = [word.bits(59, 2) << 2 | word.bits(56, 2), word.bits(52, 4), word.bits(48, 4)].map(|v| widen(v, 4));
    let second = [44, 40, 36].map(|low| widen(word.bits(low, 4), 4));
    let distance = DISTANCES[(word.bits(34, 2) << 1 | word.bits(32, 1)) as usize];
    [opaque(first, 0), opaque(second, distance), opaque(second, 0), opaque(second, -distance)]
}

fn h_palette(word: Word) -> Palette {
    let (green, blue) = (word.bits(56, 3) << 1 | word.bits(52, 1), word.bits(51, 1) << 3 | word.bits(47, 3));
    let first = [word.bits(59, 4), green, blue].map(|value| widen(value, 4));
    let second = [43, 39, 35].map(|low| widen(word.bits(low, 4), 4));
    let distance = DISTANCES[(word.bits(34, 1) << 2 | word.bits(32, 1) << 1 | i32::from(first >= second)) as usize];
    [opaque(first, distance), opaque(first, -distance), opaque(second, distance), opaque(second, -distance)]
}

fn planar(word: Word, texels: &mut [[u8; 4]]) {
    let corner = |red, green, blue| [widen(red, 6), widen(green, 7), widen(blue, 6)];
    let origin = corner(
        word.bits(57, 6),
        word.bits(56, 1) << 6 | word.bits(49, 6),
        word.bits(48, 1) << 5 | word.bits(43, 2) << 3 | word.bits(39, 3),
    );
    let right = corner(word.bits(34, 5) << 1 | word.bits(32, 1), word.bits(25, 7), word.bits(19, 6));
    let below = corner(word.bits(13, 6), word.bits(6, 7), word.bits(0, 6));
    for (index, texel) in (0..).zip(texels) {
        let (x, y) = (index % 4, index / 4);
        let channel = |c: usize| (x * (right[c] - origin[c]) + y * (below[c] - origin[c]) + 4 * origin[c] + 2) >> 2;
        *texel = opaque([0, 1, 2].map(channel), 0);
    }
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
