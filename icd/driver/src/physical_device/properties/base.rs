//! The commands that ask for properties, and those properties that belong to no other topic.

use swrast_settings::SubgroupSize;
use swrast_state::{blend, compute, raster, vertex};

use super::{BaseProperties, DEVICE_ID, VENDOR_ID, commands, memory, rasterization, shaders};
use crate::abi::*;
use crate::physical_device::limits::{
    self, BUFFER_OFFSET_ALIGNMENT, MAX_ALLOCATION_SIZE, MAX_DESCRIPTORS, MAX_DYNAMIC_BUFFERS,
    MAX_INLINE_UNIFORM_BLOCK_SIZE, MAX_SET_DESCRIPTORS, SAMPLE_COUNTS,
};
use crate::physical_device::{API_VERSION, PhysicalDevice, sparse};

const NAME: &str = "swrast";

/// The layouts that host copies accept. Memory is the same in all of them.
const HOST_COPY_LAYOUTS: &[vk::ImageLayout] = &[
    vk::ImageLayout::GENERAL,
    vk::ImageLayout::COLOR_ATTACHMENT_OPTIMAL,
    vk::ImageLayout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL,
    vk::ImageLayout::DEPTH_STENCIL_READ_ONLY_OPTIMAL,
    vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL,
    vk::ImageLayout::TRANSFER_SRC_OPTIMAL,
    vk::ImageLayout::TRANSFER_DST_OPTIMAL,
    vk::ImageLayout::PREINITIALIZED,
    vk::ImageLayout::DEPTH_READ_ONLY_STENCIL_ATTACHMENT_OPTIMAL,
    vk::ImageLayout::DEPTH_ATTACHMENT_STENCIL_READ_ONLY_OPTIMAL,
    vk::ImageLayout::DEPTH_ATTACHMENT_OPTIMAL,
    vk::ImageLayout::DEPTH_READ_ONLY_OPTIMAL,
    vk::ImageLayout::STENCIL_ATTACHMENT_OPTIMAL,
    vk::ImageLayout::STENCIL_READ_ONLY_OPTIMAL,
    vk::ImageLayout::READ_ONLY_OPTIMAL,
    vk::ImageLayout::ATTACHMENT_OPTIMAL,
    vk::ImageLayout::PRESENT_SRC_KHR,
    vk::ImageLayout::ATTACHMENT_FEEDBACK_LOOP_OPTIMAL_EXT,
    vk::ImageLayout::RENDERING_LOCAL_READ,
];

