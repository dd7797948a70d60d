//! What happens to fragments between their shader and blending: line antialiasing, the shader's sample mask, alpha to
//! coverage and the late tests.
//!
//! The steps run in that order, on one batch of two quads at a time. The quads may be of different primitives, so
//! whatever belongs to a primitive is loaded for each half of the lanes. Coverage travels as one 64-bit word with a quad
//! in each half, in which each sample has four bits: one for each pixel.

use std::mem::offset_of;
use std::ptr;

use swrast_simd::{F32x8, I32x8, Mask8, Simd, dispatch, each};
use swrast_stages::fragment::FragmentInfo;
use swrast_state::fragment::{Coverage, Linear, PLANE_BYTES, Primitive, Quad, ROW_BYTES};

use super::depth_stencil::{DepthTest, Sample, StencilTest, TestPlanes};
use super::dither;
use super::interpolate::pixels;
use super::scan::spread;
use super::shade::Context;
use crate::plan::{PIXEL, Tests};

/// From a colour's first row to its alpha.
const ALPHA: u16 = 3 * ROW_BYTES as u16;
const DEPTH: usize = Linear::Depth as usize;

/// A shaded batch.
struct Batch<'b> {
    context: &'b Context<'b>,
    info: &'b FragmentInfo,
    extras: Extras,
    /// The context's primitives, of which each quad names one.
    records: *const Primitive,
    /// The address of its outputs.
    rows: *mut u8,
    quads: &'b [Quad; 2],
}

dispatch! {
    /// Narrows the coverage of shaded quads, and gives the number of samples that remain.
    ///
    /// # Safety
    /// `outputs` must hold the shader's results for the quads, which must lie in the tile and name the context's
    /// primitives. The planes that the plan uses must be resident.
    pub(super) unsafe fn finish<S>(context: &Context, info: &FragmentInfo, outputs: *mut u8, quads: &mut [Quad]) -> u64 {
        let (plan, late) = (context.plan, context.plan.late.unwrap_or_default());
        let extras = Extras {
            samples: plan.samples.count,
            smooth: plan.smooth,
            alpha_to_coverage: plan.render.raster.alpha_to_coverage,
            stencil_or_bounds: late.stencil.is_some() || late.bounds.is_some(),
            ranges_vary: plan.layout.viewport_index != 0 && plan.render.raster.depth_clamp,
        };
        // SAFETY: both arms ask for just what this function does, and the first has found that there are no extras.
        unsafe {
            match extras {
                Extras::NONE => finish_plainly::<S>(context, *info, outputs, quads),
                _ => finish_with::<S>(context, *info, extras, outputs, quads),
            }
        }
    }
}

/// What a draw needs besides discards and a depth test.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Extras {
    samples: u8,
    smooth: bool,
    alpha_to_coverage: bool,
    stencil_or_bounds: bool,
    /// Whether depth is clamped to a range that depends on the primitive.
    ranges_vary: bool,
}

impl Extras {
    const NONE: Self =
        Self { samples: 1, smooth: false, alpha_to_coverage: false, stencil_or_bounds: false, ranges_vary: false };
}

/// The depth test of a draw whose primitives all have one range.
#[inline(always)]
fn depth_test<S: Simd>(context: &Context, late: &Tests) -> DepthTest<S> {
    let format = context.framebuffer.depth_format.unwrap_or_default();
    let [low, high] = context.plan.depth_range(0, format.largest.is_none());
    DepthTest::new(late, format, [F32x8::splat(low), F32x8::splat(high)])
}

