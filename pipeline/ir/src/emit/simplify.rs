//! Constant folding and algebraic identities. None changes a bit of a result.

use smallvec::SmallVec;

use super::Emitter;
use super::range::smear;
use crate::evaluate::evaluate;
use crate::{Access, Binary, Inst, Op, Type, Unary, Value};

impl Emitter {
    /// Gives a value that equals the instruction, or else leaves the instruction in its canonical form.
    pub(super) fn simplify(&mut self, inst: &mut Inst) -> Option<Value> {
        let ty = inst.ty;
        if let Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) = &mut inst.op {
            self.simplify_access(access, &mut inst.args);
            return self.read_table(inst);
        }
        if !inst.op.is_pure() {
            return None;
        }
        if inst.op.reads_numbers() {
            // A product with one only does to a NaN or a denormal what this instruction does anyway.
            inst.args.iter_mut().for_each(|arg| *arg = self.without_factor_of_one(*arg));
        }
        let constants: Option<SmallVec<[u64; 3]>> = inst.args.iter().map(|&arg| self.function.as_const(arg)).collect();
        let from = self.function.ty(inst.args[0]);
        if let Some(bits) = constants.and_then(|args| self.function.denormals.evaluate(inst.op, from, ty, &args)) {
            return Some(self.constant(ty, bits));
        }
        let first = self.function.as_const(inst.args[0]);
        match (inst.op, &mut inst.args[..]) {
            (Op::Unary(op), &mut [a]) => self.simplify_unary(op, ty, a),
            (Op::Binary(op), [a, b]) => {
                use Binary::*;
                let commutes = matches!(
                    op,
                    IAdd | IMul | UMulHigh | And | Or | Xor | UMin | UMax | SMin | SMax | FAdd | FMul | IEq | FEq
                );
                if commutes && (first.is_some() || (self.function.as_const(*b).is_none() && a > b)) {
                    std::mem::swap(a, b);
                }
                match self.function.as_const(*b) {
                    Some(bits) => self.simplify_with_constant(op, *a, *b, bits),
                    None => self.simplify_binary(op, *a, *b),
                }
            }
            (Op::Fma, &mut [a, b, c]) => {
                let factor = [(a, b), (b, a)].into_iter().find(|&(_, one)| self.as_float(one) == Some(1.0))?;
                Some(self.binary(Binary::FAdd, factor.0, c))
            }
            (Op::Select, &mut [condition, a, b]) => self.simplify_select(condition, a, b),
            (Op::Halves, &mut [a, b]) => (a == b).then_some(a),
            (Op::Shuffle | Op::QuadSwizzle(_) | Op::OfPart, &mut [a, ..]) => first.map(|_| a),
            (Op::Ballot, _) => first.map(|bit| self.constant(ty, bit * ((1 << crate::LANES) - 1))),
            _ => None,
        }
    }

    /// Adjacent constants for a load from a known place in the tables.
    fn read_table(&mut self, inst: &Inst) -> Option<Value> {
        let Op::Load(access @ Access { checked: false, .. }) = inst.op else { return None };
        let (base, start) = self.with_constant(Binary::IAdd, inst.args[0]).unwrap_or((inst.args[0], 0));
        if self.function.inst(base).op != Op::Tables {
            return None;
        }
        let start = (start + self.function.as_const(inst.args[1])?) as usize + access.displacement as usize;
        let byte = |at: usize| Some(self.function.tables.get(at / 4)?.to_le_bytes()[at % 4]);
        let bytes = (start..start + access.bytes() as usize).map(byte).collect::<Option<Vec<u8>>>()?;
        let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| (bits << 8) | u64::from(byte));
        Some(self.adjacent_constants(inst.ty, bytes.chunks(access.width.bytes() as usize).map(number)))
    }

    /// Takes apart `x op constant`.
    pub(super) fn with_constant(&self, op: Binary, value: Value) -> Option<(Value, u64)> {
        let inst = self.function.inst(value);
        (inst.op == Op::Binary(op)).then(|| Some((inst.args[0], self.function.as_const(inst.args[1])?)))?
    }

    fn operand_of(&self, op: Unary, value: Value) -> Option<Value> {
        let inst = self.function.inst(value);
        (inst.op == Op::Unary(op)).then(|| inst.args[0])
    }

    fn as_float(&self, value: Value) -> Option<f64> {
        self.function.inst(value).as_float()
    }

    fn without_factor_of_one(&self, value: Value) -> Value {
        let inst = self.function.inst(value);
        if inst.op == Op::Binary(Binary::FMul) && self.as_float(inst.args[1]) == Some(1.0) {
            inst.args[0]
        } else {
            value
        }
    }

    /// What arithmetic that leaves a number as it is makes of `a`, which may be a denormal or any NaN.
    fn times_one(&mut self, a: Value) -> Value {
        let one = if self.function.ty(a) == Type::F32 { 1f32.to_bits().into() } else { 1f64.to_bits() };
        self.by_constant(Binary::FMul, a, one)
    }

    fn is_result_of_arithmetic(&self, value: Value) -> bool {
        let op = self.function.inst(value).op;
        op.is_float_arithmetic() || op.converts_integer()
    }

    fn by_constant(&mut self, op: Binary, a: Value, bits: u64) -> Value {
        let is_shift = matches!(op, Binary::Shl | Binary::LShr | Binary::AShr);
        let b = self.constant(if is_shift { Type::I32 } else { self.function.ty(a) }, bits);
        self.binary(op, a, b)
    }

    fn is_small(&self, value: Value) -> bool {
        self.upper(value) <= i32::MAX as u32
    }

    fn simplify_unary(&mut self, op: Unary, ty: Type, a: Value) -> Option<Value> {
        use Unary::*;
        let inner = self.function.inst(a).clone();
        match (op, inner.op) {
            (Bitcast, _) if inner.ty == ty => Some(a),
            (Bitcast, Op::Unary(Bitcast)) => Some(self.emit(Op::Unary(Bitcast), ty, &inner.args)),
            (Not, Op::Unary(Not)) | (FNeg, Op::Unary(FNeg)) => Some(inner.args[0]),
            (Low, Op::Unary(ZeroExtend | SignExtend) | Op::Binary(Binary::Join)) => Some(inner.args[0]),
            (High, Op::Binary(Binary::Join)) => Some(inner.args[1]),
            (High, Op::Unary(ZeroExtend)) => Some(self.constant(ty, 0)),
            (NumberBits, Op::Unary(Bitcast)) => Some(inner.args[0]),
            (NarrowHalf, Op::Unary(WidenHalf)) => Some(self.by_constant(Binary::And, inner.args[0], 0xffff)),
            // A trip through the other width changes nothing in a value that is a half float, and quiet, already.
            (FloatToHalf | NarrowHalf, Op::Unary(HalfToFloat)) => {
                self.operand_of(FloatToHalf, inner.args[0]).map(|_| inner.args[0])
            }
            (WidenHalf, Op::Unary(NarrowHalf)) => self.operand_of(HalfToFloat, inner.args[0]).map(|_| inner.args[0]),
            // It only makes any other half float quiet, which one conversion does too.
            (HalfToFloat | WidenHalf, Op::Unary(FloatToHalf)) => {
                let half = self.operand_of(HalfToFloat, inner.args[0]).or(self.operand_of(WidenHalf, inner.args[0]))?;
                Some(self.emit(Op::Unary(HalfToFloat), ty, &[half]))
            }
            (FloatToHalf, Op::Unary(WidenHalf)) => {
                let single =
                    self.operand_of(NarrowHalf, inner.args[0]).or(self.operand_of(FloatToHalf, inner.args[0]))?;
                Some(self.emit(Op::Unary(FloatToHalf), ty, &[single]))
            }
            (UnsignedToFloat, _) if self.is_small(a) => Some(self.emit(Op::Unary(SignedToFloat), ty, &[a])),
            (SignExtend, _) if self.is_small(a) => Some(self.emit(Op::Unary(ZeroExtend), ty, &[a])),
            _ => None,
        }
    }

    fn simplify_binary(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        let ty = self.function.ty(a);
        match op {
            And | Or | UMin | UMax | SMin | SMax if a == b => Some(a),
            FMin | FMax if a == b => Some(self.times_one(a)),
            FEq if a == b && self.function.is_never_nan(a) => Some(self.constant(Type::Bool, 1)),
            Xor | ISub if a == b => Some(self.constant(ty, 0)),
            IEq | ULt | SLt if a == b => Some(self.constant(Type::Bool, (op == IEq).into())),
            // Constants move outwards, where they merge and can become displacements.
            IAdd => {
                let (sum, other) = [(a, b), (b, a)]
                    .into_iter()
                    .find_map(|(sum, other)| Some((self.with_constant(IAdd, sum)?, other)))?;
                let rest = self.binary(IAdd, sum.0, other);
                Some(self.by_constant(IAdd, rest, sum.1))
            }
            ULt if self.is_small(a) && self.is_small(b) => Some(self.binary(SLt, a, b)),
            Join => self.operand_of(Unary::Low, a).filter(|&whole| self.operand_of(Unary::High, b) == Some(whole)),
            _ => None,
        }
    }

    fn simplify_with_constant(&mut self, op: Binary, a: Value, b: Value, bits: u64) -> Option<Value> {
        use Binary::*;
        let ty = self.function.ty(a);
        let width = u64::from(ty.words() * 32);
        let upper = if ty == Type::I32 { self.upper(a).into() } else { ty.bit_mask() };
        let possible = if ty == Type::I32 { smear(self.upper(a)).into() } else { ty.bit_mask() };
        let inner = self.with_constant(op, a);
        Some(match op {
            Shl | LShr | AShr if bits >= width => self.by_constant(op, a, bits % width),
            IAdd | Or | Xor | Shl | LShr | AShr | UMax if bits == 0 => a,
            IMul | UMulHigh | UMin if bits == 0 => b,
            ISub => self.by_constant(IAdd, a, bits.wrapping_neg()),
            IMul if bits.is_power_of_two() => self.by_constant(Shl, a, bits.trailing_zeros().into()),
            UDiv if bits == 0 => a,
            UDiv if bits.is_power_of_two() => self.by_constant(LShr, a, bits.trailing_zeros().into()),
            UDiv if ty == Type::I32 => self.divide_by_constant(a, bits),
            And if bits & possible == possible => a,
            And if bits & possible == 0 => self.constant(ty, 0),
            Or if bits & possible == possible => b,
            Xor if bits == ty.bit_mask() => self.emit(Op::Unary(Unary::Not), ty, &[a]),
            LShr if upper >> bits == 0 => self.constant(ty, 0),
            AShr if self.is_small(a) => self.binary(LShr, a, b),
            UMin if upper <= bits => a,
            SMax if bits == 0 && self.is_small(a) => a,
            SMax if self.is_small(a) && !self.is_small(b) => a,
            ULt if upper < bits || bits == 0 => self.constant(Type::Bool, (bits != 0).into()),
            SLt if self.is_small(b) && (upper < bits || (bits == 0 && self.is_small(a))) => {
                self.constant(Type::Bool, (bits != 0).into())
            }
            ULt if self.is_small(a) && self.is_small(b) => self.binary(SLt, a, b),
            IEq if upper < bits => self.constant(Type::Bool, 0),
            IEq => self.compare_selection(a, bits)?,
            FMul if self.as_float(b) == Some(1.0) && self.is_result_of_arithmetic(a) => a,
            FDiv if self.as_float(b) == Some(1.0) => self.times_one(a),
            FSub if bits == 0 => self.times_one(a),
            FDiv if ty == Type::F32 && bits & 0x7f_ffff == 0 && (1..254).contains(&(bits >> 23)) => {
                self.by_constant(FMul, a, (254 << 23) - bits)
            }
            IAdd | IMul | And | Or | Xor if inner.is_some() => {
                let (x, first) = inner?;
                self.by_constant(op, x, evaluate(Op::Binary(op), ty, ty, &[first, bits])?)
            }
            Shl | LShr if inner.is_some_and(|(_, first)| first + bits < width) => {
                self.by_constant(op, inner?.0, inner?.1 + bits)
            }
            // No bit falls off the top, so the two shifts are one.
            LShr if self.with_constant(Shl, a).is_some_and(|(_, first)| first <= bits && upper < u32::MAX.into()) => {
                let (x, first) = self.with_constant(Shl, a)?;
                self.by_constant(LShr, x, bits - first)
            }
            IMul | Shl => {
                let (x, addend) = self.with_constant(IAdd, a)?;
                let scaled = self.binary(op, x, b);
                self.by_constant(IAdd, scaled, evaluate(Op::Binary(op), ty, ty, &[addend, bits])?)
            }
            _ => return None,
        })
    }

    /// Division by multiplication, after Granlund and Montgomery. `divisor` is no power of two.
    fn divide_by_constant(&mut self, a: Value, divisor: u64) -> Value {
        use Binary::*;
        let log = u64::from(divisor.ilog2());
        if self.is_small(a) {
            let high = self.by_constant(UMulHigh, a, (1 << (32 + log)) / divisor + 1);
            return self.by_constant(LShr, high, log);
        }
        let high = self.by_constant(UMulHigh, a, (((2 << log) - divisor) << 32) / divisor + 1);
        let rest = self.binary(ISub, a, high);
        let half = self.by_constant(LShr, rest, 1);
        let sum = self.binary(IAdd, half, high);
        self.by_constant(LShr, sum, log)
    }

    /// `(c ? x : y) == bits` for constants `x` and `y`.
    fn compare_selection(&mut self, a: Value, bits: u64) -> Option<Value> {
        let inst = self.function.inst(a);
        let (Op::Select, &[condition, x, y]) = (inst.op, &inst.args[..]) else { return None };
        let (x, y) = (self.function.as_const(x)?, self.function.as_const(y)?);
        let [x, y] = [x, y].map(|arm| self.constant(Type::Bool, (arm == bits).into()));
        Some(self.emit(Op::Select, Type::Bool, &[condition, x, y]))
    }

    fn simplify_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let ty = self.function.ty(a);
        assert!(self.function.ty(condition) == Type::Bool && self.function.ty(b) == ty, "ill-typed select");
        if let Some(bit) = self.function.as_const(condition) {
            return Some(if bit != 0 { a } else { b });
        }
        if a == b {
            return Some(a);
        }
        if let Some(opposite) = self.operand_of(Unary::Not, condition) {
            return Some(self.emit(Op::Select, ty, &[opposite, b, a]));
        }
        if ty != Type::Bool {
            return None;
        }
        let known = |arm: Value, same: u64| self.function.as_const(arm).or((arm == condition).then_some(same));
        let (op, negate, other) = match (known(a, 1), known(b, 0)) {
            (Some(1), _) => (Binary::Or, false, b),
            (_, Some(0)) => (Binary::And, false, a),
            (Some(_), _) => (Binary::And, true, b),
            (_, Some(_)) => (Binary::Or, true, a),
            (None, None) => return None,
        };
        let condition = if negate { self.emit(Op::Unary(Unary::Not), ty, &[condition]) } else { condition };
        Some(self.binary(op, condition, other))
    }
}
