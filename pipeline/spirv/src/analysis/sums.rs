//! Finds the members of storage buffers that a shader does nothing with but add to.
//!
//! No invocation can tell when such an addition happens. So each thread may add to zeroed memory of its own, with no
//! lock, and add that to the buffer when it is done. Histograms and counters then cost the same on any number of cores.
//!
//! Another binding could show the same memory. The dispatcher looks for that in the bound ranges, and where they are
//! not all known, only a buffer that is `Restrict` is summed.

use rspirv::spirv::{Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};
use swrast_state::compute::MAX_SUMMED_BUFFERS;
use swrast_state::layout::{BindingStorage, DescriptorPlace, MemoryPath};
use swrast_state::shader::Shader;

use super::Usage;
use super::paths::MemoryPaths;
use super::usage::all_members;
use crate::error::Result;
use crate::module::types::TypeKind;
use crate::module::{Global, Id, Instruction, Meaning, Module, binary};

/// A member of the block of a buffer variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Member {
    variable: Id,
    index: u64,
}

/// The additions that may be put off.
#[derive(Default)]
pub struct Sums {
    /// The buffers that they go to.
    pub buffers: Vec<DescriptorPlace>,
    /// The descriptors whose ranges must be compared with theirs.
    pub paths: Vec<MemoryPath>,
    /// By the result id of an addition, its index in `buffers`.
    additions: FxHashMap<Id, usize>,
}

/// What the reachable code does with the buffers that nothing else names.
#[derive(Default)]
struct Survey {
    places: FxHashMap<Id, DescriptorPlace>,
    pointers: FxHashMap<Id, Member>,
    /// The result id of each addition, in the order of the code.
    additions: Vec<Id>,
    results: FxHashMap<Id, Member>,
    observed_members: FxHashSet<Member>,
    observed_variables: FxHashSet<Id>,
}

impl Sums {
    /// `functions` are the indices of the reachable ones.
    pub fn find(module: &Module, shader: &Shader, usage: &Usage, functions: &[usize]) -> Result<Self> {
        let mut survey = Survey { places: sole_buffers(module, shader, usage), ..Survey::default() };
        // A use can come before its definition, so there are two passes.
        for pass in [Survey::note_definition, Survey::note_uses] {
            for block in functions.iter().flat_map(|&index| &module.functions[index].blocks) {
                binary::for_each(module.words, block.body.start..block.body.end + 1, |instruction| {
                    pass(&mut survey, module, instruction);
                    Ok(())
                })?;
            }
        }
        let paths = MemoryPaths::find(module, shader, usage);
        let all_are_known = paths.is_complete && !usage.uses.device_addresses;
        let mut sums = Self::default();
        for &addition in &survey.additions {
            let member = survey.results[&addition];
            let is_observed =
                survey.observed_members.contains(&member) || survey.observed_variables.contains(&member.variable);
            if is_observed || !(all_are_known || usage.is_restricted(member.variable)) {
                continue;
            }
            let place = survey.places[&member.variable];
            if !sums.buffers.contains(&place) && sums.buffers.len() < MAX_SUMMED_BUFFERS {
                sums.buffers.push(place);
            }
            sums.additions.extend(sums.buffers.iter().position(|&it| it == place).map(|index| (addition, index)));
        }
        if !sums.buffers.is_empty() {
            sums.paths = paths.known;
        }
        Ok(sums)
    }

    /// The index of the buffer to which this instruction's addition may be put off.
    pub fn buffer_of(&self, instruction: &Instruction) -> Option<usize> {
        self.additions.get(&instruction.result).copied()
    }
}

/// Whether the instruction adds to an integer atomically, or subtracts from it.
pub fn is_addition(op: Op) -> bool {
    matches!(op, Op::AtomicIAdd | Op::AtomicISub | Op::AtomicIIncrement | Op::AtomicIDecrement)
}

/// The variables that are one buffer each, and that no other variable in use is declared to overlap.
fn sole_buffers(module: &Module, shader: &Shader, usage: &Usage) -> FxHashMap<Id, DescriptorPlace> {
    let mut by_binding: FxHashMap<(u32, u32), Option<Id>> = FxHashMap::default();
    let initializer =
        |&id: &Id| if let Meaning::Global(global) = module.meaning(id) { global.initializer } else { None };
    let pointed_to: FxHashSet<Id> = module.globals.iter().filter_map(initializer).collect();
    for &id in module.globals.iter().filter(|&&id| usage.is_used(id)) {
        let Meaning::Global(global @ Global { class: StorageClass::StorageBuffer | StorageClass::Uniform, .. }) =
            module.meaning(id)
        else {
            continue;
        };
        let suits = !pointed_to.contains(&id)
            && matches!(module.ty(global.pointee).kind, TypeKind::Struct(_))
            && all_members(module, id, global, |member| member.writable_by_others.is_none());
        let decorations = module.decorations.of(id);
        let binding = (decorations.set.unwrap_or(0), decorations.binding.unwrap_or(0));
        by_binding.entry(binding).and_modify(|sole| *sole = None).or_insert(suits.then_some(id));
    }
    let place = |((set, number), variable): ((u32, u32), Option<Id>)| {
        let binding = shader.layout.binding(set, number).filter(|_| shader.layout.has_places(set))?;
        let exists = binding.storage != BindingStorage::InlineUniformBlock && !binding.variable_count;
        Some((variable.filter(|_| exists)?, binding.descriptor(set, 0)))
    };
    by_binding.into_iter().filter_map(place).collect()
}

impl Survey {
    /// The member that an access chain leads into.
    fn target(&self, module: &Module, chain: &Instruction) -> Option<Member> {
        let base = chain.id(0).ok().filter(|_| matches!(chain.op, Op::AccessChain | Op::InBoundsAccessChain))?;
        if !self.places.contains_key(&base) {
            return self.pointers.get(&base).copied();
        }
        Some(Member { variable: base, index: module.constant_integer(chain.id(1).ok()?).ok()? })
    }

    fn note_definition(&mut self, module: &Module, instruction: &Instruction) {
        if let Some(member) = self.target(module, instruction) {
            self.pointers.insert(instruction.result, member);
        } else if is_addition(instruction.op)
            && let Some(&member) = instruction.id(0).ok().and_then(|pointer| self.pointers.get(&pointer))
            && let Ok(ty) = module.type_id(instruction.result_type)
            && matches!(module.ty(ty).kind, TypeKind::Scalar(scalar) if scalar.bits == 32)
        {
            self.additions.push(instruction.result);
            self.results.insert(instruction.result, member);
        }
    }

    /// Any other mention of a pointer or of a result observes the member. A literal that is taken for one does no harm.
    fn note_uses(&mut self, _: &Module, instruction: &Instruction) {
        let is_followed =
            self.pointers.contains_key(&instruction.result) || self.results.contains_key(&instruction.result);
        let ids = match instruction.op {
            _ if is_followed => 1..usize::MAX,
            Op::ArrayLength | Op::Line | Op::LoopMerge | Op::SelectionMerge => 0..0,
            Op::Load | Op::CompositeExtract | Op::Switch => 0..1,
            Op::Store | Op::CompositeInsert | Op::VectorShuffle => 0..2,
            Op::ExtInst => 2..usize::MAX,
            _ => 0..usize::MAX,
        };
        for id in instruction.ids(ids.start).take(ids.len()) {
            self.observed_members.extend(self.pointers.get(&id).or(self.results.get(&id)));
            self.observed_variables.extend(self.places.contains_key(&id).then_some(id));
        }
    }
}
