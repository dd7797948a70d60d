//! What is known at run time about the definedness of one scalar.

use swrast_ir::{Builder, Type, Value};

use crate::module::types::Scalar;

/// Most instructions make their whole result undefined if any bit of an operand is. For those only the origin takes
/// code, which is one maximum for each operand, and `bits` is a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shadow {
    /// An `I32` that is zero where the scalar is defined, and otherwise one of the [`Origins`](super::Origins).
    pub origin: Value,
    /// Where it is not defined, the bits that are not: at least one. An integer as wide as the scalar's IR type.
    pub bits: Value,
}

/// The integer type that has as many bits as `ty`.
pub fn bits_type(ty: Type) -> Type {
    if ty.words() == 2 { Type::I64 } else { Type::I32 }
}

/// One of some origins that is not zero, if there is any.
pub fn any_origin(b: &Builder, origins: impl IntoIterator<Item = Value>) -> Value {
    origins.into_iter().fold(b.u32(0), |any, origin| b.umax(any, origin))
}

impl Shadow {
    pub fn defined(b: &Builder, ty: Type) -> Self {
        Self::whole(b, b.u32(0), ty)
    }

    /// That of a scalar of type `ty` of which all bits or none are defined.
    pub fn whole(b: &Builder, origin: Value, ty: Type) -> Self {
        Self { origin, bits: b.constant(bits_type(ty), u64::MAX) }
    }

    /// That of a scalar whose undefined bits are `mask`, which may be zero.
    pub fn partial(b: &Builder, origin: Value, scalar: Scalar, mask: Value) -> Self {
        let bits = b.and(mask, scalar.mask());
        Self { origin: b.select(b.ieq(bits, 0), 0, origin), bits }
    }

    pub fn select(b: &Builder, condition: Value, yes: Self, no: Self) -> Self {
        Self { origin: b.select(condition, yes.origin, no.origin), bits: b.select(condition, yes.bits, no.bits) }
    }

    /// The same, but wholly undefined where `origin` is not zero.
    pub fn spoiled_by(self, b: &Builder, origin: Value) -> Self {
        Self::select(b, b.ieq(origin, 0), self, Self::whole(b, origin, b.ty(self.bits)))
    }

    /// Whether it is defined in every run.
    pub fn is_plainly_defined(self, b: &Builder) -> bool {
        b.as_const(self.origin) == Some(0)
    }

    /// Whether it is defined, as a `Bool`.
    pub fn is_defined(self, b: &Builder) -> Value {
        b.ieq(self.origin, 0)
    }

    /// The undefined bits of a scalar of this type, as they lie in memory.
    pub fn mask(self, b: &Builder, scalar: Scalar) -> Value {
        b.select(self.is_defined(b), 0, b.and(self.bits, scalar.mask()))
    }
}
