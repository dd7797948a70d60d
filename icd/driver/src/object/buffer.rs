//! Buffers and buffer views.

use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};

use swrast_checks::Lifeline;
use swrast_state::image::ViewRecord;
use swrast_state::lifeline::Fate;

use crate::abi::*;
use crate::device::Device;
use crate::device::catalogue::Catalogue;
use crate::host::addresses::Placement;
use crate::object::memory::{self, DeviceMemory};
use crate::object::sparse::Sparse;
use crate::physical_device::limits::{MAX_ALLOCATION_SIZE, STRUCTURE_ALIGNMENT};

/// A `VkBuffer`.
pub(crate) struct Buffer {
    pub size: u64,
    requirements: vk::MemoryRequirements,
    pub sparse: Option<Arc<Sparse>>,
    is_descriptor_buffer: bool,
    /// Relaxed: the application orders binding before every use.
    address: AtomicPtr<u8>,
    pub lifeline: Lifeline,
}
object!(Buffer, vk::Buffer);

impl Buffer {
    /// Stands for a range of device addresses, where a command takes a buffer.
    #[inline]
    pub fn spanning(address: u64, size: u64) -> Self {
        let (address, requirements) = (AtomicPtr::new(address as *mut u8), Default::default());
        Self { size, requirements, sparse: None, is_descriptor_buffer: false, address, lifeline: Lifeline::NONE }
    }

    /// The address of the byte at `offset`. It is also the device address.
    pub fn address(&self, offset: u64) -> *mut u8 {
        self.address.load(Ordering::Relaxed).wrapping_add(offset as usize)
    }

    /// The address through which a command writes that byte.
    pub fn writable(&self, offset: u64) -> *mut u8 {
        swrast_state::sparse::writable(self.address(offset) as u64) as *mut u8
    }

    /// Where its range is noted, if it is a descriptor buffer.
    fn catalogue<'a>(&self, device: &'a Device) -> Option<&'a Catalogue> {
        device.state.catalogue.get().filter(|_| self.is_descriptor_buffer)
    }

    /// Gives the buffer its bytes.
    pub(super) fn bind(&self, memory: &DeviceMemory, offset: u64) -> Result<()> {
        self.address.store(memory.range(offset, self.size)?, Ordering::Relaxed);
        self.lifeline.depend_on(&memory.lifeline);
        Ok(())
    }

    /// The length of a range that may be `VK_WHOLE_SIZE`, cut to the buffer.
    pub fn range(&self, offset: u64, size: u64) -> u64 {
        size.min(self.size.saturating_sub(offset))
    }
}

/// # Safety
/// The chain of `info` is valid.
unsafe fn usage(info: &vk::BufferCreateInfo) -> vk::BufferUsageFlags {
    // SAFETY: the caller vouches for the chain.
    let wide = unsafe { find::<vk::BufferUsageFlags2CreateInfoKHR>(info.p_next) };
    wide.map_or(info.usage, |wide| vk::BufferUsageFlags::from_raw(wide.usage.as_raw() as u32))
}

/// # Safety
/// The chain of `info` is valid.
unsafe fn requirements(info: &vk::BufferCreateInfo) -> vk::MemoryRequirements {
    // SAFETY: the caller vouches for the chain.
    let usage = unsafe { usage(info) };
    let mut requirements = memory::requirements(info.size, info.flags.contains(vk::BufferCreateFlags::SPARSE_BINDING));
    if usage.contains(vk::BufferUsageFlags::ACCELERATION_STRUCTURE_STORAGE_KHR) {
        requirements.alignment = requirements.alignment.max(STRUCTURE_ALIGNMENT);
    }
    requirements
}

