//! Arithmetic with a 64-bit argument or result, on a plane of low words and a plane of high words.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use smallvec::{SmallVec, smallvec};
use swrast_ir::{Binary, Inst, Op, Unary, Value};

use super::Lowerer;
use super::lanes::{ALL_LANES, Staging};
use super::values::Planes;
use crate::vector::{Doubles, Kind, Parts, Shift, Vector};

/// The words of a 64-bit value that is being shifted. Bits leave the `source` for the `target`.
struct Flow {
    source: Vector,
    target: Vector,
    /// The shift that moves the target's own bits.
    along: Shift,
    /// The shift that brings the bits that cross to their places in the target.
    against: Shift,
}

impl Flow {
    fn new(shift: Shift, planes: &[Vector]) -> Flow {
        if shift == Shift::Left {
            Flow { source: planes[0], target: planes[1], along: Shift::Left, against: Shift::Logical }
        } else {
            Flow { source: planes[1], target: planes[0], along: Shift::Logical, against: Shift::Left }
        }
    }

    fn planes(&self, source: Vector, target: Vector) -> Planes {
        if self.along == Shift::Left { smallvec![source, target] } else { smallvec![target, source] }
    }
}

impl Lowerer<'_> {
    pub(super) fn long(&mut self, value: Value) -> Planes {
        use Unary::*;
        let inst = self.function.inst(value);
        if let Op::Binary(Binary::UDiv | Binary::UMulHigh)
        | Op::Unary(FloatToSigned | FloatToUnsigned | SignedToFloat | UnsignedToFloat | FloatToFloat) = inst.op
        {
            return self.lane_by_lane(inst);
        }
        let args: SmallVec<[Planes; 3]> = inst.args.iter().map(|&arg| self.planes(arg)).collect();
        let a = &args[0];
        match inst.op {
            Op::Unary(Bitcast) => a.clone(),
            Op::Unary(Not) => a.iter().map(|&plane| self.simd.not(plane)).collect(),
            // The sign is in the high word.
            Op::Unary(op @ (FNeg | FAbs)) => smallvec![a[0], self.simd.unary(op, a[1])],
            Op::Unary(ZeroExtend) => smallvec![a[0], self.simd.word(0)],
            Op::Unary(SignExtend) => smallvec![a[0], self.simd.shift_by(Shift::Arithmetic, a[0], 31)],
            Op::Unary(Low) => smallvec![a[0]],
            Op::Unary(High) => smallvec![a[1]],
            Op::Binary(op) if !self.function.ty(inst.args[0]).is_float() => {
                match (Shift::of(op), self.function.as_const(inst.args[1])) {
                    (Some(shift), Some(amount)) => self.long_shift_by(shift, a, amount as u32 % u64::BITS),
                    (Some(shift), None) => self.long_shift(shift, a, args[1][0]),
                    (None, _) => self.long_integer(op, a, &args[1]),
                }
            }
            op => {
                let operands: SmallVec<[Doubles; 3]> =
                    inst.args.iter().zip(&args).map(|(&arg, planes)| self.doubles_of(arg, planes)).collect();
                let result = self.simd.on_doubles(op, &operands);
                if self.pressure.home(value).is_none() {
                    self.doubles.insert(value, result);
                }
                self.simd.planes_from_doubles(result)[..inst.ty.words() as usize].into()
            }
        }
    }

    /// The whole doubles of a value with these planes. Between two operations they need not be taken apart.
    fn doubles_of(&mut self, value: Value, planes: &[Vector]) -> Doubles {
        match (self.function.as_const(value), self.doubles.get(&value)) {
            (Some(bits), _) => self.simd.double_constant(bits),
            (_, Some(&doubles)) => doubles,
            _ => self.simd.doubles_from_planes(planes[0], planes[1]),
        }
    }

    fn long_integer(&mut self, op: Binary, a: &[Vector], b: &[Vector]) -> Planes {
        use Binary::*;
        let simd = &mut self.simd;
        match op {
            Join => smallvec![a[0], b[0]],
            // A mask is minus one where it is set, so a carry is subtracted and a borrow added.
            IAdd => {
                let (low, high) = (simd.add(a[0], b[0]), simd.add(a[1], b[1]));
                let carry = simd.compare(IntCC::UnsignedLessThan, low, a[0]);
                smallvec![low, simd.sub(high, carry)]
            }
            ISub => {
                let (low, high) = (simd.sub(a[0], b[0]), simd.sub(a[1], b[1]));
                let borrow = simd.compare(IntCC::UnsignedLessThan, a[0], b[0]);
                smallvec![low, simd.add(high, borrow)]
            }
            IMul => {
                let crossed = [simd.mul(a[0], b[1]), simd.mul(a[1], b[0])];
                let carried = simd.multiply_high(a[0], b[0]);
                let high = crossed.into_iter().fold(carried, |sum, term| simd.add(sum, term));
                smallvec![simd.mul(a[0], b[0]), high]
            }
            IEq => {
                let [low, high] = [0, 1].map(|n| simd.compare(IntCC::Equal, a[n], b[n]));
                smallvec![simd.and(low, high)]
            }
            // The low words decide where the high ones are equal, and have no sign.
            ULt | SLt => {
                let low = simd.compare(IntCC::UnsignedLessThan, a[0], b[0]);
                let high = simd.binary(op, Kind::Int, a[1], b[1]);
                let tie = simd.compare(IntCC::Equal, a[1], b[1]);
                smallvec![simd.select(tie, low, high)]
            }
            UMin | UMax | SMin | SMax => {
                let less = self.long_integer(if matches!(op, UMin | UMax) { ULt } else { SLt }, a, b)[0];
                if matches!(op, UMin | SMin) { self.select_planes(less, a, b) } else { self.select_planes(less, b, a) }
            }
            _ => (0..2).map(|n| simd.binary(op, Kind::Int, a[n], b[n])).collect(),
        }
    }

    /// What a shift leaves in a word from which all bits have gone.
    fn emptied(&mut self, shift: Shift, source: Vector) -> Vector {
        if shift == Shift::Arithmetic { self.simd.shift_by(shift, source, 31) } else { self.simd.word(0) }
    }

    fn long_shift(&mut self, shift: Shift, a: &[Vector], amount: Vector) -> Planes {
        // First shift by the amount modulo 32. The bits that cross move by 32 minus that, which takes two steps so
        // that an amount of zero lets none cross.
        let flow = Flow::new(shift, a);
        let source = self.simd.shift_each(shift, flow.source, amount);
        let (stepped, rest) = (self.simd.shift_by(flow.against, flow.source, 1), self.simd.not(amount));
        let crossing = self.simd.shift_each(flow.against, stepped, rest);
        let moved = self.simd.shift_each(flow.along, flow.target, amount);
        let target = self.simd.or(moved, crossing);
        // Then by a whole word, where the amount asks for it.
        let (emptied, whole_word) = (self.emptied(shift, flow.source), self.simd.selector_from_bit(amount, 5));
        self.select_planes(whole_word, &flow.planes(emptied, source), &flow.planes(source, target))
    }

    /// [`Lowerer::long_shift`] by a constant below 64.
    fn long_shift_by(&mut self, shift: Shift, a: &[Vector], amount: u32) -> Planes {
        let flow = Flow::new(shift, a);
        let source = self.simd.shift_by(shift, flow.source, amount % u32::BITS);
        match amount {
            0 => a.into(),
            1..u32::BITS => {
                let moved = self.simd.shift_by(flow.along, flow.target, amount);
                let crossing = self.simd.shift_by(flow.against, flow.source, u32::BITS - amount);
                flow.planes(source, self.simd.or(moved, crossing))
            }
            _ => flow.planes(self.emptied(shift, flow.source), source),
        }
    }

    /// The rare operations that have no vector form.
    fn lane_by_lane(&mut self, inst: &Inst) -> Planes {
        let mut staging = Staging::default();
        let args: SmallVec<[_; 2]> = inst.args.iter().map(|&arg| self.stage(&mut staging, arg)).collect();
        let result = staging.reserve(inst.ty);
        let all = self.simd.ins().iconst(I32, ALL_LANES);
        self.for_each_lane(all, |lowerer, lane| {
            let args: Parts = args.iter().map(|&arg| lowerer.read_lane(arg, lane)).collect();
            let scalar = lowerer.scalar_op(inst.op, inst.ty, &args);
            lowerer.write_lane(result, lane, scalar);
        });
        self.read_staged(result)
    }
}
