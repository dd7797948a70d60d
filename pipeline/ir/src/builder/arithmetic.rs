//! Arithmetic, comparisons and conversions, some of them spelled out in simpler operations.

use super::{Builder, Operand};
use crate::{Binary, Denormals, Op, Packed, Type, Unary, Value};

macro_rules! binary {
    ($($name:ident => $op:ident),* $(,)?) => {$(
        #[doc = concat!("See [`Binary::", stringify!($op), "`].")]
        pub fn $name(&self, a: impl Operand, b: impl Operand) -> Value {
            let (a, b) = self.pair(a, b);
            self.binary(Binary::$op, a, b)
        }
    )*};
}

macro_rules! shift {
    ($($name:ident => $op:ident),*) => {$(
        #[doc = concat!("See [`Binary::", stringify!($op), "`]. The amount may also be an `I64`.")]
        pub fn $name<A: Operand>(&self, a: A, amount: impl Operand) -> Value {
            let amount = self.resize_unsigned(amount.with_type(self, Type::I32), Type::I32);
            self.binary(Binary::$op, a.with_type(self, A::default_type()), amount)
        }
    )*};
}

macro_rules! unary {
    ($($name:ident => $op:ident),*) => {$(
        #[doc = concat!("See [`Unary::", stringify!($op), "`].")]
        pub fn $name(&self, a: Value) -> Value {
            self.unary(Unary::$op, self.ty(a), a)
        }
    )*};
}

macro_rules! derived {
    ($($(#[$doc:meta])* $name:ident($s:ident, $a:ident, $b:ident) => $body:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, a: impl Operand, b: impl Operand) -> Value {
            let ($s, ($a, $b)) = (self, self.pair(a, b));
            $body
        }
    )*};
}

impl Builder {
    /// Says what all of the function's arithmetic does with denormals. Constants fold by it from here on.
    pub fn set_denormals(&self, denormals: Denormals) {
        self.emitter.borrow_mut().function.denormals = denormals;
    }

    /// Any operation on one value, giving type `ty`.
    pub fn unary(&self, op: Unary, ty: Type, a: Value) -> Value {
        self.emit(Op::Unary(op), ty, &[a])
    }

    /// Any operation on two values.
    pub fn binary(&self, op: Binary, a: Value, b: Value) -> Value {
        self.emitter.borrow_mut().binary(op, a, b)
    }

    /// Arithmetic on the bytes or halves of two `I32`.
    pub fn packed(&self, op: Packed, a: Value, b: impl Operand) -> Value {
        self.binary(Binary::Packed(op), a, b.with_type(self, Type::I32))
    }

    unary!(not => Not, fneg => FNeg, fabs => FAbs, sqrt => Sqrt);
    unary!(floor => Floor, ceil => Ceil, trunc => Trunc, round_even => RoundEven);
    shift!(shl => Shl, lshr => LShr, ashr => AShr);
    binary! {
        iadd => IAdd, isub => ISub, imul => IMul, umul_high => UMulHigh, udiv => UDiv,
        and => And, or => Or, xor => Xor, umin => UMin, umax => UMax, smin => SMin, smax => SMax,
        fadd => FAdd, fsub => FSub, fmul => FMul, fdiv => FDiv, fmin => FMin, fmax => FMax,
        ult => ULt, slt => SLt, feq => FEq, flt => FLt, fle => FLe, join => Join,
    }

