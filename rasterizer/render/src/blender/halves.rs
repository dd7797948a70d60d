//! Writes and blends four half floats with no compiled routine.
//!
//! A plane holds two channels of each pixel, so one quad of it converts to one vector. The sources are interleaved to
//! match, which the IR cannot express. It gives the bits of the routine that `swrast_stages::blend` would build.

use swrast_format::Format;
use swrast_simd::{F32x8, I32x8, Simd, dispatch, each};
use swrast_state::blend::{Blend, BlendFactor, BlendKey, BlendOp, Equation};
use swrast_state::fragment::{BlendArguments, Quad, ROW_BYTES};

use super::access::Target;

const PLANES: u32 = 2;
const ALPHA: usize = 3;

/// For each plane and each quad of a batch, two channels of its four pixels.
type Interleaved<S> = [[F32x8<S>; 2]; 2];

/// The state of an RGBA16F attachment whose channels are all overwritten, or all blended by the source's alpha.
#[derive(Clone, Copy)]
pub(crate) struct HalfWriter {
    /// The factors of the source and the destination, for colour and for alpha.
    factors: Option<[[Factor; 2]; 2]>,
}

/// A factor of the form `slope * alpha + constant`.
#[derive(Clone, Copy)]
struct Factor {
    /// The bits of alpha that count. A slope of zero would make a NaN of an infinite one.
    mask: i32,
    slope: f32,
    constant: f32,
}

impl Factor {
    /// Zero is not among them, for it must also drop an infinite operand.
    fn new(factor: BlendFactor) -> Option<Self> {
        match factor {
            BlendFactor::One => Some(Self { mask: 0, slope: 0.0, constant: 1.0 }),
            BlendFactor::SrcAlpha => Some(Self { mask: !0, slope: 1.0, constant: -0.0 }),
            BlendFactor::OneMinusSrcAlpha => Some(Self { mask: !0, slope: -1.0, constant: 1.0 }),
            _ => None,
        }
    }

    fn of(Equation { src, dst, op }: Equation) -> Option<[Self; 2]> {
        (op == BlendOp::Add).then_some([Self::new(src)?, Self::new(dst)?])
    }

    #[inline(always)]
    fn at<S: Simd>(self, alpha: F32x8<S>) -> F32x8<S> {
        (alpha.bitcast() & self.mask).bitcast().mul_add(F32x8::splat(self.slope), F32x8::splat(self.constant))
    }
}

impl HalfWriter {
    /// The writer for a simplified key, if it is of this kind.
    pub(super) fn new(key: &BlendKey) -> Option<Self> {
        let factors = match key.blend {
            Blend::Replace => None,
            Blend::Factors { color, alpha } => Some([Factor::of(color)?, Factor::of(alpha)?]),
            _ => return None,
        };
        let suits = key.format == Format::R16G16B16A16_SFLOAT && key.write_mask == 0b1111 && !key.alpha_to_one;
        suits.then_some(Self { factors })
    }

    /// Does what a blend routine does.
    ///
    /// # Safety
    /// The arguments must describe the sources of these quads, and resident planes that no other thread uses.
    pub(crate) unsafe fn write(&self, arguments: &BlendArguments, quads: &[Quad]) {
        // SAFETY: it has this function's contract.
        unsafe { write(self.factors, *arguments, quads.as_chunks().0) }
    }
}

dispatch! {
    /// # Safety
    /// As for [`HalfWriter::write`].
    unsafe fn write<S>(factors: Option<[[Factor; 2]; 2]>, arguments: BlendArguments, batches: &[[Quad; 2]]) {
        // The loops are much shorter where the compiler knows that there is one sample.
        let single = BlendArguments { samples: 1, ..arguments };
        // SAFETY: both functions have this one's contract.
        unsafe {
            match (factors, arguments.samples) {
                (None, 1) => replace::<S>(single, batches),
                (None, _) => replace::<S>(arguments, batches),
                (Some(factors), 1) => blend::<S>(factors, single, batches),
                (Some(factors), _) => blend::<S>(factors, arguments, batches),
            }
        }
    }
}

