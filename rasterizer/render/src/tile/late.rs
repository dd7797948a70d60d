//! What happens to fragments between their shader and blending: line antialiasing, the shader's sample mask, alpha to
//! coverage and the late tests.

use swrast_simd::{F32x8, I32x8, Mask8, dispatch};
use swrast_stages::fragment::FragmentInfo;
use swrast_state::fragment::{Coverage, Linear, PLANE_BYTES, Primitive, QUAD_BYTES, QUAD_ROW_BYTES, Quad, ROW_BYTES};

use super::depth_stencil::{DepthTest, Sample};
use super::scan::spread;
use super::shade::Context;
use crate::plan::{PIXEL, Tests, color_targets};

/// From a colour's first row to its alpha.
const ALPHA: u16 = 3 * ROW_BYTES as u16;
const DEPTH: usize = Linear::Depth as usize;

/// A shaded batch.
struct Batch<'b> {
    context: &'b Context<'b>,
    info: &'b FragmentInfo,
    /// The address of its outputs.
    rows: *mut u8,
    quads: [Quad; 2],
}

dispatch! {
    /// Narrows the coverage of shaded quads, and gives the number of samples that remain.
    ///
    /// # Safety
    /// `outputs` must hold the shader's results for the quads, and the planes that the plan uses must be resident.
    pub(super) unsafe fn finish<A>(context: &Context, info: &FragmentInfo, outputs: *mut u8, quads: &mut [Quad]) -> u64 {
        let mut passed = 0;
        for (index, pair) in quads.as_chunks_mut::<2>().0.iter_mut().enumerate() {
            let batch = Batch { context, info, rows: outputs.wrapping_add(index * usize::from(info.outputs.stride)), quads: *pair };
            // SAFETY: the caller's contract.
            let coverage = unsafe { batch.finish::<A>() };
            pair[0].coverage = coverage as Coverage;
            pair[1].coverage = (coverage >> 32) as Coverage;
            passed += u64::from(coverage.count_ones());
        }
        passed
    }
}

#[inline(always)]
fn halves<const A: bool>(low: f32, high: f32) -> F32x8<A> {
    F32x8::from_array([low, low, low, low, high, high, high, high])
}

