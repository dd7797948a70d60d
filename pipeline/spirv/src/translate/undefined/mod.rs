//! The check for undefined values: follows each scalar that was never set, and reports where one decides something.
//!
//! Beside each scalar that may be undefined, the translator keeps a [`Shadow`]: more IR values, which say at run time
//! which of its bits are undefined and where they came from. Shadows go by IR value, so an instruction that only
//! rearranges scalars needs nothing here. Variables have shadow storage, and each instruction that computes has a rule.
//! Where a value is plainly defined its origin is the constant zero, and the emitter folds the rest away.
//!
//! Copying and computing are quiet. Only a branch, an address and a result that leaves the shader are reported.

mod branches;
mod images;
mod inputs;
mod lanes;
mod origins;
mod outputs;
mod rules;
mod shadow;
mod slots;
mod workgroup;

use std::cell::RefCell;

use rspirv::spirv::Op;
use rustc_hash::FxHashMap;
use swrast_ir::{Slot, Type, Value, Values};
use swrast_settings::finding::Kind;
use swrast_state::shader::Stage;

use branches::ShortCircuit;
use origins::Origins;
use outputs::Output;
use shadow::Shadow;
use slots::SlotShadows;

use super::Translator;
use super::memory::{Origin, Pointer};
use super::values::Object;
use crate::analysis::{is_atomic, is_subgroup_operation};
use crate::error::Result;
use crate::module::{Id, Instruction};
use crate::policy::Storage;
use crate::report::Report;

/// The state of the check. It is empty while the check is off.
#[derive(Default)]
pub struct Tracking {
    origins: Origins,
    /// A shadow is written directly after its value, so it may be used wherever that may.
    shadows: RefCell<FxHashMap<Value, Shadow>>,
    /// What stands for an `OpUndef` of each type.
    undefs: FxHashMap<Type, Value>,
    slots: FxHashMap<Slot, SlotShadows>,
    outputs: FxHashMap<Id, Output>,
    /// By the phi in which they end.
    short_circuits: FxHashMap<Id, ShortCircuit>,
}

