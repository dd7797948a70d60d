//! Blits between formats of 8-bit normalised channels, in fixed point with 8-bit weights.

use swrast_format::{Format, Numeric};
use swrast_simd::{I16x16, I32x8, LANES, Simd, dispatch};

use super::{Band, Plan};

/// A weight of one.
const ONE: i32 = 256;
/// Makes an unsigned 16-bit sum signed, as the horizontal multiplication needs it.
const BIAS: u16 = 0x8000;

pub(super) struct Kernel {
    /// Bytes in a texel.
    size: usize,
    /// Whether each target texel is the mean of a 2x2 block.
    halving: bool,
    /// The first source channel and the two weights of each target texel, padded to whole vectors.
    /// Empty where columns map one to one and rows do not mix.
    columns: Vec<(u32, [i16; 2])>,
    /// Whether red and blue change places.
    swap: bool,
}

/// Whether each byte of a texel is a channel that can be mixed as it is stored.
fn has_linear_bytes(format: Format) -> bool {
    format.channels().iter().flatten().all(|channel| channel.bits == 8 && channel.numeric == Numeric::Unorm)
}

fn fixed(weight: f32) -> i32 {
    (weight * ONE as f32 + 0.5) as i32
}

impl Kernel {
    /// The kernel, if it can do this blit.
    pub fn new(plan: &Plan) -> Option<Self> {
        let (from, to) = (plan.source.format, plan.target.format);
        let size = from.block_size() as usize;
        let offsets = |format: Format| format.channels().map(|channel| channel.map(|channel| channel.offset));
        let [red, green, blue, alpha] = offsets(from);
        let swap = size == 4 && offsets(to) == [blue, green, red, alpha];
        let only_moves_codes = from.is_srgb() && to.is_srgb() && plan.x.is_unfiltered() && plan.y.is_unfiltered();
        let usable = (only_moves_codes || has_linear_bytes(from) && has_linear_bytes(to))
            && (swap || offsets(from) == offsets(to));
        if !usable || !size.is_power_of_two() || !plan.z.is_unfiltered() {
            return None;
        }
        let halving = plan.x.is_halving() && plan.y.is_halving();
        let mut columns = Vec::new();
        if !(halving || plan.x.is_identity() && plan.y.is_unfiltered()) {
            columns.extend(plan.x.taps.iter().map(|tap| {
                (tap.index * size as u32, [ONE - fixed(tap.weight), fixed(tap.weight)].map(|weight| weight as i16))
            }));
            columns.resize(columns.len().next_multiple_of(LANES), (0, [0; 2]));
        }
        Some(Self { size, halving, columns, swap })
    }

    pub fn run(&self, band: Band) {
        let mut mixed = Vec::new();
        for (input, output) in band {
            let [upper, lower] = input.rows[0];
            if self.halving {
                halve(self.size, upper, lower, output);
            } else if self.columns.is_empty() {
                output.copy_from_slice(upper);
            } else {
                // The last column reads one texel further, with a weight of zero.
                mixed.resize(upper.len() + self.size, 0);
                mix_rows(upper, lower, fixed(input.lower) as u16, &mut mixed);
                mix_columns(self.size, &self.columns, &mixed, output);
            }
            if self.swap {
                swap_red_and_blue(output);
            }
        }
    }
}

dispatch! {
    fn swap_red_and_blue<S>(row: &mut [u8]) {
        let order = I32x8::<S>::INDEX * 0x0404_0404 + 0x0300_0102;
        let (vectors, rest) = row.as_chunks_mut::<32>();
        for vector in vectors {
            *vector = bytemuck::cast(I32x8::from_array(bytemuck::cast(*vector)).shuffle_bytes(order).to_array());
        }
        rest.as_chunks_mut::<4>().0.iter_mut().for_each(|texel| texel.swap(0, 2));
    }
}

dispatch! {
    fn mix_rows<_A>(upper: &[u8], lower: &[u8], weight: u16, mixed: &mut [i16]) {
        for ((mixed, &upper), &lower) in mixed.iter_mut().zip(upper).zip(lower) {
            *mixed = ((u16::from(upper) * (ONE as u16 - weight) + u16::from(lower) * weight) ^ BIAS) as i16;
        }
    }
}

/// Undoes the bias and rounds.
const ROUNDING: i32 = BIAS as i32 * ONE + ONE * ONE / 2;

