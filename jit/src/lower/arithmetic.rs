//! Arithmetic on all lanes.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32X4, F64X2, I32, I32X4};
use smallvec::{SmallVec, smallvec};
use swrast_ir::{Binary, Class, Inst, LANES, Op, Type, Unary, Value};

use super::Lowerer;
use super::lanes::Staging;
use super::liveness::factor;
use super::values::{Form, Parts, Planes, vector_type};
use crate::simd::{Overwritten, Shift, Vector};

const SIGN: u32 = 1 << 31;
/// The high word of the double 2^52, whose low word counts in ones.
const UNIT_EXPONENT: u32 = 0x4330_0000;

fn shift_of(op: Binary) -> Option<Shift> {
    match op {
        Binary::Shl => Some(Shift::Left),
        Binary::LShr => Some(Shift::Logical),
        Binary::AShr => Some(Shift::Arithmetic),
        _ => None,
    }
}

impl Lowerer<'_> {
    pub(super) fn arithmetic(&mut self, value: Value) {
        let inst = self.function.inst(value);
        let from = self.function.ty(inst.args[0]);
        let long = inst.ty.words() == 2 || from.words() == 2;
        let vectors_only =
            !long && (inst.ty == Type::F32 || matches!(inst.op, Op::Unary(Unary::FloatToHalf | Unary::FloatToSigned)));
        if let (Class::Affine(_), Op::Binary(op), &[a, b]) = (self.class(value), inst.op, &inst.args[..]) {
            match (op, self.first_constant(a), self.first_constant(b)) {
                (_, Some(a), Some(b)) => {
                    let first = swrast_ir::evaluate(inst.op, from, inst.ty, &[a.into(), b.into()]);
                    return self.forms[value.index()] = first.map(|first| Form::Ramp(first as u32));
                }
                (Binary::IAdd, zero @ Some(0), _) | (Binary::IAdd, zero, Some(0)) => {
                    let other = self.scalar(if zero.is_some() { b } else { a });
                    return self.define_scalar(value, other);
                }
                _ => {}
            }
        }
        if self.class(value) != Class::Varying && !vectors_only {
            let args: Parts = inst.args.iter().map(|&arg| self.scalar(arg)).collect();
            let result = self.scalar_op(inst.op, inst.ty, &args);
            return self.define_scalar(value, result);
        }
        let planes = match inst.op {
            Op::Select => self.select(inst),
            Op::Fma if !long => smallvec![self.multiply_add(value)],
            _ if !long => smallvec![self.short(inst)],
            _ => self.long(value, from).unwrap_or_else(|| self.lane_by_lane(inst)),
        };
        self.define_planes(value, planes);
    }

    fn select(&mut self, inst: &Inst) -> Planes {
        let mask = self.vector(inst.args[0]);
        let is_zero = |n: usize| self.function.as_const(inst.args[n]) == Some(0);
        match (is_zero(1), is_zero(2)) {
            (true, _) => self.planes(inst.args[2]).into_iter().map(|b| self.simd.and_not(b, mask)).collect(),
            (_, true) if self.function.as_const(inst.args[1]) == Some(u32::MAX.into()) && inst.ty == Type::I32 => {
                smallvec![mask]
            }
            (_, true) => self.planes(inst.args[1]).into_iter().map(|a| self.simd.and(a, mask)).collect(),
            _ => {
                let (b, a) = (self.planes(inst.args[2]), self.planes(inst.args[1]));
                self.blend(mask, &a, &b)
            }
        }
    }

    pub(super) fn blend(&mut self, mask: Vector, a: &[Vector], b: &[Vector]) -> Planes {
        a.iter().zip(b).map(|(&a, &b)| self.simd.blend(mask, a, b)).collect()
    }

    /// An operation between 32-bit types.
    fn short(&mut self, inst: &Inst) -> Vector {
        // A half that was a single a moment ago is better left in the vector registers.
        let is_rounded = |value| self.function.inst(value).op == Op::Unary(Unary::FloatToHalf);
        if inst.op == Op::Unary(Unary::HalfToFloat) && self.is_uniform(inst.args[0]) && !is_rounded(inst.args[0]) {
            let half = self.scalar(inst.args[0]);
            return self.simd.spread_half(half);
        }
        let a = self.vector(inst.args[0]);
        match inst.op {
            Op::Unary(op) => self.short_unary(op, a),
            Op::Binary(op) => {
                if let Some(shift) = shift_of(op).filter(|_| self.is_uniform(inst.args[1])) {
                    let amount = self.scalar(inst.args[1]);
                    return self.simd.shift_all(shift, a, amount);
                }
                let b = self.vector(inst.args[1]);
                self.short_binary(op, self.function.ty(inst.args[0]), a, b)
            }
            op => unreachable!("{op:?} is neither unary nor binary"),
        }
    }

    /// The instruction overwrites one operand, which should be one that is not needed again.
    fn multiply_add(&mut self, value: Value) -> Vector {
        let args = &self.function.inst(value).args;
        let [(mut a, first_negated), (mut b, second_negated)] = [0, 1].map(|n| factor(self.function, args[n]));
        let cost_of_overwriting = |arg: Value| match self.function.as_const(arg) {
            Some(_) => 1,
            None if self.liveness.dies_at(arg, value) => 0,
            None => 2,
        };
        if cost_of_overwriting(b) < cost_of_overwriting(a) {
            std::mem::swap(&mut a, &mut b);
        }
        let overwritten = if cost_of_overwriting(args[2]) < cost_of_overwriting(a) {
            Overwritten::Addend
        } else {
            Overwritten::Factor
        };
        let operands = [a, b, args[2]].map(|arg| self.vector(arg));
        self.simd.multiply_add_vectors(operands, first_negated != second_negated, overwritten)
    }

    fn short_unary(&mut self, op: Unary, a: Vector) -> Vector {
        match op {
            Unary::Bitcast => a,
            Unary::Not => self.simd.not(a),
            Unary::FAbs => self.simd.and_word(a, !SIGN),
            Unary::FNeg => {
                let sign = self.simd.splat_constant(F32X4, SIGN);
                self.simd.xor(a, sign)
            }
            Unary::FloatToSigned => self.simd.map(F32X4, [a], |simd, [a]| simd.ins().x86_cvtt2dq(I32X4, a)),
            Unary::SignedToFloat => self.simd.map(I32X4, [a], |simd, [a]| simd.ins().fcvt_from_sint(F32X4, a)),
            Unary::UnsignedToFloat => {
                // Both halves convert exactly, so only their sum rounds.
                let halves = [self.simd.shift_by(Shift::Logical, a, 16), self.simd.and_word(a, 0xffff)];
                let [high, low] = halves.map(|half| self.short_unary(Unary::SignedToFloat, half));
                let scale = self.simd.splat_constant(F32X4, 65536f32.to_bits());
                self.simd.map(F32X4, [high, scale, low], |simd, [a, b, c]| simd.multiply_add(a, b, c))
            }
            Unary::HalfToFloat => self.simd.half_to_float(a),
            Unary::FloatToHalf => self.simd.float_to_half(a),
            _ => self.each_part(F32X4, [a], |lowerer, [a]| lowerer.float_unary(op, a)),
        }
    }

    pub(super) fn short_binary(&mut self, op: Binary, ty: Type, a: Vector, b: Vector) -> Vector {
        match (op, shift_of(op)) {
            (_, Some(shift)) => self.simd.shift_each(shift, a, b),
            (Binary::UMulHigh, _) => self.simd.multiply_high(a, b),
            (Binary::UDiv, _) => self.divide(a, b),
            _ => self.each_part(vector_type(ty), [a, b], |lowerer, [a, b]| lowerer.scalar_binary(op, a, b)),
        }
    }

    /// [`crate::simd::Simd::map`] for operations that need the lowerer.
    fn each_part<const N: usize>(
        &mut self,
        ty: cranelift_codegen::ir::Type,
        args: [Vector; N],
        op: impl Fn(&mut Self, [cranelift_codegen::ir::Value; N]) -> cranelift_codegen::ir::Value,
    ) -> Vector {
        let mut part = |n: usize| {
            let args = args.map(|arg| self.simd.cast(arg.0[n], ty));
            op(self, args)
        };
        let low = part(0);
        Vector([low, if args.iter().all(|arg| arg.0[0] == arg.0[1]) { low } else { part(1) }])
    }

    /// Doubles hold every quotient of 32-bit numbers closely enough for rounding down to be exact.
    fn divide(&mut self, a: Vector, b: Vector) -> Vector {
        let one = self.simd.word(1);
        let b = self.simd.umax(b, one);
        let exponent = self.simd.word(UNIT_EXPONENT);
        let unit = self.simd.constant(I32X4, std::array::from_fn(|n| n as u32 % 2 * UNIT_EXPONENT));
        let [a, b] = [a, b].map(|x| self.simd.interleave(x, exponent));
        let [first, second] = [0, 1].map(|n| {
            self.simd.map(F64X2, [a[n], b[n], unit], |simd, [a, b, unit]| {
                let [a, b] = [a, b].map(|x| simd.ins().fsub(x, unit));
                let quotient = simd.ins().fdiv(a, b);
                let whole = simd.ins().floor(quotient);
                simd.ins().fadd(whole, unit)
            })
        });
        self.simd.pick(first, second, [0, 2, 4, 6])
    }

    /// An operation with a 64-bit argument or result, if it has a vector form.
    fn long(&mut self, value: Value, from: Type) -> Option<Planes> {
        use Unary::*;
        let inst = self.function.inst(value);
        if matches!(inst.op, Op::Binary(Binary::UDiv | Binary::UMulHigh))
            || matches!(
                inst.op,
                Op::Unary(FloatToSigned | FloatToUnsigned | SignedToFloat | UnsignedToFloat | FloatToFloat)
            )
        {
            return None;
        }
        let args: SmallVec<[Planes; 3]> = inst.args.iter().map(|&arg| self.planes(arg)).collect();
        let a = &args[0];
        Some(match inst.op {
            Op::Unary(Bitcast) => a.clone(),
            Op::Unary(Not) => a.iter().map(|&plane| self.simd.not(plane)).collect(),
            Op::Unary(op @ (FNeg | FAbs)) => smallvec![a[0], self.short_unary(op, a[1])],
            Op::Unary(ZeroExtend) => smallvec![a[0], self.simd.word(0)],
            Op::Unary(SignExtend) => smallvec![a[0], self.simd.shift_by(Shift::Arithmetic, a[0], 31)],
            Op::Unary(Low) => smallvec![a[0]],
            Op::Unary(High) => smallvec![a[1]],
            Op::Binary(op) if !from.is_float() => match (shift_of(op), self.function.as_const(inst.args[1])) {
                (Some(shift), Some(amount)) => self.long_shift_by(shift, a, amount as u32 % u64::BITS),
                _ => self.long_integer(op, a, &args[1]),
            },
            op => {
                let pairs: SmallVec<[_; 3]> =
                    inst.args.iter().zip(&args).map(|(&arg, planes)| self.doubles_of(arg, planes)).collect();
                let [first, second] = [0, 1].map(|n| {
                    let padded = [0, 1, 2].map(|arg| pairs[arg.min(pairs.len() - 1)][n]);
                    self.each_part(F64X2, padded, |lowerer, parts| {
                        lowerer.scalar_op(op, Type::F64, &parts[..pairs.len()])
                    })
                });
                if !self.is_saved(value) {
                    self.doubles.insert(value, [first, second]);
                }
                self.simd.deinterleave(first, second)[..inst.ty.words() as usize].into()
            }
        })
    }

    /// The whole doubles of a value with these planes. Between two operations they need not be taken apart.
    fn doubles_of(&mut self, value: Value, planes: &[Vector]) -> [Vector; 2] {
        match (self.function.as_const(value), self.doubles.get(&value)) {
            (Some(bits), _) => [self.simd.constant(I32X4, bytemuck::cast([bits; LANES / 2])); 2],
            (_, Some(&doubles)) => doubles,
            _ => self.simd.interleave(planes[0], planes[1]),
        }
    }

    fn long_integer(&mut self, op: Binary, a: &[Vector], b: &[Vector]) -> Planes {
        use Binary::*;
        let below = |lowerer: &mut Self, a, b| lowerer.simd.compare(IntCC::UnsignedLessThan, a, b);
        match op {
            Join => smallvec![a[0], b[0]],
            IAdd => {
                let (low, high) = (self.simd.add(a[0], b[0]), self.simd.add(a[1], b[1]));
                let carry = below(self, low, a[0]);
                smallvec![low, self.simd.sub(high, carry)]
            }
            ISub => {
                let (low, high) = (self.simd.sub(a[0], b[0]), self.simd.sub(a[1], b[1]));
                let borrow = below(self, a[0], b[0]);
                smallvec![low, self.simd.add(high, borrow)]
            }
            IMul => {
                let crossed = [self.simd.mul(a[0], b[1]), self.simd.mul(a[1], b[0])];
                let carried = self.simd.multiply_high(a[0], b[0]);
                let high = crossed.into_iter().fold(carried, |sum, term| self.simd.add(sum, term));
                smallvec![self.simd.mul(a[0], b[0]), high]
            }
            IEq => {
                let [low, high] = [0, 1].map(|n| self.simd.compare(IntCC::Equal, a[n], b[n]));
                smallvec![self.simd.and(low, high)]
            }
            ULt | SLt => {
                let (low, high) = (below(self, a[0], b[0]), self.short_binary(op, Type::I32, a[1], b[1]));
                let tie = self.simd.compare(IntCC::Equal, a[1], b[1]);
                smallvec![self.simd.blend(tie, low, high)]
            }
            UMin | UMax | SMin | SMax => {
                let less = self.long_integer(if matches!(op, UMin | UMax) { ULt } else { SLt }, a, b)[0];
                if matches!(op, UMin | SMin) { self.blend(less, a, b) } else { self.blend(less, b, a) }
            }
            _ => match shift_of(op) {
                Some(shift) => self.long_shift(shift, a, b[0]),
                None => (0..2).map(|n| self.short_binary(op, Type::I32, a[n], b[n])).collect(),
            },
        }
    }

    fn long_shift(&mut self, shift: Shift, a: &[Vector], amount: Vector) -> Planes {
        // Bits leave the `source` word for the `target` word.
        let left = shift == Shift::Left;
        let (source, target) = if left { (a[0], a[1]) } else { (a[1], a[0]) };
        let (along, against) = if left { (Shift::Left, Shift::Logical) } else { (Shift::Logical, Shift::Left) };
        let kept = self.simd.shift_each(shift, source, amount);
        let (stepped, rest) = (self.simd.shift_by(against, source, 1), self.simd.not(amount));
        let crossing = self.simd.shift_each(against, stepped, rest);
        let moved = self.simd.shift_each(along, target, amount);
        let moved = self.simd.or(moved, crossing);
        let fill = if shift == Shift::Arithmetic { self.simd.shift_by(shift, source, 31) } else { self.simd.word(0) };
        let whole_word = self.simd.shift_by(Shift::Left, amount, 26);
        let mut planes = self.blend(whole_word, &[fill, kept], &[kept, moved]);
        if !left {
            planes.reverse();
        }
        planes
    }

    /// [`Lowerer::long_shift`] by a constant below 64.
    fn long_shift_by(&mut self, shift: Shift, a: &[Vector], amount: u32) -> Planes {
        let left = shift == Shift::Left;
        let (source, target) = if left { (a[0], a[1]) } else { (a[1], a[0]) };
        let (along, against) = if left { (Shift::Left, Shift::Logical) } else { (Shift::Logical, Shift::Left) };
        let shifted = self.simd.shift_by(shift, source, amount % u32::BITS);
        let (source, target) = match amount {
            0 => (source, target),
            1..u32::BITS => {
                let moved = self.simd.shift_by(along, target, amount);
                let crossing = self.simd.shift_by(against, source, u32::BITS - amount);
                (shifted, self.simd.or(moved, crossing))
            }
            _ if shift == Shift::Arithmetic => (self.simd.shift_by(shift, source, 31), shifted),
            _ => (self.simd.word(0), shifted),
        };
        if left { smallvec![source, target] } else { smallvec![target, source] }
    }

    /// The rare operations that have no vector form.
    fn lane_by_lane(&mut self, inst: &Inst) -> Planes {
        let mut staging = Staging::default();
        let args: SmallVec<[_; 2]> = inst.args.iter().map(|&arg| self.stage(&mut staging, arg)).collect();
        let result = staging.reserve(inst.ty);
        let all = self.simd.ins().iconst(I32, super::lanes::ALL_LANES);
        self.for_each_lane(all, |lowerer, lane| {
            let args: Parts = args.iter().map(|&arg| lowerer.read_lane(arg, lane)).collect();
            let scalar = lowerer.scalar_op(inst.op, inst.ty, &args);
            lowerer.write_lane(result, lane, scalar);
        });
        self.read_staged(result)
    }
}