impl Translator<'_> {
    fn is_tracking(&self) -> bool {
        self.shader.checks.undefined
    }

    /// Prepares the check, at the top of the shader.
    pub(super) fn begin_tracking(&mut self) -> Result<()> {
        if !self.is_tracking() {
            return Ok(());
        }
        self.tracking.origins = self.list_origins()?;
        let b = self.b;
        for ty in [Type::Bool, Type::I32, Type::I64, Type::F32, Type::F64] {
            let shadow = Shadow::whole(b, b.u32(self.tracking.origins.undef), ty);
            self.tracking.undefs.insert(ty, self.shadowed_copy(b.constant(ty, 0), shadow));
        }
        self.declare_output_shadows();
        Ok(())
    }

    /// Translates an instruction that neither ends its block nor calls a function, and gives its results their shadows.
    pub(super) fn tracked_instruction(&mut self, instruction: &Instruction) -> Result<()> {
        let first_new_value = self.b.size();
        self.instruction(instruction)?;
        if !self.is_tracking() {
            return Ok(());
        }
        // Translation has checked the operands, so the rules may rely on their shapes.
        let shadows = match instruction.op {
            Op::Phi => self.short_circuit_shadows(instruction)?,
            Op::Bitcast if self.is_pointer_cast(instruction) => Vec::new(),
            op if is_atomic(op) => self.atomic_shadows(instruction)?,
            op if is_subgroup_operation(op) => self.subgroup_shadows(instruction)?,
            op if images::is_access(op) => self.image_shadows(instruction)?,
            _ => self.computed_shadows(instruction)?,
        };
        if !shadows.is_empty() {
            let mut results = self.values(instruction.result)?;
            for (result, shadow) in results.iter_mut().zip(shadows) {
                *result = self.shadowed(*result, shadow, first_new_value);
            }
            self.define_unchecked(instruction.result, Object::Scalars(results));
        }
        Ok(())
    }

    fn shadow(&self, value: Value) -> Shadow {
        let known = self.tracking.shadows.borrow().get(&value).copied();
        known.unwrap_or_else(|| Shadow::defined(self.b, self.b.ty(value)))
    }

    /// Gives a value its shadow. Nothing else may have seen the value yet.
    fn set_shadow(&self, value: Value, shadow: Shadow) {
        if self.b.as_const(value).is_none() && !shadow.is_plainly_defined(self.b) {
            self.tracking.shadows.borrow_mut().insert(value, shadow);
        }
    }

    /// A value that equals `result` and has `shadow`.
    fn shadowed(&self, result: Value, shadow: Shadow, first_new_value: usize) -> Value {
        // What folds to a constant, such as `x & 0`, depends on nothing.
        if self.b.as_const(result).is_some() || self.shadow(result) == shadow {
            return result;
        }
        // The emitter shares equal values, and an older one may be used where this shadow has not been computed.
        if result.index() < first_new_value || self.tracking.shadows.borrow().contains_key(&result) {
            return self.shadowed_copy(result, shadow);
        }
        self.set_shadow(result, shadow);
        result
    }

    /// A new value with the bits of `value`. The optimiser sees through the variable.
    fn shadowed_copy(&self, value: Value, shadow: Shadow) -> Value {
        let copy = self.b.get(self.b.var_with(value));
        self.set_shadow(copy, shadow);
        copy
    }

    /// The origin of any of `values` that is undefined, or zero.
    fn origin_of(&self, values: &[Value]) -> Value {
        shadow::any_origin(self.b, values.iter().map(|&value| self.shadow(value).origin))
    }

    /// The same for all scalars of some operands.
    fn origin_of_operands(&self, mut ids: impl Iterator<Item = Id>) -> Result<Value> {
        ids.try_fold(self.b.u32(0), |origin, id| Ok(self.b.umax(origin, self.origin_of(&self.values(id)?))))
    }

    /// Whether a constant is an `OpUndef`, or has one for a part.
    pub(super) fn holds_undef(&self, constant: Id) -> bool {
        self.tracking.origins.undefined_scalars(constant).is_some()
    }

    /// The scalars of a constant, with those from an `OpUndef` marked. They stay zero.
    pub(super) fn mark_undefs(&self, constant: Id, mut values: Values) -> Values {
        if let Some(undefined) = self.tracking.origins.undefined_scalars(constant) {
            for (value, _) in values.iter_mut().zip(undefined).filter(|&(_, is_undefined)| is_undefined) {
                *value = self.tracking.undefs[&self.b.ty(*value)];
            }
        }
        values
    }

    /// The [`Pointer::undefined`] of one that was a number, or went through a variable or a selection.
    pub(super) fn origin_of_address(&self, scalars: &[Value]) -> Option<Value> {
        self.is_tracking().then(|| self.origin_of(scalars))
    }

    /// The [`Pointer::undefined`] of the result of an access chain. Making the pointer is quiet; using it is not.
    pub(super) fn origin_of_chain(&self, base: &Pointer, chain: &Instruction) -> Result<Option<Value>> {
        if !self.is_tracking() {
            return Ok(None);
        }
        let indices = self.origin_of_operands(chain.ids(1))?;
        Ok(Some(base.undefined.map_or(indices, |earlier| self.b.umax(earlier, indices))))
    }

    /// Reports an access at an undefined address.
    pub(super) fn check_address(&mut self, pointer: &Pointer) {
        if let Some(origin) = pointer.undefined {
            self.report_use(&format!("address in {}", self.describe(pointer.variable, pointer.storage)), origin);
        }
    }

    /// Gives their shadows to the scalars that have just been loaded. Buffers and images count as defined.
    pub(super) fn track_load(&self, pointer: &Pointer, values: &[Value]) -> Result<()> {
        match pointer.origin {
            _ if !self.is_tracking() => {}
            Origin::Slot(slot) => self.track_variable_load(pointer, slot, values),
            Origin::Memory { .. } if workgroup::holds(pointer) => self.track_workgroup_load(pointer, values)?,
            _ => {}
        }
        Ok(())
    }

    /// Keeps the shadows of scalars that are stored, or reports them if they leave the shader.
    pub(super) fn track_store(&mut self, pointer: &Pointer, values: &[Value]) -> Result<()> {
        match pointer.origin {
            _ if !self.is_tracking() => {}
            Origin::Slot(slot) => self.track_variable_store(pointer, slot, values),
            // Only part of a payload or of a mesh may be used, and which part is not known here.
            _ if matches!(pointer.storage, Storage::TaskPayload | Storage::InTransit) => {}
            Origin::Interface(_) if self.shader.stage == Stage::Mesh => {}
            Origin::Interface(_) => self.track_patch_store(pointer, values),
            Origin::Memory { .. } if workgroup::holds(pointer) => self.track_workgroup_store(pointer, values)?,
            _ => {
                let target = self.describe(pointer.variable, pointer.storage);
                self.report_use(&format!("store to {target}"), self.origin_of(values));
            }
        }
        Ok(())
    }

    /// Reports an undefined operand of a read-modify-write, and gives the shadow of the old value.
    fn atomic_shadows(&mut self, atomic: &Instruction) -> Result<Vec<Shadow>> {
        let operands = match atomic.op {
            // These are a plain load and a plain store.
            Op::AtomicLoad | Op::AtomicStore => return Ok(Vec::new()),
            Op::AtomicIIncrement | Op::AtomicIDecrement => 0..0,
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => 4..6,
            _ => 3..4,
        };
        let pointer = self.pointer(atomic.id(0)?)?;
        let origin = self.origin_of_operands(atomic.ids(operands.start).take(operands.len()))?;
        self.report_use(&format!("atomic on {}", self.describe(pointer.variable, pointer.storage)), origin);
        if workgroup::holds(&pointer) { self.track_workgroup_atomic(&pointer, atomic) } else { Ok(Vec::new()) }
    }

    /// Reports, at the instruction being translated, in the lanes where `origin` is not zero.
    fn report_use(&mut self, usage: &str, origin: Value) {
        self.report_use_on_line_of(self.place.word, usage, origin);
    }

    fn report_use_on_line_of(&mut self, word: u32, usage: &str, origin: Value) {
        let b = self.b;
        if b.as_const(origin) == Some(0) {
            return;
        }
        let report = Report::new(Kind::UndefinedValue)
            .text(format_args!("{usage}: it depends on "))
            .text_at(b, self.tracking.origins.address(b, origin));
        self.report_on_line_of(word, report, b.ine(origin, 0));
    }
}
