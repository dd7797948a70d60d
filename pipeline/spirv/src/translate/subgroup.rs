//! Subgroup and quad operations. A subgroup is the eight lanes, so a ballot fits in the first word of its vector.

use rspirv::spirv::{GroupOperation, Op};
use swrast_ir::{Builder, LANES, Value, Values};

use super::Translator;
use super::values::{Class, type_mismatch};
use crate::error::{Error, Result};
use crate::math::float;
use crate::module::Instruction;
use crate::module::types::Scalar;

/// A bit for each lane.
pub const ALL_LANES: u32 = (1 << LANES) - 1;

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
        let (b, lane) = (self.b, self.b.lane_index());
        let condition = || self.word(operands.id(0)?, Class::Bool);
        let number = |index| self.word(operands.id(index)?, Class::Unsigned);
        let ballot = |index| Ok::<_, Error>(self.words(operands.id(index)?, Class::Unsigned)?[0]);
        let each = |apply: &dyn Fn(Value) -> Value| {
            let (scalar, values) = self.numeric(operands.id(0)?)?;
            Ok::<Values, Error>(values.into_iter().map(|value| apply(self.settle(scalar, value))).collect())
        };
        let in_quad = |condition| b.ine(b.and(b.lshr(b.ballot(condition), b.and(lane, 4)), 0xf), 0);
        let one = |value| Values::from_slice(&[value]);
        let results = match instruction.op {
            GroupNonUniformElect => one(b.ieq(lane, b.lowest_bit(b.ballot(b.bool(true))))),
            GroupNonUniformAll | SubgroupAllKHR => one(b.ieq(b.ballot(b.not(condition()?)), 0)),
            GroupNonUniformAny | SubgroupAnyKHR => one(b.ine(b.ballot(condition()?), 0)),
            GroupNonUniformQuadAllKHR => one(b.not(in_quad(b.not(condition()?)))),
            GroupNonUniformQuadAnyKHR => one(in_quad(condition()?)),
            GroupNonUniformAllEqual | SubgroupAllEqualKHR => {
                let differ = |x, y| if b.ty(x).is_float() { b.fne(x, y) } else { b.ine(x, y) };
                let differences = each(&|value| differ(value, b.first_active(value)))?;
                one(b.ieq(b.ballot(differences.into_iter().fold(b.bool(false), |x, y| b.or(x, y))), 0))
            }
            GroupNonUniformBallot | SubgroupBallotKHR => [b.ballot(condition()?), b.u32(0), b.u32(0), b.u32(0)].into(),
            GroupNonUniformInverseBallot => one(b.ine(b.and(ballot(0)?, b.shl(1, lane)), 0)),
            GroupNonUniformBallotBitExtract => one(b.ine(b.and(b.lshr(ballot(0)?, number(1)?), 1), 0)),
            GroupNonUniformBallotBitCount => {
                let counted = match operands.enumerant(0, GroupOperation::from_u32)? {
                    GroupOperation::InclusiveScan => b.isub(b.shl(2, lane), 1),
                    GroupOperation::ExclusiveScan => b.isub(b.shl(1, lane), 1),
                    _ => b.u32(ALL_LANES),
                };
                return self.define_count(instruction, b.count_ones(b.and(ballot(1)?, counted)));
            }
            GroupNonUniformBallotFindLSB => {
                return self.define_count(instruction, b.lowest_bit(b.and(ballot(0)?, ALL_LANES)));
            }
            GroupNonUniformBallotFindMSB => {
                return self.define_count(instruction, b.highest_bit(b.and(ballot(0)?, ALL_LANES)));
            }
            GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR => each(&|value| b.first_active(value))?,
            GroupNonUniformQuadSwap => {
                let distance = self.swap_distance(operands)?;
                each(&|value| exchange(b, value, distance))?
            }
            _ => match self.source_lane(operands)? {
                Some(source) => each(&|value| b.shuffle(value, source))?,
                None => return self.group_arithmetic(operands),
            },
        };
        self.define(instruction, &results)
    }

    /// The lane whose value an instruction takes, if its second operand chooses one. It may be out of range.
    pub(super) fn source_lane(&self, operands: &Instruction) -> Result<Option<Value>> {
        use Op::*;
        let (b, lane) = (self.b, self.b.lane_index());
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
            GroupNonUniformQuadBroadcast => b.or(b.and(lane, 4), b.and(number()?, 3)),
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
        let size = operands.id(index).map_or(Ok(LANES as u64), |id| self.module.constant_integer(id))?;
        Ok(size.clamp(1, LANES as u64) as u32)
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
        let cluster_size = self.cluster_size(operands, 2)?;
        // An inactive lane must not turn NaN operands into an infinity.
        let neutral = match operands.op {
            Op::GroupNonUniformFMin | Op::GroupNonUniformFMax => float::constant_like(b, values[0], f64::NAN),
            _ => identity,
        };
        let from_below = |value, distance: u32, fill| {
            b.select(b.ult(b.lane_index(), distance), fill, b.shuffle(value, b.isub(b.lane_index(), distance)))
        };
        let steps = |size: u32| (0..size.ilog2()).map(|step| 1 << step);
        let scan = |value| steps(LANES as u32).fold(value, |sum, step| combine(b, from_below(sum, step, neutral), sum));
        let reduce = |value| steps(cluster_size).fold(value, |sum, step| combine(b, sum, exchange(b, sum, step)));
        let results = values.into_iter().map(|value| {
            let value = b.select(b.active(), value, neutral);
            match operation {
                GroupOperation::Reduce => Ok(b.shuffle(reduce(value), 0)),
                GroupOperation::ClusteredReduce => Ok(reduce(value)),
                GroupOperation::InclusiveScan => Ok(scan(value)),
                GroupOperation::ExclusiveScan if neutral == identity => Ok(from_below(scan(value), 1, identity)),
                GroupOperation::ExclusiveScan => Ok(combine(b, from_below(scan(value), 1, neutral), identity)),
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

/// `value` from the lane whose index differs in the bits of `distance`.
fn exchange(b: &Builder, value: Value, distance: u32) -> Value {
    match distance {
        ..4 => b.quad_swizzle(value, [0, 1, 2, 3].map(|lane| lane ^ distance as u8)),
        _ => b.shuffle(value, b.xor(b.lane_index(), distance)),
    }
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
