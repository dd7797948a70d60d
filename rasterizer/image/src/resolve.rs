//! Combines the samples of a texel into one, for passes and for `vkCmdResolveImage` alike.

use swrast_format::{Format, Numeric};
use swrast_simd::{F32x8, I32x8, LANES, Mask8, Simd, dispatch};
use swrast_state::raster::MAX_SAMPLES;

use crate::Codec;
use crate::texel::{Group, collect, specialised, spread};

/// `VkResolveModeFlagBits`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResolveMode {
    /// The first sample.
    SampleZero,
    /// The mean, of linear values if the format is sRGB. Integer formats take the first sample.
    Average,
    /// The mean of the stored values, with no sRGB transfer function.
    AverageEncoded,
    /// The smallest sample, of depth or stencil.
    Min,
    /// The largest sample, of depth or stencil.
    Max,
}

/// Every sample of eight texels, wherever they lie. Implementations must be inlined, to keep their instruction set.
pub trait Samples<S: Simd>: Copy {
    /// The 32-bit words of one sample.
    fn word_count(self) -> usize;

    /// One of the words that a sample of each texel has. Bits beyond a texel are zero.
    fn word(self, sample: usize, word: usize) -> I32x8<S>;

    /// All words of a sample, and then zeros.
    #[inline(always)]
    fn words(self, sample: usize) -> [I32x8<S>; 4] {
        each!(word in 4 => if word < self.word_count() { self.word(sample, word) } else { I32x8::ZERO })
    }
}

/// What a mode comes to in some format.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    First,
    /// Each byte is a channel that is averaged as it is stored.
    MeanOfBytes,
    MeanOfChannels,
    Least,
    Greatest,
}

/// Resolves texels of one format and sample count, in one mode.
#[derive(Clone, Copy)]
pub struct Resolver {
    codec: Codec,
    method: Method,
    samples: usize,
}

impl Resolver {
    /// # Panics
    /// If the number of samples is not one that an image can have.
    #[inline]
    pub fn new(format: Format, samples: u32, mode: ResolveMode) -> Self {
        assert!(samples.is_power_of_two() && samples as usize <= MAX_SAMPLES);
        let is_linear =
            |numeric| numeric == Numeric::Unorm || numeric == Numeric::Srgb && mode == ResolveMode::AverageEncoded;
        let has_linear_bytes = format.channels().iter().flatten().all(|it| it.bits == 8 && is_linear(it.numeric));
        let method = match mode {
            ResolveMode::SampleZero => Method::First,
            ResolveMode::Min => Method::Least,
            ResolveMode::Max => Method::Greatest,
            _ if format.is_integer() => Method::First,
            _ if has_linear_bytes => Method::MeanOfBytes,
            _ => Method::MeanOfChannels,
        };
        Self { codec: Codec::new(format), method, samples: samples as usize }
    }

    /// Whether the result is always the first sample, so that a copy will do.
    pub fn takes_first_sample(&self) -> bool {
        self.method == Method::First
    }

    /// The words of eight resolved texels, which must be of the resolver's format and sample count.
    ///
    /// A texel whose samples are all the same keeps their bits, whatever its neighbours hold.
    #[inline(always)]
    pub fn resolve<S: Simd>(&self, texels: impl Samples<S>) -> [I32x8<S>; 4] {
        let first = texels.words(0);
        if self.method == Method::First {
            return first;
        }
        let mut same = Mask8::<S>::ALL;
        for sample in 1..self.samples {
            let words = texels.words(sample);
            each!(word in 4 => same &= words[word].eq(first[word]));
        }
        // Most pixels lie inside one primitive.
        if same.all() {
            return first;
        }
        let only_word = match self.method {
            Method::MeanOfChannels => {
                let mean = self.mean_of_channels(texels);
                return each!(word in 4 => same.select_int(first[word], mean[word]));
            }
            Method::MeanOfBytes => self.mean_of_bytes(texels),
            _ => self.extreme(texels),
        };
        [only_word, I32x8::ZERO, I32x8::ZERO, I32x8::ZERO]
    }

    /// The mean of each byte of a one-word texel. Halves round up.
    #[inline(always)]
    fn mean_of_bytes<S: Simd>(&self, texels: impl Samples<S>) -> I32x8<S> {
        // Every other byte is summed in a word of its own, where each has sixteen bits of room.
        const EVEN: i32 = 0x00ff_00ff;
        let mut even = I32x8::<S>::splat(self.samples as i32 / 2 * 0x1_0001);
        let mut odd = even;
        for sample in 0..self.samples {
            let word = texels.word(sample, 0);
            even += word & EVEN;
            odd += word >> 8 & EVEN;
        }
        let shift = self.samples.trailing_zeros();
        even >> shift & EVEN | (odd >> shift & EVEN) << 8
    }