dispatch! {
    fn mix_columns<S>(size: usize, columns: &[(u32, [i16; 2])], mixed: &[i16], output: &mut [u8]) {
        let mut done = 0;
        if size == 4 {
            for (output, columns) in output.as_chunks_mut::<32>().0.iter_mut().zip(columns.as_chunks::<LANES>().0) {
                let [red, green, blue, alpha] = I32x8::transpose4([
                    mix_two::<S>(mixed, columns[0], columns[4]),
                    mix_two::<S>(mixed, columns[1], columns[5]),
                    mix_two::<S>(mixed, columns[2], columns[6]),
                    mix_two::<S>(mixed, columns[3], columns[7]),
                ]);
                *output = bytemuck::cast((red | green << 8 | blue << 16 | alpha << 24).to_array());
                done += LANES;
            }
        } else if size == 1 {
            for (output, columns) in output.as_chunks_mut::<LANES>().0.iter_mut().zip(columns.as_chunks::<LANES>().0) {
                let (mut pairs, mut weights) = ([[0; 2]; LANES], [[0; 2]; LANES]);
                for (lane, &(first, shares)) in columns.iter().enumerate() {
                    pairs[lane].copy_from_slice(&mixed[first as usize..][..2]);
                    weights[lane] = shares;
                }
                let sums = I16x16::<S>::from_array(bytemuck::cast(pairs)).dot_pairs(I16x16::from_array(bytemuck::cast(weights)));
                *output = ((sums + ROUNDING) >> 16).to_array().map(|value| value as u8);
                done += LANES;
            }
        }
        for (texel, &(first, [left, right])) in output.chunks_exact_mut(size).zip(columns).skip(done) {
            for (channel, output) in (first as usize..).zip(texel) {
                let sum = i32::from(mixed[channel]) * i32::from(left) + i32::from(mixed[channel + size]) * i32::from(right);
                *output = ((sum + ROUNDING) >> 16) as u8;
            }
        }
    }
}

/// The four channels of one target texel in each half.
#[inline(always)]
fn mix_two<S: Simd>(mixed: &[i16], low: (u32, [i16; 2]), high: (u32, [i16; 2])) -> I32x8<S> {
    let (low_texels, high_texels) = (&mixed[low.0 as usize..][..8], &mixed[high.0 as usize..][..8]);
    // SAFETY: each slice has 16 bytes.
    let texels = unsafe { I32x8::<S>::load_halves(low_texels.as_ptr(), high_texels.as_ptr()) };
    let pairs = texels.shuffle_bytes(const { pairing(8, 2) }).to_shorts();
    let weights = I32x8::splat(bytemuck::cast(low.1)).low_halves(I32x8::splat(bytemuck::cast(high.1)));
    (pairs.dot_pairs(weights.to_shorts()) + ROUNDING) >> 16
}

/// The byte shuffle that puts each channel of an even texel beside the same channel of the next texel.
const fn pairing<S: Simd>(texel_size: usize, channel_size: usize) -> I32x8<S> {
    let (mut words, mut byte) = ([0; LANES], 0);
    while byte < 32 {
        let (pair, channel) = (byte % 16 / (2 * texel_size), byte % (2 * texel_size) / (2 * channel_size));
        let texel = 2 * pair + byte / channel_size % 2;
        words[byte / 4] |=
            ((texel * texel_size + channel * channel_size + byte % channel_size) as i32) << (byte % 4 * 8);
        byte += 1;
    }
    I32x8::from_array(words)
}

dispatch! {
    fn halve<S>(size: usize, upper: &[u8], lower: &[u8], output: &mut [u8]) {
        let pairing = match size {
            1 => const { pairing::<S>(1, 1) },
            2 => const { pairing::<S>(2, 1) },
            _ => const { pairing::<S>(4, 1) },
        };
        let (whole, rest) = output.as_chunks_mut::<32>();
        let done = whole.len() * 64;
        for ((output, upper), lower) in whole.iter_mut().zip(upper.as_chunks::<64>().0).zip(lower.as_chunks::<64>().0) {
            let (first, second) = (mean(pairing, &upper[..32], &lower[..32]), mean(pairing, &upper[32..], &lower[32..]));
            let order = I32x8::from_array([0, 1, 4, 5, 2, 3, 6, 7]);
            *output = bytemuck::cast(first.low_pairs(second).permute(order).to_array());
        }
        for (index, output) in rest.iter_mut().enumerate() {
            let left = done + 2 * index - (index & (size - 1));
            let sum: u16 = [upper[left], upper[left + size], lower[left], lower[left + size]].map(u16::from).iter().sum();
            *output = ((sum + 2) >> 2) as u8;
        }
    }
}

/// The means of the 2x2 blocks in 32 bytes of two rows, in the low eight bytes of each half.
#[inline(always)]
fn mean<S: Simd>(pairing: I32x8<S>, upper: &[u8], lower: &[u8]) -> I32x8<S> {
    let sums = pair_sums(pairing, upper) + pair_sums(pairing, lower) + 2;
    let even_bytes = I32x8::from_array([0x0604_0200, 0x0e0c_0a08, 0, 0, 0x0604_0200, 0x0e0c_0a08, 0, 0]);
    sums.shr_logical(2).to_ints().shuffle_bytes(even_bytes)
}

#[inline(always)]
fn pair_sums<S: Simd>(pairing: I32x8<S>, row: &[u8]) -> I16x16<S> {
    let pairs = I32x8::from_array(bytemuck::pod_read_unaligned(row)).shuffle_bytes(pairing);
    (pairs & 0x00ff_00ff).to_shorts() + pairs.to_shorts().shr_logical(8)
}
