//! Instructions that rearrange scalars without computing anything.

use rspirv::spirv::Op;
use swrast_ir::Values;

use super::Translator;
use super::values::{Class, Object, type_mismatch};
use crate::error::Result;
use crate::module::Instruction;

impl Translator<'_> {
    pub(super) fn composite(&mut self, instruction: &Instruction) -> Result<()> {
        let (b, module) = (self.b, self.module);
        let operand = |index| self.values(instruction.id(index)?);
        let part =
            |index: usize| module.composite_part(module.type_of(instruction.id(index)?)?, instruction.rest(index + 1));
        let result_count = || module.scalar_count(module.type_id(instruction.result_type)?);
        let values: Values = match instruction.op {
            Op::CompositeConstruct if self.has_cooperative_result(instruction) => {
                operand(0)?.iter().copied().cycle().take(result_count()?).collect()
            }
            Op::CompositeConstruct | Op::CopyLogical | Op::SampledImage => {
                let mut values = Values::new();
                for id in instruction.ids(0) {
                    values.extend_from_slice(&self.values(id)?);
                }
                values
            }
            Op::CompositeConstructReplicateEXT => operand(0)?.iter().copied().cycle().take(result_count()?).collect(),
            Op::Image => operand(0)?.into_iter().take(1).collect(),
            Op::CompositeExtract => {
                Values::from_slice(self.scalars(instruction.id(0)?)?.get(part(0)?).ok_or_else(type_mismatch)?)
            }
            Op::CompositeInsert => {
                let (object, mut composite) = (operand(0)?, operand(1)?);
                let types = |values: &[_]| values.iter().map(|&value| b.ty(value)).collect::<Vec<_>>();
                let target = composite.get_mut(part(1)?).filter(|target| types(target) == types(&object));
                target.ok_or_else(type_mismatch)?.copy_from_slice(&object);
                if module.type_of(instruction.id(1)?)? == module.type_of(instruction.result)? {
                    self.define_unchecked(instruction.result, Object::Scalars(composite));
                    return Ok(());
                }
                composite
            }
            Op::VectorShuffle => {
                let ((scalar, first), second) = (self.numeric(instruction.id(0)?)?, operand(1)?);
                let pick = |&index: &u32| first.iter().chain(&second).nth(index as usize).copied();
                instruction.rest(2).iter().map(|index| pick(index).unwrap_or_else(|| scalar.constant(b, 0))).collect()
            }
            Op::VectorExtractDynamic => {
                let ((_, vector), index) =
                    (self.numeric(instruction.id(0)?)?, self.word(instruction.id(1)?, Class::Unsigned)?);
                let choose = |chosen, position: usize| b.select(b.ieq(index, position), vector[position], chosen);
                [(1..vector.len()).fold(vector[0], choose)].into_iter().collect()
            }
            Op::VectorInsertDynamic => {
                let ((scalar, vector), (new_scalar, new)) =
                    (self.numeric(instruction.id(0)?)?, self.numeric(instruction.id(1)?)?);
                let index = self.word(instruction.id(2)?, Class::Unsigned)?;
                if scalar.ir() != new_scalar.ir() {
                    return Err(type_mismatch());
                }
                vector
                    .into_iter()
                    .enumerate()
                    .map(|(position, old)| b.select(b.ieq(index, position), new[0], old))
                    .collect()
            }
            _ => {
                let (condition, yes, no) = (self.words(instruction.id(0)?, Class::Bool)?, operand(1)?, operand(2)?);
                let ty = module.type_id(instruction.result_type)?;
                self.check_type(ty, &yes)?;
                self.check_type(ty, &no)?;
                condition
                    .iter()
                    .cycle()
                    .zip(yes.into_iter().zip(no))
                    .map(|(&it, (yes, no))| b.select(it, yes, no))
                    .collect()
            }
        };
        self.define_object(instruction.result, Object::Scalars(values))
    }
}
