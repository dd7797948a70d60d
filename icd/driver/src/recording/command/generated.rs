//! Device-generated commands.
//!
//! The command keeps a copy of all that is bound. When it runs, the queue's thread records the sequences from that state
//! on, a batch at a time and with the functions that the application would have called, and runs what it has recorded.

use std::ops::Range;

use smallvec::SmallVec;

use super::{bind, dispatch, draw, trace_rays};
use crate::abi::*;
use crate::execution::Indirect;
use crate::object::generated_commands::execution_set::IndirectExecutionSet;
use crate::object::generated_commands::layout::{IndirectCommandsLayout, Parameters, Token};
use crate::object::pipeline::module;
use crate::object::pipeline::shader_object::ShaderObject;
use crate::recording::recorder::Recorder;

/// The sequences that are recorded before any of them runs.
const BATCH: u32 = 1024;

/// `DXGI_FORMAT_R16_UINT` and `DXGI_FORMAT_R8_UINT`.
const DXGI_INDEX_TYPES: [(i32, vk::IndexType); 2] = [(57, vk::IndexType::UINT16), (62, vk::IndexType::UINT8_KHR)];

/// What one command is to generate.
#[derive(Clone, Copy)]
struct Sequences<'a> {
    layout: &'a IndirectCommandsLayout,
    execution_set: Option<&'a IndirectExecutionSet>,
    data: Indirect,
    max_draw_count: u32,
}

impl Sequences<'_> {
    /// # Safety
    /// The buffer holds these sequences, and the addresses in them are as valid usage wants those of the commands.
    unsafe fn record(self, cb: &mut Recorder, sequences: Range<u32>) {
        for sequence in sequences {
            // One that chooses a pipeline or a shader that is not there is left out.
            self.layout.tokens.iter().try_for_each(|&(offset, token)| {
                let input = self.data.advanced(sequence as usize * self.layout.stride + offset);
                // SAFETY: the sequence has the token's data there.
                unsafe { self.record_token(cb, token, input, sequence) }
            });
        }
    }

    /// # Safety
    /// `input` holds the token's data, with valid addresses.
    unsafe fn record_token(self, cb: &mut Recorder, token: Token, input: Indirect, sequence: u32) -> Option<()> {
        let mut push = |offset, values: &[u8]| {
            cb.recording.bindings(self.layout.stages).for_each(|bindings| bindings.push_constants(offset, values));
        };
        // SAFETY: each arm reads what its token has at `input`. The execution set keeps its objects alive, and the
        // application may not replace one that commands use.
        unsafe {
            match token {
                Token::Pipeline => {
                    cb.bind_pipeline(self.layout.stages, self.execution_set?.pipelines.get(input.read(0))?)
                }
                Token::Shaders(stages) => self.bind_shaders(cb, stages, input)?,
                Token::Push { offset, size } => push(offset, slice(input.address() as *const u8, size)),
                Token::PushSequenceIndex { offset } => push(offset, &sequence.to_ne_bytes()),
                Token::IndexBuffer { is_dxgi } => {
                    let vk::BindIndexBufferIndirectCommandEXT { buffer_address, size, mut index_type } = input.read(0);
                    if is_dxgi {
                        let known = DXGI_INDEX_TYPES.iter().find(|&&(format, _)| format == index_type.as_raw());
                        index_type = known.map_or(vk::IndexType::UINT32, |&(_, index_type)| index_type);
                    }
                    cb.bind_index_buffer(bound_range(buffer_address, size), index_type);
                }
                Token::VertexBuffer { binding } => {
                    let vk::BindVertexBufferIndirectCommandEXT { buffer_address, size, stride } = input.read(0);
                    cb.bind_vertex_range(binding, bound_range(buffer_address, size), Some(stride.into()));
                }
                Token::Draw(Parameters::Plain) => {
                    let [count, instances, first, first_instance] = input.read(0);
                    draw::vk_cmd_draw(cb, count, instances, first, first_instance);
                }
                Token::Draw(Parameters::Indexed) => {
                    let [count, instances, first, vertex_offset, first_instance]: [u32; 5] = input.read(0);
                    draw::vk_cmd_draw_indexed(cb, count, instances, first, vertex_offset as i32, first_instance);
                }
                Token::Draw(Parameters::MeshTasks) => {
                    let [x, y, z] = input.read(0);
                    draw::vk_cmd_draw_mesh_tasks_ext(cb, x, y, z);
                }
                Token::Draws(parameters) => {
                    let vk::DrawIndirectCountIndirectCommandEXT { buffer_address, stride, command_count } =
                        input.read(0);
                    let count = if buffer_address == 0 { 0 } else { command_count.min(self.max_draw_count) };
                    cb.draw_series(parameters, Indirect::at(buffer_address), count, stride);
                }
                Token::Dispatch => {
                    let [x, y, z] = input.read(0);
                    dispatch::vk_cmd_dispatch(cb, x, y, z);
                }
                Token::TraceRays => trace_rays::vk_cmd_trace_rays_indirect2_khr(cb, input.address()),
            }
        }
        Some(())
    }

    /// # Safety
    /// `input` holds an index for each stage.
    unsafe fn bind_shaders(self, cb: &mut Recorder, stages: vk::ShaderStageFlags, input: Indirect) -> Option<()> {
        let bits = (0..u32::BITS).map(|bit| vk::ShaderStageFlags::from_raw(1 << bit));
        let stages: SmallVec<[_; 8]> = bits.filter(|&bit| stages.contains(bit)).collect();
        // SAFETY: there is an index for each stage, and the execution set keeps its shaders alive.
        unsafe {
            let shader = |(position, &stage): (usize, _)| {
                let shader = self.execution_set?.shaders.get(input.read(position * size_of::<u32>()))?;
                (module::stage_flag(ShaderObject::get(shader).shader().stage) == stage).then_some(shader)
            };
            let shaders = stages.iter().enumerate().map(shader).collect::<Option<SmallVec<[_; 8]>>>()?;
            bind::vk_cmd_bind_shaders_ext(cb, &stages, &shaders);
        }
        Some(())
    }
}

