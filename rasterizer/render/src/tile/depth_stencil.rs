//! The depth bounds, stencil and depth tests, on one sample of two quads.
//!
//! They run in that order, as the spec has it, and each sees only the samples that have survived those before. State is
//! turned into masks and constants once, so that one stretch of code without branches serves every operator.

use swrast_format::{Format, Numeric};
use swrast_simd::{F32x8, I32x8, Mask8, Simd};
use swrast_state::depth_stencil::{CompareOp, StencilOp};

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
struct Comparison<S: Simd> {
    /// Whether less, and greater, give another result than equal.
    less: Mask8<S>,
    greater: Mask8<S>,
    equal: Mask8<S>,
}

impl<S: Simd> Comparison<S> {
    #[inline(always)]
    fn new(op: CompareOp) -> Self {
        // The values of `VkCompareOp` have a bit for each outcome that passes.
        let (less, equal, greater) = (op as u8 & 1 != 0, op as u8 & 2 != 0, op as u8 & 4 != 0);
        Self {
            less: Mask8::from_bool(less != equal),
            greater: Mask8::from_bool(greater != equal),
            equal: Mask8::from_bool(equal),
        }
    }

    #[inline(always)]
    fn passes(self, new: I32x8<S>, old: I32x8<S>) -> Mask8<S> {
        let (new, old) = (new.bitcast(), old.bitcast());
        (new.lt(old) & self.less | new.gt(old) & self.greater) ^ self.equal
    }
}

/// A stencil operation as four bytes: the bits of the old value to keep, the bits of the reference to take, a signed
/// number to add, and whether the sum is clamped, in the sign bit. Inverting is the odd one out, and takes bit 24.
fn encode(op: StencilOp) -> i32 {
    const INVERT: u8 = 1;
    const CLAMP: u8 = 0x80;
    i32::from_le_bytes(match op {
        StencilOp::Keep => [0xff, 0, 0, 0],
        StencilOp::Zero => [0, 0, 0, 0],
        StencilOp::Replace => [0, 0xff, 0, 0],
        StencilOp::IncrementAndClamp => [0xff, 0, 1, CLAMP],
        StencilOp::DecrementAndClamp => [0xff, 0, 0xff, CLAMP],
        StencilOp::Invert => [0xff, 0, 0, INVERT],
        StencilOp::IncrementAndWrap => [0xff, 0, 1, 0],
        StencilOp::DecrementAndWrap => [0xff, 0, 0xff, 0],
    })
}

/// The results of [`encode`]d operations on 8-bit values. The low eight bits count.
#[inline(always)]
fn apply<S: Simd>(operations: I32x8<S>, old: I32x8<S>, reference: I32x8<S>) -> I32x8<S> {
    let (start, addend) = (old & operations | reference & operations >> 8, operations << 8 >> 24);
    let sum = start + addend;
    // Bit 8 of the sum is set for both -1 and 256. Moved to the sign, it meets the bit that asks for clamping.
    let is_clamped = (operations & sum << 23).lt(I32x8::ZERO);
    let inverts = operations << 7 >> 31;
    is_clamped.select_int(old, sum) ^ inverts
}

/// The stencil test of one face.
#[derive(Clone, Copy)]
pub(super) struct StencilTest<S: Simd> {
    comparison: Comparison<S>,
    compared: i32,
    written: i32,
    reference: i32,
    /// The [`encode`]d operations for failing, for failing the depth test and for passing.
    operations: [i32; 3],
}

impl<S: Simd> StencilTest<S> {
    #[inline(always)]
    pub(super) fn new(tests: &Tests, front: bool) -> Option<Self> {
        let face = &tests.stencil?[usize::from(!front)];
        Some(Self {
            comparison: Comparison::new(face.compare_op),
            compared: face.compare_mask.into(),
            written: face.write_mask.into(),
            reference: face.reference.into(),
            operations: [encode(face.fail_op), encode(face.depth_fail_op), encode(face.pass_op)],
        })
    }
}

/// The depth test alone.
#[derive(Clone, Copy)]
pub(super) struct DepthTest<S: Simd> {
    pub(super) enabled: bool,
    comparison: Comparison<S>,
    range: [F32x8<S>; 2],
    format: DepthFormat,
    write: bool,
}

