//! Blits between any two formats: rows are decoded, mixed in floating point and encoded.

use swrast_image::{Codec, Texels};
use swrast_simd::{F32x8, I32x8, LANES, Simd, dispatch};

use super::{Band, Plan};

/// The words of one vector of a decoded row.
const WORDS: usize = size_of::<Texels>() / size_of::<u32>();
/// So many source vectors cover a target vector unless the blit shrinks by much more than half.
const WINDOW: usize = 3;

/// How a row's texels become the target's.
enum Columns {
    Identity,
    Halving,
    Taps(Vec<Taps>),
}

/// Eight target texels. Positions count the words before a texel's red channel in a decoded row.
#[derive(Clone, Copy, Default)]
struct Taps {
    left: [i32; LANES],
    right: [i32; LANES],
    weights: [f32; LANES],
    /// The first of [`WINDOW`] vectors that hold all these texels, if there are such. Shuffles beat gathers.
    window: Option<usize>,
}

pub(super) struct Kernel {
    from: Codec,
    to: Codec,
    /// The lengths of a decoded source row and of a target row, in vectors.
    lengths: [usize; 2],
    columns: Columns,
    /// The channels that are filtered: those up to the target's last.
    channels: usize,
}

/// The two source rows that were decoded last. When a blit magnifies, the next target row needs them again.
struct RowCache([(*const u8, Vec<Texels>); 2]);

impl RowCache {
    fn new() -> Self {
        Self([(); 2].map(|()| (std::ptr::null(), Vec::new())))
    }

    /// Mixes two rows into `mixed`, unless the upper one is the answer as it is.
    fn mix<'a>(&'a mut self, kernel: &Kernel, rows: [&[u8]; 2], weight: f32, mixed: &'a mut [Texels]) -> &'a [Texels] {
        if self.0[1].0 == rows[0].as_ptr() {
            self.0.swap(0, 1);
        }
        for ((address, texels), row) in self.0.iter_mut().zip(rows).take(if weight > 0.0 { 2 } else { 1 }) {
            if std::mem::replace(address, row.as_ptr()) != row.as_ptr() {
                texels.resize(kernel.lengths[0], Texels::default());
                kernel.from.decode_row(row, texels);
            }
        }
        if weight == 0.0 {
            return &self.0[0].1;
        }
        mix_rows(&self.0[0].1, &self.0[1].1, weight, mixed);
        mixed
    }
}

impl Kernel {
    pub fn new(plan: &Plan) -> Self {
        let position = |texel: u32| (texel as usize / LANES * WORDS + texel as usize % LANES) as i32;
        let columns = if plan.x.is_identity() {
            Columns::Identity
        } else if plan.x.is_halving() {
            Columns::Halving
        } else {
            let mut vectors = vec![Taps::default(); plan.x.taps.len().div_ceil(LANES)];
            for (index, tap) in plan.x.taps.iter().enumerate() {
                let (vector, lane) = (&mut vectors[index / LANES], index % LANES);
                vector.left[lane] = position(tap.index);
                vector.right[lane] = position(tap.index + u32::from(tap.weight > 0.0));
                vector.weights[lane] = tap.weight;
            }
            for (vector, taps) in vectors.iter_mut().zip(plan.x.taps.chunks(LANES)) {
                let [first, last] = [taps[0], taps[taps.len() - 1]].map(|tap| tap.index as usize);
                let start = first.min(last) / LANES;
                vector.window = ((first.max(last) + 1) / LANES < start + WINDOW).then_some(start);
            }
            Columns::Taps(vectors)
        };
        let channels = plan.target.format.channels().iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        // Halving and windows read past the last source vector.
        let lengths = [plan.source.width as usize / LANES + WINDOW, (plan.target.width as usize).div_ceil(LANES)];
        Self { from: Codec::new(plan.source.format), to: Codec::new(plan.target.format), lengths, columns, channels }
    }

