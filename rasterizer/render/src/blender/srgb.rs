//! The loop of a [`ByteWriter`](super::bytes::ByteWriter) for sRGB attachments.
//!
//! Decoding and encoding are look-ups, and the second depends on the first. Done batch by batch, the CPU would spend
//! much of its time waiting along that chain. So the linear results of several batches are [`Staged`] first, and then
//! encoded and stored in their order. A batch that may read what an earlier one has staged ends such a run.

use std::mem::MaybeUninit;

use swrast_image::decode_unorm;
use swrast_image::srgb::Staged;
use swrast_simd::{F32x8, I32x8, Simd, dispatch, each};
use swrast_state::fragment::{BlendArguments, QUAD_BYTES, Quad};
use swrast_state::raster::MAX_SAMPLES;

use super::access::{Bytes, Target};
use super::factor::{Factor, Sum};

/// The most results that wait to be stored.
const RUN: usize = 2 * MAX_SAMPLES;
const ALPHA: usize = 3;

/// Eight texels whose colours are still linear.
#[derive(Clone, Copy)]
struct Unencoded<S: Simd> {
    colors: [Staged; 3],
    /// The codes of alpha, which packing will saturate.
    alpha: I32x8<S>,
}

impl<S: Simd> Unencoded<S> {
    #[inline(always)]
    fn encode(&self) -> I32x8<S> {
        let [first, second, third] = each!(byte in 3 => self.colors[byte].encode());
        I32x8::pack_bytes([first, second, third, self.alpha])
    }
}

/// A short list. Clearing its room would cost as much as a batch does.
struct Run<T: Copy> {
    /// The first `length` are initialised.
    items: [MaybeUninit<T>; RUN],
    length: usize,
}

impl<T: Copy> Run<T> {
    const EMPTY: Self = Self { items: [MaybeUninit::uninit(); RUN], length: 0 };

    #[inline(always)]
    fn push(&mut self, item: T) {
        self.items[self.length].write(item);
        self.length += 1;
    }

    /// Empties the list, and gives what it held.
    #[inline(always)]
    fn take(&mut self) -> &[T] {
        // SAFETY: `push` has written every item below the length.
        unsafe { self.items[..std::mem::take(&mut self.length)].assume_init_ref() }
    }
}

dispatch! {
    /// # Safety
    /// The arguments must describe the sources of these batches, and resident planes that no other thread uses.
    pub(super) unsafe fn write<S>(bytes: Bytes, sums: Option<[Sum; 2]>, arguments: BlendArguments, batches: &[[Quad; 2]]) {
        // The loop is shorter where the compiler knows that there is one sample, and what the factors depend on.
        let single = BlendArguments { samples: 1, ..arguments };
        // SAFETY: both functions have this one's contract.
        unsafe {
            match sums {
                None => replace::<S>(bytes, arguments, batches),
                Some(sums) if !sums.iter().all(Sum::follows_source_alpha) => blend::<S, false>(bytes, sums, arguments, batches),
                Some(sums) if arguments.samples == 1 => blend::<S, true>(bytes, sums, single, batches),
                Some(sums) => blend::<S, true>(bytes, sums, arguments, batches),
            }
        }
    }
}

/// # Safety
/// As for [`write`].
#[inline(always)]
unsafe fn replace<S: Simd>(bytes: Bytes, arguments: BlendArguments, batches: &[[Quad; 2]]) {
    let (mut rows, mut run) = (arguments.sources[0] as *const u8, Run::<Unencoded<S>>::EMPTY);
    for batches in batches.chunks(RUN) {
        for _ in batches {
            // SAFETY: the fragment routine has left four rows here for each batch.
            let source = unsafe { bytes.load_source::<S>(rows) };
            rows = rows.wrapping_add(arguments.stride as usize);
            // Packing takes a negative alpha and NaN to zero by itself, so only the top needs a limit.
            let alpha = (F32x8::ONE.min(source[ALPHA]) * f32::from(u8::MAX)).round_int();
            run.push(Unencoded { colors: each!(byte in 3 => Staged::new(source[byte])), alpha });
        }
        for (pair, texels) in batches.iter().zip(run.take()) {
            let texels = texels.encode();
            for sample in 0..arguments.samples {
                // SAFETY: the planes are resident and this thread's own, and have each of these samples.
                unsafe { Target::new(&arguments, pair, sample) }.store(texels, bytes.written);
            }
        }
    }
}

