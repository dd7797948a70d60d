//! Where the fragments of a batch lie: their pixels, their size, and the sample that each shades.

use std::mem::offset_of;

use swrast_ir::{Builder, Memory, Type, Value};
use swrast_state::fragment::{FragmentArguments, QUAD_BYTES, QUAD_ROW_BYTES, Quad, TILE_SIZE};
use swrast_state::raster::{MAX_SAMPLES, ShadingRate};

use super::FragmentInfo;
use super::interpolation::{Point, Primitives};
use crate::quads::{QuadPair, per_pixel};

const _: () = assert!(offset_of!(Quad, offset) == 0 && offset_of!(Quad, sample) == 2, "both are read as one word");

/// Each lane's fragment.
#[derive(Clone, Copy)]
pub(super) struct Footprint {
    /// The column and row of its first pixel in the tile.
    pub(super) pixel: [Value; 2],
    /// The sample that is shaded, with sample shading.
    pub(super) sample: Option<Value>,
    /// The binary logarithms of its width and height, if it may be coarse.
    shifts: Option<[Value; 2]>,
    /// [`Quad::sample`].
    extras: Value,
}

impl Footprint {
    pub(super) fn new(b: &Builder, pair: &QuadPair, info: &FragmentInfo) -> Self {
        let word = pair.word(b, offset_of!(Quad, offset));
        let extras = b.lshr(word, 16);
        let shifts = info.coarse.then(|| ShadingRate::BITS.map(|at| b.and(b.lshr(extras, Quad::RATE + at), 1)));
        let pixel = [(QUAD_BYTES, 0), (QUAD_ROW_BYTES, 1)].map(|(pitch, axis)| {
            let even = b.and(b.lshr(word, pitch.ilog2() - 1), TILE_SIZE - 2);
            let step = per_pixel(b, Type::I32, |pixel| pixel >> axis & 1);
            b.or(even, shifts.map_or(step, |shifts| b.iadd(step, b.and(step, shifts[axis]))))
        });
        let sample = info.per_sample.then(|| if info.fully_covered { b.and(extras, MAX_SAMPLES - 1) } else { extras });
        Self { pixel, sample, shifts, extras }
    }

    /// `ShadingRateKHR`.
    pub(super) fn rate(&self, b: &Builder) -> Value {
        self.shifts.map_or(b.u32(0), |_| b.lshr(self.extras, Quad::RATE))
    }

    /// `FullyCoveredEXT`.
    pub(super) fn is_fully_covered(&self, b: &Builder) -> Value {
        b.ine(b.and(self.extras, per_pixel(b, Type::I32, |pixel| 1 << (Quad::FULLY_COVERED + pixel))), 0)
    }

    /// From the centre of the first pixel to that of the fragment, if they may differ.
    fn center(&self, b: &Builder) -> Option<[Value; 2]> {
        Some(self.shifts?.map(|shift| b.fmul(b.signed_to_float(shift, Type::F32), 0.5)))
    }

    /// From the centre of the first pixel to the point that is shaded, if they may differ.
    pub(super) fn shaded_offset(&self, b: &Builder) -> Option<[Value; 2]> {
        self.sample.map(|sample| sample_offset(b, sample)).or_else(|| self.center(b))
    }

    /// Where inputs are evaluated, unless they ask for somewhere else.
    pub(super) fn shaded_point(&self, b: &Builder, primitives: &Primitives) -> Point {
        primitives.at(b, self.pixel, self.shaded_offset(b))
    }

    /// The point at an offset from the centre of the fragment.
    pub(super) fn at_offset(&self, b: &Builder, primitives: &Primitives, offset: [Value; 2]) -> Point {
        let moved = self.center(b).map_or(offset, |center| [0, 1].map(|axis| b.fadd(center[axis], offset[axis])));
        primitives.at(b, self.pixel, Some(moved))
    }

    /// The point of a sample. Those of a coarse fragment are numbered as in its coverage mask, from its last pixel on.
    pub(super) fn at_sample(&self, b: &Builder, primitives: &Primitives, index: Value) -> Point {
        let Some([across, down]) = self.shifts else {
            return primitives.at(b, self.pixel, Some(sample_offset(b, index)));
        };
        let samples = b.field(Type::I32, b.param(2), offset_of!(FragmentArguments, samples));
        let number = b.not(b.lshr(index, b.lowest_bit(samples)));
        let steps = [b.and(number, across), b.and(b.lshr(number, across), down)];
        let pixel = [0, 1].map(|axis| b.iadd(self.pixel[axis], steps[axis]));
        primitives.at(b, pixel, Some(sample_offset(b, b.and(index, b.isub(samples, 1)))))
    }
}

/// A sample's offset from the pixel centre. Any index is harmless.
fn sample_offset(b: &Builder, sample: Value) -> [Value; 2] {
    let index = b.and(sample, MAX_SAMPLES - 1);
    let offsets = |axis| b.load_row(Type::F32, b.param(2), sample_offsets(axis) as u32, Memory::Constant);
    [0, 1].map(|axis| b.shuffle(offsets(axis), index))
}

/// Where the arguments keep one coordinate of every sample's offset.
pub(super) fn sample_offsets(axis: usize) -> usize {
    offset_of!(FragmentArguments, sample_offsets) + axis * size_of::<[f32; MAX_SAMPLES]>()
}
