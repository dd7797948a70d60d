//! `VkIndirectCommandsLayoutEXT`: what each sequence of generated commands consists of.

use swrast_state::descriptor::PUSH_CONSTANT_SIZE;
use swrast_state::vertex::MAX_VERTEX_INPUTS;

use crate::abi::*;
use crate::device::Device;
use crate::object::memory;

/// The structure that a draw takes its parameters from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Parameters {
    Plain,
    Indexed,
    MeshTasks,
}

/// One command of a sequence.
#[derive(Clone, Copy)]
pub(crate) enum Token {
    Pipeline,
    /// An index for each of these stages, lowest bit first.
    Shaders(vk::ShaderStageFlags),
    Push {
        offset: u32,
        size: u32,
    },
    PushSequenceIndex {
        offset: u32,
    },
    IndexBuffer {
        is_dxgi: bool,
    },
    VertexBuffer {
        binding: usize,
    },
    Draw(Parameters),
    /// The address, the stride and the number of draws.
    Draws(Parameters),
    Dispatch,
    TraceRays,
}

impl Token {
    /// # Safety
    /// `info` is valid.
    unsafe fn new(info: &vk::IndirectCommandsLayoutTokenEXT) -> Result<Self> {
        use vk::IndirectCommandsTokenTypeEXT as Type;
        // SAFETY: the type says which member of the union is set, and that one points to a valid structure.
        let token = unsafe {
            let range = || (*info.data.p_push_constant).update_range;
            match info.ty {
                Type::EXECUTION_SET => match *info.data.p_execution_set {
                    set if set.ty == vk::IndirectExecutionSetInfoTypeEXT::PIPELINES => Self::Pipeline,
                    set => Self::Shaders(set.shader_stages),
                },
                Type::PUSH_CONSTANT | Type::PUSH_DATA => Self::Push { offset: range().offset, size: range().size },
                Type::SEQUENCE_INDEX | Type::PUSH_DATA_SEQUENCE_INDEX => {
                    Self::PushSequenceIndex { offset: range().offset }
                }
                Type::INDEX_BUFFER => {
                    let mode = (*info.data.p_index_buffer).mode;
                    Self::IndexBuffer {
                        is_dxgi: mode.contains(vk::IndirectCommandsInputModeFlagsEXT::DXGI_INDEX_BUFFER),
                    }
                }
                Type::VERTEX_BUFFER => {
                    Self::VertexBuffer { binding: (*info.data.p_vertex_buffer).vertex_binding_unit as usize }
                }
                Type::DRAW => Self::Draw(Parameters::Plain),
                Type::DRAW_INDEXED => Self::Draw(Parameters::Indexed),
                Type::DRAW_MESH_TASKS => Self::Draw(Parameters::MeshTasks),
                Type::DRAW_COUNT => Self::Draws(Parameters::Plain),
                Type::DRAW_INDEXED_COUNT => Self::Draws(Parameters::Indexed),
                Type::DRAW_MESH_TASKS_COUNT => Self::Draws(Parameters::MeshTasks),
                Type::DISPATCH => Self::Dispatch,
                Type::TRACE_RAYS2 => Self::TraceRays,
                Type(other) => {
                    return Err(Error::new(vk::Result::ERROR_UNKNOWN, format_args!("a token has the type {other}")));
                }
            }
        };
        let fits = |offset: u32, size: u32| u64::from(offset) + u64::from(size) <= PUSH_CONSTANT_SIZE as u64;
        let is_within_limits = match token {
            Self::Push { offset, size } => fits(offset, size),
            Self::PushSequenceIndex { offset } => fits(offset, size_of::<u32>() as u32),
            Self::VertexBuffer { binding } => binding < MAX_VERTEX_INPUTS,
            _ => true,
        };
        let cause = "a token is beyond the push constants or the vertex bindings";
        is_within_limits.then_some(token).ok_or_else(|| Error::new(vk::Result::ERROR_UNKNOWN, cause))
    }

    /// The bytes that it reads from its sequence.
    fn size(self) -> usize {
        match self {
            Self::Pipeline => size_of::<u32>(),
            Self::Shaders(stages) => stages.as_raw().count_ones() as usize * size_of::<u32>(),
            Self::Push { size, .. } => size as usize,
            Self::PushSequenceIndex { .. } => 0,
            Self::IndexBuffer { .. } => size_of::<vk::BindIndexBufferIndirectCommandEXT>(),
            Self::VertexBuffer { .. } => size_of::<vk::BindVertexBufferIndirectCommandEXT>(),
            Self::Draw(Parameters::Plain) => size_of::<vk::DrawIndirectCommand>(),
            Self::Draw(Parameters::Indexed) => size_of::<vk::DrawIndexedIndirectCommand>(),
            Self::Draw(Parameters::MeshTasks) => size_of::<vk::DrawMeshTasksIndirectCommandEXT>(),
            Self::Draws(_) => size_of::<vk::DrawIndirectCountIndirectCommandEXT>(),
            Self::Dispatch => size_of::<vk::DispatchIndirectCommand>(),
            // It has no padding at its end in the buffer.
            Self::TraceRays => std::mem::offset_of!(vk::TraceRaysIndirectCommand2KHR, depth) + size_of::<u32>(),
        }
    }
}

pub(crate) struct IndirectCommandsLayout {
    pub stages: vk::ShaderStageFlags,
    pub stride: usize,
    /// Each with its offset in a sequence.
    pub tokens: Vec<(usize, Token)>,
    /// The end of the last byte of a sequence that is read.
    extent: u64,
}

object!(IndirectCommandsLayout, vk::IndirectCommandsLayoutEXT);

impl IndirectCommandsLayout {
    /// How many sequences so many bytes hold.
    pub fn sequences_in(&self, bytes: u64) -> u32 {
        let Some(spare) = bytes.checked_sub(self.extent) else { return 0 };
        spare.checked_div(self.stride as u64).and_then(|more| (more + 1).try_into().ok()).unwrap_or(u32::MAX)
    }
}

pub(crate) unsafe fn vk_create_indirect_commands_layout_ext(
    _: &Device,
    info: &vk::IndirectCommandsLayoutCreateInfoEXT,
    out: &mut vk::IndirectCommandsLayoutEXT,
) -> Result<()> {
    crate::host::ensure_room(info.token_count as usize * size_of::<(usize, Token)>())?;
    // SAFETY: valid usage makes the tokens an array of their count, and each of them valid.
    let tokens: Vec<_> = unsafe {
        let infos = slice(info.p_tokens, info.token_count);
        infos.iter().map(|token| Ok((token.offset as usize, Token::new(token)?))).collect::<Result<_>>()?
    };
    let ends =
        tokens.iter().filter(|(_, token)| token.size() > 0).map(|(offset, token)| (offset + token.size()) as u64);
    let (stride, extent) = (info.indirect_stride as usize, ends.max().unwrap_or(0));
    *out = IndirectCommandsLayout { stages: info.shader_stages, stride, tokens, extent }.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_indirect_commands_layout_ext(_: &Device, _: Destroyed<IndirectCommandsLayout>) {}

/// Sequences are read when they run, so there is nothing to preprocess.
pub(crate) fn vk_get_generated_commands_memory_requirements_ext(
    _: &Device,
    _: &vk::GeneratedCommandsMemoryRequirementsInfoEXT,
    out: &mut vk::MemoryRequirements2,
) {
    out.memory_requirements = vk::MemoryRequirements { size: 0, ..memory::requirements(0, false) };
}
