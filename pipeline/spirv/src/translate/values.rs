//! What ids stand for. Every object is flattened into scalars, and every use and definition is checked, so that the
//! IR is well typed whatever the module says.

use std::borrow::Cow;
use std::rc::Rc;

use swrast_ir::{Builder, Type, Value, Values};

use super::Translator;
use super::memory::Pointer;
use crate::analysis::flow::BlockIndex;
use crate::error::{Error, Result};
use crate::math::linear::Linear;
use crate::math::{float, integer};
use crate::module::types::{Scalar, ScalarKind, TypeId};
use crate::module::{Id, Instruction, Meaning};

#[derive(Clone)]
pub enum Object {
    Scalars(Values),
    Pointer(Rc<Pointer>),
}

/// The latest definition of an id.
#[derive(Clone, Default)]
pub struct Entry {
    object: Option<Object>,
    call: u32,
    block: BlockIndex,
}

/// The kind of scalar that an operand must have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Bool,
    Float,
    /// An integer of either signedness, extended with zeros.
    Unsigned,
    /// An integer of either signedness, extended with its sign.
    Signed,
}

impl Scalar {
    /// The IR type that holds this scalar.
    pub fn ir(self) -> Type {
        match (self.kind, self.bits) {
            (ScalarKind::Bool, _) => Type::Bool,
            (ScalarKind::Float, 64) => Type::F64,
            (ScalarKind::Float, _) => Type::F32,
            (_, 64) => Type::I64,
            _ => Type::I32,
        }
    }

    /// The IR type that holds this scalar's bits.
    pub fn ir_bits(self) -> Type {
        Self::unsigned(self.bits).ir()
    }

    pub fn constant(self, b: &Builder, bits: u64) -> Value {
        if self == Self::float(16) { b.widen_half(b.u32(bits as u32)) } else { b.constant(self.ir(), bits) }
    }

    /// Rounds or cuts the result of arithmetic to this type.
    pub fn narrow(self, b: &Builder, value: Value) -> Value {
        match self.kind {
            ScalarKind::Float if self.bits == 16 => float::round_to_half(b, value),
            ScalarKind::Signed | ScalarKind::Unsigned => integer::wrap(b, self, value),
            _ => value,
        }
    }

    /// The bits of a value as they are in memory.
    pub fn encode(self, b: &Builder, value: Value) -> Value {
        match self.kind {
            ScalarKind::Bool => b.select(value, 1, 0),
            ScalarKind::Float if self.bits == 16 => b.narrow_half(value),
            ScalarKind::Float => b.bitcast(value, self.ir_bits()),
            _ => value,
        }
    }

    /// The inverse of [`Scalar::encode`].
    pub fn decode(self, b: &Builder, bits: Value) -> Value {
        match self.kind {
            ScalarKind::Bool => b.ine(bits, 0),
            ScalarKind::Float if self.bits == 16 => b.widen_half(bits),
            ScalarKind::Float => b.bitcast(bits, self.ir()),
            _ => bits,
        }
    }
}

#[cold]
pub fn type_mismatch() -> Error {
    Error::malformed("the types of the operands and the result do not agree")
}

impl<'a> Translator<'a> {
    /// The definition of a result of the current function, if it is certain to have run.
    fn visible(&self, id: Id) -> Option<&Object> {
        let entry = &self.entries[self.module.index(id)];
        entry.object.as_ref().filter(|_| entry.call == self.frame.call && self.frame.is_dominated_by(entry.block))
    }

    pub(super) fn object(&self, id: Id) -> Result<Object> {
        match self.module.meaning(id) {
            Meaning::Global(global) => {
                Ok(Object::Pointer(Rc::new(Pointer { variable: id, ..self.global_pointer(id, global)? })))
            }
            Meaning::Constant(_) => self.values(id).map(Object::Scalars),
            _ => match self.visible(id).ok_or_else(|| not_visible(id))? {
                Object::Scalars(values) => self.module.spend(values.len()).map(|()| Object::Scalars(values.clone())),
                pointer => Ok(pointer.clone()),
            },
        }
    }

