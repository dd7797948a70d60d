//! The facts about a whole entry point that the check for races needs.

use std::ops::Range;

use rspirv::spirv::{Dim, GlslStd450Op, MemorySemantics, Op, StorageClass};
use rustc_hash::FxHashMap;
use swrast_state::layout::MemoryPath;
use swrast_state::races::{Class, Model, PerClass, Scope, UNLISTED_SOURCES};
use swrast_state::shader::{Shader, Stage};

use super::{Usage, innermost_element, is_atomic, paths, quiet_loads};
use crate::error::Result;
use crate::module::functions::Function;
use crate::module::types::TypeKind;
use crate::module::{Id, Instruction, InstructionSet, Meaning, Module, binary};

#[derive(Default)]
pub struct RaceFacts {
    pub model: Model,
    /// The widest scope to which some barrier or atomic makes the writes of each class available.
    pub availability: PerClass<Scope>,
    /// The widest from which one makes them visible.
    pub visibility: PerClass<Scope>,
    /// Whether an invocation, of this shader or of another in its draw, may look at what an atomic has read.
    pub reads_atomics: bool,
    /// The descriptors of each variable that a compute shader only loads from.
    pub sources: Vec<Vec<MemoryPath>>,
    /// The index of such a variable in `sources`.
    pub source_numbers: FxHashMap<Id, u32>,
    /// The descriptors through which it writes, unless some are not known.
    pub targets: Option<Vec<MemoryPath>>,
    /// The variables through which it writes to device memory. [`Id::NONE`] stands for any.
    written: Vec<Id>,
    /// The words in which loads from workgroup memory cannot race, in ascending order.
    quiet: Vec<Range<u32>>,
}

impl RaceFacts {
    /// `None` for a shader that cannot take part in a race. `functions` are the indices of the reachable ones.
    pub fn find(
        module: &Module,
        shader: &Shader,
        usage: &Usage,
        entry: usize,
        functions: &[usize],
    ) -> Result<Option<Self>> {
        let is_compute = shader.stage == Stage::Compute;
        let used = module.globals.iter().copied().filter(|&id| usage.is_used(id));
        let variables: Vec<Id> = used.filter(|&id| may_be_watched(module, id, is_compute)).collect();
        if !is_compute && variables.is_empty() && !usage.uses.device_addresses {
            return Ok(None);
        }
        let model = if module.has_vulkan_memory_model { Model::Vulkan } else { Model::Glsl };
        let mut facts = Self { model, reads_atomics: !is_compute, ..Self::default() };
        for function in functions.iter().map(|&index| &module.functions[index]) {
            for block in &function.blocks {
                binary::for_each(module.words, block.body.clone(), |it| facts.note(module, function, it))?;
            }
        }
        if is_compute {
            facts.list_descriptors(module, shader, &variables);
            for &index in functions {
                facts.quiet.extend(quiet_loads::find(module, &module.functions[index], index == entry)?);
            }
            facts.quiet.sort_unstable_by_key(|words| words.start);
        }
        Ok(Some(facts))
    }

    /// Whether the instruction at this word can load from workgroup memory with no write to race against.
    pub fn is_quiet_load(&self, word: u32) -> bool {
        let started = &self.quiet[..self.quiet.partition_point(|words| words.start <= word)];
        started.last().is_some_and(|words| words.contains(&word))
    }

    fn list_descriptors(&mut self, module: &Module, shader: &Shader, variables: &[Id]) {
        self.written.sort_unstable_by_key(|id| id.0);
        self.written.dedup();
        let paths_of = |id| paths::of_variable(module, shader, id);
        let targets: Option<Vec<_>> = self.written.iter().map(|&id| paths_of(id)).collect();
        self.targets = targets.map(|targets| targets.concat());
        let unwritten = variables.iter().filter(|id| self.written.binary_search_by_key(&id.0, |it| it.0).is_err());
        for (number, (id, paths)) in (0..UNLISTED_SOURCES).zip(unwritten.filter_map(|&id| Some((id, paths_of(id)?)))) {
            self.source_numbers.insert(id, number);
            self.sources.push(paths);
        }
    }

    fn note(&mut self, module: &Module, function: &Function, instruction: &Instruction) -> Result<()> {
        match instruction.op {
            Op::Store | Op::CopyMemory | Op::CopyMemorySized | Op::CooperativeMatrixStoreKHR => {
                self.note_write(module, instruction.id(0)?)?
            }
            Op::ImageWrite => self.written.push(resource_variable(module, instruction.id(0)?)?),
            Op::ExtInst if module.instruction_set(instruction)? == InstructionSet::Glsl => {
                if let Some(GlslStd450Op::Modf | GlslStd450Op::Frexp) = GlslStd450Op::from_u32(instruction.word(1)?) {
                    self.note_write(module, instruction.id(3)?)?;
                }
            }
            Op::MemoryBarrier => self.note_semantics(module, instruction, 0)?,
            Op::ControlBarrier => self.note_semantics(module, instruction, 1)?,
            op if is_atomic(op) => {
                let pointer = instruction.id(0)?;
                if op != Op::AtomicLoad {
                    self.note_write(module, pointer)?;
                }
                self.note_semantics(module, instruction, 1)?;
                let acquires = semantics_bits(module, instruction.id(2)?)?.intersects(ACQUIRES);
                self.reads_atomics |= acquires || is_observed(module, function, instruction);
            }
            _ => {}
        }
        Ok(())
    }

