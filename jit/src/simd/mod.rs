//! Eight-lane vectors in Cranelift IR.
//!
//! A [`Vector`] is two 128-bit values, or one that `widen` later turns into a 256-bit register. Whatever works on
//! each 128 bits alone is written once, here. `across` holds the operations that the two forms do differently.

mod across;
mod half_float;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32X4, I8X16, I32, I32X4, I64};
use cranelift_codegen::ir::{self, ConstantData, Endianness, InstBuilder, MemFlagsData, Value};
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder};
use rustc_hash::FxHashMap;
use swrast_ir::{LANES, Width};

pub(crate) use self::across::{Overwritten, Shift};
use crate::target::Registers;

/// Eight 32-bit lanes: the low four and the high four. Both name the same value where registers are wide, and
/// where the halves are known to be equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Vector(pub [Value; 2]);

/// Accesses never trap: lowering has checked them.
pub(crate) const UNTRAPPED: MemFlagsData = MemFlagsData::new().with_notrap();

pub(crate) struct Simd<'a> {
    pub builder: FunctionBuilder<'a>,
    pub registers: Registers,
    pub has_fma: bool,
    /// The address of the routine's scratch memory.
    pub scratch: Value,
    /// The address of `table`.
    pub table_address: Value,
    /// The function's own tables, then the vector constants.
    pub table: Vec<u32>,
    constants: FxHashMap<[u32; LANES], i32>,
}

macro_rules! lanewise {
    ($($name:ident => $inst:ident: $ty:ident),* $(,)?) => {$(
        pub fn $name(&mut self, a: Vector, b: Vector) -> Vector {
            self.map($ty, [a, b], |simd, [a, b]| simd.ins().$inst(a, b))
        }
    )*};
}

impl<'a> Simd<'a> {
    pub fn new(
        builder: FunctionBuilder<'a>,
        registers: Registers,
        has_fma: bool,
        [scratch, table_address]: [Value; 2],
        table: &[u32],
    ) -> Self {
        let mut table = table.to_vec();
        table.resize(table.len().next_multiple_of(LANES), 0);
        Simd { builder, registers, has_fma, scratch, table_address, table, constants: FxHashMap::default() }
    }

