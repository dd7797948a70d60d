//! `VkAccelerationStructureKHR`: a range of a buffer. Its contents are the business of `swrast_rays`.

pub(crate) mod build;
pub(crate) mod copy;

use std::sync::OnceLock;

use swrast_rays::{Place, Registration};

use crate::abi::*;
use crate::device::Device;
use crate::object::buffer::Buffer;

pub(crate) struct AccelerationStructure {
    offset: u64,
    size: u64,
    /// The buffer, if it had no memory when the structure was created.
    unbound: Option<Shared<Buffer>>,
    /// Instances name a structure by its address, or in a build on the host by its handle. Both are registered.
    bound: OnceLock<(Place, [Registration; 2])>,
}
object!(AccelerationStructure, vk::AccelerationStructureKHR);

impl AccelerationStructure {
    /// The memory of a structure. A null handle has none, and neither has one whose buffer is not bound.
    ///
    /// # Safety
    /// The handle is null or alive.
    pub unsafe fn place(handle: vk::AccelerationStructureKHR) -> Place {
        // SAFETY: the caller vouches for the handle.
        let structure = unsafe { Self::optional(handle) };
        let place = structure
            .and_then(|it| it.bound.get().map(|(place, _)| *place).or_else(|| it.bind(handle, it.unbound.as_ref()?)));
        place.unwrap_or(Place { address: 0, size: 0 })
    }

    fn bind(&self, handle: vk::AccelerationStructureKHR, buffer: &Buffer) -> Option<Place> {
        if buffer.address(0).is_null() {
            return None;
        }
        let place = Place {
            address: buffer.address(self.offset) as usize,
            size: buffer.range(self.offset, self.size) as usize,
        };
        // SAFETY: the range lies in the buffer, and valid usage keeps its memory for as long as the structure is used.
        let register = |name| unsafe { Registration::new(name, place) };
        Some(self.bound.get_or_init(|| (place, [place.address as u64, handle.as_raw()].map(register))).0)
    }
}

pub(crate) unsafe fn vk_create_acceleration_structure_khr(
    _: &Device,
    info: &vk::AccelerationStructureCreateInfoKHR,
    out: &mut vk::AccelerationStructureKHR,
) -> Result<()> {
    // SAFETY: valid usage makes the buffer a live handle.
    let buffer = unsafe { Buffer::share(info.buffer) };
    let unbound = buffer.address(0).is_null().then(|| buffer.clone());
    let structure =
        Shared::new(AccelerationStructure { offset: info.offset, size: info.size, unbound, bound: OnceLock::new() });
    // A structure is where its buffer is, so replaying the buffer has given it its address already.
    let place = structure.bind(structure.handle(), &buffer);
    if info.device_address != 0 && place.is_some_and(|place| place.address as u64 != info.device_address) {
        return Err(super::memory::replay_error(info.device_address));
    }
    *out = structure.into_handle();
    Ok(())
}

pub(crate) unsafe fn vk_create_acceleration_structure2_khr(
    device: &Device,
    info: &vk::AccelerationStructureCreateInfo2KHR,
    out: &mut vk::AccelerationStructureKHR,
) -> Result<()> {
    let vk::DeviceAddressRangeKHR { address, size } = info.address_range;
    let buffer = Shared::new(Buffer::spanning(address, size));
    let info = vk::AccelerationStructureCreateInfoKHR::default().buffer(buffer.handle()).size(size);
    // SAFETY: the handle is alive during the call, and valid usage puts its range in a bound buffer.
    unsafe { vk_create_acceleration_structure_khr(device, &info, out) }
}

pub(crate) fn vk_destroy_acceleration_structure_khr(_: &Device, _: Destroyed<AccelerationStructure>) {}

pub(crate) unsafe fn vk_get_acceleration_structure_device_address_khr(
    _: &Device,
    info: &vk::AccelerationStructureDeviceAddressInfoKHR,
) -> u64 {
    // SAFETY: valid usage makes the structure a live handle.
    unsafe { AccelerationStructure::place(info.acceleration_structure) }.address as u64
}
