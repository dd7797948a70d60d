//! Untyped pointers. Each instruction that uses one says what lies behind it.

use std::rc::Rc;

use rspirv::spirv::StorageClass;
use swrast_ir::Value;

use super::{Origin, Pointer};
use crate::error::{Error, Result};
use crate::module::layout::Placed;
use crate::module::types::TypeId;
use crate::module::{Id, Instruction};
use crate::translate::Translator;
use crate::translate::values::{Class, type_mismatch};

impl Translator<'_> {
    /// The same place, holding an object of another type.
    pub(super) fn retyped(&self, pointer: &Pointer, ty: TypeId) -> Result<Pointer> {
        // An access chain may have led into a matrix, whose layout then still holds.
        if pointer.object.ty == ty {
            return Ok(pointer.clone());
        }
        let retyped = Pointer { object: Placed::new(ty, pointer.object.layout), ..pointer.clone() };
        match pointer.origin {
            Origin::Memory { .. } => Ok(retyped),
            Origin::Binding(_) => Ok(self.resolve_buffer(retyped)),
            _ => Err(Error::malformed("a pointer of this storage class cannot change its type")),
        }
    }

    /// The pointer `id`. If it is untyped, it gets the type that its user has for it.
    pub(in crate::translate) fn typed_pointer(
        &self,
        id: Id,
        ty: impl FnOnce() -> Result<TypeId>,
    ) -> Result<Rc<Pointer>> {
        let pointer = self.pointer(id)?;
        if self.module.is_untyped(id) { self.retyped(&pointer, ty()?).map(Rc::new) } else { Ok(pointer) }
    }

    /// Whether an `OpBitcast` is between logical pointers, which have no bits.
    pub(in crate::translate) fn is_pointer_cast(&self, cast: &Instruction) -> bool {
        let result = self.module.type_id(cast.result_type).and_then(|ty| self.module.pointee(ty));
        result.is_ok_and(|(class, _)| class != StorageClass::PhysicalStorageBuffer)
    }

    pub(in crate::translate) fn cast_pointer(&mut self, cast: &Instruction) -> Result<()> {
        let ((class, pointee), source) = (self.module.declared(cast.result)?, cast.id(0)?);
        if self.module.declared(source)?.0 != class {
            return Err(type_mismatch());
        }
        let pointer = self.pointer(source)?;
        let ty = if self.module.is_untyped(cast.result) { pointer.object.ty } else { pointee };
        self.define_pointer(cast.result, self.retyped(&pointer, ty)?)
    }

    /// `OpCopyMemorySized`: whole words, and then the bytes that are left.
    pub(in crate::translate) fn copy_bytes(&mut self, copy: &Instruction) -> Result<()> {
        const WORD: u32 = size_of::<u32>() as u32;
        let (b, size) = (self.b, self.word(copy.id(2)?, Class::Unsigned)?);
        let ends = [self.pointer(copy.id(0)?)?, self.pointer(copy.id(1)?)?];
        let words_end = b.and(size, !(WORD - 1));
        for (ty, step, start, end) in [(TypeId::WORD, WORD, b.u32(0), words_end), (TypeId::BYTE, 1, words_end, size)] {
            let [target, source] = [self.retyped(&ends[0], ty)?, self.retyped(&ends[1], ty)?];
            let at = |pointer: &Pointer, distance: Value| match pointer.origin {
                Origin::Memory { .. } => Ok(Pointer { offset: b.iadd(pointer.offset, distance), ..pointer.clone() }),
                _ => Err(Error::malformed("the bytes of this storage class cannot be copied")),
            };
            b.for_range(start, end, step, |distance| {
                let values = self.load(&at(&source, distance)?)?;
                self.store(&at(&target, distance)?, &values)
            })?;
        }
        Ok(())
    }
}