    pub fn ins<'b>(&'b mut self) -> FuncInstBuilder<'b, 'a> {
        self.builder.ins()
    }

    pub fn type_of(&self, value: Value) -> ir::Type {
        self.builder.func.dfg.value_type(value)
    }

    /// The number of Cranelift values that a vector needs in general.
    pub fn parts(&self) -> usize {
        if self.registers == Registers::Wide { 1 } else { 2 }
    }

    /// The same bits as another type.
    pub fn cast(&mut self, value: Value, ty: ir::Type) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        self.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    /// Applies `op` to each part of some vectors, seen as `ty`.
    pub fn map<const N: usize>(
        &mut self,
        ty: ir::Type,
        args: [Vector; N],
        mut op: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Vector {
        let mut part = |simd: &mut Self, n: usize| {
            let args = args.map(|arg| simd.cast(arg.0[n], ty));
            op(simd, args)
        };
        let low = part(self, 0);
        Vector([low, if args.iter().all(|arg| arg.0[0] == arg.0[1]) { low } else { part(self, 1) }])
    }

    pub fn splat(&mut self, scalar: Value) -> Vector {
        let ty = if self.type_of(scalar) == I32 { I32X4 } else { F32X4 };
        Vector([self.ins().splat(ty, scalar); 2])
    }

    pub fn splat_constant(&mut self, ty: ir::Type, bits: u32) -> Vector {
        self.constant(ty, [bits; LANES])
    }

    pub fn word(&mut self, bits: u32) -> Vector {
        self.splat_constant(I32X4, bits)
    }

    /// Constants are read where they are used, so that they hold no register. Cranelift's own have four lanes.
    pub fn constant(&mut self, ty: ir::Type, words: [u32; LANES]) -> Vector {
        if words[..4] == words[4..] {
            let bytes: &[u8] = bytemuck::cast_slice(&words[..4]);
            let constant = self.builder.func.dfg.constants.insert(ConstantData::from(bytes));
            return Vector([self.ins().vconst(ty, constant); 2]);
        }
        let offset = *self.constants.entry(words).or_insert_with(|| {
            self.table.extend(words);
            (self.table.len() - LANES) as i32 * 4
        });
        self.load(ty, self.table_address, offset)
    }

    /// `first` plus the lane index times `stride`.
    pub fn ramp(&mut self, first: u32, stride: i32) -> Vector {
        self.constant(I32X4, std::array::from_fn(|lane| first.wrapping_add_signed(stride.wrapping_mul(lane as i32))))
    }

    lanewise!(add => iadd: I32X4, sub => isub: I32X4, mul => imul: I32X4, umin => umin: I32X4, umax => umax: I32X4);
    lanewise!(fadd => fadd: F32X4);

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

    /// `mask ? a : b`.
    pub fn blend(&mut self, mask: Vector, a: Vector, b: Vector) -> Vector {
        self.map(I32X4, [mask, a, b], |simd, [mask, a, b]| simd.ins().blendv(mask, a, b))
    }

    pub fn compare(&mut self, condition: IntCC, a: Vector, b: Vector) -> Vector {
        self.map(I32X4, [a, b], |simd, [a, b]| simd.ins().icmp(condition, a, b))
    }

    /// `a < b ? a : b` or its mirror, in the one form that becomes a single instruction.
    pub fn float_bound(&mut self, minimum: bool, a: Value, b: Value) -> Value {
        let (less, greater) = if minimum { (a, b) } else { (b, a) };
        let first = self.ins().fcmp(FloatCC::LessThan, less, greater);
        if !self.type_of(a).is_vector() {
            return self.ins().select(first, a, b);
        }
        let first = self.cast(first, self.type_of(a));
        self.ins().bitselect(first, a, b)
    }

    /// Rounded once where the CPU can.
    pub fn multiply_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        if self.has_fma {
            return self.ins().fma(a, b, c);
        }
        let product = self.ins().fmul(a, b);
        self.ins().fadd(product, c)
    }

    /// Shifts all lanes by one amount.
    pub fn shift_all(&mut self, shift: Shift, a: Vector, amount: Value) -> Vector {
        self.map(I32X4, [a], |simd, [a]| simd.shift_value(shift, a, amount))
    }

    pub fn shift_by(&mut self, shift: Shift, a: Vector, amount: u32) -> Vector {
        let amount = self.ins().iconst(I32, i64::from(amount));
        self.shift_all(shift, a, amount)
    }

    pub fn shift_value(&mut self, shift: Shift, a: Value, amount: Value) -> Value {
        match shift {
            Shift::Left => self.ins().ishl(a, amount),
            Shift::Logical => self.ins().ushr(a, amount),
            Shift::Arithmetic => self.ins().sshr(a, amount),
        }
    }

    /// Within each four lanes, picks words 0 to 3 from `a` and 4 to 7 from `b`.
    pub fn pick(&mut self, a: Vector, b: Vector, words: [u8; 4]) -> Vector {
        let bytes: [u8; 16] = std::array::from_fn(|n| words[n / 4] * 4 + n as u8 % 4);
        let pattern = self.builder.func.dfg.immediates.push(ConstantData::from(&bytes[..]));
        self.map(I8X16, [a, b], |simd, [a, b]| simd.ins().shuffle(a, b, pattern))
    }

    /// Pairs the words of `low` and `high`: lanes 0, 1 of each four, then lanes 2, 3.
    pub fn interleave(&mut self, low: Vector, high: Vector) -> [Vector; 2] {
        [self.pick(low, high, [0, 4, 1, 5]), self.pick(low, high, [2, 6, 3, 7])]
    }

    /// The inverse of [`Simd::interleave`].
    pub fn deinterleave(&mut self, first: Vector, second: Vector) -> [Vector; 2] {
        [self.pick(first, second, [0, 2, 4, 6]), self.pick(first, second, [1, 3, 5, 7])]
    }

    /// Transposes each four lanes of four vectors.
    pub fn transpose(&mut self, [a, b, c, d]: [Vector; 4]) -> [Vector; 4] {
        let ([ab01, ab23], [cd01, cd23]) = (self.interleave(a, b), self.interleave(c, d));
        [(ab01, cd01, 0), (ab01, cd01, 2), (ab23, cd23, 0), (ab23, cd23, 2)]
            .map(|(ab, cd, n)| self.pick(ab, cd, [n, n + 1, n + 4, n + 5]))
    }

    /// Lane 0, as `ty`.
    pub fn first_lane(&mut self, a: Vector, ty: ir::Type) -> Value {
        let low = self.cast(a.0[0], if ty == I32 { I32X4 } else { F32X4 });
        self.ins().extractlane(low, 0)
    }

    /// An 8- or 16-bit number as `I32`.
    pub fn load_narrow(&mut self, width: Width, address: Value, offset: i32) -> Value {
        if width == Width::W8 {
            self.ins().uload8(I32, UNTRAPPED, address, offset)
        } else {
            self.ins().uload16(I32, UNTRAPPED, address, offset)
        }
    }

    /// `base + offset`, for an unsigned 32-bit offset.
    pub fn offset(&mut self, base: Value, offset: Value) -> Value {
        let offset = self.ins().uextend(I64, offset);
        self.ins().iadd(base, offset)
    }
}
