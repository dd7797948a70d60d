//! Finds the [`Footprint`] of a compute shader, for reproducible runs.
//!
//! One pass goes through each function in the order of its blocks, where definitions come before their uses. It keeps
//! a term for each integer that depends only on the identifiers and on constant data, and an offset for each pointer.
//! Whatever it does not follow counts against the shader: an unknown index may reach all of its buffer, and so may a
//! pointer that goes into an unknown instruction, which may also write.

mod terms;

use rspirv::spirv::{Dim, Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};
use swrast_state::footprint::{Access, Action, Footprint, Target, Term, TermId};
use swrast_state::layout::{BindingStorage, MemoryPath};
use swrast_state::shader::Shader;

use super::flow::{BlockIndex, Flow};
use super::sums::is_addition;
use super::{Analysis, innermost_element, is_atomic};
use crate::error::Result;
use crate::module::functions::Function;
use crate::module::layout::Placed;
use crate::module::types::TypeKind;
use crate::module::{Id, Instruction, InstructionSet, Meaning, Module, binary};
use crate::policy::Layout;
use terms::{Components, Terms};

/// Beyond so many different accesses, further ones count as reaching anywhere. Each dispatch compares them in pairs.
const MAX_ACCESSES: usize = 256;

/// What a pointer leads to within its variable.
#[derive(Clone, Copy)]
enum Pointee {
    /// An object in a buffer or in the push constants, at a byte offset.
    Bytes(Placed, TermId),
    /// All of a variable that the invocation has to itself.
    Whole,
    /// One component of such a vector.
    Component(usize),
}

/// The one store to a variable that the invocation has to itself.
struct Assignment<'a> {
    flow: &'a Flow,
    block: BlockIndex,
    value: Components,
}

struct Survey<'a> {
    module: &'a Module<'a>,
    terms: Terms<'a>,
    /// The variables in use that are buffers or images.
    paths: FxHashMap<Id, MemoryPath>,
    /// How many instructions may write to each variable.
    writers: FxHashMap<Id, u32>,
    assignments: FxHashMap<Id, Assignment<'a>>,
    pointees: FxHashMap<Id, Pointee>,
    /// The descriptor and the texel for each result of `OpImageTexelPointer`.
    texels: FxHashMap<Id, (MemoryPath, Target)>,
    accesses: Vec<Access>,
    known_accesses: FxHashSet<Access>,
    /// Whether a storage image is used whose descriptor is not known.
    is_lost: bool,
}

/// The footprint of the reachable `functions`, or `None` if nothing can be said of the memory that they write.
pub fn find(module: &Module, shader: &Shader, analysis: &Analysis, functions: &[usize]) -> Result<Option<Footprint>> {
    let uses = analysis.usage.uses;
    if uses.clock || uses.side_effects && (uses.device_addresses || module.has_untyped_pointers) {
        return Ok(None);
    } else if !uses.side_effects {
        return Ok(Some(Footprint::default()));
    }
    let mut survey = Survey {
        module,
        terms: Terms::new(module, analysis.reflection.modes.local_size),
        paths: FxHashMap::default(),
        writers: FxHashMap::default(),
        assignments: FxHashMap::default(),
        pointees: FxHashMap::default(),
        texels: FxHashMap::default(),
        accesses: Vec::new(),
        known_accesses: FxHashSet::default(),
        is_lost: false,
    };
    let mut variables = module.globals.iter().filter(|&&id| analysis.usage.is_used(id));
    if variables.try_for_each(|&id| survey.declare(shader, id)).is_none() {
        return Ok(None);
    }
    let blocks =
        || functions.iter().flat_map(|&index| (0..module.functions[index].blocks.len()).map(move |it| (index, it)));
    let words =
        |function: &Function, block: BlockIndex| function.blocks[block].body.start..function.blocks[block].body.end + 1;
    for (index, block) in blocks() {
        binary::for_each(module.words, words(&module.functions[index], block), |it| survey.note_writers(it))?;
    }
    for (index, block) in blocks() {
        let function = &module.functions[index];
        let flow = analysis.flows[index].as_ref().expect("the analysis covers every function that is called");
        binary::for_each(module.words, words(function, block), |it| survey.note(function, flow, block, it))?;
    }
    Ok((!survey.is_lost).then(|| Footprint { terms: survey.terms.finish(), accesses: survey.accesses }))
}