    fn note_write(&mut self, module: &Module, pointer: Id) -> Result<()> {
        match module.type_of(pointer).and_then(|ty| module.pointee(ty)) {
            Ok((StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::Image, _)) => {
                self.written.push(resource_variable(module, pointer)?)
            }
            Ok((StorageClass::PhysicalStorageBuffer, _)) => self.written.push(Id::NONE),
            _ => {}
        }
        Ok(())
    }

    /// Notes the memory scope at operand `index`, and the semantics after it.
    fn note_semantics(&mut self, module: &Module, instruction: &Instruction, index: usize) -> Result<()> {
        let bits = semantics_bits(module, instruction.id(index + 1)?)?;
        let scopes = class_scopes(scope(module, instruction.id(index)?)?, bits);
        for (flag, widest) in [
            (MemorySemantics::MAKE_AVAILABLE, &mut self.availability),
            (MemorySemantics::MAKE_VISIBLE, &mut self.visibility),
        ] {
            if bits.contains(flag) {
                *widest = std::array::from_fn(|class| widest[class].max(scopes[class]));
            }
        }
        Ok(())
    }
}

/// The semantics that acquire. Vulkan treats sequential consistency as acquire and release.
pub const ACQUIRES: MemorySemantics = MemorySemantics::ACQUIRE.union(BOTH_WAYS);
/// The semantics that release.
pub const RELEASES: MemorySemantics = MemorySemantics::RELEASE.union(BOTH_WAYS);
const BOTH_WAYS: MemorySemantics = MemorySemantics::ACQUIRE_RELEASE.union(MemorySemantics::SEQUENTIALLY_CONSISTENT);

pub fn semantics_bits(module: &Module, id: Id) -> Result<MemorySemantics> {
    Ok(MemorySemantics::from_bits_retain(module.constant_integer(id)? as u32))
}

/// The scope that a constant names, as the detector knows it.
pub fn scope(module: &Module, id: Id) -> Result<Scope> {
    Ok(match module.scope(id)? {
        swrast_ir::Scope::Invocation => Scope::Invocation,
        swrast_ir::Scope::Subgroup => Scope::Subgroup,
        swrast_ir::Scope::Workgroup => Scope::Workgroup,
        swrast_ir::Scope::Device => Scope::Device,
    })
}

/// `scope` for each class that `semantics` names, as far as the memory is shared at all.
pub fn class_scopes(scope: Scope, semantics: MemorySemantics) -> PerClass<Scope> {
    let mut scopes = PerClass::<Scope>::default();
    for (class, flag, sharers) in [
        (Class::Workgroup, MemorySemantics::WORKGROUP_MEMORY, Scope::Workgroup),
        (Class::Buffer, MemorySemantics::UNIFORM_MEMORY, Scope::Device),
        (Class::Image, MemorySemantics::IMAGE_MEMORY, Scope::Device),
    ] {
        if semantics.contains(flag) {
            scopes[class as usize] = scope.min(sharers);
        }
    }
    scopes
}

/// Whether an atomic of a function has a result that may be used.
pub fn is_observed(module: &Module, function: &Function, atomic: &Instruction) -> bool {
    atomic.op != Op::AtomicStore && function.mentions(module.words, atomic.result, atomic.position..atomic.end)
}

/// Whether a variable is a buffer or an image whose loads may be watched. Uniform buffers count only in compute
/// shaders: nearly every draw reads one, and hardly any writes it.
fn may_be_watched(module: &Module, id: Id, is_compute: bool) -> bool {
    let Meaning::Global(global) = module.meaning(id) else { return false };
    let element = module.ty(innermost_element(module, global.pointee));
    match (global.class, &element.kind) {
        (StorageClass::StorageBuffer, _) => true,
        (StorageClass::Uniform, _) => is_compute || module.decorations.of(element.id).buffer_block.is_some(),
        (StorageClass::UniformConstant, TypeKind::Image(image) | TypeKind::SampledImage(image)) => {
            (image.storage && image.dim != Dim::DimSubpassData) || image.dim == Dim::DimBuffer
        }
        _ => false,
    }
}

/// The variable that a pointer or an image certainly comes from, or [`Id::NONE`].
fn resource_variable(module: &Module, mut id: Id) -> Result<Id> {
    while let Meaning::Result(position) = module.meaning(id) {
        let definition = Instruction::decode(module.words, position)?;
        // The budget also ends a cycle in a malformed module.
        module.spend(1)?;
        if !matches!(definition.op, Op::Load | Op::CopyObject | Op::ImageTexelPointer) {
            break;
        }
        id = definition.id(0)?;
    }
    Ok(module.root(id).unwrap_or(Id::NONE))
}
