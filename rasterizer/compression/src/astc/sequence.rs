//! ASTC's bounded integer sequences, and the scaling of their values to weights and colours.

/// A little-endian stream that gives zeros once it has run out.
pub(super) struct Bits(pub u128);

impl Bits {
    /// The `count` bits of `word` from bit `low` up.
    pub fn field(word: u128, low: u32, count: u32) -> Self {
        Self(word >> low & ((1 << count) - 1))
    }

    pub fn take(&mut self, count: u32) -> u32 {
        let value = self.0 as u32 & ((1 << count) - 1);
        self.0 >>= count;
        value
    }
}

/// What a value has above its plain bits.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Digit {
    None,
    Trit,
    Quint,
}

/// How each value of a sequence is stored.
#[derive(Clone, Copy)]
pub(super) struct Encoding {
    digit: Digit,
    bits: u32,
}

impl Encoding {
    /// The encoding with the `rank`th smallest range: 2, 3, 4, 5, 6, 8, 10, 12, 16 and so on.
    pub fn from_rank(rank: u32) -> Self {
        match rank % 3 {
            _ if rank == 0 => Self { digit: Digit::None, bits: 1 },
            0 => Self { digit: Digit::Quint, bits: rank / 3 - 1 },
            1 => Self { digit: Digit::Trit, bits: rank / 3 },
            _ => Self { digit: Digit::None, bits: rank / 3 + 2 },
        }
    }

    /// The finest encoding in which `count` colour values fit, if it has the six levels that they need at least.
    pub fn for_colours(count: u32, available_bits: u32) -> Option<Self> {
        (4..=20).rev().map(Self::from_rank).find(|encoding| encoding.length(count) <= available_bits)
    }

    /// The bits that `count` values take.
    pub fn length(self, count: u32) -> u32 {
        count * self.bits
            + match self.digit {
                Digit::None => 0,
                Digit::Trit => (8 * count).div_ceil(5),
                Digit::Quint => (7 * count).div_ceil(3),
            }
    }

    /// Reads values and scales each from its digit and its plain bits.
    fn read(self, mut stream: Bits, values: &mut [u8], scale: impl Fn(u32, u32) -> u32) {
        // The packed digits of a group lie in pieces of these lengths, one after each value's plain bits.
        let pieces: &[u32] = match self.digit {
            Digit::None => &[0],
            Digit::Trit => &[2, 2, 1, 2, 1],
            Digit::Quint => &[3, 2, 2],
        };
        for group in values.chunks_mut(pieces.len()) {
            let (mut plain, mut packed, mut position) = ([0; 5], 0, 0);
            for (plain, &piece) in plain.iter_mut().zip(pieces) {
                *plain = stream.take(self.bits);
                packed |= stream.take(piece) << position;
                position += piece;
            }
            let digits = match self.digit {
                Digit::None => [0; 5],
                Digit::Trit => trits(packed),
                Digit::Quint => quints(packed),
            };
            for (index, value) in group.iter_mut().enumerate() {
                *value = scale(digits[index], plain[index]) as u8;
            }
        }
    }

    /// Reads colour values, scaled to 0..=255.
    pub fn read_colours(self, stream: Bits, values: &mut [u8]) {
        self.read(stream, values, |digit, plain| {
            let high = plain >> 1;
            let (bias, step) = match (self.digit, self.bits) {
                (Digit::None, bits) => return replicate(plain, bits, 8),
                (Digit::Trit, 1) => (0, 204),
                (Digit::Trit, 2) => (high * 0b1_0001_0110, 93),
                (Digit::Trit, 3) => (high * 0b1000_0101, 44),
                (Digit::Trit, 4) => (high << 6 | high, 22),
                (Digit::Trit, 5) => (high << 5 | high >> 2, 11),
                (Digit::Trit, _) => (high << 4 | high >> 4, 5),
                (Digit::Quint, 1) => (0, 113),
                (Digit::Quint, 2) => (high * 0b1_0000_1100, 54),
                (Digit::Quint, 3) => (high << 7 | high << 1 | high >> 1, 26),
                (Digit::Quint, 4) => (high << 6 | high >> 1, 13),
                (Digit::Quint, _) => (high << 5 | high >> 3, 6),
            };
            mirror(digit * step + bias, plain, 8)
        });
    }

    /// Reads weights, scaled to 0..=64.
    pub fn read_weights(self, stream: Bits, values: &mut [u8]) {
        self.read(stream, values, |digit, plain| {
            let high = plain >> 1;
            let weight = match (self.digit, self.bits) {
                (Digit::None, bits) => replicate(plain, bits, 6),
                (Digit::Trit, 0) => return digit * 32,
                (Digit::Trit, 1) => mirror(digit * 50, plain, 6),
                (Digit::Trit, 2) => mirror(digit * 23 + high * 0b100_0101, plain, 6),
                (Digit::Trit, _) => mirror(digit * 11 + (high << 5 | high), plain, 6),
                (Digit::Quint, 0) => return digit * 16,
                (Digit::Quint, 1) => mirror(digit * 28, plain, 6),
                (Digit::Quint, _) => mirror(digit * 13 + high * 0b100_0010, plain, 6),
            };
            weight + u32::from(weight > 32)
        });
    }
}

/// Repeats a value of `from` bits until it has `to`.
fn replicate(value: u32, from: u32, to: u32) -> u32 {
    let top = value << (to - from);
    (0..to).step_by(from as usize).fold(0, |result, shift| result | top >> shift)
}

/// Odd values count down from the top of the range. `magnitude` has two fraction bits.
fn mirror(magnitude: u32, plain: u32, bits: u32) -> u32 {
    if plain & 1 == 0 { magnitude >> 2 } else { (1 << bits) - 1 - (magnitude >> 2) }
}

fn trits(packed: u32) -> [u32; 5] {
    let (rest, fourth, fifth) = match (packed >> 2 & 7, packed >> 5 & 3) {
        (7, _) => ((packed >> 5) << 2 | packed & 3, 2, 2),
        (_, 3) => (packed & 31, packed >> 7, 2),
        (_, fourth) => (packed & 31, fourth, packed >> 7),
    };
    match (rest & 3, rest >> 2 & 3, rest >> 4) {
        (3, middle, top) => [middle.min(2), top, 2, fourth, fifth],
        (low, 3, _) => [low, 2, 2, fourth, fifth],
        (low, middle, top) => [low, middle, top, fourth, fifth],
    }
}

fn quints(packed: u32) -> [u32; 5] {
    let (rest, third) = match (packed >> 1 & 3, packed >> 5) {
        (3, 0) => return [4, 4, if packed & 1 == 0 { packed >> 3 } else { 4 }, 0, 0],
        (3, top) => (packed & 0b11001 | (top ^ 3) << 1, 4),
        (_, top) => (packed & 31, top),
    };
    if rest & 7 == 5 { [rest >> 3, 4, third, 0, 0] } else { [rest & 7, rest >> 3, third, 0, 0] }
}
