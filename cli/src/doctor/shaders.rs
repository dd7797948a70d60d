//! The doctor's three shaders, built as SPIR-V so that no shader compiler is needed.

use anyhow::Result;
use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand};
use rspirv::spirv::{self, BuiltIn, Decoration, ExecutionMode, ExecutionModel, StorageClass, Word};
use swrast_client::{Shader, Stage};

/// Wraps what `body` emits, which gives the interface variables, in a module.
fn shader(stage: Stage, model: ExecutionModel, body: fn(&mut Builder) -> Result<Vec<Word>>) -> Result<Shader> {
    let mut b = Builder::new();
    b.set_version(1, 3);
    b.capability(spirv::Capability::Shader);
    b.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
    let void = b.type_void();
    let signature = b.type_function(void, []);
    let main = b.begin_function(void, None, spirv::FunctionControl::NONE, signature)?;
    b.begin_block(None)?;
    let interface = body(&mut b)?;
    b.ret()?;
    b.end_function()?;
    b.entry_point(model, main, "main", interface);
    match stage {
        Stage::Fragment => b.execution_mode(main, ExecutionMode::OriginUpperLeft, []),
        Stage::Compute => b.execution_mode(main, ExecutionMode::LocalSize, [1, 1, 1]),
        _ => {}
    }
    Ok(Shader::new(stage, b.module().assemble()))
}

fn global(b: &mut Builder, pointee: Word, class: StorageClass, decoration: Decoration, value: Operand) -> Word {
    let (pointer, id) = (b.type_pointer(None, class, pointee), b.id());
    let variable = rspirv::dr::Instruction::new(spirv::Op::Variable, Some(pointer), Some(id), vec![class.into()]);
    b.module_mut().types_global_values.push(variable);
    b.decorate(id, decoration, [value]);
    id
}

fn vec4(b: &mut Builder) -> Word {
    let float = b.type_float(32, None);
    b.type_vector(float, 4)
}

/// Takes its position from attribute 0.
pub fn vertex() -> Result<Shader> {
    shader(Stage::Vertex, ExecutionModel::Vertex, |b| {
        let vec4 = vec4(b);
        let input = global(b, vec4, StorageClass::Input, Decoration::Location, 0u32.into());
        let output = global(b, vec4, StorageClass::Output, Decoration::BuiltIn, BuiltIn::Position.into());
        let position = b.load(vec4, None, input, None, [])?;
        b.store(output, position, None, [])?;
        Ok(vec![input, output])
    })
}

/// Writes opaque green.
pub fn fragment() -> Result<Shader> {
    shader(Stage::Fragment, ExecutionModel::Fragment, |b| {
        let (float, vec4) = (b.type_float(32, None), vec4(b));
        let output = global(b, vec4, StorageClass::Output, Decoration::Location, 0u32.into());
        let [zero, one] = [0f32, 1.0].map(|value| b.constant_bit32(float, value.to_bits()));
        let green = b.constant_composite(vec4, [zero, one, zero, one]);
        b.store(output, green, None, [])?;
        Ok(vec![output])
    })
}

/// Adds one, atomically, to the first word of the storage buffer at binding 0.
pub fn compute() -> Result<Shader> {
    shader(Stage::Compute, ExecutionModel::GLCompute, |b| {
        let uint = b.type_int(32, 0);
        let block = b.type_struct([uint]);
        b.decorate(block, Decoration::Block, []);
        b.member_decorate(block, 0, Decoration::Offset, [0u32.into()]);
        let buffer = global(b, block, StorageClass::StorageBuffer, Decoration::Binding, 0u32.into());
        b.decorate(buffer, Decoration::DescriptorSet, [0u32.into()]);
        let [zero, one, scope] = [0, 1, spirv::Scope::Device as u32].map(|value| b.constant_bit32(uint, value));
        let pointer = b.type_pointer(None, StorageClass::StorageBuffer, uint);
        let counter = b.access_chain(pointer, None, buffer, [zero])?;
        b.atomic_i_add(uint, None, counter, scope, zero, one)?;
        Ok(Vec::new())
    })
}
