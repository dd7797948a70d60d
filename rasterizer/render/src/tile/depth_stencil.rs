//! The depth bounds, stencil and depth tests, on one sample of two quads.

use swrast_format::{Format, Numeric};
use swrast_simd::{F32x8, I32x8, Mask8};
use swrast_state::depth_stencil::{CompareOp, StencilFace, StencilOp};

use crate::plan::{Plan, Tests};

/// How a plane holds depth: as the bits of a float, or as an unsigned integer.
///
/// Integers below 2^24 are in the same order when their bits are read as floats, so one comparison serves both.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct DepthFormat {
    /// The integer that stands for 1, in a fixed-point format.
    pub(crate) largest: Option<f32>,
}

impl DepthFormat {
    pub(crate) fn of(format: Format) -> Self {
        let fixed = format.channels()[0].filter(|channel| channel.numeric == Numeric::Unorm);
        Self { largest: fixed.map(|channel| ((1u32 << channel.bits) - 1) as f32) }
    }

    /// The stored form of a depth.
    pub(crate) fn pack(self, depth: f32) -> u32 {
        self.largest.map_or(depth.to_bits(), |largest| (depth.clamp(0.0, 1.0) * largest).round_ties_even() as u32)
    }
}

/// The addresses of the first depth plane and the first stencil plane.
#[derive(Clone, Copy)]
pub(super) struct TestPlanes {
    pub(super) depth: *mut u8,
    pub(super) stencil: *mut u8,
}

/// A comparison that is chosen by data and takes no branch.
#[derive(Clone, Copy)]
struct Comparison<const A: bool> {
    /// Whether less, and greater, give another result than equal.
    less: Mask8<A>,
    greater: Mask8<A>,
    equal: Mask8<A>,
}

impl<const A: bool> Comparison<A> {
    #[inline(always)]
    fn new(op: CompareOp) -> Self {
        let (less, equal, greater) = (op as u8 & 1 != 0, op as u8 & 2 != 0, op as u8 & 4 != 0);
        Self {
            less: Mask8::from_bool(less != equal),
            greater: Mask8::from_bool(greater != equal),
            equal: Mask8::from_bool(equal),
        }
    }

    #[inline(always)]
    fn passes(self, new: I32x8<A>, old: I32x8<A>) -> Mask8<A> {
        let (new, old) = (new.bitcast(), old.bitcast());
        (new.lt(old) & self.less | new.gt(old) & self.greater) ^ self.equal
    }
}

/// The depth test alone.
#[derive(Clone, Copy)]
pub(super) struct DepthTest<const A: bool> {
    pub(super) enabled: bool,
    comparison: Comparison<A>,
    range: [F32x8<A>; 2],
    format: DepthFormat,
    write: bool,
}

impl<const A: bool> DepthTest<A> {
    /// `range` is what depth is clamped to.
    #[inline(always)]
    pub(super) fn new(tests: &Tests, format: DepthFormat, range: [F32x8<A>; 2]) -> Self {
        let comparison = Comparison::new(tests.depth.unwrap_or(CompareOp::Always));
        Self { enabled: tests.depth.is_some(), comparison, range, format, write: tests.depth_write }
    }

    /// The early test of a draw's primitives in one viewport.
    #[inline(always)]
    pub(super) fn early(plan: &Plan, format: Option<DepthFormat>, viewport: u8) -> Self {
        let format = format.unwrap_or_default();
        let [low, high] = plan.depth_range(viewport.into(), format.largest.is_none());
        Self::new(&plan.early, format, [F32x8::splat(low), F32x8::splat(high)])
    }

    #[inline(always)]
    fn pack(&self, depth: F32x8<A>) -> I32x8<A> {
        let depth = depth.clamp(self.range[0], self.range[1]);
        match self.format.largest {
            Some(largest) => (depth * largest).round_int(),
            None => depth.bitcast(),
        }
    }

    /// Tests and updates two adjacent quads, and gives the lanes of `alive` that pass.
    ///
    /// # Safety
    /// `quads` must point to 32 bytes of a depth plane.
    #[inline(always)]
    pub(super) unsafe fn adjacent(&self, quads: *mut u8, depth: F32x8<A>, alive: Mask8<A>) -> Mask8<A> {
        // SAFETY: the caller's contract.
        unsafe {
            let (new, old) = (self.pack(depth), I32x8::load(quads));
            let passed = alive & self.comparison.passes(new, old);
            if self.write {
                passed.select_int(new, old).store(quads);
            }
            passed
        }
    }
}