/// With one sample to a pixel, coverage can stay a mask of lanes throughout.
///
/// # Safety
/// As for [`finish`], and the draw has no [`Extras`].
#[inline(always)]
unsafe fn finish_plainly<S: Simd>(context: &Context, info: FragmentInfo, outputs: *mut u8, quads: &mut [Quad]) -> u64 {
    const GROUP: usize = 16;
    const COVERAGE: usize = offset_of!(Quad, coverage) / size_of::<u32>();
    let late = Tests { stencil: None, bounds: None, ..context.plan.late.unwrap_or_default() };
    let (test, planes) = (depth_test::<S>(context, &late), context.planes.depth_stencil());
    let (records, pixel_bits) = (context.primitives.records.as_ptr(), I32x8::from_array([1, 2, 4, 8, 1, 2, 4, 8]));
    let sample = each!(axis in 2 => context.plan.samples.offsets[axis][0]);
    let (stride, mut depths, mut passed) = (usize::from(info.outputs.stride), [F32x8::ZERO; GROUP], 0);
    for (number, group) in quads.as_chunks_mut::<2>().0.chunks_mut(GROUP).enumerate() {
        let rows = |index: usize| outputs.wrapping_add((number * GROUP + index) * stride);
        // With all the depths first, the CPU works on one batch's while it waits for another's.
        for (index, quads) in group.iter().enumerate().filter(|_| late.reads_depth()) {
            let batch = Batch { context, info: &info, extras: Extras::NONE, records, rows: rows(index), quads };
            // SAFETY: these rows are where the shader has written this pair's outputs.
            depths[index] = unsafe { batch.depth(sample) };
        }
        for (index, (pair, &depth)) in group.iter_mut().zip(&depths).enumerate() {
            let batch = Batch { context, info: &info, extras: Extras::NONE, records, rows: rows(index), quads: pair };
            // SAFETY: the same, and the offset is the one that the shader's info gives.
            let kept = unsafe { batch.row::<S>(info.outputs.mask) }.unwrap_or(I32x8::splat(1)) & 1;
            let covered = broadcast(I32x8::<S>::from_array(bytemuck::cast(*pair)), COVERAGE) & pixel_bits;
            let offsets = each!(quad in 2 => usize::from(pair[quad].offset));
            let sample = Sample { offsets, alive: covered.min(kept).gt(I32x8::ZERO), depth, reference: None };
            // SAFETY: the caller vouches for the quads and the planes, and batching has kept overlapping quads apart.
            let lanes = unsafe { sample.test(&late, &test, None, planes) }.bits();
            (pair[0].coverage, pair[1].coverage) = (lanes & 0xf, lanes >> 4);
            passed += u64::from(lanes.count_ones());
        }
    }
    passed
}

/// # Safety
/// As for [`finish`], and `extras` has no more samples than the plan.
#[inline(always)]
unsafe fn finish_with<S: Simd>(
    context: &Context,
    info: FragmentInfo,
    extras: Extras,
    outputs: *mut u8,
    quads: &mut [Quad],
) -> u64 {
    let (late, records) = (context.plan.late.unwrap_or_default(), context.primitives.records.as_ptr());
    let format = context.framebuffer.depth_format.unwrap_or_default();
    let mut tests = LateTests {
        state: late,
        depth: depth_test::<S>(context, &late),
        stencil: [StencilTest::new(&late, false), StencilTest::new(&late, true)],
        planes: context.planes.depth_stencil(),
    };
    let tested = late.reads_depth() || late.stencil.is_some();
    let mut passed = 0;
    for (index, pair) in quads.as_chunks_mut::<2>().0.iter_mut().enumerate() {
        let rows = outputs.wrapping_add(index * usize::from(info.outputs.stride));
        let batch = Batch { context, info: &info, extras, records, rows, quads: pair };
        // SAFETY: `rows` is where the shader has written this pair's outputs.
        let mut coverage = unsafe { batch.mask::<S>() };
        if tested && coverage != 0 {
            if extras.ranges_vary {
                let range = |primitive: &Primitive| {
                    context.plan.depth_range(primitive.viewport as usize, format.largest.is_none())
                };
                let [low, high] = batch.primitives().map(range);
                tests.depth = DepthTest::new(&late, format, [halves(low[0], high[0]), halves(low[1], high[1])]);
            }
            // SAFETY: the same, and the caller vouches for the quads and the planes.
            coverage = unsafe { batch.test(&tests, coverage) };
        }
        pair[0].coverage = coverage as Coverage;
        pair[1].coverage = (coverage >> 32) as Coverage;
        passed += u64::from(coverage.count_ones());
    }
    passed
}

/// A draw's late tests, ready for many batches.
struct LateTests<'t, S: Simd> {
    state: Tests<'t>,
    depth: DepthTest<S>,
    /// For the back and the front.
    stencil: [Option<StencilTest<S>>; 2],
    planes: TestPlanes,
}

