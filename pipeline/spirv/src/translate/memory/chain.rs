//! Pointer arithmetic: access chains, array lengths and comparisons.

use rspirv::spirv::Op;
use swrast_ir::{Type, Value};

use super::{Origin, Pointer};
use crate::error::{Error, Result};
use crate::module::types::TypeKind;
use crate::module::{Id, Instruction};
use crate::policy::{Layout, Storage};
use crate::translate::Translator;
use crate::translate::values::{Class, type_mismatch};

impl Translator<'_> {
    pub(in crate::translate) fn access_chain(&mut self, instruction: &Instruction) -> Result<()> {
        use Op::*;
        let is_typed =
            matches!(instruction.op, AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain);
        let (mut pointer, instruction) = self.first_pointer(instruction, is_typed)?;
        let base = instruction.id(0)?;
        let has_element = matches!(
            instruction.op,
            PtrAccessChain | InBoundsPtrAccessChain | UntypedPtrAccessChainKHR | UntypedInBoundsPtrAccessChainKHR
        );
        if has_element {
            pointer = self.step_over_elements(pointer, base, instruction.id(1)?)?;
        }
        for index in instruction.ids(1 + usize::from(has_element)) {
            pointer = match self.module.ty(pointer.object.ty).kind {
                TypeKind::Struct(_) => self.member_pointer(pointer, self.module.constant_integer(index)?)?,
                _ => self.element_pointer(pointer, self.operand(index, Class::Signed)?.1[0])?,
            };
        }
        pointer.undefined = self.origin_of_chain(&pointer, &instruction)?;
        self.define_pointer(instruction.result, pointer)
    }

    /// The pointer that an instruction starts from, and the operands from there on. An untyped instruction has the type
    /// to be used before them.
    fn first_pointer<'i>(&self, instruction: &Instruction<'i>, is_typed: bool) -> Result<(Pointer, Instruction<'i>)> {
        let operands = instruction.skip(usize::from(!is_typed));
        let pointer = self.pointer(operands.id(0)?)?;
        let ty = if is_typed { pointer.object.ty } else { self.module.type_id(instruction.id(0)?)? };
        Ok((self.retyped(&pointer, ty)?, operands))
    }

    /// The `Element` operand of `OpPtrAccessChain`, which may be negative.
    fn step_over_elements(&self, mut pointer: Pointer, id: Id, element: Id) -> Result<Pointer> {
        let (b, element) = (self.b, self.operand(element, Class::Signed)?.1[0]);
        if b.as_const(element) == Some(0) {
            return Ok(pointer);
        }
        let stride = self.pointer_stride(&pointer, id)?;
        match pointer.origin {
            _ if pointer.storage == Storage::PhysicalStorageBuffer => return Ok(self.step(pointer, element, stride)),
            Origin::Memory { .. } | Origin::Slot(_) => {
                pointer.offset = b.iadd(pointer.offset, b.imul(b.resize_signed(element, Type::I32), stride));
            }
            _ => return Err(Error::unsupported("stepping over elements of this storage class")),
        }
        Ok(pointer)
    }

    /// The distance between the elements that pointer `id` is one of.
    fn pointer_stride(&self, pointer: &Pointer, id: Id) -> Result<u32> {
        Ok(match (pointer.object.layout, &self.module.ty(self.module.type_of(id)?).kind) {
            (Layout::Explicit, &TypeKind::Pointer { stride: Some(stride), .. }) => stride,
            (layout, _) => self.module.ty(pointer.object.ty).size.get(layout),
        })
    }

    pub(super) fn member_pointer(&self, mut pointer: Pointer, index: u64) -> Result<Pointer> {
        let member = match &self.module.ty(pointer.object.ty).kind {
            TypeKind::Struct(members) if !matches!(pointer.origin, Origin::Binding { .. }) => {
                members.get(index as usize)
            }
            _ => None,
        };
        let member = member.ok_or_else(|| Error::malformed("the struct has no such member"))?;
        let start;
        (pointer.object, start) = self.module.place_member(pointer.object, member)?;
        pointer.offset = self.b.iadd(pointer.offset, start);
        if let Origin::Interface(origin) = &mut pointer.origin {
            origin.offsets.iter_mut().for_each(|offset| *offset += start);
        }
        Ok(pointer)
    }

    pub(super) fn element_pointer(&self, mut pointer: Pointer, wide_index: Value) -> Result<Pointer> {
        let (b, index) = (self.b, self.b.resize_signed(wide_index, Type::I32));
        if self.shader.checks.bounds {
            self.note_index(&mut pointer, index);
        }
        if let Origin::Binding { .. } = pointer.origin {
            (pointer.object.ty, _) = self.module.elements(pointer.object.ty).ok_or_else(type_mismatch)?;
            pointer.offset = b.iadd(pointer.offset, b.imul(index, self.descriptor_count(pointer.object.ty)));
            return Ok(self.resolve_buffer(pointer));
        }
        let selects_vertex = self.selects_vertex(&pointer);
        let (stride, length);
        (pointer.object, stride, length) = self.module.place_elements(pointer.object)?;
        match &mut pointer.origin {
            Origin::Interface(origin) if selects_vertex => {
                origin.vertex = Some(index);
                return Ok(pointer);
            }
            Origin::Interface(origin) => {
                let indices = match b.as_const(index).map(|index| index as u32) {
                    _ if stride == 0 => 0..1,
                    Some(index) => index..index.saturating_add(1).min(length),
                    None => 0..length,
                };
                origin.offsets = origin
                    .offsets
                    .iter()
                    .flat_map(|&it| indices.clone().map(move |index| it + index * stride))
                    .collect();
            }
            _ if pointer.storage == Storage::PhysicalStorageBuffer => return Ok(self.step(pointer, wide_index, stride)),
            _ => {}
        }
        pointer.offset = b.iadd(pointer.offset, b.imul(index, stride));
        Ok(pointer)
    }

    pub(in crate::translate) fn array_length(&mut self, instruction: &Instruction) -> Result<()> {
        let b = self.b;
        let (block, operands) = self.first_pointer(instruction, instruction.op == Op::ArrayLength)?;
        let array = self.member_pointer(block, operands.word(1)?.into())?;
        self.check_buffer_descriptor(&array, "query");
        let Origin::Memory { size, .. } = array.origin else { return Err(type_mismatch()) };
        let (_, stride, _) = self.module.place_elements(array.object)?;
        let length = b.udiv(b.isub(b.umax(size, array.offset), array.offset), stride);
        self.define(instruction, &[b.resize_unsigned(length, self.result_shape(instruction)?.0.ir_bits())])
    }

    pub(in crate::translate) fn compare_pointers(&mut self, instruction: &Instruction) -> Result<()> {
        let (b, first) = (self.b, instruction.id(0)?);
        let (x, y) = (self.pointer(first)?, self.pointer(instruction.id(1)?)?);
        let address = |pointer: &Pointer| match self.take_steps(pointer).origin {
            Origin::Memory { base, .. } => Ok(b.address(base, pointer.offset)),
            _ => Err(Error::malformed("pointers of this storage class cannot be compared")),
        };
        let result = match instruction.op {
            Op::PtrEqual => b.ieq(address(&x)?, address(&y)?),
            Op::PtrNotEqual => b.ine(address(&x)?, address(&y)?),
            _ => {
                let stride = if self.module.is_untyped(first) { 1 } else { self.pointer_stride(&x, first)? };
                let elements = b.sdiv(b.isub(address(&x)?, address(&y)?), stride);
                b.resize_signed(elements, self.result_shape(instruction)?.0.ir_bits())
            }
        };
        self.define_narrowed(instruction, &[result])
    }
}
