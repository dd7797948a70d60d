//! Gives variables their storage and their initial values.

use std::mem::offset_of;

use rspirv::spirv::StorageClass;
use swrast_ir::Slot;
use swrast_state::descriptor::{PUSH_CONSTANT_SIZE, Resources};

use super::{InterfaceOrigin, Origin, Pointer};
use crate::analysis::interface::Source;
use crate::error::{Error, Result};
use crate::limits::Limit;
use crate::module::layout::Placed;
use crate::module::types::TypeId;
use crate::module::{Global, Id, Instruction, Meaning};
use crate::policy::{Home, Storage};
use crate::reflection::{self, BuiltIn, InterfaceWord};
use crate::translate::Translator;

/// A variable of up to this many words has a slot for each call, so that each can be promoted on its own.
const SMALL_VARIABLE_WORDS: u32 = 64;
/// With this many words for each invocation, the largest workgroup uses half of a thread's scratch memory.
const MAX_STOPOVER_WORDS: u32 = 1 << 17;

impl Translator<'_> {
    /// Sets up the Private and Output variables that the invocation keeps.
    pub(in crate::translate) fn declare_globals(&mut self) -> Result<()> {
        // Tables are made first, so that their addresses are defined everywhere.
        for constant in self.analysis.usage.constant_arrays() {
            self.make_table(constant, self.module.type_of(constant)?)?;
        }
        for &id in &self.module.globals {
            if let Meaning::Global(global @ Global { class: StorageClass::Private, .. }) = self.module.meaning(id)
                && self.analysis.usage.is_used(id)
            {
                self.declare(id, global.pointee, global.initializer, true)?;
            }
        }
        self.declare_payloads()?;
        for variable in self.analysis.interface.iter().filter(|variable| variable.is_output) {
            let Meaning::Global(global) = self.module.meaning(variable.id) else { continue };
            if self.policy(Storage::Output).home == Home::Slot {
                let slot = self.allocate(variable.id, variable.ty, true)?;
                // A point size that is not written is one.
                for (index, source) in variable.words.iter().enumerate() {
                    let point_size = reflection::Slot::BuiltIn { built_in: BuiltIn::PointSize, element: 0 };
                    if matches!(source, Source::Stage(InterfaceWord { slot, .. }) if *slot == point_size) {
                        self.b.store_local(slot, index, self.b.f32(1.0));
                    }
                }
            }
            if let Some(initializer) = global.initializer {
                self.initialize_output(&self.global_pointer(variable.id, global)?, initializer)?;
            }
        }
        Ok(())
    }

    /// Initialises an output. The invocations of a patch share theirs, so all must be done before any goes on.
    fn initialize_output(&mut self, pointer: &Pointer, initializer: Id) -> Result<()> {
        self.store_object(pointer, initializer)?;
        if self.policy(Storage::Output).home == Home::Stage {
            self.b.barrier();
        }
        Ok(())
    }

    pub(in crate::translate) fn function_variable(&mut self, instruction: &Instruction) -> Result<()> {
        let (_, pointee) = self.module.pointee(self.module.type_id(instruction.result_type)?)?;
        let shared = self.module.ty(pointee).size.words > SMALL_VARIABLE_WORDS;
        let pointer = self.declare(instruction.result, pointee, instruction.id(1).ok(), shared)?;
        self.define_pointer(instruction.result, Pointer { variable: instruction.result, ..pointer })
    }

    /// Begins the life of a Function or Private variable.
    fn declare(&mut self, id: Id, ty: TypeId, initializer: Option<Id>, shared: bool) -> Result<Pointer> {
        if let Some(constant) = self.analysis.usage.constant_contents(id) {
            return Ok(self.table_pointer(&self.tables[&constant], ty));
        }
        let slot = self.allocate(id, ty, shared)?;
        let pointer = self.pointer_to(Storage::Invocation, ty, Origin::Slot(slot));
        initializer.map_or(Ok(()), |initializer| self.store_object(&pointer, initializer))?;
        Ok(pointer)
    }

    /// Room for an object on its way from one place to another, unless it is too large for each invocation to have.
    pub(super) fn stopover(&mut self, ty: TypeId) -> Result<Option<Pointer>> {
        if self.module.ty(ty).size.words > MAX_STOPOVER_WORDS {
            return Ok(None);
        }
        // All copies of one type share a slot, which goes by the type's id.
        let slot = self.allocate(self.module.ty(ty).id, ty, true)?;
        Ok(Some(self.pointer_to(Storage::Invocation, ty, Origin::Slot(slot))))
    }

    /// A slot with no contents. A `shared` one is remembered, and serves each call of its function.
    pub(super) fn allocate(&mut self, id: Id, ty: TypeId, shared: bool) -> Result<Slot> {
        let words = self.module.ty(ty).size.words.max(1);
        let slot = match self.slots.get(&id) {
            Some(&slot) => slot,
            None => {
                self.slot_words += u64::from(words);
                Limit::InvocationBytes.check(self.slot_words * 4)?;
                self.b.slot(words)
            }
        };
        if shared {
            self.slots.insert(id, slot);
        }
        self.b.forget(slot);
        self.clear_if_reproducible(slot, words);
        self.track_variable(id, slot, words);
        Ok(slot)
    }

    fn make_table(&mut self, constant: Id, ty: TypeId) -> Result<()> {
        if self.tables.contains_key(&constant) {
            return Ok(());
        }
        let mut runs = Vec::new();
        self.module.runs(Placed::new(ty, self.policy(Storage::ConstantArray).layout), 0, &mut runs)?;
        let places = runs
            .iter()
            .flat_map(|run| (0..run.count).map(|index| (run.offset + index * run.scalar.bytes(), run.scalar)));
        let mut words = vec![0; self.module.ty(ty).size.bytes.div_ceil(4).max(1) as usize];
        for ((offset, scalar), &bits) in places.zip(self.module.constant(constant)?.iter()) {
            words[offset as usize / 4] |= (bits as u32) << (offset % 4 * 8);
            if scalar.bits == 64 {
                words[offset as usize / 4 + 1] = (bits >> 32) as u32;
            }
        }
        self.tables.insert(constant, self.b.table(&words));
        Ok(())
    }

    pub(in crate::translate) fn global_pointer(&self, id: Id, global: Global) -> Result<Pointer> {
        let (b, ty) = (self.b, global.pointee);
        let unusable = || Error::bad_id(id.0, "a variable that this instruction can use");
        let storage = Storage::of(global.class)?;
        let (storage, origin) = match storage {
            _ if self.slots.contains_key(&id) => (storage, Origin::Slot(self.slots[&id])),
            Storage::Invocation => {
                let table = self.analysis.usage.constant_contents(id).and_then(|constant| self.tables.get(&constant));
                return Ok(self.table_pointer(table.ok_or_else(unusable)?, ty));
            }
            Storage::Input | Storage::Output => {
                let variable = self.analysis.interface.iter().position(|it| it.id == id).ok_or_else(unusable)?;
                (
                    storage,
                    Origin::Interface(InterfaceOrigin { variable, vertex: None, offsets: [0].into_iter().collect() }),
                )
            }
            Storage::Workgroup => {
                let range = self.analysis.workgroup_ranges.get(&id).ok_or_else(unusable)?;
                let base = b.address(self.environment.workgroup_memory.ok_or_else(unusable)?, range.start);
                (self.analysis.workgroup_storage, Origin::Memory { base, size: b.u32(range.end - range.start) })
            }
            Storage::TaskPayload => {
                let size = b.u32(self.analysis.reflection.task_payload_size);
                (storage, Origin::Memory { base: self.io.task_payload(b)?, size })
            }
            Storage::PushConstant => {
                let base = b.address(self.environment.resources, offset_of!(Resources, push_constants));
                (storage, Origin::Memory { base, size: b.u32(PUSH_CONSTANT_SIZE as u32) })
            }
            Storage::ShaderRecord => return self.shader_record(ty),
            Storage::PhysicalStorageBuffer | Storage::Payload => return Err(unusable()),
            _ => match self.module.heap(id) {
                Some(heap) => return self.heap_pointer(heap, ty),
                None => return self.resource_pointer(id, storage, ty),
            },
        };
        Ok(self.pointer_to(storage, ty, origin))
    }

    fn table_pointer(&self, table: &swrast_ir::Pointer, ty: TypeId) -> Pointer {
        let size = table.limit.unwrap_or_else(|| self.b.u32(0));
        self.pointer_to(Storage::ConstantArray, ty, Origin::Memory { base: table.base, size })
    }
}
