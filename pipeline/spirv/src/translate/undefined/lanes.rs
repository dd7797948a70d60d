//! The rules for instructions that look at other invocations. What an inactive one would give is undefined.

use rspirv::spirv::{GroupOperation, Op};
use swrast_ir::{Type, Value};

use super::shadow::{Shadow, any_origin};
use crate::error::Result;
use crate::module::Instruction;
use crate::module::types::Scalar;
use crate::translate::Translator;
use crate::translate::subgroup::without_scope;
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
        let undefined = b.and(self.lanes.ballot(b.ine(origin, 0)), lanes);
        b.select(b.ieq(undefined, 0), 0, self.lanes.shuffle(origin, b.lowest_bit(undefined)))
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
        let (b, lane, op, operands) = (self.b, self.lanes.index(), instruction.op, &without_scope(instruction));
        let group = self.lanes;
        if op == GroupNonUniformElect {
            return Ok(Vec::new());
        }
        let (all, quad) = (group.all(), group.cluster(4));
        let result_type = self.result_shape(instruction)?.0.ir();
        let whole = |origin| vec![Shadow::whole(b, origin, result_type)];
        let first = |index| self.terms(operands.id(index)?).map(|terms| terms[0]);
        let number = |index| self.word(operands.id(index)?, Class::Unsigned);
        // The operation looks at some bits of a ballot.
        let from_ballot = |index, bits| {
            let terms = self.terms(operands.id(index)?)?;
            let origins = terms.iter().zip(group.to_words(bits)).map(|(term, bits)| {
                let mask = b.and(b.resize_unsigned(term.mask(b), Type::I32), bits);
                Shadow::partial(b, term.shadow.origin, Scalar::U32, mask).origin
            });
            Result::<Value>::Ok(any_origin(b, origins))
        };
        let vote = |lanes, deciding: bool| {
            let term = first(0)?;
            let decides = b.and(term.shadow.is_defined(b), b.ieq(term.value, b.bool(deciding)));
            let is_open = b.ieq(b.and(group.ballot(decides), lanes), 0);
            Ok(whole(b.select(is_open, self.origin_among(term.shadow.origin, lanes), 0)))
        };
        let from_lane = |source: Value, selector: Value| {
            // The IR takes a lane modulo their number, but SPIR-V does not.
            let missing = b.select(b.ult(source, group.count()), selector, self.tracking.origins.missing_lane);
            let shuffle = |value| {
                let Shadow { origin, bits } = self.seen_across(self.shadow(value));
                Shadow { origin: group.shuffle(origin, source), bits: group.shuffle(bits, source) }
                    .spoiled_by(b, missing)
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
                let words = group.to_words(group.ballot(b.ine(origin, 0)));
                let origin = self.origin_among(origin, all);
                Ok(words.into_iter().map(|bits| Shadow::partial(b, origin, Scalar::U32, bits)).collect())
            }
            GroupNonUniformInverseBallot => Ok(whole(from_ballot(0, group.bit(lane))?)),
            GroupNonUniformBallotBitExtract => {
                Ok(whole(b.umax(from_ballot(0, group.bit(number(1)?))?, first(1)?.shadow.origin)))
            }
            GroupNonUniformBallotBitCount => Ok(whole(from_ballot(1, self.combined_lanes(operands)?)?)),
            GroupNonUniformBallotFindLSB | GroupNonUniformBallotFindMSB => Ok(whole(from_ballot(0, all)?)),
            GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR => {
                from_lane(group.first_active_lane(), b.u32(0))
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
        Ok(match operands.enumerant(0, GroupOperation::from_u32)? {
            GroupOperation::InclusiveScan => self.lanes.up_to(),
            GroupOperation::ExclusiveScan => self.lanes.below(),
            _ => self.lanes.cluster(self.cluster_size(operands, 2)?),
        })
    }
}