/// The operands that an instruction may use as pointers in a way that is not followed. A literal that is taken for one
/// only makes the footprint larger.
fn escaping<'a>(module: &Module, instruction: &Instruction<'a>) -> Result<impl Iterator<Item = Id> + use<'a>> {
    use Op::*;
    let operands = match instruction.op {
        Load | AccessChain | InBoundsAccessChain | ArrayLength | ImageTexelPointer | ImageRead | ImageWrite => 0..0,
        Line | LoopMerge | SelectionMerge | Switch | BranchConditional | CompositeExtract | VectorShuffle => 0..0,
        op if is_atomic(op) => 0..0,
        Store | Variable => 1..2,
        ExtInst if module.instruction_set(instruction)? == InstructionSet::NonSemantic => 0..0,
        ExtInst => 2..usize::MAX,
        _ => 0..usize::MAX,
    };
    Ok(instruction.ids(operands.start).take(operands.len()))
}

impl<'a> Survey<'a> {
    /// Notes a global variable. `None` if a dispatch could not tell what memory it stands for.
    fn declare(&mut self, shader: &Shader, id: Id) -> Option<()> {
        let module = self.module;
        let Meaning::Global(global) = module.meaning(id) else { return None };
        if global.initializer.is_some_and(|value| module.root(value).is_some()) {
            return None;
        }
        let element = innermost_element(module, global.pointee);
        let (path, is_sampled): (fn(_) -> _, _) = match (global.class, &module.ty(element).kind) {
            (StorageClass::StorageBuffer | StorageClass::Uniform, _) => (MemoryPath::Buffer, false),
            (StorageClass::UniformConstant, TypeKind::Image(image)) => (MemoryPath::View, !image.storage),
            (StorageClass::UniformConstant, TypeKind::SampledImage(_)) => (MemoryPath::View, true),
            _ => return Some(()),
        };
        let decorations = module.decorations.of(id);
        let set = decorations.set.unwrap_or(0);
        if !shader.layout.has_places(set) {
            return None;
        }
        let binding = shader.layout.binding(set, decorations.binding.unwrap_or(0));
        // An inline block lies in its set, and a binding that the layout lacks has no memory.
        let Some(binding) = binding.filter(|it| it.storage != BindingStorage::InlineUniformBlock) else {
            return Some(());
        };
        if !binding.is_always_valid() || binding.variable_count || element != global.pointee {
            return None;
        }
        let path = path(binding.descriptor(set, 0));
        self.paths.insert(id, path);
        if is_sampled {
            self.add(path, Action::Read, Target::Anywhere);
        }
        Some(())
    }

    fn add(&mut self, path: MemoryPath, action: Action, target: Target) {
        let target = if self.accesses.len() < MAX_ACCESSES { target } else { Target::Anywhere };
        let access = Access { path, action, target };
        if self.known_accesses.insert(access) {
            self.accesses.push(access);
        }
    }

    fn note_writers(&mut self, instruction: &Instruction) -> Result<()> {
        let writes = instruction.op == Op::Store || is_atomic(instruction.op);
        let pointers = escaping(self.module, instruction)?.chain(instruction.id(0).ok().filter(|_| writes));
        for variable in pointers.filter_map(|pointer| self.module.root(pointer)) {
            *self.writers.entry(variable).or_default() += 1;
        }
        Ok(())
    }

