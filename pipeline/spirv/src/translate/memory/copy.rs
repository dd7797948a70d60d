//! Copies and clears objects. Large arrays take loops, so that the code does not grow with their length.

use rspirv::spirv::Op;
use swrast_ir::Values;

use super::{Origin, Pointer};
use crate::error::Result;
use crate::module::Instruction;
use crate::module::types::{TypeId, TypeKind};
use crate::policy::Storage;
use crate::translate::Translator;

/// An object with up to this many scalars is moved by straight code.
const MAX_UNROLLED_SCALARS: u32 = 256;

impl Translator<'_> {
    pub(super) fn is_large(&self, ty: TypeId) -> bool {
        self.module.ty(ty).size.scalars > MAX_UNROLLED_SCALARS
    }

    /// Copies an object, or with no source sets it to zero.
    pub(super) fn copy(&mut self, target: &Pointer, source: Option<&Pointer>) -> Result<()> {
        // The whole source is read before any of the target is written. A copy by parts keeps to that only if the two
        // are apart, so otherwise it goes by way of the invocation's own memory.
        let Some(source) = source.filter(|source| self.is_large(source.object.ty) && may_overlap(target, source))
        else {
            return self.copy_by_parts(target, source);
        };
        let Some(stopover) = self.stopover(source.object.ty)? else { return self.copy_by_parts(target, Some(source)) };
        self.copy_by_parts(&stopover, Some(source))?;
        self.copy_by_parts(target, Some(&stopover))
    }

    fn copy_by_parts(&mut self, target: &Pointer, source: Option<&Pointer>) -> Result<()> {
        let (b, ty) = (self.b, target.object.ty);
        let in_memory = |pointer: &Pointer| matches!(pointer.origin, Origin::Slot(_) | Origin::Memory { .. });
        // The two types may differ in their layout decorations.
        let shape = |ty| (self.module.ty(ty).size.scalars, self.module.elements(ty).map(|(_, length)| length));
        let fits = |source: &Pointer| in_memory(source) && shape(source.object.ty) == shape(ty);
        let by_parts = self.is_large(ty) && in_memory(target) && source.is_none_or(fits);
        match self.module.ty(ty).kind {
            TypeKind::Array { length: Some(length), .. } if by_parts => b.for_range(0, length, 1, |index| {
                let element = |pointer: &Pointer| self.element_pointer(pointer.clone(), index);
                self.copy_by_parts(&element(target)?, source.map(element).transpose()?.as_ref())
            }),
            TypeKind::Struct(ref members) if by_parts => (0..members.len() as u64).try_for_each(|index| {
                let member = |pointer: &Pointer| self.member_pointer(pointer.clone(), index);
                self.module.spend(1)?;
                self.copy_by_parts(&member(target)?, source.map(member).transpose()?.as_ref())
            }),
            _ => {
                let values: Values = match source {
                    Some(source) => self.load(source)?,
                    None => self.module.scalars(ty)?.into_iter().map(|scalar| scalar.constant(b, 0)).collect(),
                };
                self.store(target, &values)
            }
        }
    }

    /// If `load` reads a large object only to store it, copies the object and gives the position after the store. This
    /// is how compilers write the assignment of an array, at times with access chains and an `OpCopyLogical` between.
    pub(in crate::translate) fn copy_through(&mut self, load: &Instruction) -> Result<Option<u32>> {
        if !self.is_large(self.module.type_id(load.result_type)?) {
            return Ok(None);
        }
        let (words, mut position, mut stored, mut chains) = (self.module.words, load.end, load.result, Vec::new());
        let store = loop {
            let next = Instruction::decode(words, position)?;
            match next.op {
                Op::Line | Op::NoLine => {}
                Op::AccessChain | Op::InBoundsAccessChain => chains.push(next),
                Op::CopyLogical if stored == load.result && next.id(0)? == stored => stored = next.result,
                Op::Store if next.id(1)? == stored => break next,
                _ => return Ok(None),
            }
            position = next.end;
        };
        // Any other word of the function that equals either id counts as a use. That of a phi can come before the load.
        self.module.spend((store.end - load.end) as usize)?;
        if [load.result, stored].iter().any(|&id| self.frame.function().mentions(words, id, load.position..store.end)) {
            return Ok(None);
        }
        chains.iter().try_for_each(|chain| self.instruction(chain).map_err(|error| error.at(chain.place())))?;
        self.place = store.place();
        let target = self.typed_pointer(store.id(0)?, || self.module.type_of(stored))?;
        self.copy(&target, Some(&*self.typed_pointer(load.id(0)?, || self.module.type_of(load.result))?))?;
        Ok(Some(store.end))
    }
}

fn may_overlap(first: &Pointer, second: &Pointer) -> bool {
    let both = |test: fn(Storage) -> bool| test(first.storage) && test(second.storage);
    both(Storage::may_overlap) || both(|storage| storage == Storage::WorkgroupBlock)
}
