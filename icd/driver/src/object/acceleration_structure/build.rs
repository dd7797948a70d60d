//! Reads the descriptions of builds, and runs builds on the host.
//!
//! A device address is a host address, so a description reads the same on either side.

use swrast_rays::{BuildRange, Geometry, IndexType, Kind, Place, Primitives, Triangles};
use swrast_state::cancellation::Cancellation;

use super::AccelerationStructure;
use crate::abi::*;
use crate::device::Device;
use crate::object::deferred_operation::{DeferredOperation, not_deferred};
use crate::physical_device::formats::structure_vertex_format;

/// Builds work in the host's memory. But programs create a buffer of this size, so it is not zero.
const SCRATCH_SIZE: u64 = 256;

/// The structures of one build or update.
#[derive(Clone, Copy)]
pub(crate) struct Build {
    /// What is updated, if anything.
    original: Option<Place>,
    target: Place,
}

impl Build {
    /// # Safety
    /// The structures that the mode uses are alive.
    pub unsafe fn new(info: &vk::AccelerationStructureBuildGeometryInfoKHR) -> Self {
        let is_update = info.mode == vk::BuildAccelerationStructureModeKHR::UPDATE;
        // SAFETY: the caller vouches for the target, and in an update for the source.
        unsafe {
            let original = is_update.then(|| AccelerationStructure::place(info.src_acceleration_structure));
            Self { original, target: AccelerationStructure::place(info.dst_acceleration_structure) }
        }
    }

    /// # Safety
    /// The geometries' memory holds what they describe. Nothing else uses the target or writes to the original.
    pub unsafe fn run(self, geometries: &[Geometry], cancellation: &Cancellation) -> Result<()> {
        let primitives = geometries.iter().map(|geometry| u64::from(geometry.range.count)).sum();
        crate::host::ensure_room_for_copy::<u8>(swrast_rays::working_memory(primitives) as usize)?;
        // SAFETY: the caller vouches for the geometries and both structures.
        Ok(unsafe {
            match self.original {
                Some(original) => swrast_rays::update(original, self.target, geometries, cancellation),
                None => swrast_rays::build(self.target, geometries, cancellation),
            }
        }?)
    }
}

/// # Safety
/// One of the two arrays has as many geometries as `info` says.
unsafe fn given_geometries<'a>(
    info: &'a vk::AccelerationStructureBuildGeometryInfoKHR,
) -> impl Iterator<Item = &'a vk::AccelerationStructureGeometryKHR<'a>> {
    // SAFETY: the index is below the count, and the array that is not null has that many.
    (0..info.geometry_count as usize).map(|index| unsafe {
        if info.p_geometries.is_null() { &**info.pp_geometries.add(index) } else { &*info.p_geometries.add(index) }
    })
}

/// The geometries of a build, each with the range that `range` gives for its index.
///
/// # Safety
/// `info` is valid.
pub(crate) unsafe fn geometries(
    info: &vk::AccelerationStructureBuildGeometryInfoKHR,
    range: impl Fn(usize) -> BuildRange,
) -> Result<Vec<Geometry>> {
    crate::host::ensure_room_for_copy::<Geometry>(info.geometry_count as usize)?;
    let convert = |(index, given): (usize, &vk::AccelerationStructureGeometryKHR)| {
        let is_opaque = given.flags.contains(vk::GeometryFlagsKHR::OPAQUE);
        // SAFETY: the geometries of a valid description are valid.
        Ok(Geometry { primitives: unsafe { primitives(given) }?, range: range(index), is_opaque })
    };
    // SAFETY: a valid description has its geometries.
    unsafe { given_geometries(info) }.enumerate().map(convert).collect()
}

/// The same, with ranges from an array.
///
/// # Safety
/// `info` is valid, and `ranges` has one for each of its geometries.
pub(crate) unsafe fn geometries_with(
    info: &vk::AccelerationStructureBuildGeometryInfoKHR,
    ranges: *const vk::AccelerationStructureBuildRangeInfoKHR,
) -> Result<Vec<Geometry>> {
    // SAFETY: the caller vouches for both, and the two types of range have one layout.
    unsafe { geometries(info, |index| ranges.add(index).cast::<BuildRange>().read()) }
}

