//! Upper bounds of integers, which remove range checks and masks.

use super::Emitter;
use crate::{Access, Binary, Inst, LANES, Op, Type, Unary, Value, Width};

/// The largest displacement that an address takes, with room for the lanes and components that follow.
const MAX_DISPLACEMENT: u32 = 1 << 30;

/// All bits up to the highest one of `bound`.
pub(super) fn smear(bound: u32) -> u32 {
    u32::MAX.checked_shr(bound.leading_zeros()).unwrap_or(0)
}

impl Emitter {
    pub(super) fn upper(&self, value: Value) -> u32 {
        self.upper[value.index()]
    }

    /// A number that the result never exceeds, in any lane.
    pub(super) fn upper_bound(&self, inst: &Inst) -> u32 {
        if inst.ty != Type::I32 {
            return u32::MAX;
        }
        let arg = |n: usize| self.upper(inst.args[n]);
        let bound = match inst.op {
            Op::Const(bits) => Some(bits as u32),
            Op::LaneIndex => Some(LANES as u32 - 1),
            Op::Unary(Unary::CountOnes) => Some(u32::BITS),
            Op::Ballot => Some((1 << LANES) - 1),
            Op::Unary(Unary::FloatToHalf | Unary::NarrowHalf) => Some(u16::MAX.into()),
            Op::Load(Access { width: Width::W8, .. }) => Some(u8::MAX.into()),
            Op::Load(Access { width: Width::W16, .. }) => Some(u16::MAX.into()),
            Op::Select => Some(arg(1).max(arg(2))),
            Op::Halves => Some(arg(0).max(arg(1))),
            Op::Binary(op) => {
                let (a, b) = (arg(0), arg(1));
                let amount = self.function.as_const(inst.args[1]).map(|bits| bits as u32 % 32);
                match op {
                    Binary::IAdd => a.checked_add(b),
                    Binary::IMul => a.checked_mul(b),
                    Binary::UMulHigh => Some(((u64::from(a) * u64::from(b)) >> 32) as u32),
                    Binary::UDiv => Some(a),
                    Binary::And => {
                        let zeros = self.with_constant(Binary::Shl, inst.args[0]).map_or(0, |(_, amount)| amount);
                        Some(a.min(b) >> zeros << zeros)
                    }
                    Binary::UMin => Some(a.min(b)),
                    Binary::Or | Binary::Xor => Some(smear(a | b)),
                    Binary::UMax | Binary::SMin | Binary::SMax => Some(a.max(b)),
                    Binary::Shl => amount.and_then(|amount| a.checked_mul(1 << amount)),
                    Binary::LShr => Some(a >> amount.unwrap_or(0)),
                    _ => None,
                }
            }
            _ => None,
        };
        bound.unwrap_or(u32::MAX)
    }

    /// Drops a check that cannot fail, and moves the constant part of an unchecked offset into the displacement.
    pub(super) fn simplify_access(&mut self, access: &mut Access, args: &mut crate::Values) {
        if access.checked {
            if self.function.as_const(args[2]).is_none_or(|bound| u64::from(self.upper(args[1])) >= bound) {
                return;
            }
            (access.checked, access.proven) = (false, true);
            args.remove(2);
        }
        let (rest, constant) = match self.function.as_const(args[1]) {
            Some(bits) => (self.constant(Type::I32, 0), bits),
            None => match self.with_constant(Binary::IAdd, args[1]) {
                Some((rest, bits)) if self.upper(rest).checked_add(bits as u32).is_some() => (rest, bits),
                _ => return,
            },
        };
        if let Some(sum) = access.displacement.checked_add(constant as u32).filter(|&sum| sum < MAX_DISPLACEMENT) {
            (args[1], access.displacement) = (rest, sum);
        }
    }
}
