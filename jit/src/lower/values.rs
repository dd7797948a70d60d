//! How IR values are held, and how they change form.

use cranelift_codegen::ir::types::{F32, F64, I8, I32, I64};
use cranelift_codegen::ir::{self, InstBuilder};
use smallvec::{SmallVec, smallvec};
use swrast_ir::{Class, Op, Type, Value};

use super::Lowerer;
use crate::scratch::{Header, MAX_BYTES, ROW};
use crate::vector::{Kind, Parts, UNTRAPPED, Vector};

/// The most values that a crowded function keeps in registers as well as in their rows.
const MOST_FETCHED: usize = 12;

/// One vector for each 32-bit word of a type, the lowest first. True is all ones.
pub(super) type Planes = SmallVec<[Vector; 2]>;

#[derive(Clone)]
pub(super) enum Form {
    /// Lane 0, and all the lanes where they are ready.
    Scalar(ir::Value, Option<Planes>),
    /// An affine value whose lane 0 is this constant.
    Ramp(u32),
    Vectors(Planes),
    /// It waits in this of the rows that follow the header of scratch memory, because the function is crowded.
    InRow(u32),
    /// The result of an [`Op::Save`]: an offset in the subgroup's frame.
    InFrame(i32),
}

pub(super) fn scalar_type(ty: Type) -> ir::Type {
    match ty {
        Type::Bool => I8,
        Type::I32 => I32,
        Type::I64 => I64,
        Type::F32 => F32,
        Type::F64 => F64,
    }
}

pub(super) fn kind(ty: Type) -> Kind {
    if ty == Type::F32 { Kind::Float } else { Kind::Int }
}

/// The type of one lane of one plane.
pub(super) fn word_type(ty: Type) -> ir::Type {
    if ty == Type::F32 { F32 } else { I32 }
}

