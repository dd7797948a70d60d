//! The properties of how primitives are made, and how they become fragments.

use swrast_state::{image, mesh, raster, vertex};

use super::RasterizationProperties;
use crate::abi::*;
use crate::physical_device::limits::SAMPLE_COUNTS;

pub(super) fn properties() -> RasterizationProperties {
    let (shared_memory, workgroups) = (1 << 16, 1 << 22);
    // The spec counts four built-in vectors and all locations of every vertex and primitive.
    let output_memory = (mesh::MAX_VERTICES + mesh::MAX_PRIMITIVES) * 16 * (vertex::MAX_LOCATIONS + 4);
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

        // Sample locations
        sample_location_sample_counts: SAMPLE_COUNTS & !vk::SampleCountFlags::TYPE_1,
        max_sample_location_grid_size: vk::Extent2D { width: 1, height: 1 },
        sample_location_coordinate_range: [0.0, 1.0 - 1.0 / (1 << raster::SAMPLE_LOCATION_BITS) as f32],
        sample_location_sub_pixel_bits: raster::SAMPLE_LOCATION_BITS,
        variable_sample_locations: true,
    }
}
