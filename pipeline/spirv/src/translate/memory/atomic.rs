//! Atomic instructions. Those of the IR acquire and release for the whole device, which covers any scope and semantics.

use rspirv::spirv::Op;
use swrast_ir::{Atomic, Binary, Type, Values};

use super::{Origin, Pointer};
use crate::error::{Error, Result};
use crate::module::Instruction;
use crate::module::types::TypeKind;
use crate::policy::Storage;
use crate::translate::Translator;
use crate::translate::values::{Class, type_mismatch};

impl Translator<'_> {
    pub(in crate::translate) fn atomic(&mut self, instruction: &Instruction) -> Result<()> {
        let (b, op) = (self.b, instruction.op);
        let value = if op == Op::AtomicStore { instruction.id(3)? } else { instruction.result };
        let pointer = self.typed_pointer(instruction.id(0)?, || self.module.type_of(value))?;
        let TypeKind::Scalar(scalar) = self.module.ty(pointer.object.ty).kind else { return Err(type_mismatch()) };
        if scalar.bits < 32 {
            return Err(Error::unsupported(format!("a {}-bit atomic", scalar.bits)));
        }
        let atomic_pointer = || Pointer { is_atomic: true, ..Pointer::clone(&pointer) };
        let (operation, class) = match op {
            Op::AtomicLoad => {
                let values = self.load(&atomic_pointer())?;
                return self.define(instruction, &values);
            }
            Op::AtomicStore => return self.store_object(&atomic_pointer(), instruction.id(3)?),
            Op::AtomicExchange if scalar.is_float() => (Atomic::Exchange, Class::Float),
            Op::AtomicExchange => (Atomic::Exchange, Class::Unsigned),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => (Atomic::CompareExchange, Class::Unsigned),
            Op::AtomicIAdd | Op::AtomicIIncrement => (Atomic::Apply(Binary::IAdd), Class::Unsigned),
            Op::AtomicISub | Op::AtomicIDecrement => (Atomic::Apply(Binary::ISub), Class::Unsigned),
            Op::AtomicSMin => (Atomic::Apply(Binary::SMin), Class::Unsigned),
            Op::AtomicUMin => (Atomic::Apply(Binary::UMin), Class::Unsigned),
            Op::AtomicSMax => (Atomic::Apply(Binary::SMax), Class::Unsigned),
            Op::AtomicUMax => (Atomic::Apply(Binary::UMax), Class::Unsigned),
            Op::AtomicAnd => (Atomic::Apply(Binary::And), Class::Unsigned),
            Op::AtomicOr => (Atomic::Apply(Binary::Or), Class::Unsigned),
            Op::AtomicXor => (Atomic::Apply(Binary::Xor), Class::Unsigned),
            Op::AtomicFAddEXT => (Atomic::Apply(Binary::FAdd), Class::Float),
            Op::AtomicFMinEXT => (Atomic::Apply(Binary::FMin), Class::Float),
            _ => (Atomic::Apply(Binary::FMax), Class::Float),
        };
        let operand = |index| Ok::<_, Error>(self.operand(instruction.id(index)?, class)?.1[0]);
        let data = match operation {
            _ if matches!(op, Op::AtomicIIncrement | Op::AtomicIDecrement) => {
                Values::from_slice(&[b.constant(scalar.ir_bits(), 1)])
            }
            Atomic::CompareExchange => Values::from_slice(&[operand(4)?, operand(5)?]),
            _ => Values::from_slice(&[operand(3)?]),
        };
        if data.iter().any(|&datum| b.ty(datum) != scalar.ir()) {
            return Err(type_mismatch());
        }
        let pointer = self.check_access(&pointer, "atomic")?;
        let (old, sums) = (b.var_with(scalar.constant(b, 0)), self.partial_sums(instruction, &pointer)?);
        let change = |this: &Self, target| {
            let memory = this.for_writing(pointer.storage, target);
            if let Atomic::Apply(Binary::FMin | Binary::FMax) = operation {
                // A NaN operand leaves the memory as it is, whereas the IR would store it.
                let only_read = || [b.load(scalar.ir(), memory)];
                b.set(old, b.if_else(b.is_nan(data[0]), only_read, || [b.atomic(operation, memory, &data)])[0]);
            } else if let Some(sums) = sums {
                let add = |memory| [b.atomic(operation, memory, &data)];
                b.if_else(b.ine(sums.base, 0), || add(sums), || add(memory));
            } else {
                b.set(old, b.atomic(operation, memory, &data));
            }
            if sums.is_none() {
                b.set(old, this.unless_unbound(pointer.storage, target, b.get(old)));
            }
            Values::new()
        };
        self.write(pointer.storage, &mut |this| this.through(&pointer, |target| change(this, target)).map(drop))?;
        self.watch_update(&pointer, b.get(old), data.get(1).copied())?;
        self.define(instruction, &[b.get(old)])
    }

    /// The same place in the thread's own sums, if the addition may go there. Its base is 0 where none are kept.
    fn partial_sums(&self, addition: &Instruction, pointer: &Pointer) -> Result<Option<swrast_ir::Pointer>> {
        let (Some(table), Some(index), &Origin::Memory { size, .. }) =
            (self.environment.partial_sums, self.analysis.sums.buffer_of(addition), &pointer.origin)
        else {
            return Ok(None);
        };
        let origin = Origin::Memory { base: self.b.field(Type::I64, table, index * size_of::<u64>()), size };
        self.memory_pointer(&Pointer { storage: Storage::PartialSums, origin, ..pointer.clone() }).map(Some)
    }
}
