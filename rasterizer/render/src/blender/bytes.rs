//! Writes and blends four 8-bit UNORM or sRGB channels with no compiled routine, using saturating packs that the IR lacks.

use swrast_format::Numeric;
use swrast_simd::{F32x8, I32x8, Mask8, Simd, dispatch};
use swrast_state::blend::{Blend, BlendFactor, BlendKey, BlendOp, Equation};
use swrast_state::fragment::{BlendArguments, PLANE_BYTES, Quad, ROW_BYTES};

use super::srgb;

const LARGEST: f32 = u8::MAX as f32;

/// A blend factor of the form `slope * source alpha + constant`.
#[derive(Clone, Copy)]
struct Factor {
    slope: f32,
    constant: f32,
}

/// The state of an attachment whose last byte is alpha, and whose factors depend on the source alpha alone.
#[derive(Clone, Copy)]
pub(crate) struct ByteWriter {
    /// The offset of the source row for each byte of a texel.
    rows: [usize; 4],
    /// The bits of a texel that the write mask lets change.
    written: i32,
    /// The source and destination factors for colour, and for alpha. The source's include the scale to bytes,
    /// unless the channel is sRGB.
    factors: Option<[[Factor; 2]; 2]>,
    srgb: bool,
}

impl Factor {
    fn new(factor: BlendFactor, scale: f32) -> Option<Self> {
        let (slope, constant) = match factor {
            BlendFactor::Zero => (0.0, 0.0),
            BlendFactor::One => (0.0, scale),
            BlendFactor::SrcAlpha => (scale, 0.0),
            BlendFactor::OneMinusSrcAlpha => (-scale, scale),
            _ => return None,
        };
        Some(Self { slope, constant })
    }

    #[inline(always)]
    fn at<S: Simd>(self, alpha: F32x8<S>) -> F32x8<S> {
        alpha.mul_add(F32x8::splat(self.slope), F32x8::splat(self.constant))
    }
}

impl ByteWriter {
    /// The writer for a simplified key, if it is of this kind.
    pub(super) fn new(key: &BlendKey) -> Option<Self> {
        let (mut rows, mut written) = ([0; 4], 0);
        for (index, channel) in key.format.channels().iter().enumerate() {
            let channel = channel
                .filter(|channel| channel.bits == 8 && matches!(channel.numeric, Numeric::Unorm | Numeric::Srgb))?;
            *rows.get_mut(channel.offset as usize / 8)? = index * ROW_BYTES as usize;
            written |= (i32::from(key.write_mask >> index & 1) * 0xff) << channel.offset;
        }
        let srgb = key.format.is_srgb();
        let sum = |Equation { src, dst, op }, scale| {
            Some([Factor::new(src, scale)?, Factor::new(dst, 1.0)?]).filter(|_| op == BlendOp::Add)
        };
        let factors = match key.blend {
            // Colours that are written once get the accurate conversion of the compiled routine.
            Blend::Replace if !srgb => None,
            Blend::Factors { color, alpha } => {
                Some([sum(color, if srgb { 1.0 } else { LARGEST })?, sum(alpha, LARGEST)?])
            }
            _ => return None,
        };
        (rows[3] == 3 * ROW_BYTES as usize && !key.alpha_to_one).then_some(Self { rows, written, factors, srgb })
    }

    /// Does what a blend routine does.
    ///
    /// # Safety
    /// The arguments must describe the sources of these quads, and resident planes.
    pub(crate) unsafe fn write(&self, arguments: &BlendArguments, quads: &[Quad]) {
        // SAFETY: the caller's contract.
        unsafe { write(*self, *arguments, quads) }
    }