    derived! {
        /// Integers or Booleans are equal.
        ieq(s, a, b) => if s.ty(a) == Type::Bool { s.not(s.xor(a, b)) } else { s.binary(Binary::IEq, a, b) };
        /// Integers or Booleans differ.
        ine(s, a, b) => s.not(s.ieq(a, b));
        /// Unsigned less or equal.
        ule(s, a, b) => s.not(s.ult(b, a));
        /// Unsigned greater.
        ugt(s, a, b) => s.ult(b, a);
        /// Unsigned greater or equal.
        uge(s, a, b) => s.not(s.ult(a, b));
        /// Signed less or equal.
        sle(s, a, b) => s.not(s.slt(b, a));
        /// Signed greater.
        sgt(s, a, b) => s.slt(b, a);
        /// Signed greater or equal.
        sge(s, a, b) => s.not(s.slt(a, b));
        /// Unordered or not equal.
        fne(s, a, b) => s.not(s.feq(a, b));
        /// Ordered and greater.
        fgt(s, a, b) => s.flt(b, a);
        /// Ordered and greater or equal.
        fge(s, a, b) => s.fle(b, a);
        /// Unsigned remainder.
        urem(s, a, b) => match s.as_const(b) {
            Some(divisor) if divisor.is_power_of_two() => s.and(a, divisor - 1),
            _ => s.isub(a, s.imul(s.udiv(a, b), b)),
        };
        /// Signed quotient, towards zero. A divisor of zero counts as one.
        sdiv(s, a, b) => {
            let sign = s.sign_mask(s.xor(a, b));
            s.isub(s.xor(s.udiv(s.iabs(a), s.iabs(b)), sign), sign)
        };
        /// Signed remainder, with the sign of the dividend.
        srem(s, a, b) => s.isub(a, s.imul(s.sdiv(a, b), b));
        /// The high half of the signed product.
        smul_high(s, a, b) => {
            s.isub(s.isub(s.umul_high(a, b), s.and(s.sign_mask(a), b)), s.and(s.sign_mask(b), a))
        };
    }

    /// `a * b + c`, rounded once.
    pub fn fma(&self, a: impl Operand, b: impl Operand, c: impl Operand) -> Value {
        let ty = a.value().or(b.value()).or(c.value()).map_or(Type::F32, |value| self.ty(value));
        self.emit(Op::Fma, ty, &[a.with_type(self, ty), b.with_type(self, ty), c.with_type(self, ty)])
    }

    /// `condition ? a : b`.
    pub fn select(&self, condition: Value, a: impl Operand, b: impl Operand) -> Value {
        let (a, b) = self.pair(a, b);
        self.emit(Op::Select, self.ty(a), &[condition, a, b])
    }

    /// Clamps a float. NaN gives `low`.
    pub fn fclamp(&self, a: Value, low: impl Operand, high: impl Operand) -> Value {
        self.fmin(self.fmax(a, low), high)
    }

    /// Whether a float is NaN.
    pub fn is_nan(&self, a: Value) -> Value {
        self.fne(a, a)
    }

    /// Whether [`Builder::is_nan`] is known to be false.
    pub fn is_never_nan(&self, a: Value) -> bool {
        self.emitter.borrow().function.is_never_nan(a)
    }

    /// Wrapping negation.
    pub fn ineg(&self, a: Value) -> Value {
        self.isub(0, a)
    }

    /// Wrapping magnitude.
    pub fn iabs(&self, a: Value) -> Value {
        self.smax(a, self.ineg(a))
    }

    fn sign_mask(&self, a: Value) -> Value {
        self.ashr(a, self.ty(a).words() * 32 - 1)
    }

    /// The same bits as type `ty`, which must have the same size.
    pub fn bitcast(&self, a: Value, ty: Type) -> Value {
        self.unary(Unary::Bitcast, ty, a)
    }

    /// See [`Unary::NumberBits`].
    pub fn number_bits(&self, a: Value) -> Value {
        self.unary(Unary::NumberBits, if self.ty(a) == Type::F64 { Type::I64 } else { Type::I32 }, a)
    }

    /// A float as arithmetic would give it: a NaN is canonical, and a denormal follows the function's rule. It costs
    /// nothing where more arithmetic follows.
    pub fn canonical(&self, a: Value) -> Value {
        self.fmul(a, 1.0)
    }

    /// The low half of an `I64`.
    pub fn low(&self, a: Value) -> Value {
        self.unary(Unary::Low, Type::I32, a)
    }

    /// The high half of an `I64`.
    pub fn high(&self, a: Value) -> Value {
        self.unary(Unary::High, Type::I32, a)
    }

    /// An integer as `I32` or `I64`, cut or extended with zeros.
    pub fn resize_unsigned(&self, a: Value, ty: Type) -> Value {
        self.resize(a, ty, Unary::ZeroExtend)
    }