/// # Safety
/// As for [`HalfWriter::write`].
#[inline(always)]
unsafe fn replace<S: Simd>(arguments: BlendArguments, batches: &[[Quad; 2]]) {
    for (batch, pair) in batches.iter().enumerate() {
        // SAFETY: it is a batch of the arguments.
        let source = interleave(unsafe { load_source::<S>(&arguments, batch) });
        let texels = each!(plane in 2 => narrow(source[plane]));
        for sample in 0..arguments.samples {
            // SAFETY: the planes are resident and this thread's own, and have each of these samples.
            let targets = unsafe { targets(&arguments, pair, sample) };
            each!(plane in 2 => targets[plane].store(texels[plane], !0));
        }
    }
}

/// # Safety
/// As for [`HalfWriter::write`].
#[inline(always)]
unsafe fn blend<S: Simd>([color, alpha]: [[Factor; 2]; 2], arguments: BlendArguments, batches: &[[Quad; 2]]) {
    for (batch, pair) in batches.iter().enumerate() {
        // SAFETY: it is a batch of the arguments.
        let source = unsafe { load_source::<S>(&arguments, batch) };
        // What the source adds, and the share of the destination that is kept, are the same for every sample.
        let factors = [color, color, color, alpha];
        let added = interleave(each!(channel in 4 => source[channel] * factors[channel][0].at(source[ALPHA])));
        let kept = interleave(each!(channel in 4 => factors[channel][1].at(source[ALPHA])));
        for sample in 0..arguments.samples {
            // SAFETY: the planes are resident and this thread's own, and have each of these samples.
            let targets = unsafe { targets(&arguments, pair, sample) };
            let mut sums = each!(plane in 2 => each!(quad in 2 => {
                F32x8::from_halves(targets[plane].load_quad(quad)).mul_add(kept[plane][quad], added[plane][quad])
            }));
            let total = (sums[0][0] + sums[0][1]) + (sums[1][0] + sums[1][1]);
            if total.ne(total).any() {
                std::hint::cold_path();
                sums = each!(plane in 2 => each!(quad in 2 => sums[plane][quad].with_plain_nans()));
            }
            each!(plane in 2 => targets[plane].store(narrow(sums[plane]), !0));
        }
    }
}

/// # Safety
/// The fragment routine has left the four rows of this batch at the arguments' first source.
#[inline(always)]
unsafe fn load_source<S: Simd>(arguments: &BlendArguments, batch: usize) -> [F32x8<S>; 4] {
    let rows = arguments.sources[0] + batch * arguments.stride as usize;
    // SAFETY: it is one of those rows.
    each!(channel in 4 => unsafe { F32x8::load((rows + channel * ROW_BYTES as usize) as *const u8) })
}

/// # Safety
/// As for [`Target::new`].
#[inline(always)]
unsafe fn targets(arguments: &BlendArguments, pair: &[Quad; 2], sample: u32) -> [Target; 2] {
    // SAFETY: each sample has so many planes.
    each!(plane in 2 => unsafe { Target::in_plane(arguments, pair, sample, sample * PLANES + plane as u32) })
}

#[inline(always)]
fn interleave<S: Simd>(color: [F32x8<S>; 4]) -> Interleaved<S> {
    each!(plane in 2 => {
        let (first, second) = (color[2 * plane].bitcast(), color[2 * plane + 1].bitcast());
        let (top, bottom) = (first.interleave_low(second), first.interleave_high(second));
        [top.low_halves(bottom).bitcast(), top.high_halves(bottom).bitcast()]
    })
}

/// The words of one plane of a batch.
#[inline(always)]
fn narrow<S: Simd>(quads: [F32x8<S>; 2]) -> I32x8<S> {
    let [low, high] = each!(quad in 2 => quads[quad].to_halves());
    // SAFETY: eight halves fill half a vector.
    unsafe { I32x8::load_halves(&low, &high) }
}
