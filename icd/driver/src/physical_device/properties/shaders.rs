//! The properties of rays, matrices and other things that shaders compute with.

use super::ShadersProperties;
use crate::physical_device::limits::MAX_DESCRIPTORS;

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
    }
}