impl<S: Simd> DepthTest<S> {
    /// `range` is what depth is clamped to.
    #[inline(always)]
    pub(super) fn new(tests: &Tests, format: DepthFormat, range: [F32x8<S>; 2]) -> Self {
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

    /// The stored form of depths.
    #[inline(always)]
    pub(super) fn pack(&self, depth: F32x8<S>) -> I32x8<S> {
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
    pub(super) unsafe fn adjacent(&self, quads: *mut u8, depth: F32x8<S>, alive: Mask8<S>) -> Mask8<S> {
        // SAFETY: the load and the store are of the 32 bytes that the caller vouches for.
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
pub(super) struct Sample<S: Simd> {
    /// The offsets of the quads from the first plane.
    pub(super) offsets: [usize; 2],
    pub(super) alive: Mask8<S>,
    pub(super) depth: F32x8<S>,
    /// The stencil reference, if the shader wrote it.
    pub(super) reference: Option<I32x8<S>>,
}

impl<S: Simd> Sample<S> {
    /// Runs every test, and gives the live lanes that pass.
    ///
    /// # Safety
    /// The quads must lie in the depth planes if `tests` reads depth, and in the stencil planes if `stencil` is there.
    #[inline(always)]
    pub(super) unsafe fn test(
        &self,
        tests: &Tests,
        depth: &DepthTest<S>,
        stencil: Option<&StencilTest<S>>,
        planes: TestPlanes,
    ) -> Mask8<S> {
        // SAFETY: depth is touched only if the tests read it, and stencil only if it is tested. The caller vouches for
        // the quads in those planes.
        unsafe {
            let mut alive = self.alive;
            if !tests.reads_depth() {
                return match stencil {
                    Some(stencil) => self.stencil(stencil, planes.stencil, alive, Mask8::ALL),
                    None => alive,
                };
            }
            let old_depth = self.load(planes.depth);
            // The bounds apply to the depth in the attachment, not to the fragment's ("Depth Bounds Test").
            if let Some(&[low, high]) = tests.bounds {
                let stored = match depth.format.largest {
                    Some(largest) => old_depth.to_float() / largest,
                    None => old_depth.bitcast(),
                };
                alive &= stored.ge(F32x8::splat(low)) & stored.le(F32x8::splat(high));
            }
            // The stencil operation depends on the depth test's outcome, so that is worked out first and applied last.
            let new_depth = depth.pack(self.depth);
            let depth_passed = depth.comparison.passes(new_depth, old_depth);
            if let Some(stencil) = stencil {
                alive = self.stencil(stencil, planes.stencil, alive, depth_passed);
            }
            alive &= depth_passed;
            if depth.write {
                self.store(planes.depth, alive, new_depth, old_depth);
            }
            alive
        }
    }

    /// Updates the stencil values of the live lanes, and gives those of them that pass.
    ///
    /// # Safety
    /// Both quads lie in the planes from `plane` on.
    #[inline(always)]
    unsafe fn stencil(
        &self,
        test: &StencilTest<S>,
        plane: *mut u8,
        alive: Mask8<S>,
        depth_passed: Mask8<S>,
    ) -> Mask8<S> {
        // SAFETY: the caller vouches for both quads in this plane.
        let old = unsafe { self.load(plane) };
        let StencilTest { compared, written, operations: [fail, depth_fail, pass], .. } = *test;
        let reference = self.reference.unwrap_or(I32x8::splat(test.reference)) & i32::from(u8::MAX);
        let passed = test.comparison.passes(reference & compared, old & compared);
        if written != 0 {
            let on_pass = depth_passed.select_int(I32x8::splat(pass), I32x8::splat(depth_fail));
            let new = apply(passed.select_int(on_pass, I32x8::splat(fail)), old, reference);
            // SAFETY: these are the quads that have just been loaded.
            unsafe { self.store(plane, alive, new & written | old & !written, old) };
        }
        alive & passed
    }

    /// # Safety
    /// Both quads lie in the planes from `plane` on.
    #[inline(always)]
    unsafe fn load(&self, plane: *mut u8) -> I32x8<S> {
        // SAFETY: the caller vouches for both quads, which have 16 bytes each.
        unsafe { I32x8::load_halves(plane.add(self.offsets[0]), plane.add(self.offsets[1])) }
    }

    /// # Safety
    /// Both quads lie in the planes from `plane` on.
    #[inline(always)]
    unsafe fn store(&self, plane: *mut u8, changed: Mask8<S>, new: I32x8<S>, old: I32x8<S>) {
        let mut merged = changed.select_int(new, old);
        if self.offsets[0] == self.offsets[1] {
            // The high half is stored last, so it has to carry the low half's changes.
            merged = changed.select_int(new, merged.low_halves(merged));
        }
        // SAFETY: the caller vouches for both quads, which have 16 bytes each.
        unsafe { merged.store_halves(plane.add(self.offsets[0]), plane.add(self.offsets[1])) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encoded_stencil_operations_do_what_they_are_named_for() {
        swrast_simd::in_every_form!(S => {
            let operations = I32x8::<S>::from_array(StencilOp::ALL.map(encode));
            for old in 0..=u8::MAX {
                let results = apply(operations, I32x8::splat(old.into()), I32x8::splat(0xa5)).to_array();
                let (up, down) = (old.saturating_add(1), old.saturating_sub(1));
                let expected = [old, 0, 0xa5, up, down, !old, old.wrapping_add(1), old.wrapping_sub(1)];
                assert_eq!(results.map(|result| result as u8), expected);
            }
        });
    }
}
