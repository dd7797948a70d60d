//! Works out for whom a plain access is coherent: how far a write is made available, or a read made visible.
//!
//! Happening before is not enough for one access to be ordered before another on a device with caches. In GLSL's model
//! a workgroup shares its cache, and anything wider takes `Coherent` or `Volatile`. In Vulkan's, each access says.

use rspirv::spirv::{ImageOperands, MemoryAccess, Op};
use swrast_state::races::{Class, Model, Scope};

use crate::analysis::innermost_element;
use crate::analysis::races::{RaceFacts, scope};
use crate::error::Result;
use crate::module::types::TypeKind;
use crate::module::{Id, Instruction, Meaning};
use crate::translate::Translator;

/// What the memory operands or image operands of an access say.
#[derive(Clone, Copy, Default)]
struct Operands {
    is_non_private: bool,
    is_volatile: bool,
    /// The scopes of its own availability and visibility operations.
    available: Option<Id>,
    visible: Option<Id>,
}

impl Operands {
    /// Reads the memory operands at the start of `words`, and gives the words after them.
    fn of_pointer(words: &[u32]) -> (Self, &[u32]) {
        let mut words = words.iter();
        let mask = MemoryAccess::from_bits_retain(words.next().copied().unwrap_or(0));
        let mut take = |flag| mask.contains(flag).then(|| words.next().copied().map(Id)).flatten();
        take(MemoryAccess::ALIGNED);
        let operands = Self {
            is_non_private: mask.contains(MemoryAccess::NON_PRIVATE_POINTER),
            is_volatile: mask.contains(MemoryAccess::VOLATILE),
            available: take(MemoryAccess::MAKE_POINTER_AVAILABLE),
            visible: take(MemoryAccess::MAKE_POINTER_VISIBLE),
        };
        (operands, words.as_slice())
    }

    /// Reads the image operands of an instruction that names one texel, and so has no gradients.
    fn of_texel(words: &[u32]) -> Self {
        let mask = ImageOperands::from_bits_retain(words.first().copied().unwrap_or(0));
        // Each lower bit of the mask has one operand.
        let take = |flag: ImageOperands| {
            let position = 1 + (mask.bits() & (flag.bits() - 1)).count_ones() as usize;
            words.get(position).filter(|_| mask.contains(flag)).copied().map(Id)
        };
        Self {
            is_non_private: mask.contains(ImageOperands::NON_PRIVATE_TEXEL),
            is_volatile: mask.contains(ImageOperands::VOLATILE_TEXEL),
            available: take(ImageOperands::MAKE_TEXEL_AVAILABLE),
            visible: take(ImageOperands::MAKE_TEXEL_VISIBLE),
        }
    }

    /// Those of the read or the write that an instruction makes, if it has a place for them.
    fn of(instruction: &Instruction, writes: bool) -> Option<Self> {
        let after_copy = instruction.rest(if instruction.op == Op::CopyMemorySized { 3 } else { 2 });
        Some(match (instruction.op, writes) {
            (Op::Load, false) => Self::of_pointer(instruction.rest(1)).0,
            (Op::Store | Op::CopyMemory | Op::CopyMemorySized, true) => Self::of_pointer(after_copy).0,
            (Op::CooperativeMatrixLoadKHR, false) => Self::of_pointer(instruction.rest(3)).0,
            (Op::CooperativeMatrixStoreKHR, true) => Self::of_pointer(instruction.rest(4)).0,
            // A second set is for the source. A single one is for both.
            (Op::CopyMemory | Op::CopyMemorySized, false) => match Self::of_pointer(after_copy) {
                (both, []) => both,
                (_, second) => Self::of_pointer(second).0,
            },
            (Op::ImageRead | Op::ImageFetch, false) => Self::of_texel(instruction.rest(2)),
            (Op::ImageWrite, true) => Self::of_texel(instruction.rest(3)),
            _ => return None,
        })
    }
}

impl Translator<'_> {
    /// See [`swrast_state::races::Access::coherence`]. What cannot be told counts as coherent.
    pub(super) fn coherence(
        &self,
        facts: &RaceFacts,
        instruction: &Instruction,
        variable: Id,
        class: Class,
        writes: bool,
    ) -> Result<Scope> {
        let Some(operands) = Operands::of(instruction, writes) else { return Ok(Scope::Device) };
        if facts.model == Model::Glsl {
            let is_coherent = operands.is_volatile || self.is_declared_coherent(variable)?;
            return Ok(if is_coherent { Scope::Device } else { Scope::Workgroup });
        }
        if !operands.is_non_private {
            return Ok(Scope::Invocation);
        }
        let own = if writes { operands.available } else { operands.visible };
        let own = own.map_or(Ok(Scope::Subgroup), |id| scope(self.module, id))?;
        Ok(own.max(by_barriers(facts, class, writes)))
    }

    /// Whether a variable, or any member of its block, is `Coherent` or `Volatile`.
    fn is_declared_coherent(&self, variable: Id) -> Result<bool> {
        let decorations = &self.module.decorations;
        let Meaning::Global(global) = self.module.meaning(variable) else { return Ok(decorations.has_coherent) };
        let block = self.module.ty(innermost_element(self.module, global.pointee));
        let members = if let TypeKind::Struct(members) = &block.kind { members.len() } else { 0 };
        self.module.spend(members)?;
        Ok(decorations.of(variable).coherent.is_some()
            || (0..members as u32).any(|member| decorations.of_member(block.id, member).coherent.is_some()))
    }
}

/// How far the shader's barriers and atomics may make a non-private write available, or a read visible.
pub(super) fn by_barriers(facts: &RaceFacts, class: Class, writes: bool) -> Scope {
    if writes { facts.availability[class as usize] } else { facts.visibility[class as usize] }
}