pub(crate) fn vk_get_physical_device_properties(_: &PhysicalDevice, out: &mut vk::PhysicalDeviceProperties) {
    let [major, minor, patch] =
        [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR"), env!("CARGO_PKG_VERSION_PATCH")]
            .map(|number| number.parse().unwrap_or(0));
    *out = vk::PhysicalDeviceProperties {
        api_version: API_VERSION,
        driver_version: vk::make_api_version(0, major, minor, patch),
        vendor_id: VENDOR_ID,
        device_id: DEVICE_ID,
        device_type: vk::PhysicalDeviceType::CPU,
        device_name: fixed_string(NAME),
        pipeline_cache_uuid: swrast_jit::build_id(),
        limits: limits::limits(),
        sparse_properties: sparse::properties(),
    };
}

pub(crate) unsafe fn vk_get_physical_device_properties2(
    device: &PhysicalDevice,
    out: &mut vk::PhysicalDeviceProperties2,
) {
    vk_get_physical_device_properties(device, &mut out.properties);
    // SAFETY: valid usage makes the chain and its arrays writable.
    unsafe {
        properties().fill(out.p_next);
        commands::properties().fill(out.p_next);
        memory::properties().fill(out.p_next);
        rasterization::properties().fill(out.p_next);
        shaders::properties().fill(out.p_next);
        let list_layouts =
            |count, layouts| _ = Enumeration::new(count, layouts).fill(HOST_COPY_LAYOUTS.iter().copied());
        if let Some(out) = find_mut::<vk::PhysicalDeviceHostImageCopyProperties>(out.p_next) {
            list_layouts(&mut out.copy_src_layout_count, out.p_copy_src_layouts);
            list_layouts(&mut out.copy_dst_layout_count, out.p_copy_dst_layouts);
        }
        if let Some(out) = find_mut::<vk::PhysicalDeviceVulkan14Properties>(out.p_next) {
            list_layouts(&mut out.copy_src_layout_count, out.p_copy_src_layouts);
            list_layouts(&mut out.copy_dst_layout_count, out.p_copy_dst_layouts);
        }
        if let Some(out) = find_mut::<vk::PhysicalDeviceLayeredApiPropertiesListKHR>(out.p_next) {
            out.layered_api_count = 0;
        }
    }
}

fn properties() -> BaseProperties {
    use vk::{ResolveModeFlags as Resolve, SubgroupFeatureFlags as Subgroup};
    let [major, minor, subminor, patch] = swrast_settings::get().conformance_version;
    let subgroup_stages = vk::ShaderStageFlags::ALL_GRAPHICS
        | vk::ShaderStageFlags::COMPUTE
        | vk::ShaderStageFlags::TASK_EXT
        | vk::ShaderStageFlags::MESH_EXT
        | shaders::RAY_STAGES;
    let stencil_resolves = Resolve::SAMPLE_ZERO | Resolve::MIN | Resolve::MAX;
    let robust_buffers = vk::PipelineRobustnessBufferBehavior::ROBUST_BUFFER_ACCESS_2;
    let inline_blocks = 32;
    BaseProperties {
        // Identity
        device_uuid: *b"swrast host CPU\0",
        driver_uuid: swrast_jit::build_id(),
        device_luid: Default::default(),
        device_node_mask: 0,
        device_luid_valid: false,
        driver_id: vk::DriverId::from_raw(0),
        driver_name: fixed_string(NAME),
        driver_info: fixed_string(concat!("swrast ", env!("CARGO_PKG_VERSION"))),
        conformance_version: vk::ConformanceVersion { major, minor, subminor, patch },
        shader_binary_uuid: swrast_jit::build_id(),
        shader_binary_version: 1,

        // Memory, transfers and synchronisation
        max_memory_allocation_size: MAX_ALLOCATION_SIZE,
        max_buffer_size: MAX_ALLOCATION_SIZE,
        protected_no_fault: false,
        optimal_tiling_layout_uuid: swrast_jit::build_id(),
        identical_memory_type_requirements: true,
        image2_d_view_of3_d_sparse: sparse::IS_OFFERED,
        max_timeline_semaphore_value_difference: u64::MAX,

        // Descriptors
        max_push_descriptors: 32,
        max_combined_image_sampler_descriptor_count: 1,
        max_update_after_bind_descriptors_in_all_pools: u32::MAX,
        max_per_set_descriptors: MAX_SET_DESCRIPTORS,
        max_per_stage_update_after_bind_resources: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_samplers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_uniform_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_storage_buffers: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_sampled_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_storage_images: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_input_attachments: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_samplers: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_uniform_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_buffers: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_sampled_images: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_storage_images: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_input_attachments: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_uniform_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
        max_descriptor_set_update_after_bind_storage_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
        max_descriptor_set_total_uniform_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
        max_descriptor_set_total_storage_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
        max_descriptor_set_update_after_bind_total_uniform_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
        max_descriptor_set_update_after_bind_total_storage_buffers_dynamic: MAX_DYNAMIC_BUFFERS,
        max_descriptor_set_total_buffers_dynamic: 2 * MAX_DYNAMIC_BUFFERS,
        max_descriptor_set_update_after_bind_total_buffers_dynamic: 2 * MAX_DYNAMIC_BUFFERS,
        max_per_stage_descriptor_inline_uniform_blocks: inline_blocks,
        max_per_stage_descriptor_update_after_bind_inline_uniform_blocks: inline_blocks,
        max_descriptor_set_inline_uniform_blocks: inline_blocks,
        max_descriptor_set_update_after_bind_inline_uniform_blocks: inline_blocks,
        max_inline_uniform_block_size: MAX_INLINE_UNIFORM_BLOCK_SIZE,
        max_inline_uniform_total_size: MAX_INLINE_UNIFORM_BLOCK_SIZE * inline_blocks,
        shader_uniform_buffer_array_non_uniform_indexing_native: true,
        shader_sampled_image_array_non_uniform_indexing_native: true,
        shader_storage_buffer_array_non_uniform_indexing_native: true,
        shader_storage_image_array_non_uniform_indexing_native: true,
        shader_input_attachment_array_non_uniform_indexing_native: true,
        storage_texel_buffer_offset_alignment_bytes: BUFFER_OFFSET_ALIGNMENT,
        uniform_texel_buffer_offset_alignment_bytes: BUFFER_OFFSET_ALIGNMENT,
        storage_texel_buffer_offset_single_texel_alignment: true,
        uniform_texel_buffer_offset_single_texel_alignment: true,

        // Robustness: every access is checked, whatever is enabled.
        robust_buffer_access_update_after_bind: true,
        robust_storage_buffer_access_size_alignment: 1,
        robust_uniform_buffer_access_size_alignment: 1,
        robust_fragment_shading_rate_attachment_access: true,
        default_robustness_storage_buffers: robust_buffers,
        default_robustness_uniform_buffers: robust_buffers,
        default_robustness_vertex_inputs: robust_buffers,
        default_robustness_images: vk::PipelineRobustnessImageBehavior::ROBUST_IMAGE_ACCESS_2,

        // Subgroups
        subgroup_size: swrast_settings::get().subgroup_size.get(),
        min_subgroup_size: SubgroupSize::MIN.get(),
        max_subgroup_size: SubgroupSize::MAX.get(),
        max_compute_workgroup_subgroups: compute::MAX_WORKGROUP_INVOCATIONS / SubgroupSize::MIN.get(),
        subgroup_supported_stages: subgroup_stages,
        required_subgroup_size_stages: subgroup_stages,
        subgroup_supported_operations: Subgroup::BASIC
            | Subgroup::VOTE
            | Subgroup::ARITHMETIC
            | Subgroup::BALLOT
            | Subgroup::SHUFFLE
            | Subgroup::SHUFFLE_RELATIVE
            | Subgroup::CLUSTERED
            | Subgroup::QUAD
            | Subgroup::ROTATE
            | Subgroup::ROTATE_CLUSTERED,
        subgroup_quad_operations_in_all_stages: true,
        mesh_and_task_shader_derivatives: true,

        // Arithmetic
        denorm_behavior_independence: vk::ShaderFloatControlsIndependence::ALL,
        rounding_mode_independence: vk::ShaderFloatControlsIndependence::ALL,
        shader_signed_zero_inf_nan_preserve_float16: true,
        shader_signed_zero_inf_nan_preserve_float32: true,
        shader_signed_zero_inf_nan_preserve_float64: true,
        shader_rounding_mode_rte_float16: true,
        shader_rounding_mode_rte_float32: true,
        shader_rounding_mode_rte_float64: true,
        shader_denorm_preserve_float16: true,
        shader_denorm_preserve_float32: true,
        shader_denorm_preserve_float64: true,
        shader_denorm_flush_to_zero_float16: false,
        shader_denorm_flush_to_zero_float32: false,
        shader_denorm_flush_to_zero_float64: false,
        shader_rounding_mode_rtz_float16: false,
        shader_rounding_mode_rtz_float32: false,
        shader_rounding_mode_rtz_float64: false,
        integer_dot_product8_bit_unsigned_accelerated: false,
        integer_dot_product8_bit_signed_accelerated: false,
        integer_dot_product8_bit_mixed_signedness_accelerated: false,
        integer_dot_product4x8_bit_packed_unsigned_accelerated: false,
        integer_dot_product4x8_bit_packed_signed_accelerated: false,
        integer_dot_product4x8_bit_packed_mixed_signedness_accelerated: false,
        integer_dot_product16_bit_unsigned_accelerated: false,
        integer_dot_product16_bit_signed_accelerated: false,
        integer_dot_product16_bit_mixed_signedness_accelerated: false,
        integer_dot_product32_bit_unsigned_accelerated: false,
        integer_dot_product32_bit_signed_accelerated: false,
        integer_dot_product32_bit_mixed_signedness_accelerated: false,
        integer_dot_product64_bit_unsigned_accelerated: false,
        integer_dot_product64_bit_signed_accelerated: false,
        integer_dot_product64_bit_mixed_signedness_accelerated: false,
        integer_dot_product_accumulating_saturating8_bit_unsigned_accelerated: false,
        integer_dot_product_accumulating_saturating8_bit_signed_accelerated: false,
        integer_dot_product_accumulating_saturating8_bit_mixed_signedness_accelerated: false,
        integer_dot_product_accumulating_saturating4x8_bit_packed_unsigned_accelerated: false,
        integer_dot_product_accumulating_saturating4x8_bit_packed_signed_accelerated: false,
        integer_dot_product_accumulating_saturating4x8_bit_packed_mixed_signedness_accelerated: false,
        integer_dot_product_accumulating_saturating16_bit_unsigned_accelerated: false,
        integer_dot_product_accumulating_saturating16_bit_signed_accelerated: false,
        integer_dot_product_accumulating_saturating16_bit_mixed_signedness_accelerated: false,
        integer_dot_product_accumulating_saturating32_bit_unsigned_accelerated: false,
        integer_dot_product_accumulating_saturating32_bit_signed_accelerated: false,
        integer_dot_product_accumulating_saturating32_bit_mixed_signedness_accelerated: false,
        integer_dot_product_accumulating_saturating64_bit_unsigned_accelerated: false,
        integer_dot_product_accumulating_saturating64_bit_signed_accelerated: false,
        integer_dot_product_accumulating_saturating64_bit_mixed_signedness_accelerated: false,

        // Sampling
        quad_divergent_implicit_lod: false,
        filter_minmax_single_component_formats: true,
        filter_minmax_image_component_mapping: true,
        max_custom_border_color_samplers: MAX_DESCRIPTORS,
        depth_stencil_swizzle_one_support: true,
        block_texel_view_compatible_multiple_layers: true,
        rgba4_opaque_black_swizzled: true,

        // Geometry
        max_multiview_view_count: 8,
        max_multiview_instance_index: i32::MAX as u32,
        max_multi_draw_count: 2048,
        max_vertex_attrib_divisor: u32::MAX,
        supports_non_zero_first_instance: true,
        native_unaligned_performance: true,
        default_vertex_attribute_value: vk::DefaultVertexAttributeValueKHR::ZERO_ZERO_ZERO_ONE,
        dynamic_primitive_topology_unrestricted: true,
        provoking_vertex_mode_per_pipeline: true,
        max_transform_feedback_streams: vertex::MAX_STREAMS as u32,
        max_transform_feedback_buffers: vertex::MAX_FEEDBACK_BUFFERS as u32,
        max_transform_feedback_buffer_size: u32::MAX.into(),
        max_transform_feedback_stream_data_size: vertex::MAX_LOCATIONS * 16,
        max_transform_feedback_buffer_data_size: vertex::MAX_LOCATIONS * 16,
        max_transform_feedback_buffer_data_stride: 2048,
        transform_feedback_queries: true,
        transform_feedback_streams_lines_triangles: true,
        transform_feedback_rasterization_stream_select: true,
        transform_feedback_draw: true,
        transform_feedback_preserves_triangle_fan_provoking_vertex: true,
        graphics_pipeline_library_fast_linking: true,
        graphics_pipeline_library_independent_interpolation_decoration: true,

        // Rasterisation
        point_clipping_behavior: vk::PointClippingBehavior::USER_CLIP_PLANES_ONLY,
        polygon_mode_point_size: true,
        line_sub_pixel_precision_bits: raster::SUBPIXEL_BITS,
        non_strict_single_pixel_wide_lines_use_parallelogram: false,
        non_strict_wide_lines_use_parallelogram: false,
        early_fragment_multisample_coverage_after_sample_counting: true,
        early_fragment_sample_mask_test_before_sample_counting: true,
        fragment_shading_rate_clamp_combiner_inputs: true,

        // Attachments
        framebuffer_integer_color_sample_counts: SAMPLE_COUNTS,
        separate_depth_stencil_attachment_access: true,
        dynamic_rendering_local_read_depth_stencil_attachments: true,
        dynamic_rendering_local_read_multisampled_attachments: true,
        supported_depth_resolve_modes: stencil_resolves | Resolve::AVERAGE,
        supported_stencil_resolve_modes: stencil_resolves,
        independent_resolve_none: true,
        independent_resolve: true,
        resolve_srgb_format_applies_transfer_function: true,
        resolve_srgb_format_supports_transfer_function_control: true,
        advanced_blend_max_color_attachments: blend::MAX_COLOR_ATTACHMENTS as u32,
        advanced_blend_independent_blend: true,
        advanced_blend_non_premultiplied_src_color: true,
        advanced_blend_non_premultiplied_dst_color: true,
        advanced_blend_correlated_overlap: true,
        advanced_blend_all_operations: true,
    }
}
