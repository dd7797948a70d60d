//! Subgroup and quad operations.

use rspirv::spirv::{GroupOperation, Op};
use swrast_ir::{Builder, Value, Values};

use super::Translator;
use super::values::{Class, type_mismatch};
use crate::error::{Error, Result};
use crate::math::float;
use crate::module::Instruction;
use crate::module::types::Scalar;

type Combine = fn(&Builder, Value, Value) -> Value;

/// The value that changes nothing when it is combined.
enum Identity {
    Bits(u64),
    Float(f64),
}

impl Translator<'_> {
    pub(super) fn subgroup(&mut self, instruction: &Instruction) -> Result<()> {
        use Op::*;
        let operands = &without_scope(instruction);
        let (b, lanes, lane) = (self.b, self.lanes, self.lanes.index());
        let condition = || self.word(operands.id(0)?, Class::Bool);
        let number = |index| self.word(operands.id(index)?, Class::Unsigned);
        let ballot = |index| Ok::<_, Error>(lanes.join_words(&self.words(operands.id(index)?, Class::Unsigned)?));
        let each = |apply: &dyn Fn(Value) -> Value| {
            let (scalar, values) = self.numeric(operands.id(0)?)?;
            Ok::<Values, Error>(values.into_iter().map(|value| apply(self.settle(scalar, value))).collect())
        };
        let in_quad = |condition| b.ine(b.and(b.lshr(b.ballot(condition), b.and(b.lane_index(), 4)), 0xf), 0);
        let one = |value| Values::from_slice(&[value]);
        let results = match instruction.op {
            GroupNonUniformElect => one(b.ieq(lane, lanes.first_active_lane())),
            GroupNonUniformAll | SubgroupAllKHR => one(b.not(lanes.any(b.not(condition()?)))),
            GroupNonUniformAny | SubgroupAnyKHR => one(lanes.any(condition()?)),
            GroupNonUniformQuadAllKHR => one(b.not(in_quad(b.not(condition()?)))),
            GroupNonUniformQuadAnyKHR => one(in_quad(condition()?)),
            GroupNonUniformAllEqual | SubgroupAllEqualKHR => {
                let differ = |x, y| if b.ty(x).is_float() { b.fne(x, y) } else { b.ine(x, y) };
                let differences = each(&|value| differ(value, lanes.first_active(value)))?;
                one(b.not(lanes.any(differences.into_iter().fold(b.bool(false), |x, y| b.or(x, y)))))
            }
            GroupNonUniformBallot | SubgroupBallotKHR => lanes.to_words(lanes.ballot(condition()?)),
            GroupNonUniformInverseBallot => one(b.ine(b.and(ballot(0)?, lanes.bit(lane)), 0)),
            GroupNonUniformBallotBitExtract => one(b.ine(b.and(b.lshr(ballot(0)?, number(1)?), 1), 0)),
            GroupNonUniformBallotBitCount => {
                let counted = match operands.enumerant(0, GroupOperation::from_u32)? {
                    GroupOperation::InclusiveScan => lanes.up_to(),
                    GroupOperation::ExclusiveScan => lanes.below(),
                    _ => lanes.all(),
                };
                return self.define_count(instruction, b.count_ones(b.and(ballot(1)?, counted)));
            }
            GroupNonUniformBallotFindLSB => {
                return self.define_count(instruction, b.lowest_bit(b.and(ballot(0)?, lanes.all())));
            }
            GroupNonUniformBallotFindMSB => {
                return self.define_count(instruction, b.highest_bit(b.and(ballot(0)?, lanes.all())));
            }
            GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR => each(&|value| lanes.first_active(value))?,
            GroupNonUniformQuadSwap => {
                let distance = self.swap_distance(operands)?;
                each(&|value| lanes.exchange(value, distance))?
            }
            GroupNonUniformShuffleXor if let Some(distance) = b.as_const(number(1)?) => {
                each(&|value| lanes.exchange(value, distance as u32))?
            }
            _ => match self.source_lane(operands)? {
                Some(source) => each(&|value| lanes.shuffle(value, source))?,
                None => return self.group_arithmetic(operands),
            },
        };
        self.define(instruction, &results)
    }

    /// The lane whose value an instruction takes, if its second operand chooses one. It may be out of range.
    pub(super) fn source_lane(&self, operands: &Instruction) -> Result<Option<Value>> {
        use Op::*;
        let (b, lane) = (self.b, self.lanes.index());
        let number = || self.word(operands.id(1)?, Class::Unsigned);
        Ok(Some(match operands.op {
            GroupNonUniformBroadcast | GroupNonUniformShuffle | SubgroupReadInvocationKHR => number()?,
            GroupNonUniformShuffleXor => b.xor(lane, number()?),
            GroupNonUniformShuffleUp => b.isub(lane, number()?),
            GroupNonUniformShuffleDown => b.iadd(lane, number()?),
            GroupNonUniformRotateKHR => {
                let within = self.cluster_size(operands, 2)? - 1;
                b.or(b.and(b.iadd(lane, number()?), within), b.and(lane, !within))
            }
            GroupNonUniformQuadBroadcast => b.or(b.and(lane, !3u32), b.and(number()?, 3)),
            GroupNonUniformQuadSwap => b.xor(lane, self.swap_distance(operands)?),
            _ => return Ok(None),
        }))
    }

    /// The bits in which the lanes of a quad swap differ.
    fn swap_distance(&self, operands: &Instruction) -> Result<u32> {
        Ok((self.module.constant_integer(operands.id(1)?)? % 3) as u32 + 1)
    }

    fn define_count(&mut self, instruction: &Instruction, count: Value) -> Result<()> {
        let (scalar, _) = self.result_shape(instruction)?;
        self.define_narrowed(instruction, &[self.b.resize_signed(count, scalar.ir_bits())])
    }

    /// The optional cluster size at `index`.
    pub(super) fn cluster_size(&self, operands: &Instruction, index: usize) -> Result<u32> {
        let whole = self.lanes.size.into();
        let size = operands.id(index).map_or(Ok(whole), |id| self.module.constant_integer(id))?;
        Ok(size.clamp(1, whole) as u32)
    }

    fn group_arithmetic(&mut self, operands: &Instruction) -> Result<()> {
        let (result, _) = self.result_shape(operands)?;
        let (class, combine, identity) = arithmetic_rule(operands.op, result).ok_or_else(type_mismatch)?;
        let (b, (scalar, values)) = (self.b, self.operand(operands.id(1)?, class)?);
        let identity = match identity {
            Identity::Bits(bits) => b.constant(scalar.ir(), bits & scalar.ir().bit_mask()),
            Identity::Float(number) => float::constant_like(b, values[0], number),
        };
        let operation = operands.enumerant(0, GroupOperation::from_u32)?;
        let lanes = self.lanes;
        let cluster_size = self.cluster_size(operands, 2)?.min(lanes.count());
        // An inactive lane must not turn NaN operands into an infinity.
        let neutral = match operands.op {
            Op::GroupNonUniformFMin | Op::GroupNonUniformFMax => float::constant_like(b, values[0], f64::NAN),
            _ => identity,
        };
        let steps = |size: u32| (0..size.ilog2()).map(|step| 1 << step);
        let scan =
            |value| steps(lanes.count()).fold(value, |sum, step| combine(b, lanes.shifted_up(sum, step, neutral), sum));
        let reduce = |value| steps(cluster_size).fold(value, |sum, step| combine(b, sum, lanes.exchange(sum, step)));
        let results = values.into_iter().map(|value| {
            let value = b.select(b.active(), value, neutral);
            match operation {
                GroupOperation::Reduce => Ok(lanes.broadcast(reduce(value), b.u32(0))),
                GroupOperation::ClusteredReduce => Ok(reduce(value)),
                GroupOperation::InclusiveScan => Ok(scan(value)),
                GroupOperation::ExclusiveScan if neutral == identity => Ok(lanes.shifted_up(scan(value), 1, identity)),
                GroupOperation::ExclusiveScan => Ok(combine(b, lanes.shifted_up(scan(value), 1, neutral), identity)),
                _ => Err(Error::unsupported(format!("group operation {operation:?}"))),
            }
        });
        self.define_narrowed(operands, &results.collect::<Result<Values>>()?)
    }
}

