//! Writes SPIR-V directly, since a shader compiler would take several times as long as the driver does.

use std::collections::HashMap;

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, InsertPoint, Instruction, Operand};
use rspirv::spirv::{self, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass, Word};

use crate::harness::{Shader, Stage};

/// The 32-bit words of the push constants.
pub const PUSHED_WORDS: u32 = 8;

/// A module with one function, into which instructions go in order.
pub struct Writer {
    pub b: Builder,
    pub uint: Word,
    pub float: Word,
    pub boolean: Word,
    main: Word,
    constants: HashMap<u32, Word>,
    globals: Vec<Word>,
    pushed: Option<Word>,
}

/// The labels that a loop's body may jump to.
#[derive(Clone, Copy)]
pub struct Exits {
    pub merge: Word,
    pub next: Word,
}

impl Writer {
    pub fn new() -> Self {
        let mut b = Builder::new();
        b.set_version(1, 5);
        use Capability::*;
        for capability in [Shader, PhysicalStorageBufferAddresses, ImageBuffer, ImageQuery, GroupNonUniformArithmetic] {
            b.capability(capability);
        }
        for capability in [ShaderNonUniform, SampledImageArrayNonUniformIndexing, UniformBufferArrayNonUniformIndexing]
        {
            b.capability(capability);
        }
        b.memory_model(spirv::AddressingModel::PhysicalStorageBuffer64, spirv::MemoryModel::GLSL450);
        let (void, uint, float, boolean) = (b.type_void(), b.type_int(32, 0), b.type_float(32, None), b.type_bool());
        let signature = b.type_function(void, []);
        let main = b.begin_function(void, None, spirv::FunctionControl::NONE, signature).unwrap();
        b.begin_block(None).unwrap();
        Self { b, uint, float, boolean, main, constants: HashMap::new(), globals: Vec::new(), pushed: None }
    }

    pub fn finish(mut self, stage: Stage, local_size: [u32; 3]) -> Shader {
        self.b.ret().unwrap();
        self.b.end_function().unwrap();
        let model = match stage {
            Stage::Vertex => ExecutionModel::Vertex,
            Stage::Fragment => ExecutionModel::Fragment,
            _ => ExecutionModel::GLCompute,
        };
        self.b.entry_point(model, self.main, "main", &self.globals);
        match stage {
            Stage::Vertex => {}
            Stage::Fragment => self.b.execution_mode(self.main, ExecutionMode::OriginUpperLeft, []),
            _ => self.b.execution_mode(self.main, ExecutionMode::LocalSize, local_size),
        }
        Shader::new(stage, self.b.module().assemble())
    }

    pub fn number(&mut self, value: u32) -> Word {
        *self.constants.entry(value).or_insert_with(|| self.b.constant_bit32(self.uint, value))
    }

    pub fn real(&mut self, value: f32) -> Word {
        self.b.constant_bit32(self.float, value.to_bits())
    }

    /// An instruction whose operands are all ids.
    pub fn op(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        let (id, operands) = (self.b.id(), operands.iter().copied().map(Operand::IdRef).collect());
        self.b.insert_into_block(InsertPoint::End, Instruction::new(op, Some(ty), Some(id), operands)).unwrap();
        id
    }

    /// `left op right`, for an integer and a literal.
    pub fn with(&mut self, op: Op, left: Word, right: u32) -> Word {
        let right = self.number(right);
        self.op(op, self.uint, &[left, right])
    }

    /// The same for a comparison.
    pub fn test(&mut self, op: Op, left: Word, right: u32) -> Word {
        let right = self.number(right);
        self.op(op, self.boolean, &[left, right])
    }

    /// `major * stride + minor`.
    pub fn flatten(&mut self, major: Word, stride: u32, minor: Word) -> Word {
        let scaled = self.with(Op::IMul, major, stride);
        self.op(Op::IAdd, self.uint, &[scaled, minor])
    }

    pub fn component(&mut self, ty: Word, vector: Word, index: u32) -> Word {
        self.b.composite_extract(ty, None, vector, [index]).unwrap()
    }

    pub fn vector(&mut self, ty: Word, components: &[Word]) -> Word {
        let ty = self.b.type_vector(ty, components.len() as u32);
        self.op(Op::CompositeConstruct, ty, components)
    }

    pub fn load(&mut self, ty: Word, pointer: Word) -> Word {
        self.op(Op::Load, ty, &[pointer])
    }

    pub fn store(&mut self, pointer: Word, value: Word) {
        self.b.store(pointer, value, None, []).unwrap();
    }

