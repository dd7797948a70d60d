//! Arithmetic on 32-bit lanes, and masks. A mask has all bits of a lane set, or none.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32X4, I32, I32X4};
use cranelift_codegen::ir::{InstBuilder, Value};
use swrast_ir::{Binary, Unary};

use super::{Kind, Simd, Vector};

const SIGN: u32 = 1 << 31;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shift {
    Left,
    Logical,
    Arithmetic,
}

/// The operand of a multiply-add that is not needed again, so that its register may take the result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Overwritten {
    Factor,
    Addend,
}

impl Shift {
    pub fn of(op: Binary) -> Option<Shift> {
        match op {
            Binary::Shl => Some(Shift::Left),
            Binary::LShr => Some(Shift::Logical),
            Binary::AShr => Some(Shift::Arithmetic),
            _ => None,
        }
    }
}

macro_rules! lanewise {
    ($($name:ident => $inst:ident: $ty:ident),* $(,)?) => {$(
        pub fn $name(&mut self, a: Vector, b: Vector) -> Vector {
            self.map($ty, [a, b], |simd, [a, b]| simd.ins().$inst(a, b))
        }
    )*};
}

/// The operations that are one Cranelift instruction, for scalars and for parts of vectors alike.
impl Simd<'_> {
    pub fn float_instruction(&mut self, op: Unary, a: Value) -> Value {
        let ins = self.ins();
        match op {
            Unary::FNeg => ins.fneg(a),
            Unary::FAbs => ins.fabs(a),
            Unary::IsNan => ins.fcmp(FloatCC::Unordered, a, a),
            Unary::Sqrt => ins.sqrt(a),
            Unary::Floor => ins.floor(a),
            Unary::Ceil => ins.ceil(a),
            Unary::Trunc => ins.trunc(a),
            Unary::RoundEven => ins.nearest(a),
            _ => unreachable!("{op:?} is no operation on floats"),
        }
    }

    pub fn binary_instruction(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let ins = self.ins();
        match op {
            Binary::IAdd => ins.iadd(a, b),
            Binary::ISub => ins.isub(a, b),
            Binary::IMul => ins.imul(a, b),
            Binary::And => ins.band(a, b),
            Binary::Or => ins.bor(a, b),
            Binary::Xor => ins.bxor(a, b),
            Binary::Shl => ins.ishl(a, b),
            Binary::LShr => ins.ushr(a, b),
            Binary::AShr => ins.sshr(a, b),
            Binary::UMin => ins.umin(a, b),
            Binary::UMax => ins.umax(a, b),
            Binary::SMin => ins.smin(a, b),
            Binary::SMax => ins.smax(a, b),
            Binary::FAdd => ins.fadd(a, b),
            Binary::FSub => ins.fsub(a, b),
            Binary::FMul => ins.fmul(a, b),
            Binary::FDiv => ins.fdiv(a, b),
            Binary::FMin => self.first_if_less([a, b], [a, b]),
            Binary::FMax => self.first_if_less([b, a], [a, b]),
            Binary::IEq => ins.icmp(IntCC::Equal, a, b),
            Binary::ULt => ins.icmp(IntCC::UnsignedLessThan, a, b),
            Binary::SLt => ins.icmp(IntCC::SignedLessThan, a, b),
            Binary::FEq => ins.fcmp(FloatCC::Equal, a, b),
            Binary::FLt => ins.fcmp(FloatCC::LessThan, a, b),
            Binary::FLe => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
            Binary::UMulHigh | Binary::UDiv | Binary::Join | Binary::Packed(_) => {
                unreachable!("{op:?} differs between scalars and vectors")
            }
        }
    }

    /// `less < greater ? a : b`. Cranelift's own minimum and maximum have other rules for NaNs and zeros, while it makes
    /// this form one instruction where there is one.
    fn first_if_less(&mut self, [less, greater]: [Value; 2], [a, b]: [Value; 2]) -> Value {
        let holds = self.ins().fcmp(FloatCC::LessThan, less, greater);
        if !self.type_of(a).is_vector() {
            return self.ins().select(holds, a, b);
        }
        let holds = self.cast(holds, self.type_of(a));
        self.ins().bitselect(holds, a, b)
    }

    /// Rounded once where the CPU can.
    pub fn multiply_add_instruction(&mut self, a: Value, b: Value, c: Value) -> Value {
        if self.has_fma {
            return self.ins().fma(a, b, c);
        }
        let product = self.ins().fmul(a, b);
        self.ins().fadd(product, c)
    }

    pub(super) fn shift_instruction(&mut self, shift: Shift, a: Value, amount: Value) -> Value {
        match shift {
            Shift::Left => self.ins().ishl(a, amount),
            Shift::Logical => self.ins().ushr(a, amount),
            Shift::Arithmetic => self.ins().sshr(a, amount),
        }
    }
}