    /// The mean of the decoded channels, encoded again.
    #[inline(always)]
    fn mean_of_channels<S: Simd>(&self, texels: impl Samples<S>) -> [I32x8<S>; 4] {
        // Each sample is scaled before it is added, so that a sum of large floats stays finite.
        let share = 1.0 / self.samples as f32;
        let mut sums = [F32x8::<S>::ZERO; 4];
        for sample in (0..self.samples).rev() {
            let channels = self.codec.decode(texels.words(sample));
            each!(index in 4 => sums[index] += channels[index].bitcast() * share);
        }
        // Which payload a sum of NaNs has depends on the CPU.
        self.codec.encode(each!(index in 4 => sums[index].with_plain_nans().bitcast()))
    }

    /// The least or greatest depth or stencil value.
    #[inline(always)]
    fn extreme<S: Simd>(&self, texels: impl Samples<S>) -> I32x8<S> {
        let (is_float, bits) = match self.codec.info.channels[0] {
            Some(channel) => (channel.numeric == Numeric::Sfloat, channel.bits.min(32)),
            None => (false, 32),
        };
        // Fixed-point values are in the order of their codes. A 24-bit depth has an unused byte above them.
        let mask = (u32::MAX >> (32 - bits)) as i32;
        let mut best = texels.word(0, 0) & mask;
        for sample in 1..self.samples {
            let value = texels.word(sample, 0) & mask;
            let (low, high) = if self.method == Method::Least { (value, best) } else { (best, value) };
            let is_better = if is_float { low.bitcast().lt(high.bitcast()) } else { low.lt(high) };
            best = is_better.select_int(value, best);
        }
        best
    }

    /// Resolves as many texels as `output` has room for, from one row for each sample.
    ///
    /// # Panics
    /// If a row is missing or shorter than `output`.
    pub fn resolve_row(&self, rows: &[&[u8]], output: &mut [u8]) {
        assert!(rows.len() == self.samples && rows.iter().all(|row| row.len() >= output.len()));
        // Where bytes are averaged one by one, it does not matter how many of them a texel has.
        let codec = if self.method == Method::MeanOfBytes { Codec::new(Format::R8G8B8A8_UNORM) } else { self.codec };
        resolve_row(&codec, self.method, rows, output);
    }
}

/// Eight texels of each of some rows.
#[derive(Clone, Copy)]
struct Groups<'a> {
    /// Each has a whole [`Group`] from `start` on.
    rows: &'a [&'a [u8]],
    start: usize,
    texel_size: usize,
}

impl<S: Simd> Samples<S> for Groups<'_> {
    #[inline(always)]
    fn word_count(self) -> usize {
        self.texel_size.div_ceil(4)
    }

    #[inline(always)]
    fn word(self, sample: usize, word: usize) -> I32x8<S> {
        self.words(sample)[word]
    }

    #[inline(always)]
    fn words(self, sample: usize) -> [I32x8<S>; 4] {
        let group = self.rows[sample][self.start..].first_chunk().expect("the rows are long enough");
        let words = spread(group, self.texel_size);
        each!(word in 4 => if word < Samples::<S>::word_count(self) { words[word] } else { I32x8::ZERO })
    }
}

dispatch! {
    fn resolve_row<S>(codec: &Codec, method: Method, rows: &[&[u8]], output: &mut [u8]) {
        let input = (method, rows);
        specialised!(resolve_groups::<S>(codec, input, output));
    }
}

#[inline(always)]
fn resolve_groups<S: Simd>(codec: Codec, (method, rows): (Method, &[&[u8]]), output: &mut [u8]) {
    let (resolver, texel_size) = (Resolver { codec, method, samples: rows.len() }, codec.info.block_size as usize);
    let (step, length) = (LANES * texel_size, output.len());

    // A group reaches past its own texels, so the last few are resolved in copies that are padded with zeros.
    let tail = (length + 1).saturating_sub(size_of::<Group>()).next_multiple_of(step);
    let mut padded = [[0; 2 * size_of::<Group>()]; MAX_SAMPLES];
    for (padded, row) in padded.iter_mut().zip(rows) {
        padded[..length - tail].copy_from_slice(&row[tail..length]);
    }
    let padded = padded.each_ref().map(|row| &row[..]);
    let mut padded_output = [0; 2 * size_of::<Group>()];

    for (rows, output, end) in [(rows, &mut *output, tail), (&padded[..], &mut padded_output[..], length - tail)] {
        for start in (0..end).step_by(step) {
            let group = output[start..].first_chunk_mut().expect("there is room for a group");
            collect(resolver.resolve::<S>(Groups { rows, start, texel_size }), texel_size, group);
        }
    }
    output[tail..].copy_from_slice(&padded_output[..length - tail]);
}
