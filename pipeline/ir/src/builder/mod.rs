//! The interface for writing IR: code for one invocation, in program order.
//!
//! Methods take `&self`, so calls nest: `b.iadd(x, b.imul(y, 4))`. A number can stand for a value wherever an
//! [`Operand`] is expected, and takes the type of the other operand. Constants fold at once, so
//! [`Builder::as_const`] sees through arithmetic. A value may be used wherever its definition has certainly run,
//! also after the block or loop that holds it.

mod arithmetic;
mod control;
mod lanes;
mod memory;
mod presumed;

use std::cell::{Cell, RefCell};

pub use memory::{Pointer, Var};

use crate::emit::{Emitter, Placement};
use crate::{Function, Op, PARAMS, Type, Value};

/// Writes one [`Function`].
pub struct Builder {
    emitter: RefCell<Emitter>,
    presumed: RefCell<presumed::Presumed>,
    /// Whether calls may be pooled.
    pools: Cell<bool>,
}

/// A value, or a number to be made a constant.
pub trait Operand: Copy {
    /// The value, if this is one already.
    fn value(self) -> Option<Value> {
        None
    }
    /// The value, made with type `ty` if this is a number.
    fn with_type(self, builder: &Builder, ty: Type) -> Value;
    /// The type of a number that has no value to take one from.
    fn default_type() -> Type;
}

impl Operand for Value {
    fn value(self) -> Option<Value> {
        Some(self)
    }
    fn with_type(self, _: &Builder, _: Type) -> Value {
        self
    }
    fn default_type() -> Type {
        Type::I32
    }
}

macro_rules! number_operands {
    ($($number:ty => $default:ident),*) => {$(
        impl Operand for $number {
            fn with_type(self, builder: &Builder, ty: Type) -> Value {
                match ty {
                    Type::F32 => builder.f32(self as f32),
                    Type::F64 => builder.f64(self as f64),
                    _ => builder.constant(ty, self as i128 as u64),
                }
            }
            fn default_type() -> Type {
                Type::$default
            }
        }
    )*};
}
number_operands!(i32 => I32, u32 => I32, usize => I32, i64 => I64, u64 => I64, f32 => F32, f64 => F32);

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

impl Builder {
    /// Starts an empty function, with all lanes active.
    pub fn new() -> Builder {
        Builder {
            emitter: RefCell::new(Emitter::new(Placement::InPlace)),
            presumed: RefCell::default(),
            pools: Cell::new(false),
        }
    }

    /// Starts a function that has the tables of another.
    pub(crate) fn with_tables(tables: &[u32]) -> Builder {
        let builder = Builder::new();
        builder.emitter.borrow_mut().function.tables = tables.to_vec();
        builder
    }

    /// Ends the function.
    pub fn finish(self) -> Function {
        self.emitter.into_inner().finish()
    }

    /// The number of values so far, for limits on growth.
    pub fn size(&self) -> usize {
        self.emitter.borrow().function.insts.len()
    }

    /// The type of a value.
    pub fn ty(&self, value: Value) -> Type {
        self.emitter.borrow().function.ty(value)
    }

    /// The bits of a value that is known to be constant.
    pub fn as_const(&self, value: Value) -> Option<u64> {
        self.emitter.borrow().function.as_const(value)
    }

    /// The operation and arguments that define a value.
    pub fn definition(&self, value: Value) -> crate::Inst {
        self.emitter.borrow().function.inst(value).clone()
    }

    /// A parameter of the routine: a uniform `I64`.
    pub fn param(&self, index: usize) -> Value {
        assert!(index < PARAMS, "a routine has {PARAMS} parameters");
        self.emit(Op::Param(index as u8), Type::I64, &[])
    }

    /// A constant from its bits.
    pub fn constant(&self, ty: Type, bits: u64) -> Value {
        self.emitter.borrow_mut().constant(ty, bits)
    }

    /// A `Bool` constant.
    pub fn bool(&self, value: bool) -> Value {
        self.constant(Type::Bool, value.into())
    }

    /// An `I32` constant.
    pub fn u32(&self, value: u32) -> Value {
        self.constant(Type::I32, value.into())
    }

    /// An `I32` constant from a signed number.
    pub fn i32(&self, value: i32) -> Value {
        self.u32(value as u32)
    }

    /// An `I64` constant.
    pub fn u64(&self, value: u64) -> Value {
        self.constant(Type::I64, value)
    }

    /// An `F32` constant.
    pub fn f32(&self, value: f32) -> Value {
        self.constant(Type::F32, value.to_bits().into())
    }

    /// An `F64` constant.
    pub fn f64(&self, value: f64) -> Value {
        self.constant(Type::F64, value.to_bits())
    }

    pub(crate) fn emit(&self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.emitter.borrow_mut().emit(op, ty, args)
    }

    fn pair<A: Operand, B: Operand>(&self, a: A, b: B) -> (Value, Value) {
        let ty = a.value().or(b.value()).map_or(A::default_type(), |value| self.ty(value));
        (a.with_type(self, ty), b.with_type(self, ty))
    }
}
