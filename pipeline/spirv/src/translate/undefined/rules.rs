//! How an instruction that computes within one invocation passes undefined bits on.
//!
//! A result is undefined only where an undefined operand could change it. Integer rules are exact to the bit wherever
//! programs build a word from parts. Float arithmetic has no such exceptions, since an undefined float may be NaN.

use rspirv::spirv::{GlslStd450Op as Glsl, Op};
use swrast_ir::{Builder, Value, Values};

use super::lanes::is_derivative;
use super::shadow::{Shadow, any_origin};
use crate::error::Result;
use crate::math::integer;
use crate::module::types::Scalar;
use crate::module::{Instruction, InstructionSet};
use crate::translate::conversion::regroup;
use crate::translate::values::{Class, type_mismatch};
use crate::translate::{Translator, arithmetic};

/// One scalar of an operand.
#[derive(Clone, Copy)]
pub struct Term {
    pub scalar: Scalar,
    pub value: Value,
    pub shadow: Shadow,
}

impl Term {
    pub fn mask(self, b: &Builder) -> Value {
        self.shadow.mask(b, self.scalar)
    }
}

/// The operands of an instruction, and the scalars of its result.
struct Operation<'a> {
    b: &'a Builder,
    operands: Vec<Vec<Term>>,
    results: Vec<Scalar>,
}

impl Operation<'_> {
    /// Applies a rule to the operands of each scalar of the result. An operand with fewer scalars repeats.
    fn each(&self, rule: impl Fn(Scalar, &[Term]) -> Shadow) -> Vec<Shadow> {
        let terms = |index: usize| self.operands.iter().map(|it| it[index % it.len()]).collect::<Vec<_>>();
        self.results.iter().enumerate().map(|(index, &result)| rule(result, &terms(index))).collect()
    }

    /// Makes each scalar of the result depend on all bits of the terms that `sources` gives for its index.
    fn depending<I: IntoIterator<Item = Term>>(&self, sources: impl Fn(usize) -> I) -> Vec<Shadow> {
        let shadow = |(index, result): (usize, &Scalar)| {
            Shadow::whole(
                self.b,
                any_origin(self.b, sources(index).into_iter().map(|it| it.shadow.origin)),
                result.ir(),
            )
        };
        self.results.iter().enumerate().map(shadow).collect()
    }

    fn componentwise(&self) -> Vec<Shadow> {
        self.depending(|index| self.operands.iter().map(move |it| it[index % it.len()]))
    }

    fn all_on_all(&self) -> Vec<Shadow> {
        self.depending(|_| self.operands.iter().flatten().copied())
    }

    /// Applies a rule that gives the undefined bits. Operands from `data` on, such as an amount to shift by, count whole.
    fn bitwise(&self, data: usize, mask: impl Fn(&[Term]) -> Value) -> Vec<Shadow> {
        let b = self.b;
        self.each(|result, terms| {
            Shadow::partial(b, origin(b, &terms[..data]), result, mask(terms)).spoiled_by(b, origin(b, &terms[data..]))
        })
    }

    /// Splits or joins the one operand, with `from` bits in each scalar, into fields of `to` bits.
    fn regrouped(&self, from: u8, to: u8) -> Vec<Shadow> {
        let (b, terms) = (self.b, &self.operands[0]);
        // A scalar that is packed into a narrower field, or unpacked from one, is converted on the way.
        let field = |term: &Term| match term.scalar.bits == from {
            true => term.mask(b),
            false => b.select(term.shadow.is_defined(b), 0u32, Scalar::unsigned(from).mask() as u32),
        };
        let masks = regroup(b, &terms.iter().map(field).collect::<Values>(), from, to);
        let shadow = |(index, (&result, mask)): (usize, (&Scalar, Value))| {
            let first = index * usize::from(to) / usize::from(from);
            let sources = &terms[first..][..usize::from(to.div_ceil(from))];
            let field = Shadow::partial(b, origin(b, sources), Scalar::unsigned(to), mask);
            if result.bits == to { field } else { Shadow::whole(b, field.origin, result.ir()) }
        };
        self.results.iter().zip(masks).enumerate().map(shadow).collect()
    }

    /// A product of matrices in column-major order, whose shared dimension is `inner`.
    fn product(&self, inner: usize) -> Vec<Shadow> {
        let (left, right) = (&self.operands[0], &self.operands[1]);
        let rows = left.len() / inner;
        self.depending(|index| {
            (0..inner).flat_map(move |k| [left[k * rows + index % rows], right[index / rows * inner + k]])
        })
    }
}

