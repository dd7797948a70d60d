//! Filtered blits of four-byte sRGB texels, in linear light with 15 bits.

use once_cell::race::OnceBox;
use swrast_format::Format;
use swrast_image::{Codec, Texels, srgb_decode_fixed};
use swrast_simd::{I16x16, I32x8, LANES, Simd, dispatch};

use super::{Band, Plan, in_chunks};

/// How many of a linear value's bits pick its code.
const INDEX_BITS: u32 = 14;
const HALF: i16 = 1 << 14;

/// The code of each linear value, and three bytes more for a gather to read.
fn codes() -> &'static [u8] {
    static CODES: OnceBox<Vec<u8>> = OnceBox::new();
    CODES.get_or_init(|| Box::new(encode_every_value()))
}

fn encode_every_value() -> Vec<u8> {
    let mut linear = vec![Texels::default(); (1 << INDEX_BITS) / LANES];
    for (index, value) in linear.iter_mut().flat_map(|texels| &mut texels[0]).enumerate() {
        *value = ((index as f32 + 0.25) / (1 << INDEX_BITS) as f32).to_bits();
    }
    let mut codes = vec![0; (1 << INDEX_BITS) + 3];
    Codec::new(Format::R8_SRGB).encode_row(&linear, &mut codes[..1 << INDEX_BITS]);
    codes
}

/// Eight linear texels: the first and third channel in the halves of one word, green and alpha in another.
type Linear<S> = [I16x16<S>; 2];

/// For eight target texels, the left source texel and the share of the right one.
type Columns = ([i32; LANES], [[i16; 2]; LANES]);

pub(super) struct Kernel {
    /// Empty for a blit that halves.
    columns: Vec<Columns>,
}

fn fixed(weight: f32) -> i16 {
    (weight * f32::from(HALF) * 2.0 + 0.5) as i16
}

impl Kernel {
    /// The kernel, if it can do this blit.
    pub fn new(plan: &Plan) -> Option<Self> {
        let format = plan.source.format;
        if format != plan.target.format || !format.is_srgb() || format.block_size() != 4 || !plan.z.is_unfiltered() {
            return None;
        }
        let mut columns = Vec::<Columns>::new();
        if !(plan.x.is_halving() && plan.y.is_halving()) {
            columns.resize(plan.x.taps.len().div_ceil(LANES), Default::default());
            for (index, tap) in plan.x.taps.iter().enumerate() {
                let (left, weights) = &mut columns[index / LANES];
                (left[index % LANES], weights[index % LANES]) = (tap.index as i32, [fixed(tap.weight); 2]);
            }
        }
        Some(Self { columns })
    }

    pub fn run(&self, band: Band) {
        let mut mixed = Vec::new();
        for (input, output) in band {
            let [upper, lower] = input.rows[0];
            if self.columns.is_empty() {
                halve(upper, lower, output);
            } else {
                // The last column reads one texel further, with a weight of zero.
                mixed.resize(upper.len() / 32 + 1, [[0; LANES]; 2]);
                mix_rows(upper, lower, fixed(input.lower), &mut mixed);
                // SAFETY: the columns lie in the source row.
                unsafe { mix_columns(&self.columns, &mixed, output) };
            }
        }
    }
}

#[inline(always)]
fn decode<S: Simd>(bytes: &[u8]) -> Linear<S> {
    let texels = I32x8::<S>::from_array(bytemuck::pod_read_unaligned(bytes));
    let (outer, inner) = ((texels << 7) & 0x7f80_7f80, texels.shr_logical(1) & 0x7f80_7f80);
    let green = srgb_decode_fixed(inner.to_shorts()).to_ints() & 0xffff;
    [srgb_decode_fixed(outer.to_shorts()), (green | inner & !0xffff).to_shorts()]
}