    /// A pointer to an integer inside `base`.
    pub fn element(&mut self, class: StorageClass, base: Word, indices: &[Word]) -> Word {
        let ty = self.b.type_pointer(None, class, self.uint);
        self.op(Op::AccessChain, ty, &[&[base], indices].concat())
    }

    pub fn decorate(&mut self, id: Word, decoration: Decoration, literal: Option<u32>) {
        self.b.decorate(id, decoration, literal.map(Operand::LiteralBit32));
    }

    pub fn array(&mut self, element: Word, length: u32) -> Word {
        let (id, length) = (self.b.id(), self.number(length));
        self.b.type_array_id(Some(id), element, length)
    }

    /// A block whose one member is an array of integers.
    pub fn block(&mut self, words: u32) -> Word {
        let (array, id) = (self.array(self.uint, words), self.b.id());
        self.decorate(array, Decoration::ArrayStride, Some(4));
        self.b.type_struct_id(Some(id), [array]);
        self.decorate(id, Decoration::Block, None);
        self.b.member_decorate(id, 0, Decoration::Offset, [Operand::LiteralBit32(0)]);
        id
    }

    pub fn variable(&mut self, class: StorageClass, ty: Word) -> Word {
        let (ty, id) = (self.b.type_pointer(None, class, ty), self.b.id());
        let variable = Instruction::new(Op::Variable, Some(ty), Some(id), vec![Operand::StorageClass(class)]);
        if class == StorageClass::Function {
            self.b.module_mut().functions[0].blocks[0].instructions.insert(0, variable);
        } else {
            self.b.insert_types_global_values(InsertPoint::End, variable);
            self.globals.push(id);
        }
        id
    }

    pub fn resource(&mut self, class: StorageClass, ty: Word, set: u32, binding: u32) -> Word {
        let variable = self.variable(class, ty);
        self.decorate(variable, Decoration::DescriptorSet, Some(set));
        self.decorate(variable, Decoration::Binding, Some(binding));
        variable
    }

    pub fn built_in(&mut self, class: StorageClass, ty: Word, built_in: BuiltIn) -> Word {
        let variable = self.variable(class, ty);
        self.b.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(built_in)]);
        variable
    }

    pub fn located(&mut self, class: StorageClass, ty: Word, location: u32) -> Word {
        let variable = self.variable(class, ty);
        self.decorate(variable, Decoration::Location, Some(location));
        variable
    }

    /// A word of the push constants.
    pub fn pushed(&mut self, index: u32) -> Word {
        let variable = self.pushed.unwrap_or_else(|| {
            let block = self.block(PUSHED_WORDS);
            self.variable(StorageClass::PushConstant, block)
        });
        self.pushed = Some(variable);
        let indices = [self.number(0), self.number(index)];
        let pointer = self.element(StorageClass::PushConstant, variable, &indices);
        self.load(self.uint, pointer)
    }

    /// Ends the current block, unless it has been ended, with a jump to `target`, and goes on at `label`.
    pub fn go_on(&mut self, target: Word, label: Word) {
        if self.b.selected_block().is_some() {
            self.b.branch(target).unwrap();
        }
        self.b.begin_block(Some(label)).unwrap();
    }

    /// Opens the first arm of a selection, and gives the labels of the second and of the merge.
    pub fn begin_if(&mut self, condition: Word) -> [Word; 2] {
        let [then, otherwise, merge] = [(); 3].map(|()| self.b.id());
        self.b.selection_merge(merge, spirv::SelectionControl::NONE).unwrap();
        self.b.branch_conditional(condition, then, otherwise, []).unwrap();
        self.go_on(then, then);
        [otherwise, merge]
    }

    /// Ends a selection that has nothing in its second arm.
    pub fn end_if(&mut self, [otherwise, merge]: [Word; 2]) {
        self.go_on(merge, otherwise);
        self.go_on(merge, merge);
    }

    /// Opens a loop that only a jump leaves. Gives its header too.
    pub fn begin_loop(&mut self) -> (Word, Exits) {
        let [header, body, merge, next] = [(); 4].map(|()| self.b.id());
        self.go_on(header, header);
        self.b.loop_merge(merge, next, spirv::LoopControl::NONE, []).unwrap();
        self.go_on(body, body);
        (header, Exits { merge, next })
    }

    pub fn end_loop(&mut self, (header, exits): (Word, Exits)) {
        self.go_on(exits.next, exits.next);
        self.go_on(header, exits.merge);
    }

    pub fn jump_if(&mut self, condition: Word, target: Word) {
        let arms = self.begin_if(condition);
        self.b.branch(target).unwrap();
        self.end_if(arms);
    }
}