fn origin(b: &Builder, terms: &[Term]) -> Value {
    any_origin(b, terms.iter().map(|term| term.shadow.origin))
}

/// A mask with all bits above its lowest, which a carry may reach.
fn carried(b: &Builder, mask: Value) -> Value {
    b.or(mask, b.ineg(mask))
}

/// The undefined bits of an `and` or an `or`. `open` gives the bits of a value that leave the result to the other side.
fn undecided_bits(b: &Builder, [x, y]: [Term; 2], open: impl Fn(Value) -> Value) -> Value {
    let (x_mask, y_mask) = (x.mask(b), y.mask(b));
    b.or(b.and(x_mask, b.or(y_mask, open(y.value))), b.and(y_mask, open(x.value)))
}

/// The undefined bits of a product. The other factor's trailing zeros move them up, and zero clears them.
fn product_bits(b: &Builder, x: Term, y: Term) -> Value {
    let scaled = |term: Term, other: Term| {
        let possible = b.or(other.value, other.mask(b));
        b.imul(term.mask(b), b.and(possible, b.ineg(possible)))
    };
    carried(b, b.or(scaled(x, y), scaled(y, x)))
}

/// The shadow of an `and` or an `or` of Booleans, which any defined term that equals `deciding` settles.
fn logical(b: &Builder, terms: &[Term], deciding: bool) -> Shadow {
    let decides = |term: &Term| b.and(term.shadow.is_defined(b), b.ieq(term.value, b.bool(deciding)));
    let decided = terms.iter().fold(b.bool(false), |any, term| b.or(any, decides(term)));
    Shadow::whole(b, b.select(decided, 0, origin(b, terms)), Scalar::BOOL.ir())
}

/// The shadow of a comparison for equality, which any defined bit that differs settles.
fn equality(b: &Builder, [x, y]: [Term; 2]) -> Shadow {
    let differences = b.and(b.xor(x.value, y.value), b.not(b.or(x.mask(b), y.mask(b))));
    Shadow::whole(b, b.select(b.ieq(differences, 0), origin(b, &[x, y]), 0), Scalar::BOOL.ir())
}

/// The shadow of `mix`, which programs use to select: a weight of zero or one leaves a side out.
fn mixed(b: &Builder, result: Scalar, [x, y, weight]: [Term; 3]) -> Shadow {
    let unless = |term: Term, end: f32| b.select(b.feq(weight.value, end), 0, term.shadow.origin);
    Shadow::whole(b, any_origin(b, [unless(x, 1.0), unless(y, 0.0), weight.shadow.origin]), result.ir())
}

/// The number of leading operands that an instruction computes with. It is zero for one that only moves scalars, or
/// whose results are always defined.
fn operand_count(op: Op) -> usize {
    use {Op::*, arithmetic::Operation};
    match (op, arithmetic::rule(op)) {
        (_, Some((_, Operation::Unary(_) | Operation::Typed(_)))) => 1,
        (_, Some((_, Operation::Binary(_)))) => 2,
        (ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert | FConvert, _) => 1,
        (Bitcast | ConvertPtrToU | ConvertUToPtr | Any | All | Transpose, _) => 1,
        (FAdd | FSub | IAddCarry | ISubBorrow | UMulExtended | SMulExtended | SDot | UDot | SUDot, _) => 2,
        (ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic | VectorExtractDynamic, _) => 2,
        (VectorTimesScalar | MatrixTimesScalar | VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix, _) => 2,
        (OuterProduct | Dot, _) => 2,
        (BitFieldSExtract | BitFieldUExtract | SDotAccSat | UDotAccSat | SUDotAccSat, _) => 3,
        (VectorInsertDynamic | Select, _) => 3,
        (CooperativeMatrixMulAddKHR, _) => 3,
        (BitFieldInsert, _) => 4,
        _ => 0,
    }
}

impl<'a> Translator<'a> {
    pub(super) fn terms(&self, id: crate::module::Id) -> Result<Vec<Term>> {
        let scalars = self.module.scalars(self.module.type_of(id)?)?;
        let term = |(scalar, value)| Term { scalar, value, shadow: self.shadow(value) };
        Ok(scalars.into_iter().zip(self.values(id)?).map(term).collect())
    }