/// An instruction without its scope operand, which the older ones lack.
pub fn without_scope<'a>(instruction: &Instruction<'a>) -> Instruction<'a> {
    use Op::*;
    let has_scope = !matches!(
        instruction.op,
        SubgroupBallotKHR
            | SubgroupFirstInvocationKHR
            | SubgroupReadInvocationKHR
            | SubgroupAllKHR
            | SubgroupAnyKHR
            | SubgroupAllEqualKHR
            | GroupNonUniformQuadAllKHR
            | GroupNonUniformQuadAnyKHR
    );
    instruction.skip(has_scope.into())
}

fn arithmetic_rule(op: Op, scalar: Scalar) -> Option<(Class, Combine, Identity)> {
    use {Class::*, Identity::Bits};
    let largest_signed = scalar.mask() >> 1;
    Some(match op {
        Op::GroupNonUniformIAdd => (Unsigned, Builder::iadd, Bits(0)),
        Op::GroupNonUniformIMul => (Unsigned, Builder::imul, Bits(1)),
        Op::GroupNonUniformUMin => (Unsigned, Builder::umin, Bits(!0)),
        Op::GroupNonUniformUMax => (Unsigned, Builder::umax, Bits(0)),
        Op::GroupNonUniformSMin => (Signed, Builder::smin, Bits(largest_signed)),
        Op::GroupNonUniformSMax => (Signed, Builder::smax, Bits(!largest_signed)),
        Op::GroupNonUniformBitwiseAnd => (Unsigned, Builder::and, Bits(!0)),
        Op::GroupNonUniformBitwiseOr => (Unsigned, Builder::or, Bits(0)),
        Op::GroupNonUniformBitwiseXor => (Unsigned, Builder::xor, Bits(0)),
        Op::GroupNonUniformLogicalAnd => (Bool, Builder::and, Bits(1)),
        Op::GroupNonUniformLogicalOr => (Bool, Builder::or, Bits(0)),
        Op::GroupNonUniformLogicalXor => (Bool, Builder::xor, Bits(0)),
        Op::GroupNonUniformFAdd => (Float, Builder::fadd, Identity::Float(0.0)),
        Op::GroupNonUniformFMul => (Float, Builder::fmul, Identity::Float(1.0)),
        Op::GroupNonUniformFMin => (Float, float::min, Identity::Float(f64::INFINITY)),
        Op::GroupNonUniformFMax => (Float, float::max, Identity::Float(f64::NEG_INFINITY)),
        _ => return None,
    })
}