impl Simd<'_> {
    /// Any operation of the IR from one 32-bit type to another.
    pub fn unary(&mut self, op: Unary, a: Vector) -> Vector {
        match op {
            Unary::Bitcast => a,
            Unary::Not => self.not(a),
            Unary::CountOnes => self.count_ones(a),
            Unary::FAbs => self.and_word(a, !SIGN),
            Unary::FNeg => {
                let sign = self.splat_constant(Kind::Float, SIGN);
                self.xor(a, sign)
            }
            Unary::FloatToSigned => self.target.float_to_signed(self, a),
            Unary::FloatToUnsigned => self.target.float_to_unsigned(self, a),
            Unary::BoundedToSigned => self.target.bounded_to_signed(self, a),
            Unary::SignedToFloat => self.map(I32X4, [a], |simd, [a]| simd.ins().fcvt_from_sint(F32X4, a)),
            Unary::UnsignedToFloat => self.target.unsigned_to_float(self, a),
            Unary::HalfToFloat => self.target.half_to_float(self, a),
            Unary::FloatToHalf => self.target.float_to_half(self, a),
            _ => self.map(F32X4, [a], |simd, [a]| simd.float_instruction(op, a)),
        }
    }

    /// Any operation of the IR on two 32-bit operands of one kind, but for shifts of packed halves.
    pub fn binary(&mut self, op: Binary, kind: Kind, a: Vector, b: Vector) -> Vector {
        match (op, Shift::of(op)) {
            (_, Some(shift)) => self.shift_each(shift, a, b),
            (Binary::UMulHigh, _) => self.multiply_high(a, b),
            (Binary::UDiv, _) => self.divide(a, b),
            (Binary::Packed(op), _) => self.packed(op, a, b),
            _ => self.map(kind.part_type(), [a, b], |simd, [a, b]| simd.binary_instruction(op, a, b)),
        }
    }

    /// `c + a * b`, or `c - a * b` with `subtract`.
    pub fn multiply_add(&mut self, [a, b, c]: [Vector; 3], subtract: bool, overwritten: Overwritten) -> Vector {
        match overwritten {
            Overwritten::Addend => self.target.accumulate(self, [a, b, c], subtract),
            Overwritten::Factor => self.map(F32X4, [a, b, c], |simd, [a, b, c]| {
                let a = if subtract { simd.ins().fneg(a) } else { a };
                simd.multiply_add_instruction(a, b, c)
            }),
        }
    }

    /// The half float in the low bits of a scalar, as a single in every lane.
    pub fn spread_half(&mut self, scalar: Value) -> Vector {
        self.target.spread_half(self, scalar)
    }

    lanewise!(add => iadd: I32X4, sub => isub: I32X4, mul => imul: I32X4, umin => umin: I32X4, umax => umax: I32X4);

    /// The high halves of the unsigned products.
    pub fn multiply_high(&mut self, a: Vector, b: Vector) -> Vector {
        self.target.multiply_high(self, a, b)
    }

    pub fn compare(&mut self, condition: IntCC, a: Vector, b: Vector) -> Vector {
        self.map(I32X4, [a, b], |simd, [a, b]| simd.ins().icmp(condition, a, b))
    }

    /// Bitwise operations keep the kind of their first operand.
    fn bitwise(&mut self, a: Vector, b: Vector, op: impl FnMut(&mut Self, [Value; 2]) -> Value) -> Vector {
        let ty = if self.type_of(a.0[0]) == F32X4 { F32X4 } else { I32X4 };
        self.map(ty, [a, b], op)
    }

    pub fn and(&mut self, a: Vector, b: Vector) -> Vector {
        self.bitwise(a, b, |simd, [a, b]| simd.ins().band(a, b))
    }

    /// `a & !b`.
    pub fn and_not(&mut self, a: Vector, b: Vector) -> Vector {
        self.bitwise(a, b, |simd, [a, b]| simd.ins().band_not(a, b))
    }

    pub fn or(&mut self, a: Vector, b: Vector) -> Vector {
        self.bitwise(a, b, |simd, [a, b]| simd.ins().bor(a, b))
    }

    pub fn xor(&mut self, a: Vector, b: Vector) -> Vector {
        self.bitwise(a, b, |simd, [a, b]| simd.ins().bxor(a, b))
    }

    pub fn not(&mut self, a: Vector) -> Vector {
        self.map(I32X4, [a], |simd, [a]| simd.ins().bnot(a))
    }

    pub fn and_word(&mut self, a: Vector, bits: u32) -> Vector {
        let b = self.word(bits);
        self.and(a, b)
    }

    /// Shifts all lanes by one amount, modulo 32.
    pub fn shift_all(&mut self, shift: Shift, a: Vector, amount: Value) -> Vector {
        self.map(I32X4, [a], |simd, [a]| simd.shift_instruction(shift, a, amount))
    }

    pub fn shift_by(&mut self, shift: Shift, a: Vector, amount: u32) -> Vector {
        let amount = self.ins().iconst(I32, i64::from(amount));
        self.shift_all(shift, a, amount)
    }

    /// Shifts each lane by its own amount, modulo 32.
    pub fn shift_each(&mut self, shift: Shift, a: Vector, amounts: Vector) -> Vector {
        self.target.shift_each(self, shift, a, amounts)
    }

    /// `mask ? a : b`.
    pub fn select(&mut self, mask: Vector, a: Vector, b: Vector) -> Vector {
        self.target.select(self, mask, a, b)
    }

    /// The lanes of `a` that have this bit set, in a form that only [`Simd::select`] takes.
    pub fn selector_from_bit(&mut self, a: Vector, bit: u32) -> Vector {
        let in_sign = self.shift_by(Shift::Left, a, 31 - bit);
        self.target.selector_from_sign(self, in_sign)
    }

    /// An `I32` with one bit for each lane of a mask.
    pub fn bits(&mut self, mask: Vector) -> Value {
        self.target.bits(self, mask)
    }

    /// A scalar that is zero just if a mask has no lane.
    pub fn any(&mut self, mask: Vector) -> Value {
        self.target.any(self, mask)
    }

    /// A scalar that is zero unless a mask has all lanes.
    pub fn all(&mut self, mask: Vector) -> Value {
        self.target.all(self, mask)
    }
}
