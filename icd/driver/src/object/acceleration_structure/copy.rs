//! Copies, serialisation and properties of acceleration structures, on the host.

use swrast_rays::{IDENTITY_BYTES, LAYOUT_VERSION, Property};

use super::AccelerationStructure;
use crate::abi::*;
use crate::device::Device;
use crate::object::deferred_operation::{DeferredOperation, not_deferred};

/// What a serialised structure starts with: the driver's UUID, and one for the layout.
pub(crate) fn identity() -> [u8; IDENTITY_BYTES] {
    let mut layout = *b"swrast BVH8 \0\0\0\0";
    layout[12..].copy_from_slice(&LAYOUT_VERSION.to_le_bytes());
    bytemuck::cast([swrast_jit::build_id(), layout])
}

/// What a type of query asks about a structure.
pub(crate) fn property(query_type: vk::QueryType) -> Result<Property> {
    use vk::QueryType as Type;
    match query_type {
        Type::ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR | Type::ACCELERATION_STRUCTURE_SIZE_KHR => Ok(Property::Size),
        Type::ACCELERATION_STRUCTURE_SERIALIZATION_SIZE_KHR => Ok(Property::SerializedSize),
        Type::ACCELERATION_STRUCTURE_SERIALIZATION_BOTTOM_LEVEL_POINTERS_KHR => Ok(Property::References),
        other => Err(Error::new(vk::Result::ERROR_UNKNOWN, format!("queries of type {other:?} are not supported"))),
    }
}

pub(crate) unsafe fn vk_get_device_acceleration_structure_compatibility_khr(
    _: &Device,
    info: &vk::AccelerationStructureVersionInfoKHR,
    out: &mut vk::AccelerationStructureCompatibilityKHR,
) {
    // SAFETY: valid usage puts two UUIDs there.
    let is_ours = unsafe { info.p_version_data.cast::<[u8; IDENTITY_BYTES]>().read() } == identity();
    use vk::AccelerationStructureCompatibilityKHR as Compatibility;
    *out = if is_ours { Compatibility::COMPATIBLE } else { Compatibility::INCOMPATIBLE };
}

pub(crate) unsafe fn vk_copy_acceleration_structure_khr(
    _: &Device,
    operation: Option<&DeferredOperation>,
    info: &vk::CopyAccelerationStructureInfoKHR,
) -> Result<vk::Result> {
    // SAFETY: valid usage makes both structures alive, and keeps other users away.
    unsafe { swrast_rays::copy(AccelerationStructure::place(info.src), AccelerationStructure::place(info.dst)) }?;
    Ok(not_deferred(operation))
}

pub(crate) unsafe fn vk_copy_acceleration_structure_to_memory_khr(
    _: &Device,
    operation: Option<&DeferredOperation>,
    info: &vk::CopyAccelerationStructureToMemoryInfoKHR,
) -> Result<vk::Result> {
    // SAFETY: valid usage makes the structure alive, and gives the memory its serialised size.
    unsafe { swrast_rays::serialize(AccelerationStructure::place(info.src), info.dst.host_address.cast(), identity()) };
    Ok(not_deferred(operation))
}

pub(crate) unsafe fn vk_copy_memory_to_acceleration_structure_khr(
    _: &Device,
    operation: Option<&DeferredOperation>,
    info: &vk::CopyMemoryToAccelerationStructureInfoKHR,
) -> Result<vk::Result> {
    // SAFETY: valid usage makes the structure alive and unused, and puts a serialised one in the memory.
    unsafe {
        swrast_rays::deserialize(info.src.host_address.cast(), AccelerationStructure::place(info.dst), identity())
    }?;
    Ok(not_deferred(operation))
}

pub(crate) unsafe fn vk_write_acceleration_structures_properties_khr(
    _: &Device,
    structures: &[vk::AccelerationStructureKHR],
    query_type: vk::QueryType,
    data: &mut [u8],
    stride: usize,
) -> Result<()> {
    let property = property(query_type)?;
    for (index, &structure) in structures.iter().enumerate() {
        // SAFETY: valid usage makes the structure alive, and keeps writers away.
        let value = unsafe { property.of(AccelerationStructure::place(structure)) };
        data[index * stride..][..size_of::<u64>()].copy_from_slice(&value.to_ne_bytes());
    }
    Ok(())
}