    fn note(
        &mut self,
        function: &Function,
        flow: &'a Flow,
        block: BlockIndex,
        instruction: &Instruction,
    ) -> Result<()> {
        let module = self.module;
        for variable in escaping(module, instruction)?.filter_map(|pointer| module.root(pointer)) {
            if let Some(&path @ MemoryPath::Buffer(_)) = self.paths.get(&variable) {
                self.add(path, Action::Write, Target::Anywhere);
            }
        }
        match instruction.op {
            Op::AccessChain | Op::InBoundsAccessChain => {
                let pointee = self.follow(instruction);
                self.pointees.extend(pointee.map(|pointee| (instruction.result, pointee)));
            }
            Op::Load => {
                self.access(instruction.id(0)?, Action::Read);
                let value = self.load(instruction.id(0)?, flow, block).unwrap_or_default();
                self.terms.define(instruction, value);
            }
            Op::Store => {
                let pointer = instruction.id(0)?;
                self.access(pointer, Action::Write);
                if self.writers.get(&pointer) == Some(&1) {
                    let value = self.terms.of(instruction.id(1)?);
                    self.assignments.insert(pointer, Assignment { flow, block, value });
                }
            }
            Op::ImageRead | Op::ImageWrite => {
                let action = if instruction.op == Op::ImageRead { Action::Read } else { Action::Write };
                let variable = self.loaded_variable(instruction.id(0)?);
                if let Some((path, target)) = self.texel(variable, instruction.id(1)?) {
                    self.add(path, action, target);
                }
            }
            Op::ImageTexelPointer => {
                let texel = self.texel(instruction.id(0).ok(), instruction.id(1)?);
                self.texels.extend(texel.map(|texel| (instruction.result, texel)));
            }
            op if is_atomic(op) => {
                let pointer = instruction.id(0)?;
                let is_texel = matches!(module.pointee(module.type_of(pointer)?)?, (StorageClass::Image, _));
                self.is_lost |= is_texel && !self.texels.contains_key(&pointer);
                self.access(pointer, atomic_action(module, function, instruction));
            }
            _ => self.terms.compute(instruction),
        }
        Ok(())
    }

    /// Notes an access through a pointer, if that leads to device memory.
    fn access(&mut self, pointer: Id, action: Action) {
        if let Some(&(path, target)) = self.texels.get(&pointer) {
            return self.add(path, action, target);
        }
        // A pointer without a root comes from one that has escaped.
        let path = self.module.root(pointer).and_then(|variable| self.paths.get(&variable));
        let Some(&path @ MemoryPath::Buffer(_)) = path else { return };
        let target = match self.pointee(pointer) {
            Some(Pointee::Bytes(object, offset)) => {
                self.module.extent(object).map_or(Target::Anywhere, |size| Target::Bytes { offset, size })
            }
            _ => Target::Anywhere,
        };
        self.add(path, action, target);
    }

    fn pointee(&mut self, pointer: Id) -> Option<Pointee> {
        use StorageClass::*;
        if self.module.root(pointer)? != pointer {
            return self.pointees.get(&pointer).copied();
        }
        match self.module.pointee(self.module.type_of(pointer).ok()?).ok()? {
            (StorageBuffer | Uniform | PushConstant, ty) => {
                Some(Pointee::Bytes(Placed::new(ty, Layout::Explicit), self.terms.add(Term::Constant(0))?))
            }
            (Function | Private | Input, _) => Some(Pointee::Whole),
            _ => None,
        }
    }

    /// What an access chain leads to.
    fn follow(&mut self, chain: &Instruction) -> Option<Pointee> {
        let module = self.module;
        let start = self.pointee(chain.id(0).ok()?)?;
        chain.ids(1).try_fold(start, |pointee, index| {
            let (object, offset) = match pointee {
                Pointee::Bytes(object, offset) => (object, offset),
                Pointee::Whole => return Some(Pointee::Component(module.constant_integer(index).ok()? as usize)),
                Pointee::Component(_) => return None,
            };
            let (part, distance) = if let TypeKind::Struct(members) = &module.ty(object.ty).kind {
                let member = members.get(module.constant_integer(index).ok()? as usize)?;
                let (member, start) = module.place_member(object, member).ok()?;
                (member, self.terms.add(Term::Constant(start))?)
            } else {
                let (element, stride, _) = module.place_elements(object).ok()?;
                let index = self.terms.of(index)[0]?;
                (element, self.terms.scale(index, stride)?)
            };
            Some(Pointee::Bytes(part, self.terms.add(Term::Add(offset, distance))?))
        })
    }