/// `BY_SOURCE_ALPHA` says that no factor has another operand.
///
/// # Safety
/// As for [`write`].
#[inline(always)]
unsafe fn blend<S: Simd, const BY_SOURCE_ALPHA: bool>(
    bytes: Bytes,
    sums: [Sum; 2],
    arguments: BlendArguments,
    mut batches: &[[Quad; 2]],
) {
    let (mut rows, mut run) = (arguments.sources[0] as *const u8, Run::<(Target, Unencoded<S>)>::EMPTY);
    // A batch's samples always fit in an empty run, so each run takes one batch at least.
    assert!(arguments.samples as usize <= RUN);
    while !batches.is_empty() {
        let mut staged_quads = 0;
        while let [pair, rest @ ..] = batches {
            let quads = mark(&pair[0]) | mark(&pair[1]);
            if staged_quads & quads != 0 || run.length + arguments.samples as usize > RUN {
                break;
            }
            (batches, staged_quads) = (rest, staged_quads | quads);
            // SAFETY: the fragment routine has left four rows here for each batch.
            let source = unsafe { bytes.load_source::<S>(rows) };
            rows = rows.wrapping_add(arguments.stride as usize);
            // The specification clamps the source to the range of a fixed-point attachment before it blends.
            let source = each!(byte in 4 => source[byte].clamp(F32x8::ZERO, F32x8::ONE));
            for sample in 0..arguments.samples {
                // SAFETY: the planes are resident and this thread's own, and have each of these samples.
                let target = unsafe { Target::new(&arguments, pair, sample) };
                if arguments.samples == 1 || target.covered != 0 {
                    run.push((target, combine::<S, BY_SOURCE_ALPHA>(sums, source, &target)));
                }
            }
        }
        for (target, texels) in run.take() {
            target.store(texels.encode(), bytes.written);
        }
    }
}

/// A bit that stands for a quad's place. Quads that are two rows apart share one, which only ends a run early.
#[inline(always)]
fn mark(quad: &Quad) -> u64 {
    1 << (u32::from(quad.offset) / QUAD_BYTES % u64::BITS)
}

/// Blends a source with the texels that a target holds.
#[inline(always)]
fn combine<S: Simd, const BY_SOURCE_ALPHA: bool>(
    [color, alpha]: [Sum; 2],
    source: [F32x8<S>; 4],
    target: &Target,
) -> Unencoded<S> {
    let texels = target.load::<S>();
    let [first, second, third] = target.load_linear();
    let operands = Operands { source, destination: [first, second, third, decode_unorm(texels, 24, 8)] };
    // Alpha is blended in units of its codes.
    let old = [first, second, third, texels.shr_logical(24).to_float()];
    let results = each!(byte in 4 => {
        let sum = if byte == ALPHA { alpha } else { color };
        let added = source[byte] * operands.factor::<BY_SOURCE_ALPHA>(sum.source, byte);
        old[byte].mul_add(operands.factor::<BY_SOURCE_ALPHA>(sum.destination, byte), added)
    });
    Unencoded { colors: each!(byte in 3 => Staged::new(results[byte])), alpha: results[ALPHA].round_int() }
}

/// The linear values that factors depend on, by byte.
struct Operands<S: Simd> {
    source: [F32x8<S>; 4],
    destination: [F32x8<S>; 4],
}

impl<S: Simd> Operands<S> {
    #[inline(always)]
    fn factor<const BY_SOURCE_ALPHA: bool>(&self, factor: Factor, byte: usize) -> F32x8<S> {
        // Picking from a list takes no branch. It is in the order of `Operand`.
        let operands = [self.source[ALPHA], self.source[byte], self.destination[ALPHA], self.destination[byte]];
        factor.at(operands[if BY_SOURCE_ALPHA { 0 } else { factor.operand as usize }])
    }
}