    /// An integer as `I32` or `I64`, cut or extended with its sign.
    pub fn resize_signed(&self, a: Value, ty: Type) -> Value {
        self.resize(a, ty, Unary::SignExtend)
    }

    fn resize(&self, a: Value, ty: Type, extend: Unary) -> Value {
        match ty {
            _ if self.ty(a) == ty => a,
            Type::I64 => self.unary(extend, ty, a),
            _ => self.low(a),
        }
    }

    /// See [`Unary::FloatToSigned`].
    pub fn float_to_signed(&self, a: Value, ty: Type) -> Value {
        self.unary(Unary::FloatToSigned, ty, a)
    }

    /// See [`Unary::FloatToUnsigned`].
    pub fn float_to_unsigned(&self, a: Value, ty: Type) -> Value {
        self.unary(Unary::FloatToUnsigned, ty, a)
    }

    /// See [`Unary::BoundedToSigned`].
    pub fn bounded_to_signed(&self, a: Value) -> Value {
        self.unary(Unary::BoundedToSigned, Type::I32, a)
    }

    /// See [`Unary::SignedToFloat`].
    pub fn signed_to_float(&self, a: Value, ty: Type) -> Value {
        self.unary(Unary::SignedToFloat, ty, a)
    }

    /// See [`Unary::UnsignedToFloat`].
    pub fn unsigned_to_float(&self, a: Value, ty: Type) -> Value {
        self.unary(Unary::UnsignedToFloat, ty, a)
    }

    /// A float as `F32` or `F64`.
    pub fn float_to_float(&self, a: Value, ty: Type) -> Value {
        if self.ty(a) == ty { a } else { self.unary(Unary::FloatToFloat, ty, a) }
    }

    /// See [`Unary::HalfToFloat`].
    pub fn half_to_float(&self, a: Value) -> Value {
        self.unary(Unary::HalfToFloat, Type::F32, a)
    }

    /// See [`Unary::FloatToHalf`].
    pub fn float_to_half(&self, a: Value) -> Value {
        self.unary(Unary::FloatToHalf, Type::I32, a)
    }

    /// See [`Unary::WidenHalf`].
    pub fn widen_half(&self, a: Value) -> Value {
        self.unary(Unary::WidenHalf, Type::F32, a)
    }

    /// See [`Unary::NarrowHalf`].
    pub fn narrow_half(&self, a: Value) -> Value {
        self.unary(Unary::NarrowHalf, Type::I32, a)
    }

    /// The number of set bits, as `I32`.
    pub fn count_ones(&self, a: Value) -> Value {
        if self.ty(a) == Type::I64 {
            return self.iadd(self.count_ones(self.low(a)), self.count_ones(self.high(a)));
        }
        self.unary(Unary::CountOnes, Type::I32, a)
    }

    /// The bits in reverse order.
    pub fn reverse_bits(&self, a: Value) -> Value {
        if self.ty(a) == Type::I64 {
            return self.join(self.reverse_bits(self.high(a)), self.reverse_bits(self.low(a)));
        }
        [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f), (8, 0x00ff_00ff), (16, 0xffff)]
            .into_iter()
            .fold(a, |a, (shift, mask)| {
                self.or(self.and(self.lshr(a, shift), mask), self.shl(self.and(a, mask), shift))
            })
    }

    /// The position of the highest set bit as `I32`, or -1 for zero.
    pub fn highest_bit(&self, a: Value) -> Value {
        if self.ty(a) == Type::I64 {
            let (low, high) = (self.highest_bit(self.low(a)), self.highest_bit(self.high(a)));
            return self.select(self.slt(high, 0), low, self.iadd(high, 32));
        }
        // With the bit below the highest one cleared, the conversion cannot round up to the next exponent.
        let float = self.signed_to_float(self.and(a, self.not(self.lshr(a, 1))), Type::F32);
        let exponent = self.isub(self.lshr(self.bitcast(float, Type::I32), 23), 127);
        self.smin(self.smax(exponent, -1), 31)
    }

    /// The position of the lowest set bit as `I32`, or -1 for zero.
    pub fn lowest_bit(&self, a: Value) -> Value {
        self.highest_bit(self.and(a, self.ineg(a)))
    }
}