#[inline(always)]
fn encode<S: Simd>(codes: &[u8], [outer, inner]: Linear<S>) -> [u8; 32] {
    const MASK: i32 = (1 << INDEX_BITS) - 1;
    let (outer, inner, shift) = (outer.to_ints(), inner.to_ints(), 15 - INDEX_BITS);
    let table = codes[..MASK as usize + 4].as_ptr();
    // SAFETY: the table has four bytes at every masked index.
    let (first, green, third) = unsafe {
        (
            I32x8::gather::<1>(table, (outer >> shift) & MASK) & 0xff,
            I32x8::gather::<1>(table, (inner >> shift) & MASK) & 0xff,
            I32x8::gather::<1>(table, (outer >> (16 + shift)) & MASK) & 0xff,
        )
    };
    let alpha = ((inner >> 16) + 0x40) >> 7;
    bytemuck::cast((first | green << 8 | third << 16 | alpha << 24).to_array())
}

#[inline(always)]
fn mix<S: Simd>(from: Linear<S>, to: Linear<S>, weight: I16x16<S>) -> Linear<S> {
    [from[0] + (to[0] - from[0]).mul_fraction(weight), from[1] + (to[1] - from[1]).mul_fraction(weight)]
}

dispatch! {
    fn halve<S>(upper: &[u8], lower: &[u8], output: &mut [u8]) {
        let (codes, half) = (codes(), I16x16::<S>::splat(HALF));
        in_chunks::<64, 32>(upper, lower, output, #[inline(always)] |upper, lower| {
            let first = mix(decode(&upper[..32]), decode(&lower[..32]), half);
            let second = mix(decode(&upper[32..]), decode(&lower[32..]), half);
            let ([left_outer, right_outer], [left_inner, right_inner]) =
                (deinterleave(first[0], second[0]), deinterleave(first[1], second[1]));
            encode(codes, mix([left_outer, left_inner], [right_outer, right_inner], half))
        });
    }
}

/// The even and the odd words of two vectors.
#[inline(always)]
fn deinterleave<S: Simd>(first: I16x16<S>, second: I16x16<S>) -> [I16x16<S>; 2] {
    let evens_first = I32x8::from_array([0, 2, 4, 6, 1, 3, 5, 7]);
    let (first, second) = (first.to_ints().permute(evens_first), second.to_ints().permute(evens_first));
    [first.low_halves(second).to_shorts(), first.high_halves(second).to_shorts()]
}

dispatch! {
    fn mix_rows<S>(upper: &[u8], lower: &[u8], weight: i16, mixed: &mut [[[i32; LANES]; 2]]) {
        for (index, mixed) in mixed.iter_mut().enumerate() {
            let (upper, lower) = (padded(&upper[index * 32..]), padded(&lower[index * 32..]));
            let [outer, inner] = mix::<S>(decode(&upper), decode(&lower), I16x16::splat(weight));
            *mixed = [outer.to_ints().to_array(), inner.to_ints().to_array()];
        }
    }
}

/// The first 32 bytes, or all that there are and zeros.
#[inline(always)]
fn padded(bytes: &[u8]) -> [u8; 32] {
    match bytes.first_chunk() {
        Some(whole) => *whole,
        None => std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0)),
    }
}

/// # Safety
/// The texels lie in the row.
#[inline(always)]
unsafe fn gather<S: Simd>(row: &[[[i32; LANES]; 2]], texels: I32x8<S>) -> Linear<S> {
    let (base, words) = (row.as_ptr().cast(), texels + (texels & !(LANES as i32 - 1)));
    // SAFETY: the caller's contract.
    unsafe { [I32x8::gather::<4>(base, words).to_shorts(), I32x8::gather::<4>(base, words + LANES as i32).to_shorts()] }
}

dispatch! {
    /// # Safety
    /// Each column's texel, and the one after it, lie in the row.
    unsafe fn mix_columns<S>(columns: &[Columns], row: &[[[i32; LANES]; 2]], output: &mut [u8]) {
        let codes = codes();
        for (output, &(left, weights)) in output.chunks_mut(32).zip(columns) {
            let (left, weights) = (I32x8::<S>::from_array(left), I16x16::from_array(bytemuck::cast(weights)));
            // SAFETY: the caller's contract.
            let texels = encode(codes, unsafe { mix(gather(row, left), gather(row, left + 1), weights) });
            match output.first_chunk_mut() {
                Some(whole) => *whole = texels,
                None => output.copy_from_slice(&texels[..output.len()]),
            }
        }
    }
}