    pub fn run(&self, band: Band) {
        let (mut near_cache, mut far_cache) = (RowCache::new(), RowCache::new());
        let [mut near, mut far, mut both] = [(); 3].map(|()| Vec::new());
        near.resize(self.lengths[0], Texels::default());
        let mut result = vec![Texels::default(); self.lengths[1]];
        for (input, output) in band {
            let mut row = near_cache.mix(self, input.rows[0], input.lower, &mut near);
            if input.far > 0.0 {
                far.resize(self.lengths[0], Texels::default());
                both.resize(self.lengths[0], Texels::default());
                mix_rows(row, far_cache.mix(self, input.rows[1], input.lower, &mut far), input.far, &mut both);
                row = &both;
            }
            match &self.columns {
                Columns::Identity => {
                    self.to.encode_row(&row[..self.lengths[1]], output);
                    continue;
                }
                Columns::Halving => halve_columns(row, &mut result),
                // SAFETY: the taps lie in the source row.
                Columns::Taps(taps) => unsafe { mix_columns(row, taps, self.channels, &mut result) },
            }
            self.to.encode_row(&result, output);
        }
    }
}

#[inline(always)]
fn floats<S: Simd>(bits: [u32; LANES]) -> F32x8<S> {
    F32x8::from_array(bytemuck::cast(bits))
}

#[inline(always)]
pub(super) fn mix<S: Simd>(first: F32x8<S>, second: F32x8<S>, weight: F32x8<S>) -> F32x8<S> {
    // Which of two NaNs a sum keeps depends on the order that the compiler gives its operands.
    (first * (F32x8::ONE - weight) + second * weight).with_plain_nans()
}

dispatch! {
    fn mix_rows<S>(first: &[Texels], second: &[Texels], weight: f32, mixed: &mut [Texels]) {
        let inputs = first.as_flattened().iter().zip(second.as_flattened());
        for (mixed, (&first, &second)) in mixed.as_flattened_mut().iter_mut().zip(inputs) {
            *mixed = bytemuck::cast(mix::<S>(floats(first), floats(second), F32x8::splat(weight)).to_array());
        }
    }
}

dispatch! {
    fn halve_columns<S>(row: &[Texels], result: &mut [Texels]) {
        let evens_first = I32x8::<S>::from_array([0, 2, 4, 6, 1, 3, 5, 7]);
        for (result, [first, second]) in result.iter_mut().zip(row.as_chunks().0) {
            for (channel, result) in result.iter_mut().enumerate() {
                let first = floats(first[channel]).bitcast().permute(evens_first);
                let second = floats(second[channel]).bitcast().permute(evens_first);
                let (left, right) = (first.low_halves(second).bitcast(), first.high_halves(second).bitcast());
                *result = bytemuck::cast(mix(left, right, F32x8::splat(0.5)).to_array());
            }
        }
    }
}

dispatch! {
    /// # Safety
    /// The taps lie in the row.
    unsafe fn mix_columns<S>(row: &[Texels], taps: &[Taps], channels: usize, result: &mut [Texels]) {
        for (result, taps) in result.iter_mut().zip(taps) {
            let weights = F32x8::<S>::from_array(taps.weights);
            let mixed = weights.gt(F32x8::ZERO);
            let (left, right) = (I32x8::from_array(taps.left), I32x8::from_array(taps.right));
            for (channel, result) in result.iter_mut().enumerate().take(channels) {
                // SAFETY: the left taps lie in the row.
                let mut value = unsafe { fetch(row, channel, taps.window, left) };
                // A texel that stands alone keeps its bits: it may be an integer or infinite.
                if mixed.any() {
                    // SAFETY: so do the right ones.
                    let right = unsafe { fetch(row, channel, taps.window, right) };
                    value = mixed.select(mix(value, right, weights), value);
                }
                *result = bytemuck::cast(value.to_array());
            }
        }
    }
}

/// One channel of eight texels.
///
/// # Safety
/// The positions lie in the row.
#[inline(always)]
unsafe fn fetch<S: Simd>(row: &[Texels], channel: usize, window: Option<usize>, positions: I32x8<S>) -> F32x8<S> {
    let Some(first) = window else {
        let base = row.as_ptr().cast::<[u32; LANES]>().wrapping_add(channel).cast();
        // SAFETY: each position is that of a red value in the row, and the texel's other channels follow it.
        return unsafe { I32x8::gather::<4>(base, positions) }.bitcast();
    };
    let (vectors, start) = (&row[first..first + WINDOW], (first * WORDS) as i32);
    let mut value = floats(vectors[0][channel]).permute(positions);
    for (index, texels) in vectors.iter().enumerate().skip(1) {
        let later = positions.gt(I32x8::splat(start + (index * WORDS) as i32 - 1));
        value = later.select(floats(texels[channel]).permute(positions), value);
    }
    value
}