    /// The value that a load in `block` gives, if that is of integers.
    fn load(&mut self, pointer: Id, flow: &Flow, block: BlockIndex) -> Option<Components> {
        let variable = self.module.root(pointer)?;
        let component = match self.pointee(pointer)? {
            Pointee::Bytes(object, offset) => return self.load_words(variable, object, offset),
            Pointee::Whole => None,
            Pointee::Component(index) => Some(index),
        };
        let whole = match self.module.decorations.of(variable).built_in {
            Some(built_in) => self.terms.built_in(built_in),
            None => {
                // A store in the same block has come first, or it would not have been noted yet.
                let comes_first =
                    |store: &&Assignment| std::ptr::eq(store.flow, flow) && flow.dominates(store.block, block);
                self.assignments.get(&variable).filter(comes_first)?.value
            }
        };
        component.map_or(Some(whole), |index| Some([*whole.get(index)?, None, None, None]))
    }

    fn load_words(&mut self, variable: Id, object: Placed, offset: TermId) -> Option<Components> {
        let count = self.terms.integers_in(object.ty)?;
        let place = match (self.module.meaning(variable), self.paths.get(&variable)) {
            (_, Some(&MemoryPath::Buffer(place))) => Some(place),
            (Meaning::Global(global), _) if global.class == StorageClass::PushConstant => None,
            _ => return None,
        };
        Some(std::array::from_fn(|index| {
            let distance = self.terms.add(Term::Constant(4 * index as u32)).filter(|_| index < count)?;
            let offset = self.terms.add(Term::Add(offset, distance))?;
            self.terms.add(place.map_or(Term::PushConstant(offset), |place| Term::Word(place, offset)))
        }))
    }

    /// The variable from which an image has been loaded.
    fn loaded_variable(&self, image: Id) -> Option<Id> {
        let Meaning::Result(position) = self.module.meaning(image) else { return None };
        Instruction::decode(self.module.words, position).ok().filter(|it| it.op == Op::Load)?.id(0).ok()
    }

    fn texel(&mut self, variable: Option<Id>, coordinate: Id) -> Option<(MemoryPath, Target)> {
        let path = variable.and_then(|variable| self.paths.get(&variable)).copied();
        self.is_lost |= path.is_none();
        let [x, y, z, _] = self.terms.of(coordinate);
        // Components beyond those that the image has are ignored, and so tell no texels apart.
        let Meaning::Global(global) = self.module.meaning(variable?) else { return None };
        let TypeKind::Image(image) = self.module.ty(global.pointee).kind else { return None };
        let dimensions = match image.dim {
            Dim::Dim2D => 2,
            Dim::Dim3D | Dim::DimCube => 3,
            _ => 1,
        } + usize::from(image.arrayed);
        Some((path?, Target::Texel([x, y.filter(|_| dimensions > 1), z.filter(|_| dimensions > 2)])))
    }
}

fn atomic_action(module: &Module, function: &Function, atomic: &Instruction) -> Action {
    use Op::*;
    let opcode = match atomic.op {
        AtomicLoad => return Action::Read,
        op if is_addition(op) => AtomicIAdd,
        op @ (AtomicSMin | AtomicUMin | AtomicSMax | AtomicUMax | AtomicAnd | AtomicOr | AtomicXor) => op,
        // Float addition rounds in each step, and so depends on the order.
        _ => return Action::Write,
    };
    let is_ignored = !function.mentions(module.words, atomic.result, atomic.position..atomic.end);
    match module.type_id(atomic.result_type).map(|ty| &module.ty(ty).kind) {
        Ok(TypeKind::Scalar(scalar)) if is_ignored => Action::Combine { opcode: opcode as u16, bits: scalar.bits },
        _ => Action::Write,
    }
}
