//! The properties of how commands are recorded, and how they reach descriptors and pipelines.

use swrast_state::descriptor::{DESCRIPTOR_SIZE, MAX_SETS, PUSH_CONSTANT_SIZE};

use super::CommandsProperties;
use super::shaders::RAY_STAGES;
use crate::abi::*;
use crate::physical_device::limits::{MAX_ALLOCATION_SIZE, MAX_DESCRIPTORS};

/// The bytes of a heap, and of what shaders reach of a descriptor buffer. Their offsets have 32 bits.
const MAX_DESCRIPTOR_BYTES: u64 = 1 << 30;
/// `maxIndirectPipelineCount` and `maxIndirectShaderObjectCount`.
pub(crate) const MAX_EXECUTION_SET_SIZE: u32 = 1 << 20;

pub(super) fn properties() -> CommandsProperties {
    use vk::{IndirectCommandsInputModeFlagsEXT as InputMode, ShaderStageFlags as Stages};
    let (size, alignment) = (DESCRIPTOR_SIZE as usize, u64::from(DESCRIPTOR_SIZE));
    let object_stages = Stages::ALL_GRAPHICS | Stages::TASK_EXT | Stages::MESH_EXT | Stages::COMPUTE;
    CommandsProperties {
        max_command_buffer_nesting_level: 64,
        shader_module_identifier_algorithm_uuid: *b"BLAKE3 of SPIR-V",

        // Descriptor buffers
        combined_image_sampler_descriptor_single_array: true,
        bufferless_push_descriptors: true,
        allow_sampler_image_view_post_submit_creation: true,
        descriptor_buffer_offset_alignment: alignment,
        max_descriptor_buffer_bindings: MAX_SETS as u32,
        max_resource_descriptor_buffer_bindings: MAX_SETS as u32,
        max_sampler_descriptor_buffer_bindings: MAX_SETS as u32,
        max_embedded_immutable_sampler_bindings: MAX_SETS as u32,
        max_embedded_immutable_samplers: MAX_DESCRIPTORS,
        max_sampler_descriptor_buffer_range: MAX_DESCRIPTOR_BYTES,
        max_resource_descriptor_buffer_range: MAX_DESCRIPTOR_BYTES,
        sampler_descriptor_buffer_address_space_size: MAX_ALLOCATION_SIZE,
        resource_descriptor_buffer_address_space_size: MAX_ALLOCATION_SIZE,
        descriptor_buffer_address_space_size: MAX_ALLOCATION_SIZE,
        sampler_descriptor_size: size,
        combined_image_sampler_descriptor_size: size,
        sampled_image_descriptor_size: size,
        storage_image_descriptor_size: size,
        uniform_texel_buffer_descriptor_size: size,
        robust_uniform_texel_buffer_descriptor_size: size,
        storage_texel_buffer_descriptor_size: size,
        robust_storage_texel_buffer_descriptor_size: size,
        uniform_buffer_descriptor_size: size,
        robust_uniform_buffer_descriptor_size: size,
        storage_buffer_descriptor_size: size,
        robust_storage_buffer_descriptor_size: size,
        input_attachment_descriptor_size: size,
        acceleration_structure_descriptor_size: size,
        buffer_capture_replay_descriptor_data_size: 0,
        image_capture_replay_descriptor_data_size: 0,
        image_view_capture_replay_descriptor_data_size: 0,
        sampler_capture_replay_descriptor_data_size: 0,
        acceleration_structure_capture_replay_descriptor_data_size: 0,

        // Descriptor heaps
        sampler_heap_alignment: alignment,
        resource_heap_alignment: alignment,
        max_sampler_heap_size: MAX_DESCRIPTOR_BYTES,
        max_resource_heap_size: MAX_DESCRIPTOR_BYTES,
        min_sampler_heap_reserved_range: 0,
        min_sampler_heap_reserved_range_with_embedded: 0,
        min_resource_heap_reserved_range: 0,
        image_descriptor_size: size as u64,
        buffer_descriptor_size: size as u64,
        sampler_descriptor_alignment: alignment,
        image_descriptor_alignment: alignment,
        buffer_descriptor_alignment: alignment,
        max_push_data_size: PUSH_CONSTANT_SIZE as u64,
        image_capture_replay_opaque_data_size: 0,
        max_descriptor_heap_embedded_samplers: MAX_DESCRIPTORS,
        sampler_ycbcr_conversion_count: 1,
        sparse_descriptor_heaps: cfg!(offers = "sparseBinding"),
        protected_descriptor_heaps: false,

        // Generated commands
        max_indirect_pipeline_count: MAX_EXECUTION_SET_SIZE,
        max_indirect_shader_object_count: MAX_EXECUTION_SET_SIZE,
        max_indirect_sequence_count: 1 << 24,
        max_indirect_commands_token_count: 128,
        max_indirect_commands_token_offset: u16::MAX.into(),
        max_indirect_commands_indirect_stride: 1 << 16,
        supported_indirect_commands_input_modes: InputMode(
            InputMode::VULKAN_INDEX_BUFFER.0 | InputMode::DXGI_INDEX_BUFFER.0,
        ),
        supported_indirect_commands_shader_stages: object_stages | RAY_STAGES,
        supported_indirect_commands_shader_stages_pipeline_binding: object_stages | RAY_STAGES,
        supported_indirect_commands_shader_stages_shader_binding: object_stages,
        device_generated_commands_transform_feedback: true,
        device_generated_commands_multi_draw_indirect_count: true,
    }
}
