//! The properties of rays, matrices and other things that shaders compute with.

use swrast_state::ray_pipeline::{ATTRIBUTE_SIZE, HANDLE_SIZE, MAX_RECURSION};

use super::ShadersProperties;
use crate::abi::*;
use crate::physical_device::PhysicalDevice;
use crate::physical_device::limits::MAX_DESCRIPTORS;

/// The stages of the ray-tracing bind point.
pub(crate) const RAY_STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::from_raw(
    vk::ShaderStageFlags::RAYGEN_KHR.as_raw()
        | vk::ShaderStageFlags::INTERSECTION_KHR.as_raw()
        | vk::ShaderStageFlags::ANY_HIT_KHR.as_raw()
        | vk::ShaderStageFlags::CLOSEST_HIT_KHR.as_raw()
        | vk::ShaderStageFlags::MISS_KHR.as_raw()
        | vk::ShaderStageFlags::CALLABLE_KHR.as_raw(),
);

pub(super) fn properties() -> ShadersProperties {
    ShadersProperties {
        // Acceleration structures. The counts are the least that the spec allows.
        max_geometry_count: (1 << 24) - 1,
        max_instance_count: (1 << 24) - 1,
        max_primitive_count: (1 << 29) - 1,
        max_per_stage_descriptor_acceleration_structures: MAX_DESCRIPTORS,
        max_per_stage_descriptor_update_after_bind_acceleration_structures: MAX_DESCRIPTORS,
        max_descriptor_set_acceleration_structures: MAX_DESCRIPTORS,
        max_descriptor_set_update_after_bind_acceleration_structures: MAX_DESCRIPTORS,
        min_acceleration_structure_scratch_offset_alignment: 16,

        // Ray-tracing pipelines
        shader_group_handle_size: HANDLE_SIZE,
        shader_group_handle_capture_replay_size: HANDLE_SIZE,
        shader_group_handle_alignment: 16,
        shader_group_base_alignment: 32,
        max_shader_group_stride: 1 << 16,
        max_ray_recursion_depth: MAX_RECURSION,
        max_ray_dispatch_invocation_count: 1 << 30,
        max_ray_hit_attribute_size: ATTRIBUTE_SIZE,

        cooperative_matrix_supported_stages: vk::ShaderStageFlags::COMPUTE,
    }
}

/// M, N and K of the products of floats. Programs take the first, and some need M to be no more than the subgroup size.
const FLOAT_SHAPES: [[u32; 3]; 5] = [[8, 8, 16], [8, 8, 8], [16, 8, 8], [16, 8, 16], [16, 16, 16]];
/// The same for products of bytes.
const BYTE_SHAPES: [[u32; 3]; 4] = [[8, 8, 32], [16, 8, 32], [16, 16, 16], [16, 16, 32]];

pub(crate) fn vk_get_physical_device_cooperative_matrix_properties_khr(
    _: &PhysicalDevice,
    out: Enumeration<vk::CooperativeMatrixPropertiesKHR>,
) -> vk::Result {
    use vk::ComponentTypeKHR as Type;
    // The types of the two factors and of the sum, and whether that saturates.
    let floats = [[Type::FLOAT32; 2], [Type::FLOAT16, Type::FLOAT32], [Type::FLOAT16; 2]]
        .map(|[factor, sum]| ([factor, factor, sum], false));
    let bytes = [
        [Type::SINT8, Type::SINT8, Type::SINT32],
        [Type::UINT8, Type::UINT8, Type::UINT32],
        [Type::UINT8, Type::SINT8, Type::SINT32],
        [Type::SINT8, Type::UINT8, Type::SINT32],
    ];
    let bytes = [false, true].into_iter().flat_map(|saturates| bytes.map(|types| (types, saturates)));
    let floats = floats.into_iter().flat_map(|kind| FLOAT_SHAPES.map(|shape| (kind, shape)));
    // The commonest kind ends the list: a reader that skips the kinds it does not know, as dEQP does, may run off the end.
    let products: Vec<_> = bytes.flat_map(|kind| BYTE_SHAPES.map(|shape| (kind, shape))).chain(floats).collect();
    out.fill_with(products, |out, (([left, right, sum], saturates), [m, n, k])| {
        (out.m_size, out.n_size, out.k_size) = (m, n, k);
        (out.a_type, out.b_type, out.c_type, out.result_type) = (left, right, sum, sum);
        (out.saturating_accumulation, out.scope) = (saturates.into(), vk::ScopeKHR::SUBGROUP);
    })
}
