//! Where a compute shader reads and writes device memory, as far as that follows from an invocation's identifiers.
//!
//! A reproducible run lets the workgroups of a dispatch run in parallel only if this shows that none can see another.

use serde::{Deserialize, Serialize};

use crate::layout::{DescriptorPlace, MemoryPath};

/// Every access that a shader can make to memory that it may also write.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint {
    /// The numbers that the accesses depend on. Each refers only to earlier ones.
    pub terms: Vec<Term>,
    /// The accesses, each once.
    pub accesses: Vec<Access>,
}

/// An index into [`Footprint::terms`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TermId(pub u32);

/// A 32-bit integer. Arithmetic wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Term {
    /// A constant.
    Constant(u32),
    /// A component of `WorkgroupId`.
    WorkgroupId(u8),
    /// A component of `LocalInvocationId`.
    LocalId(u8),
    /// A component of `NumWorkgroups`.
    WorkgroupCount(u8),
    /// The word at a byte offset in the push constants.
    PushConstant(TermId),
    /// The word at a byte offset in a buffer, whose descriptor is valid. Reading it is among the accesses.
    Word(DescriptorPlace, TermId),
    /// A sum.
    Add(TermId, TermId),
    /// A difference.
    Subtract(TermId, TermId),
    /// A product.
    Multiply(TermId, TermId),
    /// The first, shifted left by the second.
    Shift(TermId, TermId),
}

/// What an instruction does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Access {
    /// The descriptor, which is valid.
    pub path: MemoryPath,
    /// What happens.
    pub action: Action,
    /// Where.
    pub target: Target,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Action {
    /// It only reads.
    Read,
    /// It may read and write in any way.
    Write,
    /// It is an integer atomic whose result is ignored. Equal ones give the same in any order.
    Combine {
        /// The SPIR-V opcode, which is that of `OpAtomicIAdd` for all that add or subtract.
        opcode: u16,
        /// The integer's width.
        bits: u8,
    },
}

/// The part of a buffer or an image that an access reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    /// Any.
    Anywhere,
    /// A range of a buffer.
    Bytes {
        /// Its start in the bound range.
        offset: TermId,
        /// Its length.
        size: u32,
    },
    /// One texel, with those of its coordinates that are known.
    Texel([Option<TermId>; 3]),
}