/// One sample of any two quads. If they are at the same place, no pixel may be alive in both.
pub(super) struct Sample<const A: bool> {
    /// The offsets of the quads from the first plane.
    pub(super) offsets: [usize; 2],
    pub(super) alive: Mask8<A>,
    pub(super) depth: F32x8<A>,
    /// Whether the primitive of the live lanes faces the front.
    pub(super) front: bool,
    /// The stencil reference, if the shader wrote it.
    pub(super) reference: Option<I32x8<A>>,
}

impl<const A: bool> Sample<A> {
    /// Runs every test, and gives the live lanes that pass.
    ///
    /// # Safety
    /// The quads must lie in the planes of each attachment that `tests` uses.
    #[inline(always)]
    pub(super) unsafe fn test(&self, tests: &Tests, depth: &DepthTest<A>, planes: TestPlanes) -> Mask8<A> {
        // SAFETY: the caller's contract.
        unsafe {
            let mut alive = self.alive;
            let old_depth = if tests.reads_depth() { self.load(planes.depth) } else { I32x8::ZERO };
            if let Some(&[low, high]) = tests.bounds {
                let stored = match depth.format.largest {
                    Some(largest) => old_depth.to_float() / largest,
                    None => old_depth.bitcast(),
                };
                alive &= stored.ge(F32x8::splat(low)) & stored.le(F32x8::splat(high));
            }
            let new_depth = depth.pack(self.depth);
            let depth_passed = depth.comparison.passes(new_depth, old_depth);
            if let Some(faces) = tests.stencil {
                alive = self.stencil(&faces[usize::from(!self.front)], planes.stencil, alive, depth_passed);
            }
            alive &= depth_passed;
            if depth.write {
                self.store(planes.depth, alive, new_depth, old_depth);
            }
            alive
        }
    }

    #[inline(always)]
    unsafe fn stencil(&self, face: &StencilFace, plane: *mut u8, alive: Mask8<A>, depth_passed: Mask8<A>) -> Mask8<A> {
        // SAFETY: the contract of `test`.
        let old = unsafe { self.load(plane) };
        let reference = self.reference.unwrap_or(I32x8::splat(face.reference.into())) & i32::from(u8::MAX);
        let (compared, written) = (i32::from(face.compare_mask), i32::from(face.write_mask));
        let passed = Comparison::new(face.compare_op).passes(reference & compared, old & compared);
        if written != 0 {
            let on_pass =
                depth_passed.select_int(apply(face.pass_op, old, reference), apply(face.depth_fail_op, old, reference));
            let new = passed.select_int(on_pass, apply(face.fail_op, old, reference));
            // SAFETY: the contract of `test`.
            unsafe { self.store(plane, alive, new & written | old & !written, old) };
        }
        alive & passed
    }

    #[inline(always)]
    unsafe fn load(&self, plane: *mut u8) -> I32x8<A> {
        // SAFETY: the contract of `test`.
        unsafe { I32x8::load_halves(plane.add(self.offsets[0]), plane.add(self.offsets[1])) }
    }

    #[inline(always)]
    unsafe fn store(&self, plane: *mut u8, changed: Mask8<A>, new: I32x8<A>, old: I32x8<A>) {
        let mut merged = changed.select_int(new, old);
        if self.offsets[0] == self.offsets[1] {
            merged = changed.select_int(new, merged.low_halves(merged));
        }
        // SAFETY: the contract of `test`.
        unsafe { merged.store_halves(plane.add(self.offsets[0]), plane.add(self.offsets[1])) };
    }
}

/// The result of a stencil operation, of which the low eight bits count.
#[inline(always)]
fn apply<const A: bool>(op: StencilOp, old: I32x8<A>, reference: I32x8<A>) -> I32x8<A> {
    match op {
        StencilOp::Keep => old,
        StencilOp::Zero => I32x8::ZERO,
        StencilOp::Replace => reference,
        StencilOp::IncrementAndClamp => (old + 1).min(I32x8::splat(u8::MAX.into())),
        StencilOp::DecrementAndClamp => (old - 1).max(I32x8::ZERO),
        StencilOp::Invert => !old,
        StencilOp::IncrementAndWrap => old + 1,
        StencilOp::DecrementAndWrap => old - 1,
    }
}