    /// `None` if the first `count` operands are plainly defined.
    fn operation(&self, instruction: &Instruction, count: usize) -> Result<Option<Operation<'a>>> {
        let operands: Vec<_> = instruction.ids(0).take(count).map(|id| self.terms(id)).collect::<Result<_>>()?;
        if operands.iter().flatten().all(|term| term.shadow.is_plainly_defined(self.b)) {
            return Ok(None);
        }
        if operands.iter().any(Vec::is_empty) {
            return Err(type_mismatch());
        }
        let results = self.module.scalars(self.module.type_id(instruction.result_type)?)?;
        Ok(Some(Operation { b: self.b, operands, results }))
    }

    /// The shadows of an instruction's results, or none if they need no change.
    pub(super) fn computed_shadows(&mut self, instruction: &Instruction) -> Result<Vec<Shadow>> {
        use Op::*;
        let (b, op) = (self.b, instruction.op);
        match op {
            ExtInst if self.module.instruction_set(instruction)? == InstructionSet::Glsl => {
                return self.glsl_shadows(instruction.enumerant(1, Glsl::from_u32)?, &instruction.skip(2));
            }
            _ if is_derivative(op) => return self.derivative_shadows(instruction),
            _ => {}
        }
        let Some(operation) = self.operation(instruction, operand_count(op))? else { return Ok(Vec::new()) };
        let (operands, results) = (&operation.operands, &operation.results);
        let (first, result) = (operands[0][0].scalar, *results.first().ok_or_else(type_mismatch)?);
        let word = |index| self.word(instruction.id(index)?, Class::Unsigned);
        // A module may give an integer instruction a result of another width, as long as one IR type holds both.
        let keeps_width = first.bits == result.bits;
        Ok(match op {
            Not if keeps_width => operation.each(|_, terms| terms[0].shadow),
            IAdd | ISub | SNegate if keeps_width => operation.each(|_, terms| {
                let mask = terms.iter().fold(terms[0].mask(b), |mask, term| b.or(mask, term.mask(b)));
                Shadow { origin: origin(b, terms), bits: carried(b, mask) }
            }),
            BitwiseXor if keeps_width => operation
                .each(|_, terms| Shadow { origin: origin(b, terms), bits: b.or(terms[0].mask(b), terms[1].mask(b)) }),
            BitwiseAnd => operation.bitwise(2, |terms| undecided_bits(b, [terms[0], terms[1]], |bits| bits)),
            BitwiseOr => operation.bitwise(2, |terms| undecided_bits(b, [terms[0], terms[1]], |bits| b.not(bits))),
            IMul => operation.bitwise(2, |terms| product_bits(b, terms[0], terms[1])),
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => operation.bitwise(1, |terms| {
                let amount = b.and(b.resize_unsigned(terms[1].value, Scalar::U32.ir()), u32::from(first.bits) - 1);
                match op {
                    ShiftLeftLogical => b.shl(terms[0].mask(b), amount),
                    ShiftRightLogical => b.lshr(terms[0].mask(b), amount),
                    _ => b.ashr(integer::sign_extend(b, first, terms[0].mask(b)), amount),
                }
            }),
            BitFieldInsert => {
                let (offset, count) = (word(2)?, word(3)?);
                operation
                    .bitwise(2, |terms| integer::insert_field(b, terms[0].mask(b), terms[1].mask(b), offset, count))
            }
            BitFieldSExtract | BitFieldUExtract => {
                let (offset, count) = (word(1)?, word(2)?);
                let is_signed = op == BitFieldSExtract;
                let extract = if is_signed { integer::extract_signed_field } else { integer::extract_unsigned_field };
                operation.bitwise(1, |terms| extract(b, terms[0].mask(b), offset, count))
            }
            BitReverse => operation
                .bitwise(1, |terms| b.lshr(b.reverse_bits(terms[0].mask(b)), 32u32.saturating_sub(first.bits.into()))),
            UConvert => operation.bitwise(1, |terms| b.resize_unsigned(terms[0].mask(b), result.ir_bits())),
            SConvert => operation.bitwise(1, |terms| {
                b.resize_signed(integer::sign_extend(b, first, terms[0].mask(b)), result.ir_bits())
            }),
            Bitcast if keeps_width => operation.each(|_, terms| terms[0].shadow),
            Bitcast => operation.regrouped(first.bits, result.bits),
            IEqual | INotEqual => operation.each(|_, terms| equality(b, [terms[0], terms[1]])),
            LogicalAnd | LogicalOr => operation.each(|_, terms| logical(b, terms, op == LogicalOr)),
            All | Any => vec![logical(b, &operands[0], op == Any)],
            Select => operation.each(|_, terms| {
                Shadow::select(b, terms[0].value, terms[1].shadow, terms[2].shadow)
                    .spoiled_by(b, terms[0].shadow.origin)
            }),
            VectorExtractDynamic => {
                let index = word(1)?;
                let choose = |other, (position, term): (usize, &Term)| {
                    Shadow::select(b, b.ieq(index, position), term.shadow, other)
                };
                let chosen = operands[0].iter().enumerate().fold(operands[0][0].shadow, choose);
                vec![chosen.spoiled_by(b, operands[1][0].shadow.origin)]
            }
            VectorInsertDynamic => {
                let (index, new) = (word(2)?, operands[1][0].shadow);
                let choose = |(position, old): (usize, &Term)| {
                    Shadow::select(b, b.ieq(index, position), new, old.shadow)
                        .spoiled_by(b, operands[2][0].shadow.origin)
                };
                operands[0].iter().enumerate().map(choose).collect()
            }
            Transpose => {
                let rows = self.rows(instruction.id(0)?)?;
                let columns = operands[0].len() / rows;
                operation.depending(|index| [operands[0][index % columns * rows + index / columns]])
            }
            CooperativeMatrixMulAddKHR => {
                let factors = any_origin(b, operands[..2].iter().flatten().map(|term| term.shadow.origin));
                // Programs pad a matrix with whatever is there, and leave out the results that come of it. So the
                // factors count only if no invocation has any element of one of them.
                let is_unset = |terms: &Vec<Term>| {
                    let has_some = terms.iter().fold(b.bool(false), |any, term| b.or(any, term.shadow.is_defined(b)));
                    b.not(self.lanes.any(has_some))
                };
                let factors = b.select(b.or(is_unset(&operands[0]), is_unset(&operands[1])), factors, 0);
                let sum = |term: &Term| Shadow::whole(b, b.umax(term.shadow.origin, factors), result.ir());
                operands[2].iter().map(sum).collect()
            }
            MatrixTimesScalar if self.has_cooperative_result(instruction) => operation.componentwise(),
            OuterProduct => operation.product(1),
            VectorTimesMatrix => operation.product(operands[0].len()),
            MatrixTimesVector | MatrixTimesMatrix => {
                operation.product(operands[0].len() / self.rows(instruction.id(0)?)?)
            }
            Dot | SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => operation.all_on_all(),
            _ => operation.componentwise(),
        })
    }

    fn glsl_shadows(&mut self, op: Glsl, operands: &Instruction) -> Result<Vec<Shadow>> {
        use Glsl::*;
        let count = match op {
            // The input has its shadow from the load.
            InterpolateAtCentroid => return Ok(Vec::new()),
            InterpolateAtSample | InterpolateAtOffset => {
                let origin = self.origin_of_operands(operands.ids(1).take(1))?;
                let results = self.terms(operands.result)?;
                return Ok(results.iter().map(|term| term.shadow.spoiled_by(self.b, origin)).collect());
            }
            // The second operand is a pointer.
            Modf | Frexp => 1,
            _ => operands.operands.len(),
        };
        let Some(operation) = self.operation(operands, count)? else { return Ok(Vec::new()) };
        let vectors = &operation.operands;
        Ok(match op {
            FMix if vectors[2][0].scalar.is_float() => {
                operation.each(|result, terms| mixed(self.b, result, [terms[0], terms[1], terms[2]]))
            }
            Cross => operation.depending(|index| {
                vectors[..2].iter().flat_map(move |vector| [vector[(index + 1) % 3], vector[(index + 2) % 3]])
            }),
            Determinant | MatrixInverse | Length | Distance | Normalize | FaceForward | Reflect | Refract => {
                operation.all_on_all()
            }
            PackSnorm4x8 | PackUnorm4x8 => operation.regrouped(8, 32),
            PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 => operation.regrouped(16, 32),
            UnpackSnorm4x8 | UnpackUnorm4x8 if vectors[0][0].scalar.bits == 32 => operation.regrouped(32, 8),
            UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 if vectors[0][0].scalar.bits == 32 => {
                operation.regrouped(32, 16)
            }
            PackDouble2x32 if vectors[0][0].scalar.bits == 32 => operation.regrouped(32, 64),
            UnpackDouble2x32 => operation.regrouped(64, 32),
            _ => operation.componentwise(),
        })
    }
}
