//! The properties of how primitives are made, and how they become fragments.

use swrast_state::{image, mesh, raster, vertex};

use super::RasterizationProperties;
use crate::abi::*;
use crate::physical_device::PhysicalDevice;
use crate::physical_device::limits::SAMPLE_COUNTS;

pub(super) fn properties() -> RasterizationProperties {
    let (shared_memory, workgroups) = (1 << 16, 1 << 22);
    // The spec counts four built-in vectors and all locations of every vertex and primitive.
    let output_memory = (mesh::MAX_VERTICES + mesh::MAX_PRIMITIVES) * 16 * (vertex::MAX_LOCATIONS + 4);
    let subpixel = 1.0 / (1 << raster::SUBPIXEL_BITS) as f32;
    let square = |size| vk::Extent2D { width: size, height: size };
    RasterizationProperties {
        // Task and mesh shaders
        max_task_work_group_total_count: workgroups,
        max_task_work_group_count: [u16::MAX.into(); 3],
        max_task_work_group_invocations: mesh::MAX_INVOCATIONS,
        max_task_work_group_size: [mesh::MAX_INVOCATIONS; 3],
        max_task_payload_size: mesh::MAX_PAYLOAD_SIZE,
        max_task_shared_memory_size: shared_memory,
        max_task_payload_and_shared_memory_size: mesh::MAX_PAYLOAD_SIZE + shared_memory,
        max_mesh_work_group_total_count: workgroups,
        max_mesh_work_group_count: [u16::MAX.into(); 3],
        max_mesh_work_group_invocations: mesh::MAX_INVOCATIONS,
        max_mesh_work_group_size: [mesh::MAX_INVOCATIONS; 3],
        max_mesh_shared_memory_size: shared_memory,
        max_mesh_payload_and_shared_memory_size: mesh::MAX_PAYLOAD_SIZE + shared_memory,
        max_mesh_output_memory_size: output_memory,
        max_mesh_payload_and_output_memory_size: mesh::MAX_PAYLOAD_SIZE + output_memory,
        max_mesh_output_components: 4 * vertex::MAX_LOCATIONS,
        max_mesh_output_vertices: mesh::MAX_VERTICES,
        max_mesh_output_primitives: mesh::MAX_PRIMITIVES,
        max_mesh_output_layers: image::MAX_ARRAY_LAYERS,
        max_mesh_multiview_view_count: 8,
        mesh_output_per_vertex_granularity: 1,
        mesh_output_per_primitive_granularity: 1,
        max_preferred_task_work_group_invocations: 32,
        max_preferred_mesh_work_group_invocations: 32,
        prefers_local_invocation_vertex_output: true,
        prefers_local_invocation_primitive_output: true,
        prefers_compact_vertex_output: false,
        prefers_compact_primitive_output: false,

        // Barycentrics and conservative rasterisation
        tri_strip_vertex_order_independent_of_provoking_vertex: false,
        primitive_overestimation_size: subpixel,
        max_extra_primitive_overestimation_size: raster::MAX_EXTRA_OVERESTIMATION,
        extra_primitive_overestimation_size_granularity: subpixel,
        primitive_underestimation: true,
        conservative_point_and_line_rasterization: false,
        degenerate_triangles_rasterized: true,
        degenerate_lines_rasterized: false,
        fully_covered_fragment_shader_input_variable: true,
        conservative_rasterization_post_depth_coverage: true,

        // Shading rates
        min_fragment_shading_rate_attachment_texel_size: square(8),
        max_fragment_shading_rate_attachment_texel_size: square(32),
        max_fragment_shading_rate_attachment_texel_size_aspect_ratio: 4,
        primitive_fragment_shading_rate_with_multiple_viewports: true,
        layered_shading_rate_attachments: true,
        fragment_shading_rate_non_trivial_combiner_ops: true,
        max_fragment_size: square(2),
        max_fragment_size_aspect_ratio: 2,
        max_fragment_shading_rate_coverage_samples: 4 * raster::MAX_SAMPLES as u32,
        max_fragment_shading_rate_rasterization_samples: vk::SampleCountFlags::from_raw(raster::MAX_SAMPLES as u32),
        fragment_shading_rate_with_shader_depth_stencil_writes: true,
        fragment_shading_rate_with_sample_mask: true,
        fragment_shading_rate_with_shader_sample_mask: true,
        fragment_shading_rate_with_conservative_rasterization: true,
        fragment_shading_rate_with_fragment_shader_interlock: false,
        fragment_shading_rate_with_custom_sample_locations: false,
        fragment_shading_rate_strict_multiply_combiner: true,

        // Sample locations
        sample_location_sample_counts: SAMPLE_COUNTS & !vk::SampleCountFlags::TYPE_1,
        max_sample_location_grid_size: vk::Extent2D { width: 1, height: 1 },
        sample_location_coordinate_range: [0.0, 1.0 - 1.0 / (1 << raster::SAMPLE_LOCATION_BITS) as f32],
        sample_location_sub_pixel_bits: raster::SAMPLE_LOCATION_BITS,
        variable_sample_locations: true,
    }
}

pub(crate) fn vk_get_physical_device_fragment_shading_rates_khr(
    _: &PhysicalDevice,
    out: Enumeration<vk::PhysicalDeviceFragmentShadingRateKHR>,
) -> Result<vk::Result> {
    Ok(out.fill_with([[2, 2], [2, 1], [1, 2], [1, 1]], |out, [width, height]| {
        out.fragment_size = vk::Extent2D { width, height };
        // The spec has every bit set for a single pixel.
        out.sample_counts = if width * height == 1 { vk::SampleCountFlags::from_raw(!0) } else { SAMPLE_COUNTS };
    }))
}
