//! `VkPhysicalDeviceLimits`. A limit that some crate depends on is that crate's constant.

use swrast_state::{blend, compute, descriptor, image, raster, sampler, vertex};

use crate::abi::*;

/// `maxMemoryAllocationSize` and `maxBufferSize`.
pub(crate) const MAX_ALLOCATION_SIZE: u64 = 1 << 32;

/// The bound on every count of descriptors. Sets are plain memory, so it only has to suit bindless applications.
pub(crate) const MAX_DESCRIPTORS: u32 = 1 << 20;

/// `maxPerSetDescriptors`.
pub(crate) const MAX_SET_DESCRIPTORS: u32 = 1 << 24;

/// `maxInlineUniformBlockSize`.
pub(crate) const MAX_INLINE_UNIFORM_BLOCK_SIZE: u32 = 4096;

/// The alignment of every allocation, and the one that every resource asks for.
pub(crate) const MEMORY_ALIGNMENT: u64 = swrast_image::IMAGE_ALIGNMENT;
/// The alignment of a buffer that holds acceleration structures, which the spec asks of their addresses.
pub(crate) const STRUCTURE_ALIGNMENT: u64 = 256;
const _: () = assert!(MEMORY_ALIGNMENT <= STRUCTURE_ALIGNMENT);
const _: () = assert!(STRUCTURE_ALIGNMENT <= swrast_platform::memory::Pages::ALIGNMENT as u64);

/// The bound on dynamic buffers, whose descriptors are copied each time that their set is bound.
pub(super) const MAX_DYNAMIC_BUFFERS: u32 = 1024;

/// The alignment of uniform, storage and texel buffer offsets.
pub(super) const BUFFER_OFFSET_ALIGNMENT: u64 = 16;

/// The sample counts of attachments and images of every kind.
pub(super) const SAMPLE_COUNTS: vk::SampleCountFlags = vk::SampleCountFlags::from_raw(1 | 2 | 4 | 8);