    /// The scalars of an object, borrowed where possible.
    pub(super) fn scalars(&self, id: Id) -> Result<Cow<'_, [Value]>> {
        match self.visible(id) {
            Some(Object::Scalars(values)) => Ok(values.as_slice().into()),
            _ => Ok(self.values(id)?.into_vec().into()),
        }
    }

    /// The scalars of an object.
    pub(super) fn values(&self, id: Id) -> Result<Values> {
        if let Meaning::Constant(_) = self.module.meaning(id) {
            let (ty, bits) = (self.module.type_of(id)?, self.module.constant(id)?);
            let values = match self.module.as_numeric(ty) {
                Some((scalar, _)) => bits.iter().map(|&bits| scalar.constant(self.b, bits)).collect(),
                None => self
                    .module
                    .scalars(ty)?
                    .iter()
                    .zip(bits.iter())
                    .map(|(it, &bits)| it.constant(self.b, bits))
                    .collect(),
            };
            return Ok(self.mark_undefs(id, values));
        }
        match self.object(id)? {
            Object::Scalars(values) => Ok(values),
            Object::Pointer(pointer) => self.flatten_pointer(&pointer),
        }
    }

    /// A scalar, vector or matrix operand.
    pub(super) fn numeric(&self, id: Id) -> Result<(Scalar, Values)> {
        let (scalar, _) =
            self.module.as_numeric(self.module.type_of(id)?).ok_or_else(|| Error::bad_id(id.0, "a number"))?;
        Ok((scalar, self.values(id)?))
    }

    /// A scalar, vector or matrix operand of one class.
    pub(super) fn operand(&self, id: Id, class: Class) -> Result<(Scalar, Values)> {
        let (scalar, mut values) = self.numeric(id)?;
        match class {
            Class::Bool if scalar.kind != ScalarKind::Bool => return Err(Error::bad_id(id.0, "a Boolean")),
            Class::Float if !scalar.is_float() => return Err(Error::bad_id(id.0, "a floating-point value")),
            Class::Unsigned | Class::Signed if !scalar.is_integer() => return Err(Error::bad_id(id.0, "an integer")),
            Class::Float => values.iter_mut().for_each(|value| *value = self.settle(scalar, *value)),
            Class::Signed => values.iter_mut().for_each(|value| *value = integer::sign_extend(self.b, scalar, *value)),
            _ => {}
        }
        Ok((scalar, values))
    }

    /// The first `N` operands, which have one class, width and size.
    pub(super) fn operands<const N: usize>(
        &self,
        instruction: &Instruction,
        class: Class,
    ) -> Result<(Scalar, [Values; N])> {
        let mut operands = std::array::from_fn(|_| Values::new());
        Ok((self.fill_operands(instruction, class, &mut operands)?, operands))
    }

    pub(super) fn fill_operands(
        &self,
        instruction: &Instruction,
        class: Class,
        operands: &mut [Values],
    ) -> Result<Scalar> {
        let scalar;
        (scalar, operands[0]) = self.operand(instruction.id(0)?, class)?;
        for index in 1..operands.len() {
            let (other, values) = self.operand(instruction.id(index)?, class)?;
            if other.bits != scalar.bits || values.len() != operands[0].len() {
                return Err(type_mismatch());
            }
            operands[index] = values;
        }
        Ok(scalar)
    }

    /// An operand of one class with 32 bits for each component, whatever width it was declared with.
    pub(super) fn words(&self, id: Id, class: Class) -> Result<Values> {
        let (_, values) = self.operand(id, class)?;
        let resize = |value| match class {
            Class::Bool => value,
            Class::Float => self.b.float_to_float(value, Type::F32),
            Class::Unsigned | Class::Signed => self.b.resize_unsigned(value, Type::I32),
        };
        Ok(values.into_iter().map(resize).collect())
    }

    /// Like [`Translator::words`], for a scalar.
    pub(super) fn word(&self, id: Id, class: Class) -> Result<Value> {
        match *self.words(id, class)? {
            [value] => Ok(value),
            _ => Err(Error::bad_id(id.0, "a scalar")),
        }
    }

    /// The scalar and number of scalars of a numeric result.
    pub(super) fn result_shape(&self, instruction: &Instruction) -> Result<(Scalar, usize)> {
        self.module.numeric(self.module.type_id(instruction.result_type)?)
    }

    /// Sums of products as the instruction allows them.
    pub(super) fn linear(&self, instruction: &Instruction, scalar: Scalar) -> Linear<'a> {
        let fused = self.analysis.float_rules.may_contract(scalar, self.module.decorations.of(instruction.result));
        Linear { b: self.b, fused }
    }

    pub(super) fn check_type(&self, ty: TypeId, values: &[Value]) -> Result<()> {
        let types = values.iter().map(|&value| self.b.ty(value));
        let fits = match self.module.as_numeric(ty) {
            Some((scalar, count)) => types.eq(std::iter::repeat_n(scalar.ir(), count)),
            None => types.eq(self.module.scalars(ty)?.into_iter().map(Scalar::ir)),
        };
        if fits { Ok(()) } else { Err(type_mismatch()) }
    }

    pub(super) fn define_object(&mut self, id: Id, object: Object) -> Result<()> {
        let ty = self.module.type_of(id)?;
        match &object {
            Object::Scalars(values) => self.check_type(ty, values)?,
            Object::Pointer(_) => drop(self.module.pointee(ty)?),
        }
        self.define_unchecked(id, object);
        Ok(())
    }

    /// For a changed copy of an object that has the type of `id`, which would take long to check whole.
    pub(super) fn define_unchecked(&mut self, id: Id, object: Object) {
        self.entries[self.module.index(id)] =
            Entry { object: Some(object), call: self.frame.call, block: self.frame.block };
    }

    pub(super) fn define(&mut self, instruction: &Instruction, values: &[Value]) -> Result<()> {
        self.define_object(instruction.result, Object::Scalars(Values::from_slice(values)))
    }

    /// Defines a result of arithmetic, narrowed to its type.
    pub(super) fn define_narrowed(&mut self, instruction: &Instruction, values: &[Value]) -> Result<()> {
        let ty = self.module.type_id(instruction.result_type)?;
        let values: Values = match self.module.as_numeric(ty) {
            Some((scalar, _)) if scalar.bits >= 32 => return self.define(instruction, values),
            _ => {
                self.check_type(ty, values)?;
                let narrow = |(&scalar, &value): (&Scalar, &Value)| match scalar.is_float() {
                    true => self.settle(scalar, value),
                    false => scalar.narrow(self.b, value),
                };
                self.module.scalars(ty)?.iter().zip(values).map(narrow).collect()
            }
        };
        self.define(instruction, &values)
    }
}

#[cold]
fn not_visible(id: Id) -> Error {
    Error::bad_id(id.0, "a value whose definition dominates this use")
}
