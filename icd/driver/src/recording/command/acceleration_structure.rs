//! The commands that build, copy and measure acceleration structures. None is allowed inside a render pass.

use std::sync::atomic::Ordering::Relaxed;

use swrast_rays::{BuildRange, Geometry};

use crate::abi::*;
use crate::diagnostics::trace::Span;
use crate::object::acceleration_structure::AccelerationStructure;
use crate::object::acceleration_structure::build::{Build, geometries, geometries_with};
use crate::object::acceleration_structure::copy::{identity, property};
use crate::object::query::QueryPool;
use crate::recording::recorder::Recorder;

/// Where an indirect build finds the range of each geometry.
#[derive(Clone, Copy)]
struct IndirectRanges {
    address: u64,
    stride: u32,
}

impl IndirectRanges {
    /// The geometries with their ranges. The counts that they have are the greatest that the application allows for.
    ///
    /// # Safety
    /// There is a range for each.
    unsafe fn apply(self, geometries: &[Geometry]) -> Result<Vec<Geometry>> {
        crate::host::ensure_room_for_copy::<Geometry>(geometries.len())?;
        let with_range = |(index, geometry): (u64, &Geometry)| {
            // SAFETY: the caller vouches for this range, and any bits are one.
            let range =
                unsafe { ((self.address + index * u64::from(self.stride)) as *const BuildRange).read_unaligned() };
            Geometry { range: BuildRange { count: range.count.min(geometry.range.count), ..range }, ..*geometry }
        };
        Ok((0..).zip(geometries).map(with_range).collect())
    }
}

impl Recorder<'_> {
    fn build(&mut self, build: Build, geometries: Result<Vec<Geometry>>, indirect: Option<IndirectRanges>) {
        let geometries = match geometries {
            Ok(geometries) => self.keep(&geometries),
            Err(error) => return self.fail(error),
        };
        self.record(move |executor| {
            let _span = Span::new("build", || format!(r#""geometries":{}"#, geometries.len()));
            let cancellation = &executor.device.state.cancellation;
            // SAFETY: valid usage keeps the ranges, the geometries' memory and the structures, and orders their users.
            unsafe {
                match indirect {
                    Some(ranges) => build.run(&ranges.apply(geometries)?, cancellation),
                    None => build.run(geometries, cancellation),
                }
            }
        });
    }
}

pub(crate) unsafe fn vk_cmd_build_acceleration_structures_khr(
    cb: &mut Recorder,
    infos: &[vk::AccelerationStructureBuildGeometryInfoKHR],
    ranges: &[*const vk::AccelerationStructureBuildRangeInfoKHR],
) {
    for (info, &ranges) in infos.iter().zip(ranges) {
        // SAFETY: valid usage gives each description its structures, its geometries and their ranges.
        unsafe { cb.build(Build::new(info), geometries_with(info, ranges), None) };
    }
}

pub(crate) unsafe fn vk_cmd_build_acceleration_structures_indirect_khr(
    cb: &mut Recorder,
    infos: &[vk::AccelerationStructureBuildGeometryInfoKHR],
    addresses: &[vk::DeviceAddress],
    strides: &[u32],
    max_counts: &[*const u32],
) {
    for (index, info) in infos.iter().enumerate() {
        let indirect = IndirectRanges { address: addresses[index], stride: strides[index] };
        // SAFETY: valid usage gives each description its structures, its geometries and a greatest count for each.
        unsafe {
            let largest = |geometry| BuildRange { count: *max_counts[index].add(geometry), ..BuildRange::default() };
            cb.build(Build::new(info), geometries(info, largest), Some(indirect));
        }
    }
}

pub(crate) unsafe fn vk_cmd_copy_acceleration_structure_khr(
    cb: &mut Recorder,
    info: &vk::CopyAccelerationStructureInfoKHR,
) {
    // SAFETY: valid usage makes both structures alive.
    let [source, target] = [info.src, info.dst].map(|handle| unsafe { AccelerationStructure::place(handle) });
    // SAFETY: valid usage keeps their memory, and orders its users.
    cb.record(move |_| Ok(unsafe { swrast_rays::copy(source, target) }?));
}

pub(crate) unsafe fn vk_cmd_copy_acceleration_structure_to_memory_khr(
    cb: &mut Recorder,
    info: &vk::CopyAccelerationStructureToMemoryInfoKHR,
) {
    // SAFETY: valid usage makes the structure alive, and sets this member of the union.
    let (source, target) = unsafe { (AccelerationStructure::place(info.src), info.dst.device_address) };
    // SAFETY: valid usage keeps the structure's memory, and gives the target its serialised size.
    cb.run(move || unsafe { swrast_rays::serialize(source, target as *mut u8, identity()) });
}

pub(crate) unsafe fn vk_cmd_copy_memory_to_acceleration_structure_khr(
    cb: &mut Recorder,
    info: &vk::CopyMemoryToAccelerationStructureInfoKHR,
) {
    // SAFETY: valid usage makes the structure alive, and sets this member of the union.
    let (source, target) = unsafe { (info.src.device_address, AccelerationStructure::place(info.dst)) };
    // SAFETY: valid usage keeps the structure's memory, and puts a serialised one at the source.
    cb.record(move |_| Ok(unsafe { swrast_rays::deserialize(source as *const u8, target, identity()) }?));
}

pub(crate) unsafe fn vk_cmd_write_acceleration_structures_properties_khr<'a>(
    cb: &mut Recorder<'a>,
    structures: &[vk::AccelerationStructureKHR],
    query_type: vk::QueryType,
    pool: &'a QueryPool,
    first: u32,
) {
    let property = match property(query_type) {
        Ok(property) => property,
        Err(error) => return cb.fail(error),
    };
    for (query, &structure) in (first..).zip(structures) {
        // SAFETY: valid usage makes the structure alive.
        let place = unsafe { AccelerationStructure::place(structure) };
        cb.run(move || {
            // SAFETY: valid usage keeps the structure's memory, and orders its writers before this.
            let value = unsafe { property.of(place) };
            // Relaxed: finishing the query publishes it.
            pool.values(query)[0].store(value, Relaxed);
            pool.finish(query..query + 1);
        });
    }
}