/// The methods need the contract of [`finish`].
impl Batch<'_> {
    /// The coverage of both quads, one in each half.
    #[inline(always)]
    unsafe fn finish<const A: bool>(&self) -> u64 {
        let (plan, outputs) = (self.context.plan, &self.info.outputs);
        let mut coverage = u64::from(self.quads[0].coverage) | u64::from(self.quads[1].coverage) << 32;
        // SAFETY: the caller's contract.
        unsafe {
            if plan.smooth {
                self.antialias::<A>();
            }
            let mut mask = self.row::<A>(outputs.mask);
            if let (true, Some(color)) = (plan.render.raster.alpha_to_coverage, outputs.colors[0]) {
                let alpha = F32x8::<A>::load(self.rows.add(usize::from(color + ALPHA))).clamp(F32x8::ZERO, F32x8::ONE);
                let kept = !I32x8::splat(-1).shl_by((alpha * f32::from(plan.samples.count) + 0.5).trunc_int());
                mask = Some(kept & mask.unwrap_or(I32x8::splat(-1)));
            }
            if let Some(mask) = mask {
                let mut kept = 0;
                for sample in 0..u32::from(plan.samples.count) {
                    kept |= spread((mask << (31 - sample)).sign_bits()) << (4 * sample);
                }
                coverage &= kept;
            }
            match &plan.late {
                Some(tests) if coverage != 0 && (tests.reads_depth() || tests.stencil.is_some()) => {
                    self.test::<A>(tests, coverage)
                }
                _ => coverage,
            }
        }
    }

    #[inline(always)]
    unsafe fn row<const A: bool>(&self, offset: Option<u16>) -> Option<I32x8<A>> {
        // SAFETY: the caller's contract.
        Some(unsafe { I32x8::load(self.rows.add(offset?.into())) })
    }

    #[inline(always)]
    fn primitive_index(&self, half: usize) -> usize {
        self.quads[half].primitive as usize / size_of::<Primitive>()
    }

    #[inline(always)]
    fn primitives(&self) -> [&Primitive; 2] {
        let records = &self.context.primitives.records;
        [&records[self.primitive_index(0)], &records[self.primitive_index(1)]]
    }

    /// Each pixel's centre, relative to its primitive's anchor.
    #[inline(always)]
    fn centers<const A: bool>(&self) -> (F32x8<A>, F32x8<A>) {
        let ([low, high], offsets) =
            (self.primitives(), [u32::from(self.quads[0].offset), self.quads[1].offset.into()]);
        let column = |half: usize| (offsets[half] % QUAD_ROW_BYTES / QUAD_BYTES * 2) as f32;
        let line = |half: usize| (offsets[half] / QUAD_ROW_BYTES * 2) as f32;
        let x = halves(column(0), column(1)) + (I32x8::INDEX & 1).to_float();
        let y = halves(line(0), line(1)) + (I32x8::INDEX >> 1 & 1).to_float();
        (x - halves(low.anchor[0], high.anchor[0]), y - halves(low.anchor[1], high.anchor[1]))
    }

    /// Scales alpha by how much of each pixel an antialiased line covers. Its rectangle is half a pixel too large on
    /// every side, so that is the distance to the nearest sides, up to one.
    #[inline(always)]
    unsafe fn antialias<const A: bool>(&self) {
        let Context { framebuffer, plan, primitives, .. } = self.context;
        let (x, y) = self.centers::<A>();
        let mut covered = F32x8::<A>::ONE;
        for (low, high) in
            primitives.sides[self.primitive_index(0)].into_iter().zip(primitives.sides[self.primitive_index(1)])
        {
            let side_x = halves::<A>(low[0] as f32, high[0] as f32) / PIXEL as f32;
            let side_y = halves::<A>(low[1] as f32, high[1] as f32) / PIXEL as f32;
            let length = (side_x * side_x + side_y * side_y).sqrt();
            let along = (x * side_x + y * side_y) / length;
            covered *= along.min(length - along).min(length - 1.0).clamp(F32x8::ZERO, F32x8::ONE);
        }
        for target in color_targets(plan.render, self.info, framebuffer).filter(|target| !target.blender.integer) {
            if let Some(color) = self.info.outputs.colors[usize::from(target.location)] {
                // SAFETY: the caller's contract.
                unsafe {
                    let alpha = self.rows.add(usize::from(color + ALPHA));
                    (F32x8::load(alpha) * covered).store(alpha);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn test<const A: bool>(&self, tests: &Tests, coverage: u64) -> u64 {
        let Context { framebuffer, plan, planes, .. } = self.context;
        let [low, high] = self.primitives();
        let format = framebuffer.depth_format.unwrap_or_default();
        let range = |primitive: &Primitive| plan.depth_range(primitive.viewport as usize, format.largest.is_none());
        let (low_range, high_range) = (range(low), range(high));
        let depth_test =
            DepthTest::new(tests, format, [halves(low_range[0], high_range[0]), halves(low_range[1], high_range[1])]);
        let origin = halves::<A>(low.origin[DEPTH], high.origin[DEPTH]);
        let (ddx, ddy) = (halves(low.ddx[DEPTH], high.ddx[DEPTH]), halves(low.ddy[DEPTH], high.ddy[DEPTH]));
        let (x, y) = self.centers::<A>();
        // SAFETY: the caller's contract.
        let (written, reference) =
            unsafe { (self.row::<A>(self.info.outputs.depth), self.row(self.info.outputs.stencil)) };
        let one_face = tests.stencil.is_none() || low.front_facing == high.front_facing;
        let faces = if one_face { [(0xff, low), (0, high)] } else { [(0x0f, low), (0xf0, high)] };

        let mut passed = 0;
        for sample in 0..usize::from(plan.samples.count) {
            let pixels = coverage >> (4 * sample);
            let lanes = (pixels & 0xf | pixels >> 28 & 0xf0) as u32;
            let depth = match written {
                Some(written) => written.bitcast(),
                None => (x + plan.samples.offsets[0][sample])
                    .mul_add(ddx, (y + plan.samples.offsets[1][sample]).mul_add(ddy, origin)),
            };
            let plane = sample * PLANE_BYTES as usize;
            let offsets = [plane + usize::from(self.quads[0].offset), plane + usize::from(self.quads[1].offset)];
            for (face_lanes, primitive) in faces {
                if lanes & face_lanes != 0 {
                    let alive = Mask8::from_bits(lanes & face_lanes);
                    let test = Sample { offsets, alive, depth, front: primitive.front_facing != 0, reference };
                    // SAFETY: the caller's contract, and batching has kept overlapping quads apart.
                    passed |=
                        spread(unsafe { test.test(tests, &depth_test, planes.depth_stencil()) }.bits()) << (4 * sample);
                }
            }
        }
        passed
    }
}
