//! The GLSL.std.450 extended instructions.

mod packing;

use rspirv::spirv::GlslStd450Op as Glsl;
use swrast_ir::{Builder, Type, Value, Values};

use super::Translator;
use super::arithmetic::{Operation, Rule};
use super::values::{Class, type_mismatch};
use crate::error::{Error, Result};
use crate::math::{float, integer, transcendental};
use crate::module::Instruction;
use crate::module::types::Scalar;

impl Translator<'_> {
    pub(super) fn glsl(&mut self, instruction: &Instruction) -> Result<()> {
        use Glsl::*;
        let op = instruction.enumerant(1, Glsl::from_u32)?;
        let operands = &instruction.skip(2);
        match op {
            Modf | ModfStruct | Frexp | FrexpStruct => return self.split(op, operands),
            Ldexp => {
                let ((_, x), exponents) =
                    (self.operand(operands.id(0)?, Class::Float)?, self.operand(operands.id(1)?, Class::Signed)?.1);
                let b = self.b;
                // A wide exponent is clamped before it is cut.
                let cut = |e| b.resize_signed(b.smin(b.smax(e, i32::MIN), i32::MAX), Type::I32);
                let results: Values = x.into_iter().zip(exponents).map(|(x, e)| float::ldexp(b, x, cut(e))).collect();
                return self.define_narrowed(operands, &results);
            }
            Determinant | MatrixInverse | Length | Distance | Cross | Normalize | FaceForward | Reflect | Refract => {
                return self.geometric(op, operands);
            }
            InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset => return self.interpolate(op, operands),
            _ if packing::is_packing(op) => return self.packing(op, operands),
            _ => {}
        }
        let (scalar, _) = self.numeric(operands.id(0)?)?;
        let rules = &self.analysis.float_rules;
        let decorations = self.module.decorations.of(instruction.result);
        let careful = rules.preserves_special_values(scalar, decorations);
        let rule = match transcendental_operation(op, careful) {
            Some(_) if scalar.bits == 64 => return Err(Error::malformed("the function takes no 64-bit floats")),
            Some(operation) => Some((Class::Float, operation)),
            None => rule(op, rules.may_contract(scalar, decorations), careful),
        };
        self.componentwise(operands, rule.ok_or_else(|| Error::unsupported(format!("GLSL.std.450 {op:?}")))?)
    }

    /// The functions with two results, the second in a struct or behind a pointer.
    fn split(&mut self, op: Glsl, operands: &Instruction) -> Result<()> {
        let (b, (_, x)) = (self.b, self.operand(operands.id(0)?, Class::Float)?);
        let by_pointer = matches!(op, Glsl::Modf | Glsl::Frexp);
        let pointer = if by_pointer { Some(self.pointer(operands.id(1)?)?) } else { None };
        let second_type =
            pointer.as_ref().map_or_else(|| self.module.type_id(operands.result_type), |it| Ok(it.object.ty))?;
        let second: Scalar = *self.module.scalars(second_type)?.last().ok_or_else(type_mismatch)?;
        let split = |x| match op {
            Glsl::Modf | Glsl::ModfStruct => float::modf(b, x),
            _ => {
                let [significand, exponent] = float::frexp(b, x);
                [significand, integer::wrap(b, second, b.resize_signed(exponent, second.ir_bits()))]
            }
        };
        let pairs: Vec<[Value; 2]> = x.into_iter().map(split).collect();
        let Some(pointer) = pointer else { return self.define_pairs(operands, &pairs) };
        self.store(&pointer, &pairs.iter().map(|pair| pair[1]).collect::<Values>())?;
        self.define(operands, &pairs.iter().map(|pair| pair[0]).collect::<Values>())
    }

    fn geometric(&mut self, op: Glsl, operands: &Instruction) -> Result<()> {
        let count = match op {
            Glsl::FaceForward => 3,
            Glsl::Distance | Glsl::Cross | Glsl::Reflect | Glsl::Refract => 2,
            _ => 1,
        };
        let mut vectors: [Values; 3] = Default::default();
        let scalar = self.fill_operands(operands, Class::Float, &mut vectors[..count])?;
        let (b, linear, [x, y, z]) = (self.b, self.linear(operands, scalar), vectors);
        let is_square = x.len() > 1 && x.len().isqrt().pow(2) == x.len();
        let one = |value| Values::from_slice(&[value]);
        let results = match op {
            Glsl::Determinant if is_square => one(linear.determinant(&x)),
            Glsl::MatrixInverse if is_square => linear.inverse(&x),
            Glsl::Length => one(linear.length(&x)),
            Glsl::Distance => one(linear.length(&x.iter().zip(y).map(|(&x, y)| b.fsub(x, y)).collect::<Values>())),
            Glsl::Cross if x.len() == 3 => linear.cross(&x, &y),
            Glsl::Normalize => linear.normalize(&x),
            Glsl::FaceForward => {
                let faces = b.flt(linear.dot(&z, &y), 0.0);
                x.into_iter().map(|normal| b.select(faces, normal, b.fneg(normal))).collect()
            }
            Glsl::Reflect => linear.reflect(&x, &y),
            Glsl::Refract => {
                let (_, eta) = self.operand(operands.id(2)?, Class::Float)?;
                linear.refract(&x, &y, b.float_to_float(eta[0], scalar.ir()))
            }
            _ => return Err(type_mismatch()),
        };
        self.define_narrowed(operands, &results)
    }
}

