//! Writes and blends four 8-bit UNORM or sRGB channels with no compiled routine, using saturating packs that the IR lacks.
//!
//! It gives the bits of the routine that `swrast_stages::blend` would build for the same key.

use swrast_format::Numeric;
use swrast_simd::{F32x8, I32x8, Simd, dispatch, each};
use swrast_state::blend::{Blend, BlendKey};
use swrast_state::fragment::{BlendArguments, Quad, ROW_BYTES};

use super::access::{Bytes, Target};
use super::factor::Sum;
use super::srgb;

/// The code of one.
const LARGEST: f32 = u8::MAX as f32;

/// The state of an attachment whose last byte is alpha, and which is overwritten or blended by a [`Sum`].
#[derive(Clone, Copy)]
pub(crate) struct ByteWriter {
    bytes: Bytes,
    /// The equations of colour and of alpha. They work in units of codes, unless the channel is sRGB.
    sums: Option<[Sum; 2]>,
    srgb: bool,
}

impl ByteWriter {
    /// The writer for a simplified key, if it is of this kind.
    pub(super) fn new(key: &BlendKey) -> Option<Self> {
        let mut bytes = Bytes { rows: [0; 4], written: 0 };
        for (index, channel) in key.format.channels().iter().enumerate() {
            let channel = channel
                .filter(|channel| channel.bits == 8 && matches!(channel.numeric, Numeric::Unorm | Numeric::Srgb))?;
            *bytes.rows.get_mut(channel.offset as usize / 8)? = index * ROW_BYTES as usize;
            bytes.written |= (i32::from(key.write_mask >> index & 1) * 0xff) << channel.offset;
        }
        let srgb = key.format.is_srgb();
        let sums = match key.blend {
            Blend::Replace => None,
            Blend::Factors { color, alpha } => {
                Some([Sum::new(color, if srgb { 1.0 } else { LARGEST })?, Sum::new(alpha, LARGEST)?])
            }
            _ => return None,
        };
        // A compiled routine does other factors as fast, unless it has to look up sRGB values.
        let gains = srgb || sums.iter().flatten().all(Sum::follows_source_alpha);
        let ends_in_alpha = bytes.rows[3] == 3 * ROW_BYTES as usize;
        (gains && ends_in_alpha && !key.alpha_to_one).then_some(Self { bytes, sums, srgb })
    }

    /// Does what a blend routine does.
    ///
    /// # Safety
    /// The arguments must describe the sources of these quads, and resident planes that no other thread uses.
    pub(crate) unsafe fn write(&self, arguments: &BlendArguments, quads: &[Quad]) {
        let batches = quads.as_chunks().0;
        // SAFETY: both functions have this one's contract.
        unsafe {
            if self.srgb {
                srgb::write(self.bytes, self.sums, *arguments, batches);
            } else {
                write(self.bytes, self.sums, *arguments, batches);
            }
        }
    }
}

dispatch! {
    /// # Safety
    /// As for [`ByteWriter::write`].
    unsafe fn write<S>(bytes: Bytes, sums: Option<[Sum; 2]>, arguments: BlendArguments, batches: &[[Quad; 2]]) {
        // The loops are much shorter where the compiler knows that there is one sample.
        let single = BlendArguments { samples: 1, ..arguments };
        // SAFETY: both functions have this one's contract.
        unsafe {
            match (sums, arguments.samples) {
                (None, 1) => replace::<S>(bytes, single, batches),
                (None, _) => replace::<S>(bytes, arguments, batches),
                (Some(sums), 1) => blend::<S>(bytes, sums, single, batches),
                (Some(sums), _) => blend::<S>(bytes, sums, arguments, batches),
            }
        }
    }
}

/// # Safety
/// As for [`ByteWriter::write`].
#[inline(always)]
unsafe fn replace<S: Simd>(bytes: Bytes, arguments: BlendArguments, batches: &[[Quad; 2]]) {
    let mut rows = arguments.sources[0] as *const u8;
    for pair in batches {
        // SAFETY: the fragment routine has left four rows here for each batch.
        let source = unsafe { bytes.load_source::<S>(rows) };
        rows = rows.wrapping_add(arguments.stride as usize);
        // Packing takes negative values and NaN to zero by itself, so only the top needs a limit.
        let texels = pack(each!(byte in 4 => F32x8::ONE.min(source[byte]) * LARGEST));
        for sample in 0..arguments.samples {
            // SAFETY: the planes are resident and this thread's own, and have each of these samples.
            unsafe { Target::new(&arguments, pair, sample) }.store(texels, bytes.written);
        }
    }
}

/// # Safety
/// As for [`ByteWriter::write`].
#[inline(always)]
unsafe fn blend<S: Simd>(bytes: Bytes, [color, alpha]: [Sum; 2], arguments: BlendArguments, batches: &[[Quad; 2]]) {
    let mut rows = arguments.sources[0] as *const u8;
    for pair in batches {
        // SAFETY: the fragment routine has left four rows here for each batch.
        let source = unsafe { bytes.load_source::<S>(rows) };
        rows = rows.wrapping_add(arguments.stride as usize);
        // The specification clamps the source to the range of a fixed-point attachment before it blends.
        let source = each!(byte in 4 => source[byte].clamp(F32x8::ZERO, F32x8::ONE));
        // What the source adds, and the share of the destination that is kept, are the same for every sample.
        let sums = [color, color, color, alpha];
        let added = each!(byte in 4 => source[byte] * sums[byte].source.at(source[3]));
        let kept = each!(byte in 4 => sums[byte].destination.at(source[3]));
        for sample in 0..arguments.samples {
            // SAFETY: the planes are resident and this thread's own, and have each of these samples.
            let target = unsafe { Target::new(&arguments, pair, sample) };
            let texels = target.load::<S>();
            let old = each!(byte in 4 => (texels.shr_logical(8 * byte as u32) & 0xff).to_float());
            target.store(pack(each!(byte in 4 => old[byte].mul_add(kept[byte], added[byte]))), bytes.written);
        }
    }
}

/// The texels whose bytes are nearest to these values.
#[inline(always)]
fn pack<S: Simd>(codes: [F32x8<S>; 4]) -> I32x8<S> {
    I32x8::pack_bytes(each!(byte in 4 => codes[byte].round_int()))
}