impl Lowerer<'_> {
    pub(super) fn class(&self, value: Value) -> Class {
        self.uniformity.class(value)
    }

    pub(super) fn is_uniform(&self, value: Value) -> bool {
        self.class(value) == Class::Uniform
    }

    /// A uniform float costs the same in all lanes as in one, and is then ready for use.
    pub(super) fn is_scalar(&self, value: Value) -> bool {
        self.class(value) != Class::Varying && self.function.ty(value) != Type::F32
    }

    pub(super) fn define_scalar(&mut self, value: Value, scalar: ir::Value) {
        if !self.is_scalar(value) {
            let planes = self.spread(scalar, self.function.ty(value), 0);
            return self.define_planes(value, planes);
        }
        let form = if let Some(row) = self.pressure.home(value) {
            let (address, offset) = self.row_address(row);
            self.simd.ins().store(UNTRAPPED, scalar, address, offset);
            self.note_fetched(value, row);
            Form::Scalar(scalar, None)
        } else {
            let stride = self.class(value).stride().unwrap_or(0);
            let early = self.liveness.is_spread_early(value);
            Form::Scalar(scalar, early.then(|| self.spread(scalar, self.function.ty(value), stride)))
        };
        self.forms[value.index()] = Some(form);
    }

    pub(super) fn define_vector(&mut self, value: Value, vector: Vector) {
        self.define_planes(value, smallvec![vector]);
    }

    pub(super) fn define_planes(&mut self, value: Value, planes: Planes) {
        if self.is_scalar(value) {
            let scalar = self.first_lane(&planes, self.function.ty(value));
            return self.define_scalar(value, scalar);
        }
        if let Some(row) = self.pressure.home(value) {
            let (address, offset) = self.row_address(row);
            self.store_planes(&planes, address, offset);
            self.note_fetched(value, row);
        }
        self.forms[value.index()] = Some(Form::Vectors(planes));
    }

    pub(super) fn row_address(&self, row: u32) -> (ir::Value, i32) {
        // A routine that outgrows the limit never runs.
        let offset = size_of::<Header>() as u64 + u64::from(row) * ROW as u64;
        (self.simd.scratch, offset.min(MAX_BYTES) as i32)
    }

    /// Writes `value` to memory, in the form that `like` has.
    pub(super) fn store_as(&mut self, like: Value, value: Value, (address, offset): (ir::Value, i32)) {
        if self.is_scalar(like) {
            let scalar = self.scalar(value);
            self.simd.ins().store(UNTRAPPED, scalar, address, offset);
        } else {
            let planes = self.planes(value);
            self.store_planes(&planes, address, offset);
        }
    }

    /// Defines `value` as what [`Lowerer::store_as`] has written for it.
    pub(super) fn define_by_load(&mut self, value: Value, (address, offset): (ir::Value, i32)) {
        let ty = self.function.ty(value);
        if self.is_scalar(value) {
            let scalar = self.simd.ins().load(scalar_type(ty), UNTRAPPED, address, offset);
            self.define_scalar(value, scalar);
        } else {
            let planes = self.load_planes(ty, address, offset);
            self.define_planes(value, planes);
        }
    }

    fn note_fetched(&mut self, value: Value, row: u32) {
        if self.fetched.len() >= MOST_FETCHED {
            self.forget_oldest_fetched();
        }
        self.fetched.push_back((value, row));
    }

    fn forget_oldest_fetched(&mut self) {
        if let Some((value, row)) = self.fetched.pop_front() {
            self.forms[value.index()] = Some(Form::InRow(row));
        }
    }

    pub(super) fn store_planes(&mut self, planes: &[Vector], address: ir::Value, offset: i32) {
        for (n, &plane) in planes.iter().enumerate() {
            self.simd.store(plane, address, offset + n as i32 * ROW);
        }
    }

    pub(super) fn load_planes(&mut self, ty: Type, address: ir::Value, offset: i32) -> Planes {
        (0..ty.words() as i32).map(|n| self.simd.load(kind(ty), address, offset + n * ROW)).collect()
    }

    /// Lane 0 of an `I32`, if that is a constant.
    pub(super) fn first_constant(&self, value: Value) -> Option<u32> {
        match (self.function.inst(value).op, &self.forms[value.index()]) {
            (Op::Const(bits), _) => Some(bits as u32),
            (Op::LaneIndex, _) => Some(0),
            (_, &Some(Form::Ramp(first))) => Some(first),
            _ => None,
        }
    }

    /// Brings the arguments of an instruction that wait in rows into registers, until [`Lowerer::forget_fetched`].
    pub(super) fn fetch(&mut self, args: &[Value]) {
        for &arg in args {
            let Some(Form::InRow(row)) = self.forms[arg.index()] else { continue };
            let form = if self.is_scalar(arg) {
                Form::Scalar(self.scalar(arg), None)
            } else {
                Form::Vectors(self.planes(arg))
            };
            self.forms[arg.index()] = Some(form);
            self.note_fetched(arg, row);
        }
    }

    /// For where control flow parts or meets.
    pub(super) fn forget_fetched(&mut self) {
        while !self.fetched.is_empty() {
            self.forget_oldest_fetched();
        }
    }

    /// Lane 0 of a value.
    pub(super) fn scalar(&mut self, value: Value) -> ir::Value {
        let inst = self.function.inst(value);
        let ty = scalar_type(inst.ty);
        match (inst.op, &self.forms[value.index()]) {
            (Op::Const(bits), _) if ty == F32 => self.simd.ins().f32const(f32::from_bits(bits as u32)),
            (Op::Const(bits), _) if ty == F64 => self.simd.ins().f64const(f64::from_bits(bits)),
            (Op::Const(bits), _) => self.simd.ins().iconst(ty, bits as i64),
            (Op::Param(index), _) => self.params[usize::from(index)],
            (Op::Tables, _) => self.simd.table_address,
            (Op::LaneIndex, _) => self.simd.ins().iconst(ty, 0),
            (_, &Some(Form::Ramp(first))) => self.simd.ins().iconst(ty, i64::from(first)),
            (_, &Some(Form::Scalar(scalar, _))) => scalar,
            (_, &Some(Form::InRow(row))) if self.is_scalar(value) => {
                let (address, offset) = self.row_address(row);
                self.simd.ins().load(ty, UNTRAPPED, address, offset)
            }
            _ => {
                let planes = self.planes(value);
                self.first_lane(&planes, inst.ty)
            }
        }
    }

    /// All lanes of a 32-bit value.
    pub(super) fn vector(&mut self, value: Value) -> Vector {
        self.planes(value)[0]
    }

    /// All lanes of a value.
    pub(super) fn planes(&mut self, value: Value) -> Planes {
        let inst = self.function.inst(value);
        match (inst.op, &self.forms[value.index()]) {
            (Op::Const(bits), _) => {
                let bits = if inst.ty == Type::Bool { bits.wrapping_neg() } else { bits };
                let word = |n: u32| self.simd.splat_constant(kind(inst.ty), (bits >> (32 * n)) as u32);
                (0..inst.ty.words()).map(word).collect()
            }
            (Op::LaneIndex, _) => smallvec![self.simd.ramp(0, 1)],
            (_, &Some(Form::Ramp(first))) => smallvec![self.simd.ramp(first, self.class(value).stride().unwrap_or(0))],
            (_, Some(Form::Vectors(planes) | Form::Scalar(_, Some(planes)))) => planes.clone(),
            (_, &Some(Form::InRow(row))) if !self.is_scalar(value) => {
                let (address, offset) = self.row_address(row);
                self.load_planes(inst.ty, address, offset)
            }
            (op, form) => {
                assert!(form.is_some() || op.is_global(), "a value is used before it is lowered");
                let scalar = self.scalar(value);
                self.spread(scalar, inst.ty, self.class(value).stride().unwrap_or(0))
            }
        }
    }

    /// All lanes, from lane 0 and the step between lanes.
    pub(super) fn spread(&mut self, scalar: ir::Value, ty: Type, stride: i32) -> Planes {
        let words = self.split(scalar, ty);
        let mut planes: Planes = words.into_iter().map(|word| self.simd.splat(word)).collect();
        if stride != 0 {
            let ramp = self.simd.ramp(0, stride);
            planes[0] = self.simd.add(planes[0], ramp);
        }
        planes
    }

    /// The 32-bit words of a scalar.
    pub(super) fn split(&mut self, scalar: ir::Value, ty: Type) -> Parts {
        match ty {
            Type::Bool => {
                let bit = self.simd.ins().uextend(I32, scalar);
                smallvec![self.simd.ins().ineg(bit)]
            }
            Type::I32 | Type::F32 => smallvec![scalar],
            Type::I64 | Type::F64 => {
                let bits = self.simd.cast(scalar, I64);
                let high = self.simd.ins().ushr_imm_u(bits, 32);
                [bits, high].into_iter().map(|word| self.simd.ins().ireduce(I32, word)).collect()
            }
        }
    }

    /// The inverse of [`Lowerer::split`].
    pub(super) fn unsplit(&mut self, words: &[ir::Value], ty: Type) -> ir::Value {
        match *words {
            [word] if ty == Type::Bool => self.simd.ins().icmp_imm_u(ir::condcodes::IntCC::NotEqual, word, 0),
            [low, high] => {
                let [low, high] = [low, high].map(|word| self.simd.ins().uextend(I64, word));
                let high = self.simd.ins().ishl_imm_u(high, 32);
                let bits = self.simd.ins().bor(low, high);
                self.simd.cast(bits, scalar_type(ty))
            }
            _ => words[0],
        }
    }

    pub(super) fn first_lane(&mut self, planes: &[Vector], ty: Type) -> ir::Value {
        let words: Parts = planes.iter().map(|&plane| self.simd.first_lane(plane, word_type(ty))).collect();
        self.unsplit(&words, ty)
    }
}