fn transcendental_operation(op: Glsl, careful: bool) -> Option<Operation> {
    use {Operation::*, transcendental::*};
    Some(match op {
        Glsl::Sin => Unary(sin),
        Glsl::Cos => Unary(cos),
        Glsl::Tan => Unary(tan),
        Glsl::Asin => Unary(asin),
        Glsl::Acos => Unary(acos),
        Glsl::Atan => Unary(atan),
        Glsl::Atan2 if careful => Binary(atan2_exact),
        Glsl::Atan2 => Binary(atan2),
        Glsl::Sinh => Unary(sinh),
        Glsl::Cosh => Unary(cosh),
        Glsl::Tanh => Unary(tanh),
        Glsl::Asinh => Unary(asinh),
        Glsl::Acosh => Unary(acosh),
        Glsl::Atanh => Unary(atanh),
        Glsl::Exp => Unary(exp),
        Glsl::Exp2 => Unary(exp2),
        Glsl::Log => Unary(log),
        Glsl::Log2 => Unary(log2),
        Glsl::Pow if careful => Binary(|b, x, y| pow(b, x, y, true)),
        Glsl::Pow => Binary(|b, x, y| pow(b, x, y, false)),
        _ => return None,
    })
}

/// The other componentwise functions. `careful` ones preserve signed zeros, infinities and NaN.
fn rule(op: Glsl, fused: bool, careful: bool) -> Option<Rule> {
    use {Class::*, Operation::*};
    Some(match op {
        Glsl::Round | Glsl::RoundEven => (Float, Unary(Builder::round_even)),
        Glsl::Trunc => (Float, Unary(Builder::trunc)),
        Glsl::Floor => (Float, Unary(Builder::floor)),
        Glsl::Ceil => (Float, Unary(Builder::ceil)),
        Glsl::Fract => (Float, Unary(|b, x| b.fsub(x, b.floor(x)))),
        Glsl::FAbs => (Float, Unary(Builder::fabs)),
        Glsl::FSign => (Float, Unary(float::sign)),
        Glsl::Radians => (Float, Typed(|b, scalar, _, x| scale(b, scalar, x, 1f64.to_radians()))),
        Glsl::Degrees => (Float, Typed(|b, scalar, _, x| scale(b, scalar, x, 1f64.to_degrees()))),
        Glsl::Sqrt => (Float, Unary(Builder::sqrt)),
        Glsl::InverseSqrt => (Float, Unary(|b, x| b.fdiv(1.0, b.sqrt(x)))),
        Glsl::FMin | Glsl::NMin if careful => (Float, Binary(float::min_exact)),
        Glsl::FMax | Glsl::NMax if careful => (Float, Binary(float::max_exact)),
        Glsl::FClamp | Glsl::NClamp if careful => {
            (Float, Ternary(|b, x, low, high| float::min_exact(b, float::max_exact(b, x, low), high)))
        }
        Glsl::FMin | Glsl::NMin => (Float, Binary(float::min)),
        Glsl::FMax | Glsl::NMax => (Float, Binary(float::max)),
        Glsl::FClamp | Glsl::NClamp => (Float, Ternary(|b, x, low, high| float::min(b, float::max(b, x, low), high))),
        // This form is exact at both ends.
        Glsl::FMix if fused && !careful => (Float, Ternary(|b, x, y, a| b.fma(y, a, b.fma(b.fneg(a), x, x)))),
        Glsl::FMix => (Float, Ternary(|b, x, y, a| b.fadd(b.fmul(x, b.fsub(1.0, a)), b.fmul(y, a)))),
        Glsl::Step => (Float, Binary(|b, edge, x| b.select(b.flt(x, edge), float::constant_like(b, x, 0.0), 1.0))),
        Glsl::SmoothStep => (Float, Ternary(smooth_step)),
        Glsl::Fma => (Float, Ternary(Builder::fma)),

        Glsl::SAbs => (Signed, Unary(Builder::iabs)),
        Glsl::SSign => (Signed, Unary(|b, x| b.smin(b.smax(x, -1), 1))),
        Glsl::UMin => (Unsigned, Binary(Builder::umin)),
        Glsl::UMax => (Unsigned, Binary(Builder::umax)),
        Glsl::SMin => (Signed, Binary(Builder::smin)),
        Glsl::SMax => (Signed, Binary(Builder::smax)),
        Glsl::UClamp => (Unsigned, Ternary(|b, x, low, high| b.umin(b.umax(x, low), high))),
        Glsl::SClamp => (Signed, Ternary(|b, x, low, high| b.smin(b.smax(x, low), high))),
        Glsl::FindILsb => (Unsigned, Typed(|b, _, result, x| b.resize_signed(b.lowest_bit(x), result.ir_bits()))),
        Glsl::FindUMsb => (Unsigned, Typed(|b, _, result, x| b.resize_signed(b.highest_bit(x), result.ir_bits()))),
        Glsl::FindSMsb => {
            (Signed, Typed(|b, _, result, x| b.resize_signed(b.highest_bit(b.smax(x, b.not(x))), result.ir_bits())))
        }
        _ => return None,
    })
}

/// `x` times a constant that is rounded to the type of `x`.
fn scale(b: &Builder, scalar: Scalar, x: Value, factor: f64) -> Value {
    b.fmul(x, scalar.narrow(b, float::constant_like(b, x, factor)))
}

fn smooth_step(b: &Builder, start: Value, end: Value, x: Value) -> Value {
    let t = b.fclamp(b.fdiv(b.fsub(x, start), b.fsub(end, start)), 0.0, 1.0);
    b.fmul(b.fmul(t, t), b.fma(t, -2.0, 3.0))
}