pub(crate) unsafe fn vk_create_buffer(_: &Device, info: &vk::BufferCreateInfo, out: &mut vk::Buffer) -> Result<()> {
    if info.size > MAX_ALLOCATION_SIZE {
        let cause = format_args!("{} bytes exceed maxBufferSize", info.size);
        return Err(Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, cause));
    }
    let lifeline = Lifeline::new(Fate::BufferDestroyed)?;
    // SAFETY: valid usage makes the chain valid.
    let (requirements, replayed) =
        unsafe { (requirements(info), find::<vk::BufferOpaqueCaptureAddressCreateInfo>(info.p_next)) };
    let is_captured = info.flags.contains(vk::BufferCreateFlags::DEVICE_ADDRESS_CAPTURE_REPLAY);
    let placement = Placement::new(is_captured, replayed.map_or(0, |it| it.opaque_capture_address));
    let is_sparse = info.flags.contains(vk::BufferCreateFlags::SPARSE_BINDING);
    let sparse = is_sparse.then(|| Sparse::contiguous(info.size, placement)).transpose()?;
    let address = sparse.as_ref().map_or_else(AtomicPtr::default, |sparse| sparse.address().into());
    let for_descriptors =
        vk::BufferUsageFlags::RESOURCE_DESCRIPTOR_BUFFER_EXT | vk::BufferUsageFlags::SAMPLER_DESCRIPTOR_BUFFER_EXT;
    // SAFETY: valid usage makes the chain valid.
    let is_descriptor_buffer = unsafe { usage(info) }.intersects(for_descriptors);
    *out = Buffer { size: info.size, requirements, sparse, is_descriptor_buffer, address, lifeline }.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_buffer(device: &Device, buffer: Destroyed<Buffer>) {
    if let Some(buffer) = buffer.0.as_deref() {
        let (owner, start) = (std::ptr::from_ref(buffer).addr(), buffer.address(0) as u64);
        swrast_checks::forget_buffer(owner, start);
        buffer.catalogue(device).inspect(|catalogue| catalogue.forget_buffer(owner, start));
    }
}

pub(crate) fn vk_get_buffer_memory_requirements(_: &Device, buffer: &Buffer, out: &mut vk::MemoryRequirements) {
    *out = buffer.requirements;
}

pub(crate) unsafe fn vk_get_buffer_memory_requirements2(
    device: &Device,
    info: &vk::BufferMemoryRequirementsInfo2,
    out: &mut vk::MemoryRequirements2,
) {
    // SAFETY: valid usage makes the buffer alive, and the output's chain valid and writable.
    unsafe { memory::write_requirements(device, Buffer::get(info.buffer).requirements, out) }
}

pub(crate) unsafe fn vk_get_device_buffer_memory_requirements(
    device: &Device,
    info: &vk::DeviceBufferMemoryRequirements,
    out: &mut vk::MemoryRequirements2,
) {
    // SAFETY: valid usage makes the create info readable, and the output's chain valid and writable.
    unsafe { memory::write_requirements(device, requirements(&*info.p_create_info), out) }
}

pub(crate) unsafe fn vk_get_buffer_device_address(device: &Device, info: &vk::BufferDeviceAddressInfo) -> u64 {
    // SAFETY: valid usage makes the buffer a live handle, and forbids destroying it during the command.
    let buffer = unsafe { Buffer::get(info.buffer) };
    let (owner, start) = (std::ptr::from_ref(buffer).addr(), buffer.address(0) as u64);
    swrast_checks::add_buffer(owner, start, buffer.size);
    buffer.catalogue(device).inspect(|catalogue| catalogue.add_buffer(owner, start, buffer.size));
    start
}

/// Only a sparse buffer has addresses of its own. Any other gets those of its memory again, and zero says so.
pub(crate) unsafe fn vk_get_buffer_opaque_capture_address(_: &Device, info: &vk::BufferDeviceAddressInfo) -> u64 {
    // SAFETY: valid usage makes the buffer a live handle, and forbids destroying it during the command.
    unsafe { Buffer::get(info.buffer) }.sparse.as_ref().map_or(0, |sparse| sparse.address() as u64)
}

/// A `VkBufferView`.
pub(crate) struct BufferView {
    pub record: ViewRecord,
    pub lifeline: Lifeline,
}
object!(BufferView, vk::BufferView);

pub(crate) unsafe fn vk_create_buffer_view(
    _: &Device,
    info: &vk::BufferViewCreateInfo,
    out: &mut vk::BufferView,
) -> Result<()> {
    // SAFETY: valid usage makes the buffer a live handle, and forbids destroying it during the command.
    let buffer = unsafe { Buffer::get(info.buffer) };
    let (size, format) = (buffer.range(info.offset, info.range), format::require(info.format)?);
    let record = swrast_image::texel_buffer_view(buffer.address(info.offset), size, format);
    let lifeline = Lifeline::new(Fate::ViewDestroyed)?;
    lifeline.depend_on(&buffer.lifeline);
    *out = BufferView { record, lifeline }.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_buffer_view(_: &Device, _: Destroyed<BufferView>) {}
