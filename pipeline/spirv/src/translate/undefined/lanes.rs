//! The rules for instructions that look at other invocations. What an inactive one would give is undefined.

use rspirv::spirv::{GroupOperation, Op};
use swrast_ir::{LANES, Type, Value};

use super::shadow::{Shadow, any_origin};
use crate::error::Result;
use crate::module::Instruction;
use crate::module::types::Scalar;
use crate::translate::Translator;
use crate::translate::subgroup::{ALL_LANES, without_scope};
use crate::translate::values::Class;

pub fn is_derivative(op: Op) -> bool {
    (Op::DPdx as u32..=Op::FwidthCoarse as u32).contains(&(op as u32))
}

impl Translator<'_> {
    /// A shadow as other lanes see it.
    fn seen_across(&self, shadow: Shadow) -> Shadow {
        let b = self.b;
        let inactive = Shadow::whole(b, b.u32(self.tracking.origins.inactive_lane), b.ty(shadow.bits));
        Shadow::select(b, b.active(), shadow, inactive)
    }

    /// The origin in one of `lanes` that is active and undefined, or zero.
    fn origin_among(&self, origin: Value, lanes: Value) -> Value {
        let b = self.b;
        let undefined = b.and(b.ballot(b.ine(origin, 0)), lanes);
        b.select(b.ieq(undefined, 0), 0, b.shuffle(origin, b.lowest_bit(undefined)))
    }

    pub(super) fn derivative_shadows(&self, instruction: &Instruction) -> Result<Vec<Shadow>> {
        use Op::*;
        const OWN: [u8; 4] = [0, 1, 2, 3];
        const BESIDE: [u8; 4] = [1, 0, 3, 2];
        const ABOVE_OR_BELOW: [u8; 4] = [2, 3, 0, 1];
        let sources: &[[u8; 4]] = match instruction.op {
            DPdx | DPdxFine => &[OWN, BESIDE],
            DPdy | DPdyFine => &[OWN, ABOVE_OR_BELOW],
            Fwidth | FwidthFine => &[OWN, BESIDE, ABOVE_OR_BELOW],
            DPdxCoarse => &[[0; 4], [1; 4]],
            DPdyCoarse => &[[0; 4], [2; 4]],
            _ => &[[0; 4], [1; 4], [2; 4]],
        };
        let b = self.b;
        let derive = |value| {
            let origin = self.seen_across(self.shadow(value)).origin;
            Shadow::whole(b, any_origin(b, sources.iter().map(|&lanes| b.quad_swizzle(origin, lanes))), b.ty(value))
        };
        Ok(self.values(instruction.id(0)?)?.into_iter().map(derive).collect())
    }

    pub(super) fn subgroup_shadows(&self, instruction: &Instruction) -> Result<Vec<Shadow>> {
        use Op::*;
        let (b, lane, op, operands) = (self.b, self.b.lane_index(), instruction.op, &without_scope(instruction));
        if op == GroupNonUniformElect {
            return Ok(Vec::new());
        }
        let (all, quad) = (b.u32(ALL_LANES), b.shl(0xf, b.and(lane, 4)));
        let result_type = self.result_shape(instruction)?.0.ir();
        let whole = |origin| vec![Shadow::whole(b, origin, result_type)];
        let first = |index| self.terms(operands.id(index)?).map(|terms| terms[0]);
        let number = |index| self.word(operands.id(index)?, Class::Unsigned);
        // The first word of a ballot has all lanes, and the operation looks at some bits of that.
        let from_ballot = |index, bits| {
            let term = first(index)?;
            let mask = b.and(b.resize_unsigned(term.mask(b), Type::I32), bits);
            Result::<Value>::Ok(Shadow::partial(b, term.shadow.origin, Scalar::U32, mask).origin)
        };
        let vote = |lanes, deciding: bool| {
            let term = first(0)?;
            let decides = b.and(term.shadow.is_defined(b), b.ieq(term.value, b.bool(deciding)));
            let is_open = b.ieq(b.and(b.ballot(decides), lanes), 0);
            Ok(whole(b.select(is_open, self.origin_among(term.shadow.origin, lanes), 0)))
        };
        let from_lane = |source: Value, selector: Value| {
            // The IR takes a lane modulo 8, but SPIR-V does not.
            let missing = b.select(b.ult(source, LANES), selector, self.tracking.origins.missing_lane);
            let shuffle = |value| {
                let Shadow { origin, bits } = self.seen_across(self.shadow(value));
                Shadow { origin: b.shuffle(origin, source), bits: b.shuffle(bits, source) }.spoiled_by(b, missing)
            };
            Ok(self.values(operands.id(0)?)?.into_iter().map(shuffle).collect())
        };
        match op {
            GroupNonUniformAll | SubgroupAllKHR => vote(all, false),
            GroupNonUniformAny | SubgroupAnyKHR => vote(all, true),
            GroupNonUniformQuadAllKHR => vote(quad, false),
            GroupNonUniformQuadAnyKHR => vote(quad, true),
            GroupNonUniformAllEqual | SubgroupAllEqualKHR => {
                Ok(whole(self.origin_among(self.origin_of_operands(operands.ids(0).take(1))?, all)))
            }
            GroupNonUniformBallot | SubgroupBallotKHR => {
                let origin = first(0)?.shadow.origin;
                Ok(vec![Shadow { origin: self.origin_among(origin, all), bits: b.ballot(b.ine(origin, 0)) }])
            }
            GroupNonUniformInverseBallot => Ok(whole(from_ballot(0, b.shl(1, lane))?)),
            GroupNonUniformBallotBitExtract => {
                Ok(whole(b.umax(from_ballot(0, b.shl(1, number(1)?))?, first(1)?.shadow.origin)))
            }
            GroupNonUniformBallotBitCount => Ok(whole(from_ballot(1, self.combined_lanes(operands)?)?)),
            GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => Ok(whole(from_ballot(0, all)?)),
            GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR => {
                from_lane(b.lowest_bit(b.ballot(b.bool(true))), b.u32(0))
            }
            _ => match self.source_lane(operands)? {
                Some(source) => from_lane(source, first(1)?.shadow.origin),
                None => {
                    let lanes = self.combined_lanes(operands)?;
                    let combine =
                        |value| Shadow::whole(b, self.origin_among(self.shadow(value).origin, lanes), result_type);
                    Ok(self.values(operands.id(1)?)?.into_iter().map(combine).collect())
                }
            },
        }
    }

    /// A bit for each lane that a reduction or a scan takes in.
    fn combined_lanes(&self, operands: &Instruction) -> Result<Value> {
        let (b, lane) = (self.b, self.b.lane_index());
        Ok(match operands.enumerant(0, GroupOperation::from_u32)? {
            GroupOperation::InclusiveScan => b.isub(b.shl(2, lane), 1),
            GroupOperation::ExclusiveScan => b.isub(b.shl(1, lane), 1),
            _ => {
                let size = self.cluster_size(operands, 2)?;
                b.shl((1 << size) - 1, b.and(lane, !(size - 1)))
            }
        })
    }
}
