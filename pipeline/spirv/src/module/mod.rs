//! Reads a module in one pass: its types, constants, variables and the outline of its functions.
//!
//! Function bodies stay as words, and are decoded again wherever they are inlined.

pub mod binary;
pub mod constants;
pub mod debug;
pub mod decorations;
pub mod functions;
pub mod layout;
mod semantics;
pub mod types;

use std::cell::Cell;

use rspirv::spirv::{AddressingModel, BuiltIn, Op, StorageClass};
use swrast_state::descriptor::Heap;
use swrast_state::shader::{Specialization, SubgroupSize};

pub use binary::{Id, Instruction};
use constants::Constant;
use decorations::DecorationTable;
use functions::{Function, FunctionReader};
use types::{Type, TypeId};

use crate::error::{Error, ErrorKind, Result};
use crate::limits::{BYTES_PER_VALUE, Limit};

/// What an id stands for.
#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    Undefined,
    Type(TypeId),
    Constant(Constant),
    /// A variable outside any function.
    Global(Global),
    /// A pointer that certainly points into this variable.
    PointerInto(Id),
    /// An index into the module's functions.
    Function(u32),
    /// An index into its function's blocks.
    Block(u32),
    InstructionSet(InstructionSet),
    /// The result of the instruction at this word.
    Result(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Global {
    pub class: StorageClass,
    pub pointee: TypeId,
    pub initializer: Option<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    Glsl,
    /// Debug information and other sets that do not change what a shader does.
    NonSemantic,
}

#[derive(Clone, Copy, Debug)]
pub struct Definition {
    pub result_type: Id,
    pub meaning: Meaning,
}

/// A module that has been read.
#[derive(Default)]
pub struct Module<'a> {
    pub words: &'a [u32],
    pub decorations: DecorationTable,
    pub entry_points: Vec<Instruction<'a>>,
    pub execution_modes: Vec<Instruction<'a>>,
    pub functions: Vec<Function>,
    /// The ids of the variables outside functions, in order.
    pub globals: Vec<Id>,
    /// The constant that is decorated `WorkgroupSize`.
    pub workgroup_size: Option<Id>,
    pub has_vulkan_memory_model: bool,
    /// Whether it declares such a type, or the capability for them.
    pub has_untyped_pointers: bool,
    /// How many invocations share a cooperative matrix.
    subgroup_size: SubgroupSize,
    /// The elements of the largest such matrix.
    pub largest_matrix: u32,
    /// For each id, its index in `definitions`. The indirection keeps a module with a large bound cheap.
    indices: Vec<u32>,
    definitions: Vec<Definition>,
    types: Vec<Type>,
    constant_bits: Vec<u64>,
    work: Cell<u64>,
    /// The number of values for which there has been room.
    room: Cell<usize>,
}

impl<'a> Module<'a> {
    pub fn read(words: &'a [u32], specialization: &Specialization, subgroup_size: SubgroupSize) -> Result<Self> {
        let bound = binary::read_header(words)?;
        let mut module = Self { words, subgroup_size, indices: vec![0; bound as usize], ..Self::default() };
        module.add_implicit_types();
        module.definitions.reserve(words.len() / 4);
        module.definitions.push(Definition { result_type: Id::NONE, meaning: Meaning::Undefined });
        let mut function: Option<FunctionReader> = None;
        binary::for_each(words, binary::HEADER_WORDS..words.len() as u32, |instruction| {
            match (function.as_mut(), instruction.op) {
                (None, Op::Function) => function = Some(FunctionReader::begin(&mut module, instruction)?),
                (None, _) => module.read_global(instruction, specialization)?,
                (Some(_), Op::FunctionEnd) => {
                    module.functions.extend(function.take().map(FunctionReader::end).transpose()?)
                }
                (Some(_), Op::Undef) => module.read_constant(instruction, specialization)?,
                (Some(reader), _) => reader.read(&mut module, instruction)?,
            }
            Ok(())
        })?;
        if function.is_some() || module.functions.is_empty() {
            return Err(ErrorKind::Truncated.into());
        }
        Ok(module)
    }

    /// The position of `id` among the definitions; 0 if it has none.
    pub fn index(&self, id: Id) -> usize {
        self.indices.get(id.0 as usize).map_or(0, |&index| index as usize)
    }

    /// One more than the largest [`Module::index`].
    pub fn definition_count(&self) -> usize {
        self.definitions.len()
    }

    pub fn definition(&self, id: Id) -> &Definition {
        &self.definitions[self.index(id)]
    }

    pub fn meaning(&self, id: Id) -> Meaning {
        self.definition(id).meaning
    }

    /// The variable that a pointer certainly points into.
    pub fn root(&self, pointer: Id) -> Option<Id> {
        match self.meaning(pointer) {
            Meaning::Global(_) => Some(pointer),
            Meaning::PointerInto(variable) => Some(variable),
            _ => None,
        }
    }

    /// The descriptor heap that a variable stands for.
    pub fn heap(&self, variable: Id) -> Option<Heap> {
        match self.decorations.of(variable).built_in? {
            BuiltIn::ResourceHeapEXT => Some(Heap::Resources),
            BuiltIn::SamplerHeapEXT => Some(Heap::Samplers),
            _ => None,
        }
    }