/// One word of each half, in every lane of that half.
#[inline(always)]
fn broadcast<S: Simd>(words: I32x8<S>, word: usize) -> I32x8<S> {
    words.bitcast().quad_broadcast(word).bitcast()
}

#[inline(always)]
fn halves<S: Simd>(low: f32, high: f32) -> F32x8<S> {
    F32x8::from_array([low, low, low, low, high, high, high, high])
}

impl Batch<'_> {
    /// The coverage of both quads before the late tests, one in each half.
    ///
    /// # Safety
    /// `rows` holds the batch's outputs.
    #[inline(always)]
    unsafe fn mask<S: Simd>(&self) -> u64 {
        let (extras, outputs) = (self.extras, &self.info.outputs);
        let mut coverage = u64::from(self.quads[0].coverage) | u64::from(self.quads[1].coverage) << 32;
        // SAFETY: the caller vouches for the outputs, and each offset is one that the shader's info gives for them.
        unsafe {
            if extras.smooth {
                self.antialias::<S>();
            }
            let mut mask = self.row::<S>(outputs.mask);
            if let (true, Some(color)) = (extras.alpha_to_coverage, outputs.float_color(0)) {
                let alpha = F32x8::<S>::load(self.rows.add(usize::from(color + ALPHA)));
                let kept = dither::coverage(alpha, extras.samples, self.quads);
                mask = Some(kept & mask.unwrap_or(I32x8::splat(-1)));
            }
            if let Some(mask) = mask {
                let mut kept = 0;
                for sample in 0..u32::from(extras.samples) {
                    // Shifting a sample's bit into the sign collects it from all eight pixels at once.
                    kept |= spread((mask << (31 - sample)).sign_bits()) << (4 * sample);
                }
                coverage &= kept;
            }
        }
        coverage
    }

    /// One of the shader's outputs, if it has it.
    ///
    /// # Safety
    /// `rows` holds the batch's outputs, and the offset is that of one of them.
    #[inline(always)]
    unsafe fn row<S: Simd>(&self, offset: Option<u16>) -> Option<I32x8<S>> {
        // SAFETY: the caller vouches that a row of outputs lies at this offset.
        Some(unsafe { I32x8::load(self.rows.add(offset?.into())) })
    }

    #[inline(always)]
    fn primitive_index(&self, half: usize) -> usize {
        self.quads[half].primitive as usize / size_of::<Primitive>()
    }

    #[inline(always)]
    fn primitives(&self) -> [&Primitive; 2] {
        // SAFETY: a batch is made only of quads that name a record by its offset from there.
        each!(quad in 2 => unsafe { &*self.records.byte_add(self.quads[quad].primitive as usize) })
    }

    /// The depth of the sample that lies so far from each pixel's centre.
    ///
    /// # Safety
    /// `rows` holds the batch's outputs.
    #[inline(always)]
    unsafe fn depth<S: Simd>(&self, [across, down]: [f32; 2]) -> F32x8<S> {
        // SAFETY: the caller vouches for the outputs, and the offset is the one that the shader's info gives.
        if let Some(written) = unsafe { self.row::<S>(self.info.outputs.depth) } {
            return written.bitcast();
        }
        let ((x, y), origin) = (self.centers::<S>(), self.field(offset_of!(Primitive, origin), DEPTH));
        let row = (y + down).mul_add(self.field(offset_of!(Primitive, ddy), DEPTH), origin);
        (x + across).mul_add(self.field(offset_of!(Primitive, ddx), DEPTH), row)
    }

    /// Each pixel's centre, relative to its primitive's anchor.
    #[inline(always)]
    fn centers<S: Simd>(&self) -> (F32x8<S>, F32x8<S>) {
        let ([x, y], anchor) = (pixels::<S>(self.quads), offset_of!(Primitive, anchor));
        (x - self.field(anchor, 0), y - self.field(anchor, 1))
    }

    /// One of the four floats at an offset of each lane's primitive.
    #[inline(always)]
    fn field<S: Simd>(&self, offset: usize, index: usize) -> F32x8<S> {
        let [low, high] = self.primitives();
        assert!(offset + 16 <= size_of::<Primitive>());
        // SAFETY: the 16 bytes lie within each primitive.
        let words =
            unsafe { I32x8::load_halves(ptr::from_ref(low).byte_add(offset), ptr::from_ref(high).byte_add(offset)) };
        broadcast(words, index).bitcast()
    }

    /// Scales alpha by how much of each pixel an antialiased line covers. Its rectangle is half a pixel too large on
    /// every side, so that is the distance to the nearest sides, up to one.
    ///
    /// # Safety
    /// `rows` holds the batch's outputs.
    #[inline(always)]
    unsafe fn antialias<S: Simd>(&self) {
        let rectangles = &self.context.primitives.rectangles;
        let (low, high) = (rectangles[self.primitive_index(0)], rectangles[self.primitive_index(1)]);
        let (x, y) = self.centers::<S>();
        let (x, y) = (x - halves(low.corner[0], high.corner[0]), y - halves(low.corner[1], high.corner[1]));
        let mut covered = F32x8::<S>::ONE;
        for (low, high) in low.sides.into_iter().zip(high.sides) {
            let side_x = halves::<S>(low[0] as f32, high[0] as f32) / PIXEL as f32;
            let side_y = halves::<S>(low[1] as f32, high[1] as f32) / PIXEL as f32;
            let length = (side_x * side_x + side_y * side_y).sqrt();
            let along = (x * side_x + y * side_y) / length;
            covered *= along.min(length - along).min(length - 1.0).clamp(F32x8::ZERO, F32x8::ONE);
        }
        // An output with no attachment counts too, because alpha to coverage reads it.
        for location in 0..self.info.outputs.colors.len() {
            if let Some(color) = self.info.outputs.float_color(location) {
                // SAFETY: the caller vouches for the outputs, in which a colour has four rows from its offset on.
                unsafe {
                    let alpha = self.rows.add(usize::from(color + ALPHA));
                    (F32x8::load(alpha) * covered).with_plain_nans().store(alpha);
                }
            }
        }
    }

    /// Runs the late tests on each sample, and gives the part of `coverage` that passes.
    ///
    /// # Safety
    /// `rows` holds the batch's outputs, its quads lie in the tile, and the planes that the tests use are resident.
    #[inline(always)]
    unsafe fn test<S: Simd>(&self, tests: &LateTests<S>, coverage: u64) -> u64 {
        let plan = self.context.plan;
        // SAFETY: the caller vouches for the outputs, and the offset is the one that the shader's info gives.
        let reference = unsafe { self.row(self.info.outputs.stencil) };
        let mut front_lanes = 0;
        if tests.state.stencil.is_some() {
            let [low, high] = self.primitives();
            front_lanes = low.front_facing * 0x0f + high.front_facing * 0xf0;
        }
        let mut passed = 0;
        for sample in 0..usize::from(self.extras.samples) {
            let pixels = coverage >> (4 * sample);
            let lanes = (pixels & 0xf | pixels >> 28 & 0xf0) as u32;
            // SAFETY: the caller vouches for the outputs.
            let depth = unsafe { self.depth(each!(axis in 2 => plan.samples.offsets[axis][sample])) };
            let plane = sample * PLANE_BYTES as usize;
            let offsets = [plane + usize::from(self.quads[0].offset), plane + usize::from(self.quads[1].offset)];
            let mut test = Sample { offsets, alive: Mask8::from_bits(lanes), depth, reference };
            let mut alive = 0;
            // SAFETY: both quads lie in the tile, and the plan's planes are resident with this sample. Batching has
            // kept overlapping quads apart.
            unsafe {
                if tests.state.stencil.is_none() {
                    alive = test.test(&tests.state, &tests.depth, None, tests.planes).bits();
                } else {
                    // The two quads may face different ways, and each face has its own stencil state.
                    for (lanes, stencil) in [lanes & !front_lanes, lanes & front_lanes].into_iter().zip(&tests.stencil)
                    {
                        if lanes != 0 {
                            test.alive = Mask8::from_bits(lanes);
                            alive |= test.test(&tests.state, &tests.depth, stencil.as_ref(), tests.planes).bits();
                        }
                    }
                }
            }
            passed |= spread(alive) << (4 * sample);
        }
        passed
    }
}
