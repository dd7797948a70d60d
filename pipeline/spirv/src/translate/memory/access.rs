//! Loads and stores.

use rspirv::spirv::Op;
use swrast_ir::{Memory, Slot, Type, Value, Values, Width};

use super::{Origin, Pointer};
use crate::error::{Error, Result};
use crate::module::constants::Constant;
use crate::module::layout::Run;
use crate::module::types::Scalar;
use crate::module::{Id, Instruction, Meaning};
use crate::policy::{Home, OutOfBounds, Storage, Writers};
use crate::translate::Translator;
use crate::translate::values::{Object, type_mismatch};

/// The words of the largest matrix of singles that is not cooperative.
const LARGE_OBJECT: u32 = 16;

impl Translator<'_> {
    pub(in crate::translate) fn access(&mut self, instruction: &Instruction) -> Result<()> {
        let (module, first) = (self.module, instruction.id(0)?);
        match instruction.op {
            Op::Load => {
                let values = self.load(&*self.typed_pointer(first, || module.type_id(instruction.result_type))?)?;
                self.define_object(instruction.result, Object::Scalars(values))
            }
            Op::Store => {
                let object = instruction.id(1)?;
                self.store_object(&*self.typed_pointer(first, || module.type_of(object))?, object)
            }
            _ => {
                // At least one of the two has a type.
                let second = instruction.id(1)?;
                let target = self.typed_pointer(first, || Ok(module.declared(second)?.1))?;
                self.copy(&target, Some(&*self.typed_pointer(second, || Ok(target.object.ty))?))
            }
        }
    }

    pub(super) fn store_object(&mut self, pointer: &Pointer, object: Id) -> Result<()> {
        match self.module.meaning(object) {
            // The one store to such an array is the constant that its table holds already.
            _ if pointer.storage == Storage::ConstantArray => Ok(()),
            Meaning::Constant(Constant::Null) if !self.holds_undef(object) || self.is_large(pointer.object.ty) => {
                self.copy(pointer, None)
            }
            _ => self.store(pointer, &self.values(object)?),
        }
    }

    pub(in crate::translate) fn runs(&self, pointer: &Pointer) -> Result<Vec<Run>> {
        let mut runs = Vec::new();
        self.module.runs(pointer.object, 0, &mut runs)?;
        Ok(runs)
    }

    pub(in crate::translate) fn load(&mut self, pointer: &Pointer) -> Result<Values> {
        let (b, pointer) = (self.b, &*self.check_access(pointer, "load")?);
        let mut values = Values::new();
        match pointer.origin {
            Origin::Binding(descriptors) => return self.load_handles(pointer, descriptors),
            Origin::Interface(_) => return self.load_interface(pointer, None),
            Origin::Slot(slot) => {
                self.for_each_word(pointer, |scalar, index| values.push(b.load_local(scalar.ir(), slot, index)))?
            }
            Origin::Memory { .. } => {
                if self.module.ty(pointer.object.ty).holds_handles {
                    if pointer.storage == Storage::DescriptorHeap {
                        return self.load_from_heap(pointer);
                    }
                    return Err(Error::malformed("an image, sampler or logical pointer cannot be read from memory"));
                }
                values = self.load_memory(pointer)?;
            }
        }
        self.track_load(pointer, &values)?;
        Ok(values)
    }

    fn load_memory(&mut self, pointer: &Pointer) -> Result<Values> {
        let (b, runs) = (self.b, self.runs(pointer)?);
        let mut loads = Values::new();
        let freedom = self.load_freedom(pointer);
        let values = self.through(pointer, |start| {
            let start = freedom.applied_to(start);
            let mut values = Values::new();
            for &Run { offset, scalar, count } in &runs {
                let ty = stored_type(scalar);
                let loaded = b.load_vector(ty, width(scalar), count as usize, b.advance(start, offset));
                loads.push(loaded[0]);
                values.extend(loaded.into_iter().map(|it| if ty == scalar.ir() { it } else { scalar.decode(b, it) }));
            }
            values
        })?;
        self.note_loads(pointer, freedom, &loads);
        self.watch_load(pointer)?;
        Ok(values)
    }

    fn store_memory(&self, pointer: &Pointer, values: &[Value]) -> Result<()> {
        let (b, runs) = (self.b, self.runs(pointer)?);
        self.through(pointer, |start| {
            let (start, mut values) = (self.for_writing(pointer.storage, start), values.iter().copied());
            for &Run { offset, scalar, count } in &runs {
                let encode = |it| if stored_type(scalar) == scalar.ir() { it } else { scalar.encode(b, it) };
                let components: Values = values.by_ref().take(count as usize).map(encode).collect();
                b.store_vector(width(scalar), b.advance(start, offset), &components);
            }
            Values::new()
        })?;
        Ok(())
    }

    pub(in crate::translate) fn store(&mut self, pointer: &Pointer, values: &[Value]) -> Result<()> {
        let pointer = &*self.check_access(pointer, "store")?;
        self.check_type(pointer.object.ty, values)?;
        self.track_store(pointer, values)?;
        self.watch_store(pointer, values)?;
        self.write(pointer.storage, &mut |this| match pointer.origin {
            Origin::Binding { .. } => Err(type_mismatch()),
            Origin::Interface(_) => this.store_interface(pointer, values),
            Origin::Slot(slot) => this.store_slot(pointer, slot, values),
            Origin::Memory { .. } => this.store_memory(pointer, values),
        })
    }

    /// Writes `body`, which changes `storage`, for the invocations that the policy lets write.
    pub(in crate::translate) fn write(
        &mut self,
        storage: Storage,
        body: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let b = self.b;
        self.note_write(storage);
        match self.policy(storage).writers {
            Writers::Nobody => Err(Error::malformed("the storage is read-only")),
            Writers::All => body(self),
            Writers::NoHelpers => match self.io.is_helper(b) {
                Some(is_helper) => b.if_then(b.not(is_helper), || body(self)),
                None => body(self),
            },
        }
    }

    fn store_slot(&self, pointer: &Pointer, slot: Slot, values: &[Value]) -> Result<()> {
        let mut values = values.iter();
        self.for_each_word(pointer, |_, index| {
            values.next().into_iter().for_each(|&it| self.b.store_local(slot, index, it))
        })
    }

    /// Visits each scalar of an interleaved object with its word index.
    fn for_each_word(&self, pointer: &Pointer, mut visit: impl FnMut(Scalar, Value)) -> Result<()> {
        let (b, runs) = (self.b, self.runs(pointer)?);
        let words = runs.last().map_or(0, |last| last.offset + last.count * last.scalar.ir().words());
        // A large object is confined as a whole, which saves confining each of its words.
        let start = match pointer.origin {
            Origin::Slot(slot) if words > LARGE_OBJECT => {
                b.umin(pointer.offset, b.slot_words(slot).saturating_sub(words))
            }
            _ => pointer.offset,
        };
        for Run { offset, scalar, count } in runs {
            (0..count).for_each(|index| visit(scalar, b.iadd(start, offset + index * scalar.ir().words())));
        }
        Ok(())
    }

    /// The IR pointer for an access to memory, checked as the policy says. A device address must have no steps left.
    pub(in crate::translate) fn memory_pointer(&self, pointer: &Pointer) -> Result<swrast_ir::Pointer> {
        let policy = self.policy(pointer.storage);
        let (&Origin::Memory { base, size }, Home::Memory(memory)) = (&pointer.origin, policy.home) else {
            return Err(Error::malformed("the storage class does not allow this access"));
        };
        let limit = (policy.out_of_bounds == OutOfBounds::Discarded).then_some(size);
        let memory = if pointer.is_atomic && memory == Memory::Shared { Memory::Atomic } else { memory };
        Ok(swrast_ir::Pointer { base, offset: pointer.offset, limit, memory })
    }
}

pub(in crate::translate) fn width(scalar: Scalar) -> Width {
    match scalar.bits {
        8 => Width::W8,
        16 => Width::W16,
        32 => Width::W32,
        _ => Width::W64,
    }
}

/// The IR type in which a scalar goes to and from memory.
fn stored_type(scalar: Scalar) -> Type {
    if scalar.is_float() && scalar.bits >= 32 { scalar.ir() } else { scalar.ir_bits() }
}
