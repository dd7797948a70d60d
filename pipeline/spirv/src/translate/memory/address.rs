//! Indexing from a device address.
//!
//! An index is signed, and its product with the stride has 64 bits. But lanes that add unsigned 32-bit offsets to one
//! base are much faster than lanes with an address each. So indices are kept aside until the access, which takes the
//! fast form if every lane's indices are small, and the exact one if not.

use swrast_ir::{Type, Value, Values};

use super::{Origin, Pointer};
use crate::error::Result;
use crate::translate::Translator;

/// The most that the members of an access chain, and again its steps, add to a 32-bit offset. The rest of the range is
/// left for the parts of the object.
const NEAR: u32 = 1 << 30;

/// A signed `I32` index, and the bytes that each unit of it moves a pointer.
#[derive(Clone, Copy)]
pub struct Step {
    index: Value,
    stride: u32,
}

impl Translator<'_> {
    /// Moves a pointer into physical storage by a signed `I32` or `I64` number of elements.
    pub(super) fn step(&self, mut pointer: Pointer, index: Value, stride: u32) -> Pointer {
        pointer.steps.push(Step { index, stride });
        // Reports name whole addresses.
        let can_wait = self.b.ty(index) == Type::I32 && !self.shader.checks.bounds;
        if can_wait { pointer } else { self.take_steps(&pointer) }
    }

    /// The same pointer, with its steps added to its base.
    pub(super) fn take_steps(&self, pointer: &Pointer) -> Pointer {
        let (b, mut pointer) = (self.b, pointer.clone());
        if let Origin::Memory { base, .. } = &mut pointer.origin {
            for Step { index, stride } in pointer.steps.drain(..) {
                *base = b.iadd(*base, b.imul(b.resize_signed(index, Type::I64), stride));
            }
        }
        pointer
    }

    /// Writes `access` for the memory that a pointer leads to, and gives its results. It may be written twice.
    pub(in crate::translate) fn through(
        &self,
        pointer: &Pointer,
        mut access: impl FnMut(swrast_ir::Pointer) -> Values,
    ) -> Result<Values> {
        let (b, start) = (self.b, self.memory_pointer(pointer)?);
        if pointer.steps.is_empty() {
            return Ok(access(start));
        }
        // As an unsigned number, a negative index is far too.
        let reach = NEAR / pointer.steps.len() as u32;
        let is_far = |step: &Step| b.uge(step.index, reach / step.stride.max(1));
        let far = pointer.steps.iter().fold(b.uge(start.offset, NEAR), |far, step| b.or(far, is_far(step)));
        let near = || pointer.steps.iter().fold(start, |sum, step| b.advance(sum, b.imul(step.index, step.stride)));
        let exact = || self.memory_pointer(&self.take_steps(pointer));
        if let Some(far) = b.as_const(far) {
            return Ok(access(if far == 0 { near() } else { exact()? }));
        }
        // The lanes decide together, so that each form runs with all of them.
        b.begin_if(b.ieq(b.ballot(far), 0));
        let results: Vec<_> = access(near()).into_iter().map(|value| b.var_with(value)).collect();
        b.begin_else();
        let values = exact().map(access);
        results.iter().zip(values.iter().flatten()).for_each(|(&result, &value)| b.set(result, value));
        b.end_if();
        values.map(|_| results.into_iter().map(|result| b.get(result)).collect())
    }
}
