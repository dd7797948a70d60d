//! The shadows of workgroup memory.
//!
//! Two more areas of the same size follow the variables. The first has a bit for each of theirs, which is one once
//! that is defined. The second has an origin for each word, which is zero for the variable's own. The stage zeroes all
//! three for each workgroup, so everything starts as never set.

use rspirv::spirv::Op;
use swrast_ir::{Atomic, Binary, Type, Value, Values, Width};

use super::shadow::Shadow;
use crate::error::Result;
use crate::module::layout::Run;
use crate::module::types::Scalar;
use crate::module::{Id, Instruction, Meaning};
use crate::policy::Storage;
use crate::translate::Translator;
use crate::translate::memory::{Origin, Pointer, width};
use crate::translate::values::Class;

pub fn holds(pointer: &Pointer) -> bool {
    matches!(pointer.storage, Storage::Workgroup | Storage::WorkgroupBlock)
}

/// Where the shadows of one object are.
struct Areas {
    set_bits: swrast_ir::Pointer,
    origins: swrast_ir::Pointer,
    /// The bytes of its variable.
    size: Value,
}

impl Translator<'_> {
    fn areas(&self, pointer: &Pointer) -> Result<Areas> {
        let (b, values) = (self.b, self.memory_pointer(pointer)?);
        let size = values.limit.expect("accesses to workgroup memory are checked");
        let area = |number: u32| swrast_ir::Pointer {
            base: b.address(values.base, number * self.analysis.workgroup_variables_size),
            ..values
        };
        Ok(Areas { set_bits: area(1), origins: area(2).within(b.and(b.iadd(size, 3), !3)), size })
    }

    /// The origin of the word that holds a scalar, `offset` bytes into an object.
    fn origin_pointer(&self, areas: &Areas, scalar: Scalar, offset: u32) -> swrast_ir::Pointer {
        let pointer = self.b.advance(areas.origins, offset);
        if scalar.bits < 32 {
            swrast_ir::Pointer { offset: self.b.and(pointer.offset, !3), ..pointer }
        } else {
            pointer
        }
    }

    /// The origin of what a pointer's variable starts with: zero if it has an initialiser.
    fn initial_origin(&self, pointer: &Pointer) -> Value {
        let (b, analysis) = (self.b, self.analysis);
        let of_variable = |id: Id| {
            // Blocks all share their memory, and with it an initialiser.
            let is_initialized = match pointer.storage {
                Storage::WorkgroupBlock => analysis.reflection.zero_workgroup_memory,
                _ => matches!(self.module.meaning(id), Meaning::Global(global) if global.initializer.is_some()),
            };
            if is_initialized { 0 } else { self.tracking.origins.of_variable(id) }
        };
        match (&pointer.origin, self.environment.workgroup_memory) {
            // A variable pointer knows its variable by the address alone.
            (&Origin::Memory { base, .. }, Some(memory)) if pointer.variable == Id::NONE => {
                let start = b.low(b.isub(base, memory));
                let ranges =
                    self.module.globals.iter().filter_map(|id| Some((*id, analysis.workgroup_ranges.get(id)?)));
                ranges.fold(b.u32(0), |other, (id, range)| b.select(b.ieq(start, range.start), of_variable(id), other))
            }
            _ => b.u32(of_variable(pointer.variable)),
        }
    }

    /// The shadow of the scalar at `offset`, given which of its bits are set.
    fn workgroup_shadow(&self, areas: &Areas, initial: Value, scalar: Scalar, offset: u32, set_bits: Value) -> Shadow {
        let b = self.b;
        let stored = b.load(Type::I32, self.origin_pointer(areas, scalar, offset));
        // A variable that starts as zero is not followed, since its bits are not marked as set.
        let origin = b.select(b.ieq(initial, 0), 0, b.select(b.ieq(stored, 0), initial, stored));
        Shadow::partial(b, origin, scalar, b.not(set_bits))
    }

    /// `initial` where an access is in bounds. One that is not is the bounds check's to report.
    fn if_in_bounds(&self, areas: &Areas, run: Run, initial: Value) -> Value {
        let b = self.b;
        let bytes = run.count * run.scalar.bytes();
        let starts = b.isub(b.umax(areas.size, bytes - 1), bytes - 1);
        b.select(b.ult(b.iadd(areas.set_bits.offset, run.offset), starts), initial, 0)
    }

    pub(super) fn track_workgroup_load(&self, pointer: &Pointer, values: &[Value]) -> Result<()> {
        let (b, areas, initial) = (self.b, self.areas(pointer)?, self.initial_origin(pointer));
        let mut values = values.iter();
        for run @ Run { offset, scalar, count } in self.runs(pointer)? {
            let initial = self.if_in_bounds(&areas, run, initial);
            let set = b.load_vector(scalar.ir_bits(), width(scalar), count as usize, b.advance(areas.set_bits, offset));
            for ((index, set), &value) in (0..).zip(set).zip(values.by_ref()) {
                let offset = offset.saturating_add(index * scalar.bytes());
                self.set_shadow(value, self.workgroup_shadow(&areas, initial, scalar, offset, set));
            }
        }
        Ok(())
    }

    pub(super) fn track_workgroup_store(&self, pointer: &Pointer, values: &[Value]) -> Result<()> {
        let (b, areas) = (self.b, self.areas(pointer)?);
        let mut shadows = values.iter().map(|&value| self.shadow(value));
        for Run { offset, scalar, count } in self.runs(pointer)? {
            let shadows: Vec<Shadow> = shadows.by_ref().take(count as usize).collect();
            let set: Values = shadows.iter().map(|shadow| b.not(shadow.mask(b, scalar))).collect();
            b.store_vector(width(scalar), b.advance(areas.set_bits, offset), &set);
            // The origin of a defined scalar is never looked at, and a narrow one shares it with its neighbours.
            for (index, shadow) in (0..).zip(shadows) {
                let target = self.origin_pointer(&areas, scalar, offset.saturating_add(index * scalar.bytes()));
                b.if_then(b.not(shadow.is_defined(b)), || b.store_vector(Width::W32, target, &[shadow.origin]));
            }
        }
        Ok(())
    }

    /// Marks the bits that a read-modify-write sets whatever they were, and gives the shadow of the old value.
    pub(super) fn track_workgroup_atomic(&self, pointer: &Pointer, atomic: &Instruction) -> Result<Vec<Shadow>> {
        let (b, areas, (scalar, _)) = (self.b, self.areas(pointer)?, self.result_shape(atomic)?);
        let operand = || self.operand(atomic.id(3)?, Class::Unsigned).map(|(_, values)| values[0]);
        let mark = |bits| b.atomic(Atomic::Apply(Binary::Or), areas.set_bits, &[bits]);
        let set = match atomic.op {
            Op::AtomicExchange => mark(b.constant(scalar.ir_bits(), u64::MAX)),
            Op::AtomicAnd => mark(b.not(operand()?)),
            Op::AtomicOr => mark(operand()?),
            _ => b.load(scalar.ir_bits(), areas.set_bits),
        };
        let initial = self.if_in_bounds(&areas, Run { offset: 0, scalar, count: 1 }, self.initial_origin(pointer));
        Ok(vec![self.workgroup_shadow(&areas, initial, scalar, 0, set)])
    }
}