/// # Safety
/// The geometry's type says which member of its union is set.
unsafe fn primitives(given: &vk::AccelerationStructureGeometryKHR) -> Result<Primitives> {
    // SAFETY: both members of the union are a 64-bit address.
    let address = |either: vk::DeviceOrHostAddressConstKHR| unsafe { either.device_address };
    let unsupported = |what: String| Error::new(vk::Result::ERROR_UNKNOWN, format_args!("a build cannot use {what}"));
    Ok(match given.geometry_type {
        vk::GeometryTypeKHR::TRIANGLES => {
            // SAFETY: this is the member for the type.
            let data = unsafe { &given.geometry.triangles };
            let format = structure_vertex_format(data.vertex_format);
            Primitives::Triangles(Triangles {
                vertices: address(data.vertex_data),
                stride: data.vertex_stride,
                format: format.ok_or_else(|| unsupported(format!("vertices of format {:?}", data.vertex_format)))?,
                max_vertex: data.max_vertex,
                indices: address(data.index_data),
                index_type: match data.index_type {
                    vk::IndexType::NONE_KHR => IndexType::None,
                    vk::IndexType::UINT16 => IndexType::U16,
                    vk::IndexType::UINT32 => IndexType::U32,
                    other => return Err(unsupported(format!("indices of type {other:?}"))),
                },
                transform: address(data.transform_data),
            })
        }
        vk::GeometryTypeKHR::AABBS => {
            // SAFETY: this is the member for the type.
            let data = unsafe { &given.geometry.aabbs };
            Primitives::Boxes { address: address(data.data), stride: data.stride }
        }
        vk::GeometryTypeKHR::INSTANCES => {
            // SAFETY: this is the member for the type.
            let data = unsafe { &given.geometry.instances };
            Primitives::Instances { address: address(data.data), by_pointer: data.array_of_pointers != vk::FALSE }
        }
        other => return Err(unsupported(format!("geometry of type {other:?}"))),
    })
}

pub(crate) unsafe fn vk_get_acceleration_structure_build_sizes_khr(
    _: &Device,
    _: vk::AccelerationStructureBuildTypeKHR,
    info: &vk::AccelerationStructureBuildGeometryInfoKHR,
    max_counts: *const u32,
    out: &mut vk::AccelerationStructureBuildSizesInfoKHR,
) {
    // SAFETY: valid usage gives the description its geometries, all of one type, and a count for each.
    let (first, counts) = unsafe { (given_geometries(info).next(), slice(max_counts, info.geometry_count)) };
    let kind = match first.map(|geometry| geometry.geometry_type) {
        Some(vk::GeometryTypeKHR::INSTANCES) => Kind::Instances,
        Some(vk::GeometryTypeKHR::AABBS) => Kind::Boxes,
        _ => Kind::Triangles,
    };
    out.acceleration_structure_size = kind.max_size(counts.iter().copied().map(u64::from).sum());
    (out.build_scratch_size, out.update_scratch_size) = (SCRATCH_SIZE, SCRATCH_SIZE);
}

pub(crate) unsafe fn vk_build_acceleration_structures_khr(
    _: &Device,
    operation: Option<&DeferredOperation>,
    infos: &[vk::AccelerationStructureBuildGeometryInfoKHR],
    ranges: &[*const vk::AccelerationStructureBuildRangeInfoKHR],
) -> Result<vk::Result> {
    for (info, &ranges) in infos.iter().zip(ranges) {
        // SAFETY: valid usage gives each description its ranges and its memory, and keeps other users away.
        unsafe { Build::new(info).run(&geometries_with(info, ranges)?, &Cancellation::default()) }?;
    }
    Ok(not_deferred(operation))
}
