//! The meaning of each arithmetic operation on one lane, for constant folding and the interpreter.

use half::f16;
use smallvec::SmallVec;

use crate::{Binary, Denormals, Op, Type, Unary};

const SINGLE_SIGN: u64 = 1 << 31;

/// The result of an operation that looks at one lane only, with denormals kept. `from` is the type of the first
/// argument.
pub fn evaluate(op: Op, from: Type, to: Type, args: &[u64]) -> Option<u64> {
    let bits = match op {
        Op::Unary(op) => unary(op, from, to, args[0]),
        Op::Binary(op) => binary(op, from, args[0], args[1]),
        Op::Fma if to == Type::F32 => libm::fmaf(single(args[0]), single(args[1]), single(args[2])).to_bits().into(),
        Op::Fma => libm::fma(float(to, args[0]), float(to, args[1]), float(to, args[2])).to_bits(),
        Op::Select => args[if args[0] != 0 { 1 } else { 2 }],
        _ => return None,
    };
    let is_new_nan = op.is_float_arithmetic() && float(to, bits).is_nan();
    Some(if is_new_nan { to.canonical_nan() } else { bits & to.bit_mask() })
}

impl Denormals {
    /// [`evaluate`] under this rule.
    pub(crate) fn evaluate(self, op: Op, from: Type, to: Type, args: &[u64]) -> Option<u64> {
        if self == Denormals::Kept || !op.reads_numbers() {
            return evaluate(op, from, to, args);
        }
        let flush =
            |&bits: &u64| if from == Type::F32 && single(bits).is_subnormal() { bits & SINGLE_SIGN } else { bits };
        let args: SmallVec<[u64; 3]> = args.iter().map(flush).collect();
        let bits = evaluate(op, from, to, &args)?;
        Some(if to == Type::F32 && underflows(op, from, &args, single(bits)) { bits & SINGLE_SIGN } else { bits })
    }
}

/// Whether the exact result of an operation, rounded to 24 bits, is below the least normal single.
fn underflows(op: Op, from: Type, args: &[u64], result: f32) -> bool {
    if result.abs() != f32::MIN_POSITIVE {
        return result.is_subnormal();
    }
    // This may have been rounded up from below, where a denormal has only 23 bits. Twice the result has all 24.
    let arg = |n: usize| float(from, args[n]);
    let twice = match op {
        Op::Binary(Binary::FMul) => (2.0 * arg(0) * arg(1)) as f32,
        Op::Binary(Binary::FDiv) => (2.0 * arg(0) / arg(1)) as f32,
        Op::Unary(Unary::FloatToFloat) => (2.0 * arg(0)) as f32,
        Op::Fma => libm::fmaf(2.0 * single(args[0]), single(args[1]), 2.0 * single(args[2])),
        _ => return false,
    };
    twice.abs() < 2.0 * f32::MIN_POSITIVE
}

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

/// Doubles have over twice the digits of singles, so one operation in double rounds to the right single.
fn float(ty: Type, bits: u64) -> f64 {
    if ty == Type::F32 { single(bits).into() } else { f64::from_bits(bits) }
}

fn float_bits(ty: Type, value: f64) -> u64 {
    if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

fn signed(ty: Type, bits: u64) -> i64 {
    if ty == Type::I32 { (bits as i32).into() } else { bits as i64 }
}

fn unary(op: Unary, from: Type, to: Type, a: u64) -> u64 {
    let sign = 1 << (from.words() * 32 - 1);
    let x = float(from, a);
    match op {
        Unary::Not => !a,
        Unary::CountOnes => a.count_ones().into(),
        Unary::FNeg => a ^ sign,
        Unary::FAbs => a & !sign,
        Unary::Sqrt => float_bits(to, x.sqrt()),
        Unary::Floor => float_bits(to, x.floor()),
        Unary::Ceil => float_bits(to, x.ceil()),
        Unary::Trunc => float_bits(to, x.trunc()),
        Unary::RoundEven => float_bits(to, x.round_ties_even()),
        Unary::IsNan => x.is_nan().into(),
        Unary::Bitcast | Unary::NumberBits | Unary::ZeroExtend | Unary::Low => a,
        Unary::SignExtend => signed(from, a) as u64,
        Unary::High => a >> 32,
        Unary::FloatToSigned if to == Type::I64 => x as i64 as u64,
        Unary::FloatToSigned | Unary::BoundedToSigned => x as i32 as u64,
        Unary::FloatToUnsigned if to == Type::I64 => x as u64,
        Unary::FloatToUnsigned => (x as u32).into(),
        Unary::SignedToFloat if to == Type::F32 => (signed(from, a) as f32).to_bits().into(),
        Unary::SignedToFloat => (signed(from, a) as f64).to_bits(),
        Unary::UnsignedToFloat if to == Type::F32 => (a as f32).to_bits().into(),
        Unary::UnsignedToFloat => (a as f64).to_bits(),
        Unary::FloatToFloat => float_bits(to, x),
        Unary::WidenHalf if f16::from_bits(a as u16).is_nan() => (a & 0x8000) << 16 | 0xff << 23 | (a & 0x3ff) << 13,
        Unary::NarrowHalf if x.is_nan() && a >> 13 & 0x3ff != 0 => (a >> 16 & 0x8000) | 0x7c00 | (a >> 13 & 0x3ff),
        Unary::HalfToFloat | Unary::WidenHalf => f16::from_bits(a as u16).to_f32().to_bits().into(),
        Unary::FloatToHalf | Unary::NarrowHalf => f16::from_f32(single(a)).to_bits().into(),
    }
}

fn binary(op: Binary, ty: Type, a: u64, b: u64) -> u64 {
    let width = ty.words() * 32;
    let amount = b as u32 % width;
    let (x, y) = (float(ty, a), float(ty, b));
    let pick = |first: bool| if first { a } else { b };
    match op {
        Binary::IAdd => a.wrapping_add(b),
        Binary::ISub => a.wrapping_sub(b),
        Binary::IMul => a.wrapping_mul(b),
        Binary::UMulHigh => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Binary::UDiv => a / b.max(1),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << amount,
        Binary::LShr => a >> amount,
        Binary::AShr => (signed(ty, a) >> amount) as u64,
        Binary::UMin => a.min(b),
        Binary::UMax => a.max(b),
        Binary::SMin => pick(signed(ty, a) < signed(ty, b)),
        Binary::SMax => pick(signed(ty, a) > signed(ty, b)),
        Binary::FAdd => float_bits(ty, x + y),
        Binary::FSub => float_bits(ty, x - y),
        Binary::FMul => float_bits(ty, x * y),
        Binary::FDiv => float_bits(ty, x / y),
        Binary::FMin => pick(x < y),
        Binary::FMax => pick(x > y),
        Binary::IEq => (a == b).into(),
        Binary::ULt => (a < b).into(),
        Binary::SLt => (signed(ty, a) < signed(ty, b)).into(),
        Binary::FEq => (x == y).into(),
        Binary::FLt => (x < y).into(),
        Binary::FLe => (x <= y).into(),
        Binary::Join => a | (b << 32),
        Binary::Packed(op) => op.evaluate(a as u32, b as u32).into(),
    }
}
