//! Offsets that are affine unless a clamp takes effect, as those of a filter are away from the edges.
//!
//! Lane 0 of such an offset is worked out in scalars, with a test for each clamp. The vectors are left to the path that
//! is taken where a test fails, so the usual path neither computes them nor waits for them.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self, Block, InstBuilder};
use swrast_ir::{Binary, LANES, Op, Type, Value};

use super::Lowerer;
use super::values::Form;

/// The most varying instructions that are followed from one offset.
const MOST_STEPS: usize = 16;

/// How an offset follows from affine values.
pub(super) struct Derivation {
    /// Its varying instructions, each after those that it uses.
    steps: Vec<Value>,
    /// The step between lanes, while no clamp takes effect.
    pub stride: i32,
}

impl Lowerer<'_> {
    fn varying_operation(&self, value: Value) -> Option<(Binary, Value, Value)> {
        let inst = self.function.inst(value);
        let (Op::Binary(op), &[a, b], None) = (inst.op, &inst.args[..], self.class(value).stride()) else {
            return None;
        };
        // Of the operations that commute, the second operand is to be the uniform one.
        let is_swapped = self.is_uniform(a) && !matches!(op, Binary::ISub | Binary::Shl | Binary::AShr);
        (inst.ty == Type::I32).then_some(if is_swapped { (op, b, a) } else { (op, a, b) })
    }

    /// If a value is all ones where something is negative: that something. Image addresses are checked so.
    fn sign_source(&self, value: Value) -> Option<Value> {
        let (Binary::AShr, source, amount) = self.varying_operation(value)? else { return None };
        (self.function.as_const(amount) == Some(31)).then_some(source)
    }

    /// An `Or` with such a sign: the other operand, the sign, and its source.
    fn checked_by_sign(&self, a: Value, b: Value) -> Option<(Value, Value, Value)> {
        [(a, b), (b, a)].into_iter().find_map(|(kept, sign)| Some((kept, sign, self.sign_source(sign)?)))
    }

    pub(super) fn derive(&self, offset: Value) -> Option<Derivation> {
        let mut steps = Vec::new();
        let stride = self.derive_into(offset, &mut steps, &mut { 2 * MOST_STEPS })?;
        // A crowded function may have forgotten the values that the steps start from.
        (steps.len() <= MOST_STEPS && !self.pressure.is_crowded()).then_some(Derivation { steps, stride })
    }

    fn derive_into(&self, value: Value, steps: &mut Vec<Value>, fuel: &mut usize) -> Option<i32> {
        if let Some(stride) = self.class(value).stride() {
            return Some(stride);
        }
        *fuel = fuel.checked_sub(1)?;
        let (op, a, b) = self.varying_operation(value)?;
        let constant = self.function.as_const(b).map(|bits| bits as i32);
        let stride = match op {
            Binary::IAdd => self.derive_into(a, steps, fuel)?.checked_add(self.derive_into(b, steps, fuel)?)?,
            Binary::ISub => self.derive_into(a, steps, fuel)?.checked_sub(self.derive_into(b, steps, fuel)?)?,
            Binary::IMul => self.derive_into(a, steps, fuel)?.checked_mul(constant?)?,
            Binary::Shl => self.derive_into(a, steps, fuel)?.checked_mul(1i32.checked_shl(constant? as u32)?)?,
            Binary::SMin | Binary::SMax | Binary::UMin | Binary::UMax if self.is_uniform(b) => {
                self.derive_into(a, steps, fuel).filter(|&stride| stride > 0)?
            }
            Binary::Or => {
                let (kept, sign, source) = self.checked_by_sign(a, b)?;
                self.derive_signs(source, steps, fuel)?;
                steps.push(sign);
                self.derive_into(kept, steps, fuel)?
            }
            _ => return None,
        };
        steps.extend((!steps.contains(&value)).then_some(value));
        Some(stride)
    }

    /// The same for a value of which only the sign counts, which is that of a union if any part has it.
    fn derive_signs(&self, value: Value, steps: &mut Vec<Value>, fuel: &mut usize) -> Option<()> {
        let Some((Binary::Or, a, b)) = self.varying_operation(value) else {
            return self.derive_into(value, steps, fuel).map(drop);
        };
        *fuel = fuel.checked_sub(1)?;
        self.derive_signs(a, steps, fuel)?;
        self.derive_signs(b, steps, fuel)?;
        steps.push(value);
        Some(())
    }

    /// Lane 0 of a value that has a [`Derivation`], and its stride. It leaves for `other` if a clamp takes effect in some
    /// lane. `known` has the results so far.
    pub(super) fn unclamped(
        &mut self,
        value: Value,
        other: Block,
        known: &mut Vec<(Value, ir::Value, i32)>,
    ) -> (ir::Value, i32) {
        if let Some(stride) = self.class(value).stride() {
            return (self.scalar(value), stride);
        } else if let Some(&(_, first, stride)) = known.iter().find(|found| found.0 == value) {
            return (first, stride);
        }
        let (op, a, b) = self.varying_operation(value).expect("the value has been derived");
        let (first, stride) = if op == Binary::Or {
            let (kept, _, source) = self.checked_by_sign(a, b).expect("the value has been derived");
            self.require_no_sign(source, other, known);
            self.unclamped(kept, other, known)
        } else {
            let [(a_first, a_stride), (b_first, b_stride)] =
                [a, b].map(|operand| self.unclamped(operand, other, known));
            let constant = self.function.as_const(b).unwrap_or(0) as i32;
            match op {
                Binary::IAdd => (self.scalar_binary(op, a_first, b_first), a_stride + b_stride),
                Binary::ISub => (self.scalar_binary(op, a_first, b_first), a_stride - b_stride),
                Binary::IMul => (self.scalar_binary(op, a_first, b_first), a_stride * constant),
                Binary::Shl => (self.scalar_binary(op, a_first, b_first), a_stride << constant),
                _ => {
                    self.require_unclamped(op, a_first, a_stride, b_first, other);
                    (a_first, a_stride)
                }
            }
        };
        known.push((value, first, stride));
        (first, stride)
    }

    /// The first and the last lane of an affine value, in 64 bits, where they do not wrap.
    fn ends(&mut self, first: ir::Value, stride: i32, is_signed: bool) -> [ir::Value; 2] {
        let first = self.widened(first, is_signed);
        [first, self.simd.ins().iadd_imm_s(first, i64::from(stride) * (LANES as i64 - 1))]
    }

    fn widened(&mut self, scalar: ir::Value, is_signed: bool) -> ir::Value {
        if is_signed { self.simd.ins().sextend(I64, scalar) } else { self.simd.ins().uextend(I64, scalar) }
    }

    /// Leaves for `other` unless a minimum or maximum with `limit` keeps every lane of a rising value.
    fn require_unclamped(&mut self, op: Binary, first: ir::Value, stride: i32, limit: ir::Value, other: Block) {
        let is_signed = matches!(op, Binary::SMin | Binary::SMax);
        let ([low, high], limit) = (self.ends(first, stride, is_signed), self.widened(limit, is_signed));
        let holds = if matches!(op, Binary::SMin | Binary::UMin) {
            self.simd.ins().icmp(IntCC::SignedLessThanOrEqual, high, limit)
        } else {
            // A lane that wrapped would be below the limit after all.
            let largest = if is_signed { i64::from(i32::MAX) } else { i64::from(u32::MAX) };
            let fits = self.simd.ins().icmp_imm_s(IntCC::SignedLessThanOrEqual, high, largest);
            self.continue_if(fits, other);
            self.simd.ins().icmp(IntCC::SignedGreaterThanOrEqual, low, limit)
        };
        self.continue_if(holds, other);
    }

    fn require_no_sign(&mut self, value: Value, other: Block, known: &mut Vec<(Value, ir::Value, i32)>) {
        if let Some((Binary::Or, a, b)) = self.varying_operation(value) {
            return [a, b].into_iter().for_each(|part| self.require_no_sign(part, other, known));
        }
        // Unsigned, the lanes lie between the ends, and a negative end is too large.
        let (first, stride) = self.unclamped(value, other, known);
        let [first, last] = self.ends(first, stride, false);
        let either = self.simd.ins().bor(first, last);
        let holds = self.simd.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, either, i64::from(i32::MAX));
        self.continue_if(holds, other);
    }

    /// Writes `body` with the vectors of the derivation computed afresh. If nothing else uses the first ones, they go.
    pub(super) fn with_vectors_here<T>(&mut self, derivation: &Derivation, body: impl FnOnce(&mut Self) -> T) -> T {
        let earlier: Vec<Option<Form>> = derivation.steps.iter().map(|step| self.forms[step.index()].clone()).collect();
        derivation.steps.iter().for_each(|&step| self.arithmetic(step));
        let result = body(self);
        derivation.steps.iter().zip(earlier).for_each(|(step, form)| self.forms[step.index()] = form);
        result
    }

    /// Whether lanes have offsets that they have loaded, which are seldom adjacent. It looks a short way back.
    pub(super) fn is_loaded(&self, offset: Value) -> bool {
        let mut work = vec![offset];
        for _ in 0..2 * MOST_STEPS {
            let Some(value) = work.pop() else { break };
            let inst = self.function.inst(value);
            match inst.op {
                _ if self.class(value).stride().is_some() => {}
                Op::Load(_) | Op::Result(_) | Op::Atomic(..) | Op::Call { .. } => return true,
                _ => work.extend(inst.args.iter().chain(self.loop_starts.get(&value))),
            }
        }
        false
    }
}
