//! Combines the samples of each texel into one.

use swrast_format::{Format, Numeric};
use swrast_image::{Codec, Surface, Texels};
use swrast_simd::{LANES, dispatch};

use crate::copy::copy_blocks;
use crate::region::{Place, for_each_band, row, row_mut};

/// What a mean that is NaN becomes, whichever payload the CPU gave it.
const CANONICAL_NAN: u32 = 0x7fc0_0000;

/// How samples are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolve {
    /// The first is taken.
    SampleZero,
    /// Their mean, in linear light for sRGB formats. Integer formats take the first.
    Average,
    /// The mean of the stored values, even for sRGB formats.
    AverageEncoded,
    /// The least, for depth and stencil.
    Min,
    /// The greatest, for depth and stencil.
    Max,
}

/// Whether each byte of a texel is a channel that can be averaged as it is stored.
pub(crate) fn has_linear_bytes(format: Format) -> bool {
    format.channels().iter().flatten().all(|channel| channel.bits == 8 && channel.numeric == Numeric::Unorm)
}

/// Resolves a region of this width, height and slice count.
///
/// # Safety
/// See the [crate's contract](crate#safety).
pub unsafe fn resolve(source: &Place, target: &Place, extent: [u32; 3], mode: Resolve) {
    let source = source.region(extent);
    let target = target.region([source.width, source.height, source.slices]);
    let source = Surface { width: target.width, ..source };
    let (format, averaging) = (source.format, matches!(mode, Resolve::Average | Resolve::AverageEncoded));
    if mode == Resolve::SampleZero || averaging && format.is_integer() {
        // SAFETY: the caller's contract.
        return unsafe { copy_blocks(&source, &target) };
    }
    let by_bytes = averaging && has_linear_bytes(format) || mode == Resolve::AverageEncoded && format.is_srgb();
    for_each_band(&target, source.samples as usize, &|slice, rows| {
        let (mut sums, mut texels) = (Vec::new(), [Vec::new(), Vec::new()]);
        for y in rows {
            // SAFETY: the caller's contract, and each row belongs to one band.
            let (samples, output): (Vec<_>, _) = unsafe {
                (
                    (0..source.samples).map(|sample| row(&source, y, slice, sample)).collect(),
                    row_mut(&target, y, slice, 0),
                )
            };
            if by_bytes {
                sums.resize(output.len(), 0);
                average_bytes(&samples, &mut sums, output);
            } else {
                texels
                    .iter_mut()
                    .for_each(|row| row.resize((target.width as usize).div_ceil(LANES), Texels::default()));
                let [result, next] = &mut texels;
                combine_texels(format, mode, &samples, result, next);
                Codec::new(target.format).encode_row(result, output);
            }
        }
    });
}

dispatch! {
    /// The number of samples is a power of two.
    fn average_bytes<_A>(samples: &[&[u8]], sums: &mut [u16], output: &mut [u8]) {
        sums.fill(samples.len() as u16 / 2);
        for &sample in samples {
            for (sum, &value) in sums.iter_mut().zip(sample) {
                *sum += u16::from(value);
            }
        }
        let shift = samples.len().ilog2();
        for (output, sum) in output.iter_mut().zip(sums) {
            *output = (*sum >> shift) as u8;
        }
    }
}

fn combine_texels(format: Format, mode: Resolve, samples: &[&[u8]], result: &mut [Texels], next: &mut [Texels]) {
    let codec = Codec::new(format);
    codec.decode_row(samples[0], result);
    for sample in &samples[1..] {
        codec.decode_row(sample, next);
        match mode {
            Resolve::Min if format.is_integer() => merge(result, next, u32::min),
            Resolve::Max if format.is_integer() => merge(result, next, u32::max),
            Resolve::Min => merge(result, next, f32::min),
            Resolve::Max => merge(result, next, f32::max),
            _ => merge(result, next, |sum: f32, value| sum + value),
        }
    }
    if !matches!(mode, Resolve::Min | Resolve::Max) {
        merge(result, next, |sum: f32, _| sum / samples.len() as f32);
        merge(result, next, |mean: u32, _| if mean << 1 > f32::INFINITY.to_bits() << 1 { CANONICAL_NAN } else { mean });
    }
}

fn merge<T: bytemuck::Pod>(result: &mut [Texels], next: &[Texels], combine: impl Fn(T, T) -> T) {
    for (result, &next) in bytemuck::cast_slice_mut(result).iter_mut().zip(bytemuck::cast_slice(next)) {
        *result = combine(*result, next);
    }
}