    #[inline(always)]
    unsafe fn write_batches<S: Simd, const MULTI: bool, const SRGB: bool>(
        &self,
        factors: Option<[[Factor; 2]; 2]>,
        arguments: BlendArguments,
        quads: &[Quad],
    ) {
        let mut rows = arguments.sources[0] as *const u8;
        for pair in quads.as_chunks::<2>().0 {
            let mut source = [F32x8::<S>::ZERO; 4];
            for (value, row) in source.iter_mut().zip(self.rows) {
                // SAFETY: the contract of `write`.
                let loaded = unsafe { F32x8::load(rows.add(row)) };
                // Packing takes negative values and NaN to zero by itself.
                *value = if factors.is_some() { loaded.clamp(F32x8::ZERO, F32x8::ONE) } else { F32x8::ONE.min(loaded) };
            }
            rows = rows.wrapping_add(arguments.stride as usize);
            let Some([color, alpha]) = factors else {
                let [a, b, c, d] = source;
                let texels = pack([a * LARGEST, b * LARGEST, c * LARGEST, d * LARGEST]);
                for sample in 0..if MULTI { arguments.samples } else { 1 } {
                    // SAFETY: the contract of `write`.
                    unsafe { self.store(addresses(&arguments, pair, sample), pair, sample, texels) };
                }
                continue;
            };
            let (scale, kept) = (color[0].at(source[3]), color[1].at(source[3]));
            let added = [source[0] * scale, source[1] * scale, source[2] * scale, source[3] * alpha[0].at(source[3])];
            let kept = [kept, kept, kept, alpha[1].at(source[3])];
            for sample in 0..if MULTI { arguments.samples } else { 1 } {
                let places = addresses(&arguments, pair, sample);
                // SAFETY: the contract of `write`.
                let old = unsafe { I32x8::<S>::load_halves(places[0], places[1]) };
                let mut sums = added;
                for (byte, sum) in sums.iter_mut().enumerate() {
                    let old = (old.shr_logical(8 * byte as u32) & 0xff).to_float();
                    *sum = if SRGB && byte < 3 {
                        srgb::encode(srgb::decode(old).mul_add(kept[byte], *sum))
                    } else {
                        old.mul_add(kept[byte], *sum)
                    };
                }
                // SAFETY: the contract of `write`.
                unsafe { self.store(places, pair, sample, pack(sums)) };
            }
        }
    }

    /// Stores the covered pixels of one sample of two quads.
    #[inline(always)]
    unsafe fn store<S: Simd>(&self, [low, high]: [*mut u8; 2], pair: &[Quad; 2], sample: u32, texels: I32x8<S>) {
        let (first, second) = (pair[0].coverage >> (4 * sample) & 0xf, pair[1].coverage >> (4 * sample) & 0xf);
        // SAFETY: the contract of `write`.
        unsafe {
            if first & second == 0xf && self.written == -1 {
                return texels.store_halves(low, high);
            }
            let changed = Mask8::<S>::from_bits(first | second << 4).to_int() & self.written;
            let old = I32x8::load_halves(low, high);
            let mut merged = old ^ (old ^ texels) & changed;
            if low == high {
                let earlier = merged.low_halves(merged);
                merged = earlier ^ (earlier ^ texels) & changed;
            }
            merged.store_halves(low, high);
        }
    }
}

#[inline(always)]
fn addresses(arguments: &BlendArguments, pair: &[Quad; 2], sample: u32) -> [*mut u8; 2] {
    let plane = arguments.planes + (sample * PLANE_BYTES) as usize;
    [(plane + usize::from(pair[0].offset)) as *mut u8, (plane + usize::from(pair[1].offset)) as *mut u8]
}

#[inline(always)]
fn pack<S: Simd>([a, b, c, d]: [F32x8<S>; 4]) -> I32x8<S> {
    I32x8::pack_bytes([a.round_int(), b.round_int(), c.round_int(), d.round_int()])
}

dispatch! {
    unsafe fn write<S>(writer: ByteWriter, arguments: BlendArguments, quads: &[Quad]) {
        // SAFETY: the contract of `ByteWriter::write`.
        unsafe {
            match (writer.factors, arguments.samples) {
                (None, 1) => writer.write_batches::<S, false, false>(None, arguments, quads),
                (None, _) => writer.write_batches::<S, true, false>(None, arguments, quads),
                (Some(factors), 1) if writer.srgb => writer.write_batches::<S, false, true>(Some(factors), arguments, quads),
                (Some(factors), _) if writer.srgb => writer.write_batches::<S, true, true>(Some(factors), arguments, quads),
                (Some(factors), 1) => writer.write_batches::<S, false, false>(Some(factors), arguments, quads),
                (Some(factors), _) => writer.write_batches::<S, true, false>(Some(factors), arguments, quads),
            }
        }
    }
}