/// The address zero stands for no buffer.
fn bound_range(address: vk::DeviceAddress, size: u32) -> (usize, u64) {
    (address as usize, if address == 0 { 0 } else { size.into() })
}

pub(crate) unsafe fn vk_cmd_execute_generated_commands_ext(
    cb: &mut Recorder,
    _: bool,
    info: &vk::GeneratedCommandsInfoEXT,
) {
    // SAFETY: valid usage keeps the layout and the set alive for as long as the commands are.
    let (layout, execution_set) = unsafe {
        (
            IndirectCommandsLayout::get(info.indirect_commands_layout),
            IndirectExecutionSet::optional(info.indirect_execution_set),
        )
    };
    let (data, max_draw_count) = (Indirect::at(info.indirect_address), info.max_draw_count);
    let sequences = Sequences { layout, execution_set, data, max_draw_count };
    let max_count = info.max_sequence_count.min(layout.sequences_in(info.indirect_address_size));
    let count = (info.sequence_count_address != 0).then(|| Indirect::at(info.sequence_count_address));
    let state = cb.snapshot();
    cb.record(move |executor| {
        // SAFETY: valid usage puts a word there.
        let count = count.map_or(max_count, |count| max_count.min(unsafe { count.read(0) }));
        let device = executor.device;
        for first in (0..if executor.discarding { 0 } else { count }).step_by(BATCH as usize) {
            // SAFETY: the buffer has room for `max_count` sequences, and valid usage covers what they hold. The recorder
            // is gone when its commands have been taken.
            unsafe {
                executor.run_generated(|arena| {
                    let mut cb = Recorder::resume(device, arena, state);
                    sequences.record(&mut cb, first..count.min(first.saturating_add(BATCH)));
                    cb.finish().map(|()| cb.commands)
                })?;
            }
        }
        Ok(())
    });
}

/// Nothing is made ahead, and the sequences must still be the same when they run.
pub(crate) fn vk_cmd_preprocess_generated_commands_ext(
    _: &mut Recorder,
    _: &vk::GeneratedCommandsInfoEXT,
    _: vk::CommandBuffer,
) {
}
