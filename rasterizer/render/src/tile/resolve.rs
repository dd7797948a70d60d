//! Combines the samples in a tile's planes.

use swrast_format::{Format, Numeric};
use swrast_image::Codec;
use swrast_simd::{F32x8, I32x8, Mask8, Simd, dispatch};
use swrast_state::fragment::{PLANE_BYTES, QUAD_BYTES, QUAD_ROW_BYTES};

use crate::ResolveMode;
use crate::bounds::Bounds;

const PLANE: usize = PLANE_BYTES as usize;

/// The samples of two adjacent quads.
#[derive(Clone, Copy)]
struct Block {
    address: *const u8,
    words: usize,
    samples: usize,
}

dispatch! {
    /// Writes one texel for each pixel within bounds, which count from the tile's first pixel, to the planes at `out`.
    ///
    /// # Safety
    /// Both sets of planes must exist.
    pub(super) unsafe fn resolve<S>(
        planes: *const u8,
        format: Format,
        samples: u32,
        mode: ResolveMode,
        bounds: Bounds,
        out: *mut u8
    ) {
        let (words, codec) = (format.words(), Codec::new(format));
        let mode = match mode {
            ResolveMode::Average | ResolveMode::AverageEncoded if format.is_integer() => ResolveMode::SampleZero,
            mode => mode,
        };
        let encoded = mode == ResolveMode::AverageEncoded;
        let linear = |numeric| numeric == Numeric::Unorm || (numeric == Numeric::Srgb && encoded);
        let bytes = format.channels().iter().flatten().all(|channel| channel.bits == 8 && linear(channel.numeric));
        let columns = bounds.min[0] / 4..bounds.max[0].div_ceil(4);
        for row in bounds.min[1] / 2..bounds.max[1].div_ceil(2) {
            for column in columns.clone() {
                let offset = usize::from(row) * QUAD_ROW_BYTES as usize + usize::from(column) * 2 * QUAD_BYTES as usize;
                // SAFETY: the block is in the tile.
                unsafe {
                    let block = Block { address: planes.add(offset), words, samples: samples as usize };
                    let out = out.add(offset);
                    if mode == ResolveMode::SampleZero || block.is_uniform::<S>() {
                        for word in 0..words {
                            block.word::<S>(0, word).store(out.add(word * PLANE));
                        }
                    } else if matches!(mode, ResolveMode::Min | ResolveMode::Max) {
                        block.extreme::<S>(mode == ResolveMode::Max).store(out);
                    } else if bytes {
                        block.average_bytes::<S>().store(out);
                    } else {
                        for (word, value) in block.average::<S>(&codec).into_iter().enumerate().take(words) {
                            value.store(out.add(word * PLANE));
                        }
                    }
                }
            }
        }
    }
}

/// The methods need the block to lie in planes with that many samples and words.
impl Block {
    #[inline(always)]
    unsafe fn word<S: Simd>(self, sample: usize, word: usize) -> I32x8<S> {
        // SAFETY: the caller's contract.
        unsafe { I32x8::load(self.address.add((sample * self.words + word) * PLANE)) }
    }

    /// For each pixel, whether its samples are all the same.
    #[inline(always)]
    unsafe fn same<S: Simd>(self) -> Mask8<S> {
        let mut same = Mask8::<S>::ALL;
        for word in 0..self.words {
            for sample in 1..self.samples {
                // SAFETY: the caller's contract.
                same &= unsafe { self.word(sample, word).eq(self.word(0, word)) };
            }
        }
        same
    }

    #[inline(always)]
    unsafe fn is_uniform<S: Simd>(self) -> bool {
        // SAFETY: the caller's contract.
        unsafe { self.same::<S>().all() }
    }

    /// The largest or smallest depth or stencil value. Both are in order as floats.
    #[inline(always)]
    unsafe fn extreme<S: Simd>(self, largest: bool) -> F32x8<S> {
        // SAFETY: the caller's contract.
        unsafe {
            let mut best = self.word::<S>(0, 0).bitcast();
            for sample in 1..self.samples {
                let value = self.word::<S>(sample, 0).bitcast();
                best = if largest { best.max(value) } else { best.min(value) };
            }
            best
        }
    }

    /// The rounded mean of each byte of a one-word texel.
    #[inline(always)]
    unsafe fn average_bytes<S: Simd>(self) -> I32x8<S> {
        const EVEN: i32 = 0x00ff_00ff;
        let mut even = I32x8::<S>::splat(self.samples as i32 / 2 * 0x1_0001);
        let mut odd = even;
        for sample in 0..self.samples {
            // SAFETY: the caller's contract.
            let value = unsafe { self.word::<S>(sample, 0) };
            even += value & EVEN;
            odd += value >> 8 & EVEN;
        }
        let shift = self.samples.trailing_zeros();
        even >> shift & EVEN | (odd >> shift & EVEN) << 8
    }

    /// The mean of the decoded channels. A pixel with equal samples keeps their bits, whatever its neighbours hold.
    #[inline(always)]
    unsafe fn average<S: Simd>(self, codec: &Codec) -> [I32x8<S>; 4] {
        let mut sums = [F32x8::<S>::ZERO; 4];
        let mut texel = [I32x8::<S>::ZERO; 4];
        for sample in (0..self.samples).rev() {
            for (word, value) in texel.iter_mut().enumerate().take(self.words) {
                // SAFETY: the caller's contract.
                *value = unsafe { self.word(sample, word) };
            }
            for (sum, channel) in sums.iter_mut().zip(codec.decode(texel)) {
                *sum += channel.bitcast() * (1.0 / self.samples as f32);
            }
        }
        let mut channels = [I32x8::<S>::ZERO; 4];
        for (channel, sum) in channels.iter_mut().zip(sums) {
            *channel = sum.with_plain_nans().bitcast();
        }
        let mut words = codec.encode(channels);
        // SAFETY: the caller's contract.
        let same = unsafe { self.same::<S>() };
        for (word, first) in words.iter_mut().zip(texel) {
            *word = same.select_int(first, *word);
        }
        words
    }
}