    pub fn function_index(&self, id: Id) -> Result<usize> {
        match self.meaning(id) {
            Meaning::Function(index) => Ok(index as usize),
            _ => Err(Error::bad_id(id.0, "a function")),
        }
    }

    /// Counts work that the size of the module does not bound.
    pub fn spend(&self, work: usize) -> Result<()> {
        self.work.set(self.work.get() + work as u64);
        Limit::InlinedSize.check(self.work.get())
    }

    /// Fails unless there is memory for a function or an object of so many values. It looks each time that the number
    /// has grown by a quarter.
    pub fn ensure_room(&self, values: usize) -> Result<()> {
        if values > self.room.get() {
            self.room.set(values + values / 4);
            drop(swrast_ir::room::claim(self.room.get(), BYTES_PER_VALUE)?);
        }
        Ok(())
    }

    /// Starts the count of [`Module::spend`] again.
    pub fn reset_work(&self) {
        self.work.set(0);
        self.room.set(0);
    }

    fn define(&mut self, id: Id, result_type: Id, meaning: Meaning) -> Result<()> {
        match self.indices.get_mut(id.0 as usize) {
            Some(index @ 0) if id != Id::NONE => *index = self.definitions.len() as u32,
            _ => return Err(Error::bad_id(id.0, "a new id below the bound")),
        }
        self.definitions.push(Definition { result_type, meaning });
        Ok(())
    }

    fn read_global(&mut self, instruction: &Instruction<'a>, specialization: &Specialization) -> Result<()> {
        use Op::*;
        match instruction.op {
            // Instructions are refused one by one, so a capability that a module declares but never uses is harmless.
            Capability => {
                self.has_untyped_pointers |=
                    instruction.word(0)? == rspirv::spirv::Capability::UntypedPointersKHR as u32
            }
            Extension => {}
            Nop | Source | SourceContinued | SourceExtension | String | Name | MemberName | ModuleProcessed => {}
            Line | NoLine | DecorationGroup | DecorateString | MemberDecorateString => {}
            MemoryModel => match instruction.enumerant(0, AddressingModel::from_u32)? {
                AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64 => {
                    self.has_vulkan_memory_model = instruction.word(1)? == rspirv::spirv::MemoryModel::Vulkan as u32
                }
                model => return Err(Error::unsupported(format!("addressing model {model:?}"))),
            },
            ExtInstImport => {
                let set = match instruction.string(0)?.0.as_str() {
                    "GLSL.std.450" => InstructionSet::Glsl,
                    name if name.starts_with("NonSemantic.") || name.contains("DebugInfo") => {
                        InstructionSet::NonSemantic
                    }
                    name => return Err(Error::unsupported(format!("instruction set {name:?}"))),
                };
                self.define(instruction.result, Id::NONE, Meaning::InstructionSet(set))?;
            }
            ExtInst | ExtInstWithForwardRefsKHR
                if self.instruction_set(instruction)? == InstructionSet::NonSemantic => {}
            EntryPoint => self.entry_points.push(*instruction),
            ExecutionMode | ExecutionModeId => self.execution_modes.push(*instruction),
            Decorate | DecorateId | MemberDecorate | MemberDecorateIdEXT | GroupDecorate | GroupMemberDecorate => {
                self.decorations.read(instruction)?
            }
            TypeVoid
            | TypeBool
            | TypeInt
            | TypeFloat
            | TypeVector
            | TypeMatrix
            | TypeImage
            | TypeSampler
            | TypeSampledImage
            | TypeArray
            | TypeRuntimeArray
            | TypeStruct
            | TypePointer
            | TypeUntypedPointerKHR
            | TypeBufferEXT
            | TypeFunction
            | TypeForwardPointer
            | TypeAccelerationStructureKHR
            | TypeCooperativeMatrixKHR
            | TypeRayQueryKHR => self.read_type(instruction)?,
            Undef
            | ConstantNull
            | ConstantTrue
            | ConstantFalse
            | Constant
            | ConstantSizeOfEXT
            | ConstantComposite
            | ConstantCompositeReplicateEXT
            | SpecConstantTrue
            | SpecConstantFalse
            | SpecConstant
            | SpecConstantComposite
            | SpecConstantCompositeReplicateEXT
            | SpecConstantOp => {
                self.read_constant(instruction, specialization)?;
            }
            Variable | UntypedVariableKHR => {
                let (class, pointee) = self.pointee(self.type_id(instruction.result_type)?)?;
                let global = match (instruction.op, instruction.id(1).ok()) {
                    (UntypedVariableKHR, Some(data)) => {
                        Global { class, pointee: self.type_id(data)?, initializer: instruction.id(2).ok() }
                    }
                    (_, initializer) => Global { class, pointee, initializer },
                };
                self.define(instruction.result, instruction.result_type, Meaning::Global(global))?;
                self.globals.push(instruction.result);
            }
            _ => return Err(Error::unsupported("this instruction outside a function")),
        }
        Ok(())
    }

    /// The set that an extended instruction belongs to.
    pub fn instruction_set(&self, instruction: &Instruction) -> Result<InstructionSet> {
        match self.meaning(instruction.id(0)?) {
            Meaning::InstructionSet(set) => Ok(set),
            _ => Err(Error::bad_id(instruction.word(0)?, "an instruction set")),
        }
    }
}