pub(super) fn limits() -> vk::PhysicalDeviceLimits {
    let components = vertex::MAX_LOCATIONS * 4;
    let framebuffer = raster::MAX_FRAMEBUFFER_SIZE;
    let texel_offset = image::MAX_TEXEL_OFFSET;
    // Half a width has to be a whole number of subpixels.
    let width_granularity = 2.0 / (1 << raster::SUBPIXEL_BITS) as f32;
    vk::PhysicalDeviceLimits {
        max_image_dimension1_d: image::MAX_DIMENSION,
        max_image_dimension2_d: image::MAX_DIMENSION,
        max_image_dimension3_d: image::MAX_DIMENSION_3D,
        max_image_dimension_cube: image::MAX_DIMENSION,
        max_image_array_layers: image::MAX_ARRAY_LAYERS,
        max_texel_buffer_elements: image::MAX_TEXEL_BUFFER_ELEMENTS,
        max_uniform_buffer_range: 1 << 16,
        max_storage_buffer_range: 1 << 30,
        max_push_constants_size: descriptor::PUSH_CONSTANT_SIZE as u32,
        max_memory_allocation_count: u32::MAX,
        max_sampler_allocation_count: MAX_DESCRIPTORS,
        buffer_image_granularity: 1,
        sparse_address_space_size: u64::from(super::sparse::IS_OFFERED) << crate::host::space::SIZE_BITS[0],
        max_bound_descriptor_sets: descriptor::MAX_SETS as u32,
        max_per_stage_descriptor_samplers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_uniform_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_storage_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_sampled_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_storage_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_input_attachments: MAX_DESCRIPTORS,
        max_per_stage_resources: MAX_DESCRIPTORS,
        max_descriptor_set_samplers: MAX_DESCRIPTORS,
        max_descriptor_set_uniform_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_uniform_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
        max_descriptor_set_storage_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_storage_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
        max_descriptor_set_sampled_images: MAX_DESCRIPTORS,
        max_descriptor_set_storage_images: MAX_DESCRIPTORS,
        max_descriptor_set_input_attachments: MAX_DESCRIPTORS,
        max_vertex_input_attributes: vertex::MAX_VERTEX_INPUTS as u32,
        max_vertex_input_bindings: vertex::MAX_VERTEX_INPUTS as u32,
        max_vertex_input_attribute_offset: 2047,
        max_vertex_input_binding_stride: 2048,
        max_vertex_output_components: components,
        max_tessellation_generation_level: vertex::MAX_TESSELLATION_LEVEL,
        max_tessellation_patch_size: vertex::MAX_PATCH_SIZE,
        max_tessellation_control_per_vertex_input_components: components,
        max_tessellation_control_per_vertex_output_components: components,
        max_tessellation_control_per_patch_output_components: 120,
        max_tessellation_control_total_output_components: components * vertex::MAX_PATCH_SIZE,
        max_tessellation_evaluation_input_components: components,
        max_tessellation_evaluation_output_components: components,
        max_geometry_shader_invocations: vertex::MAX_GEOMETRY_INVOCATIONS,
        max_geometry_input_components: components,
        max_geometry_output_components: components,
        max_geometry_output_vertices: vertex::MAX_GEOMETRY_OUTPUT_VERTICES,
        max_geometry_total_output_components: 1024,
        max_fragment_input_components: components,
        max_fragment_output_attachments: blend::MAX_COLOR_ATTACHMENTS as u32,
        max_fragment_dual_src_attachments: 1,
        max_fragment_combined_output_resources: MAX_DESCRIPTORS,
        max_compute_shared_memory_size: 1 << 16,
        max_compute_work_group_count: [u16::MAX.into(); 3],
        max_compute_work_group_invocations: compute::MAX_WORKGROUP_INVOCATIONS,
        max_compute_work_group_size: [compute::MAX_WORKGROUP_INVOCATIONS; 3],
        sub_pixel_precision_bits: raster::SUBPIXEL_BITS,
        sub_texel_precision_bits: sampler::SUB_TEXEL_PRECISION_BITS,
        mipmap_precision_bits: sampler::MIPMAP_PRECISION_BITS,
        max_draw_indexed_index_value: u32::MAX,
        max_draw_indirect_count: u32::MAX,
        max_sampler_lod_bias: sampler::MAX_LOD_BIAS,
        max_sampler_anisotropy: sampler::MAX_ANISOTROPY,
        max_viewports: raster::MAX_VIEWPORTS as u32,
        max_viewport_dimensions: [framebuffer; 2],
        viewport_bounds_range: [-2.0 * framebuffer as f32, 2.0 * framebuffer as f32],
        viewport_sub_pixel_bits: raster::SUBPIXEL_BITS,
        min_memory_map_alignment: MEMORY_ALIGNMENT as usize,
        min_texel_buffer_offset_alignment: BUFFER_OFFSET_ALIGNMENT,
        min_uniform_buffer_offset_alignment: BUFFER_OFFSET_ALIGNMENT,
        min_storage_buffer_offset_alignment: BUFFER_OFFSET_ALIGNMENT,
        min_texel_offset: -1 - texel_offset as i32,
        max_texel_offset: texel_offset,
        min_texel_gather_offset: -1 - texel_offset as i32,
        max_texel_gather_offset: texel_offset,
        min_interpolation_offset: -2.0,
        max_interpolation_offset: 2.0,
        sub_pixel_interpolation_offset_bits: raster::SUBPIXEL_BITS,
        max_framebuffer_width: framebuffer,
        max_framebuffer_height: framebuffer,
        max_framebuffer_layers: image::MAX_ARRAY_LAYERS,
        framebuffer_color_sample_counts: SAMPLE_COUNTS,
        framebuffer_depth_sample_counts: SAMPLE_COUNTS,
        framebuffer_stencil_sample_counts: SAMPLE_COUNTS,
        framebuffer_no_attachments_sample_counts: SAMPLE_COUNTS,
        max_color_attachments: blend::MAX_COLOR_ATTACHMENTS as u32,
        sampled_image_color_sample_counts: SAMPLE_COUNTS,
        sampled_image_integer_sample_counts: SAMPLE_COUNTS,
        sampled_image_depth_sample_counts: SAMPLE_COUNTS,
        sampled_image_stencil_sample_counts: SAMPLE_COUNTS,
        storage_image_sample_counts: SAMPLE_COUNTS,
        max_sample_mask_words: 1,
        timestamp_compute_and_graphics: vk::TRUE,
        timestamp_period: 1.0,
        max_clip_distances: raster::MAX_DISTANCES as u32,
        max_cull_distances: raster::MAX_DISTANCES as u32,
        max_combined_clip_and_cull_distances: raster::MAX_DISTANCES as u32,
        discrete_queue_priorities: 2,
        point_size_range: [1.0, raster::MAX_POINT_SIZE],
        line_width_range: [1.0, raster::MAX_LINE_WIDTH],
        point_size_granularity: width_granularity,
        line_width_granularity: width_granularity,
        strict_lines: vk::TRUE,
        standard_sample_locations: vk::TRUE,
        optimal_buffer_copy_offset_alignment: 1,
        optimal_buffer_copy_row_pitch_alignment: 1,
        non_coherent_atom_size: MEMORY_ALIGNMENT,
    }
}
