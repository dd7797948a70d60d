//! Collects the decorations that affect translation. The others are hints, and are dropped.

use rspirv::spirv::{BuiltIn, Decoration, FPRoundingMode, Op};
use rustc_hash::FxHashMap;

use super::{Id, Instruction};
use crate::error::Result;
use crate::limits::Limit;
use crate::reflection::{Interpolation, Sampling};

macro_rules! decorations {
    ($($field:ident: $type:ty,)*) => {
        /// The decorations of one id or struct member.
        #[derive(Clone, Copy, Debug)]
        pub struct Decorations {
            $(pub $field: Option<$type>,)*
        }

        impl Decorations {
            const NONE: Self = Self { $($field: None,)* };

            /// These decorations, with `other`'s wherever one is missing.
            pub fn or(&self, other: &Self) -> Self {
                Self { $($field: self.$field.or(other.$field),)* }
            }
        }
    };
}

decorations! {
    spec_id: u32,
    block: (),
    buffer_block: (),
    row_major: (),
    array_stride: u32,
    array_stride_id: Id,
    matrix_stride: u32,
    offset: u32,
    offset_id: Id,
    built_in: BuiltIn,
    interpolation: Interpolation,
    sampling: Sampling,
    patch: (),
    per_vertex: (),
    per_primitive: (),
    stream: u32,
    location: u32,
    component: u32,
    index: u32,
    binding: u32,
    set: u32,
    xfb_buffer: u32,
    xfb_stride: u32,
    rounding: FPRoundingMode,
    fast_math: u32,
    no_contraction: (),
    writable_by_others: (),
    coherent: (),
    aliased: (),
    non_writable: (),
    restrict: (),
}

/// The decorations of a whole module.
#[derive(Default)]
pub struct DecorationTable {
    entries: FxHashMap<(Id, Option<u32>), Decorations>,
    /// Whether anything is `Coherent` or `Volatile`.
    pub has_coherent: bool,
}

impl DecorationTable {
    pub fn of(&self, id: Id) -> &Decorations {
        self.entries.get(&(id, None)).unwrap_or(&Decorations::NONE)
    }

    pub fn of_member(&self, id: Id, member: u32) -> &Decorations {
        self.entries.get(&(id, Some(member))).unwrap_or(&Decorations::NONE)
    }

    /// Whether anything is `Volatile`, `Coherent` or `Aliased`.
    pub fn any_writable_by_others(&self) -> bool {
        self.entries.values().any(|entry| entry.writable_by_others.is_some())
    }

    /// Records an annotation instruction.
    pub fn read(&mut self, instruction: &Instruction) -> Result<()> {
        let target = instruction.id(0)?;
        match instruction.op {
            Op::Decorate | Op::DecorateId => self.decorate(target, None, &instruction.skip(1))?,
            Op::MemberDecorate | Op::MemberDecorateIdEXT => {
                self.decorate(target, Some(instruction.word(1)?), &instruction.skip(2))?
            }
            Op::GroupDecorate => {
                let group = *self.of(target);
                instruction.ids(1).for_each(|id| self.add(id, None, &group));
            }
            _ => {
                let group = *self.of(target);
                instruction.rest(1).chunks_exact(2).for_each(|pair| self.add(Id(pair[0]), Some(pair[1]), &group));
            }
        }
        Limit::DecoratedTargets.check(self.entries.len() as u64)
    }

    fn add(&mut self, id: Id, member: Option<u32>, new: &Decorations) {
        self.entries.entry((id, member)).and_modify(|old| *old = new.or(old)).or_insert(*new);
    }

    fn decorate(&mut self, id: Id, member: Option<u32>, operands: &Instruction) -> Result<()> {
        let Some(decoration) = Decoration::from_u32(operands.word(0)?) else { return Ok(()) };
        let literal = || operands.word(1).map(Some);
        let mut new = Decorations::NONE;
        match decoration {
            Decoration::SpecId => new.spec_id = literal()?,
            Decoration::Block => new.block = Some(()),
            Decoration::BufferBlock => new.buffer_block = Some(()),
            Decoration::RowMajor => new.row_major = Some(()),
            Decoration::ArrayStride => new.array_stride = literal()?,
            Decoration::MatrixStride => new.matrix_stride = literal()?,
            Decoration::Offset => new.offset = literal()?,
            Decoration::ArrayStrideIdEXT => new.array_stride_id = literal()?.map(Id),
            Decoration::OffsetIdEXT => new.offset_id = literal()?.map(Id),
            Decoration::BuiltIn => new.built_in = Some(operands.enumerant(1, BuiltIn::from_u32)?),
            Decoration::NoPerspective => new.interpolation = Some(Interpolation::NoPerspective),
            Decoration::Flat => new.interpolation = Some(Interpolation::Flat),
            Decoration::Centroid => new.sampling = Some(Sampling::Centroid),
            Decoration::Sample => new.sampling = Some(Sampling::Sample),
            Decoration::Patch => new.patch = Some(()),
            Decoration::PerVertexKHR => new.per_vertex = Some(()),
            Decoration::PerPrimitiveEXT => new.per_primitive = Some(()),
            Decoration::Stream => new.stream = literal()?,
            Decoration::Location => new.location = literal()?,
            Decoration::Component => new.component = literal()?,
            Decoration::Index => new.index = literal()?,
            Decoration::Binding => new.binding = literal()?,
            Decoration::DescriptorSet => new.set = literal()?,
            Decoration::XfbBuffer => new.xfb_buffer = literal()?,
            Decoration::XfbStride => new.xfb_stride = literal()?,
            Decoration::FPRoundingMode => new.rounding = Some(operands.enumerant(1, FPRoundingMode::from_u32)?),
            Decoration::FPFastMathMode => new.fast_math = literal()?,
            Decoration::NoContraction => new.no_contraction = Some(()),
            Decoration::Volatile | Decoration::Coherent => {
                (new.writable_by_others, new.coherent, self.has_coherent) = (Some(()), Some(()), true)
            }
            Decoration::Aliased => (new.writable_by_others, new.aliased) = (Some(()), Some(())),
            Decoration::NonWritable => new.non_writable = Some(()),
            Decoration::Restrict => new.restrict = Some(()),
            _ => return Ok(()),
        }
        self.add(id, member, &new);
        Ok(())
    }
}
