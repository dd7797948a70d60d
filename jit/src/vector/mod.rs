//! Operations on eight-lane vectors, in Cranelift IR: the one layer between lane lowering and the targets.
//!
//! Lowering sees a [`Vector`] as opaque. In here it is one Cranelift value for each register that it takes: two of 128
//! bits on SSE and NEON, and on AVX2 one that `widen` later doubles. Whatever works on each 128 bits alone is written
//! once for all of them, through [`Simd::map`]. The rest is the list in [`target::Target`].

mod arithmetic;
mod doubles;
mod half_float;
mod memory;
mod packed;
mod shuffle;
mod target;
mod transfer;
mod variables;

use cranelift_codegen::ir::types::{F32X4, I32, I32X4};
use cranelift_codegen::ir::{self, ConstantData, Endianness, InstBuilder, MemFlagsData, Value};
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use swrast_ir::LANES;
use swrast_platform::InstructionSet;

pub(crate) use self::arithmetic::{Overwritten, Shift};
pub(crate) use self::doubles::Doubles;
use self::target::Target;
pub(crate) use self::target::machine_code;
pub(crate) use self::transfer::{Addresses, narrow_type};
pub(crate) use self::variables::{Parts, VectorVariable};

/// Eight 32-bit lanes: the low four and the high four. Both name the same value where one register holds all eight,
/// and where the halves are known to be equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Vector([Value; 2]);

/// One vector for each word of some components.
pub(crate) type Words = SmallVec<[Vector; 8]>;

/// What lanes will mostly be used as. Any operation takes either kind, but a CPU may take a cycle to go between them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Int,
    Float,
}

/// Accesses never trap: lowering has checked them.
pub(crate) const UNTRAPPED: MemFlagsData = MemFlagsData::new().with_notrap();

/// Writes one Cranelift function.
pub(crate) struct Simd<'a> {
    pub builder: FunctionBuilder<'a>,
    /// The address of the routine's scratch memory.
    pub scratch: Value,
    /// The address of `table`.
    pub table_address: Value,
    target: &'static dyn Target,
    has_fma: bool,
    /// The function's own tables, then the vector constants.
    table: Vec<u32>,
    /// Where each of those constants is, in bytes.
    constants: FxHashMap<[u32; LANES], i32>,
    /// The latest 64-bit offset for each index and shift, and the block that has it.
    extended: FxHashMap<(Value, u32), (Option<ir::Block>, Value)>,
}

impl Kind {
    fn part_type(self) -> ir::Type {
        if self == Kind::Float { F32X4 } else { I32X4 }
    }
}

impl Vector {
    /// A vector that is one Cranelift value.
    fn single(part: Value) -> Vector {
        Vector([part; 2])
    }
}

impl<'a> Simd<'a> {
    pub fn new(
        builder: FunctionBuilder<'a>,
        instructions: InstructionSet,
        [scratch, table_address]: [Value; 2],
        table: &[u32],
    ) -> Self {
        let mut table = table.to_vec();
        table.resize(table.len().next_multiple_of(LANES), 0);
        let (target, has_fma) = (target::of(instructions), instructions.has_fma());
        Simd {
            builder,
            scratch,
            table_address,
            target,
            has_fma,
            table,
            constants: FxHashMap::default(),
            extended: FxHashMap::default(),
        }
    }

    /// The builder, and the words that the code expects at its table's address.
    pub fn finish(self) -> (FunctionBuilder<'a>, Vec<u32>) {
        (self.builder, self.table)
    }

    pub fn ins<'b>(&'b mut self) -> FuncInstBuilder<'b, 'a> {
        self.builder.ins()
    }

    pub fn type_of(&self, value: Value) -> ir::Type {
        self.builder.func.dfg.value_type(value)
    }

    /// The same bits as another type.
    pub fn cast(&mut self, value: Value, ty: ir::Type) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        self.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    /// Applies `op` to each part of some vectors, seen as `ty`.
    fn map<const N: usize>(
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
        let halves_are_equal = args.iter().all(|arg| arg.0[0] == arg.0[1]);
        Vector([low, if halves_are_equal { low } else { part(self, 1) }])
    }

    /// An `I32` or `F32` in every lane.
    pub fn splat(&mut self, scalar: Value) -> Vector {
        let ty = if self.type_of(scalar) == I32 { I32X4 } else { F32X4 };
        Vector::single(self.ins().splat(ty, scalar))
    }

    pub fn splat_constant(&mut self, kind: Kind, bits: u32) -> Vector {
        self.constant(kind, [bits; LANES])
    }

    pub fn word(&mut self, bits: u32) -> Vector {
        self.splat_constant(Kind::Int, bits)
    }

    /// `first` plus the lane index times `stride`.
    pub fn ramp(&mut self, first: u32, stride: i32) -> Vector {
        let lane = |lane: usize| first.wrapping_add_signed(stride.wrapping_mul(lane as i32));
        self.constant(Kind::Int, std::array::from_fn(lane))
    }

    /// Constants are read where they are used, so that they hold no register.
    fn constant(&mut self, kind: Kind, words: [u32; LANES]) -> Vector {
        // Cranelift's own constants have four lanes, so one with different halves goes into the table.
        if words[..4] == words[4..] {
            let bytes: &[u8] = bytemuck::cast_slice(&words[..4]);
            let constant = self.builder.func.dfg.constants.insert(ConstantData::from(bytes));
            return Vector::single(self.ins().vconst(kind.part_type(), constant));
        }
        let offset = *self.constants.entry(words).or_insert_with(|| {
            self.table.extend(words);
            (self.table.len() - LANES) as i32 * 4
        });
        self.load(kind, self.table_address, offset)
    }
}
