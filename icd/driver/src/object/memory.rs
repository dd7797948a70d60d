//! Device memory: allocation, mapping, import and export.

use std::ffi::{c_int, c_void};
use std::fs::File;

use swrast_checks::Lifeline;
use swrast_platform::memory::Pages;
use swrast_state::lifeline::Fate;
use swrast_state::sparse::BLOCK_SIZE;

use crate::abi::*;
use crate::device::Device;
use crate::host::addresses::Placement;
use crate::host::backing::Backing;
use crate::host::heap::Reservation;
use crate::object::pattern::Filled;
use crate::physical_device::limits::{MAX_ALLOCATION_SIZE, MEMORY_ALIGNMENT};

/// The mask of the one memory type.
const TYPE_BITS: u32 = 1;

/// Bytes after an allocation, so that a whole vector can be loaded at any address inside it.
const READ_SLACK: usize = 64;

/// The size of a huge page on most systems.
const HUGE_PAGE: u64 = 2 << 20;

/// A `VkDeviceMemory`. It is always mapped, and starts as zeros unless it gets the pattern for undefined contents.
pub(crate) struct DeviceMemory {
    pub lifeline: Lifeline,
    _filled: Filled,
    /// It ends before the pages, whose address another allocation may then get.
    _reservation: Option<Reservation>,
    backing: Option<Backing>,
    pages: Pages,
    size: u64,
}
object!(DeviceMemory, vk::DeviceMemory);

impl DeviceMemory {
    /// Allocates memory from the heap. Sparse buffers can be bound to it if it is `for_sparse`.
    fn allocate(
        size: u64,
        allocate: impl FnOnce(usize) -> std::io::Result<Pages>,
        zeroed: bool,
        for_sparse: bool,
    ) -> Result<Self> {
        let failure = |cause: &dyn std::fmt::Display| {
            Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, format_args!("cannot allocate {size} bytes: {cause}"))
        };
        if size > MAX_ALLOCATION_SIZE {
            return Err(failure(&"that exceeds maxMemoryAllocationSize"));
        }
        let (reservation, pages) =
            Reservation::new(size, || allocate(size as usize + READ_SLACK)).map_err(|error| failure(&error))?;
        // At a limit on files the memory still serves other resources, and only a sparse binding is refused.
        let blocks = size - size % BLOCK_SIZE;
        let backing = (for_sparse && blocks > 0 && pages.is_lazy())
            .then(|| Backing::new(pages.address().addr(), blocks).ok())
            .flatten();
        if let Some(backing) = &backing {
            // SAFETY: lazy pages are a mapping of the driver's own. These are new, hold the whole blocks, and end after the backing.
            unsafe { backing.map() }.map_err(|error| failure(&error))?;
        }
        // SAFETY: the pages are new, and have room for the size and some slack.
        let filled = if zeroed { Filled::default() } else { unsafe { Filled::new(pages.address(), size) } };
        Ok(Self { _filled: filled, _reservation: Some(reservation), backing, ..Self::from_pages(pages, size)? })
    }

    fn from_pages(pages: Pages, size: u64) -> Result<Self> {
        let lifeline = Lifeline::new(Fate::MemoryFreed)?;
        Ok(Self { lifeline, _filled: Filled::default(), _reservation: None, backing: None, pages, size })
    }

    /// The address of `size` bytes at `offset`, if the memory has them.
    pub fn range(&self, offset: u64, size: u64) -> Result<*mut u8> {
        if offset.checked_add(size).is_none_or(|end| end > self.size) {
            let cause = format_args!("{size} bytes at offset {offset} do not fit in memory of {} bytes", self.size);
            return Err(Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, cause));
        }
        Ok(self.pages.address().wrapping_add(offset as usize))
    }

    /// The file that holds its whole blocks, if there is one, and their offset there.
    pub(super) fn file(&self) -> Option<(&File, u64)> {
        self.backing.as_ref().map(Backing::place).or_else(|| Some((self.pages.file()?, 0)))
    }
}

/// The error for a file descriptor that cannot be imported.
pub(crate) fn import_error(error: std::io::Error) -> Error {
    Error::new(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE, format_args!("cannot import the file descriptor: {error}"))
}

/// The error for a file descriptor that cannot be made.
pub(crate) fn export_error(error: std::io::Error) -> Error {
    Error::new(vk::Result::ERROR_TOO_MANY_OBJECTS, format_args!("cannot export a file descriptor: {error}"))
}

/// The error for a captured address that cannot be had again.
pub(crate) fn replay_error(address: u64) -> Error {
    let cause = format_args!("the captured address {address:#x} is taken, or is not one that the driver gave");
    Error::new(vk::Result::ERROR_INVALID_OPAQUE_CAPTURE_ADDRESS, cause)
}

/// The requirements of a resource of `size` bytes.
pub(crate) fn requirements(size: u64, is_sparse: bool) -> vk::MemoryRequirements {
    let alignment = if is_sparse { BLOCK_SIZE } else { MEMORY_ALIGNMENT };
    let size = size.checked_next_multiple_of(alignment).unwrap_or(size);
    vk::MemoryRequirements { size, alignment, memory_type_bits: TYPE_BITS }
}

/// # Safety
/// The chain of `out` is valid.
pub(crate) unsafe fn write_requirements(
    device: &Device,
    requirements: vk::MemoryRequirements,
    out: &mut vk::MemoryRequirements2,
) {
    out.memory_requirements = requirements;
    // On a device with sparse resources, only dedicated memory starts with huge pages. Those resources are aligned to blocks.
    let gains = device.state.sparse_binding && requirements.size >= HUGE_PAGE && requirements.alignment < BLOCK_SIZE;
    // SAFETY: the chain is valid and belongs to `out`, which is borrowed exclusively.
    if let Some(dedicated) = unsafe { find_mut::<vk::MemoryDedicatedRequirements>(out.p_next) } {
        dedicated.prefers_dedicated_allocation = gains.into();
        dedicated.requires_dedicated_allocation = vk::FALSE;
    }
}

pub(crate) unsafe fn vk_allocate_memory(
    device: &Device,
    info: &vk::MemoryAllocateInfo,
    out: &mut vk::DeviceMemory,
) -> Result<()> {
    // SAFETY: valid usage makes each link of the chain the structure that its tag names.
    let (file, host, export, dedicated, flags, replayed) = unsafe {
        (
            find::<vk::ImportMemoryFdInfoKHR>(info.p_next).filter(|import| !import.handle_type.is_empty()),
            find::<vk::ImportMemoryHostPointerInfoEXT>(info.p_next).filter(|import| !import.handle_type.is_empty()),
            find::<vk::ExportMemoryAllocateInfo>(info.p_next),
            find::<vk::MemoryDedicatedAllocateInfo>(info.p_next),
            find::<vk::MemoryAllocateFlagsInfo>(info.p_next).map_or(Default::default(), |info| info.flags),
            find::<vk::MemoryOpaqueCaptureAddressAllocateInfo>(info.p_next).map_or(0, |it| it.opaque_capture_address),
        )
    };
    let size = info.allocation_size;
    let imported = |pages| DeviceMemory::from_pages(pages, size);
    let memory = if let Some(file) = file {
        // SAFETY: an import transfers the descriptor.
        imported(unsafe { Pages::import(file.fd, (size as usize).saturating_add(READ_SLACK)) }.map_err(import_error)?)?
    } else if let Some(host) = host {
        imported(Pages::borrowed(host.p_host_pointer.cast()))?
    } else {
        let by_file = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
        let is_exported = export.is_some_and(|export| export.handle_types.contains(by_file));
        let is_fixed = swrast_settings::get().reproducible && flags.contains(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let placement =
            Placement::new(flags.contains(vk::MemoryAllocateFlags::DEVICE_ADDRESS_CAPTURE_REPLAY), replayed);
        let allocate = |size| match placement.wanted_address(size) {
            Some(address) if is_exported => Pages::shareable_at(address, size),
            Some(address) => Pages::at(address, size),
            None if is_exported => Pages::shareable(size),
            None if is_fixed => Pages::placed(size),
            None => Pages::private(size),
        };
        let is_dedicated = dedicated.is_some_and(|it| it.image != vk::Image::null() || it.buffer != vk::Buffer::null());
        let for_sparse = device.state.sparse_binding && !is_dedicated && !is_exported;
        let zeroed = flags.contains(vk::MemoryAllocateFlags::ZERO_INITIALIZE_EXT);
        let memory = DeviceMemory::allocate(size, allocate, zeroed, for_sparse)?;
        if replayed != 0 && memory.pages.address() as u64 != replayed {
            return Err(replay_error(replayed));
        }
        memory
    };
    *out = memory.into_handle();
    Ok(())
}

pub(crate) fn vk_free_memory(_: &Device, memory: Destroyed<DeviceMemory>) {
    // A sparse resource may keep the object, but ordinary ones lose the right to use it.
    memory.0.inspect(|memory| memory.lifeline.end(Fate::MemoryFreed));
}

pub(crate) fn vk_map_memory(
    _: &Device,
    memory: &DeviceMemory,
    offset: u64,
    _size: u64,
    _: vk::MemoryMapFlags,
    out: &mut *mut c_void,
) -> Result<()> {
    *out = memory.range(offset, 0)?.cast();
    Ok(())
}

pub(crate) unsafe fn vk_map_memory2(device: &Device, info: &vk::MemoryMapInfo, out: &mut *mut c_void) -> Result<()> {
    // SAFETY: valid usage makes the memory a live handle, and forbids destroying it during the command.
    vk_map_memory(device, unsafe { DeviceMemory::get(info.memory) }, info.offset, info.size, info.flags, out)
}

/// All memory stays mapped.
pub(crate) fn vk_unmap_memory(_: &Device, _: &DeviceMemory) {}

/// All memory stays mapped.
pub(crate) fn vk_unmap_memory2(_: &Device, _: &vk::MemoryUnmapInfo) -> Result<()> {
    Ok(())
}

/// All memory is coherent.
pub(crate) fn vk_flush_mapped_memory_ranges(_: &Device, _: &[vk::MappedMemoryRange]) -> Result<()> {
    Ok(())
}

/// All memory is coherent.
pub(crate) fn vk_invalidate_mapped_memory_ranges(_: &Device, _: &[vk::MappedMemoryRange]) -> Result<()> {
    Ok(())
}

pub(crate) fn vk_get_device_memory_commitment(_: &Device, memory: &DeviceMemory, out: &mut u64) {
    *out = memory.size;
}

/// Priorities choose what to move to slower memory, and there is none.
pub(crate) fn vk_set_device_memory_priority_ext(_: &Device, _: &DeviceMemory, _priority: f32) {}

pub(crate) unsafe fn vk_get_device_memory_opaque_capture_address(
    _: &Device,
    info: &vk::DeviceMemoryOpaqueCaptureAddressInfo,
) -> u64 {
    // SAFETY: valid usage makes the memory a live handle, and forbids destroying it during the command.
    unsafe { DeviceMemory::get(info.memory) }.pages.address() as u64
}

pub(crate) fn vk_get_device_group_peer_memory_features(
    _: &Device,
    _heap: u32,
    _local_device: u32,
    _remote_device: u32,
    out: &mut vk::PeerMemoryFeatureFlags,
) {
    use vk::PeerMemoryFeatureFlags as Flags;
    *out = Flags::COPY_SRC | Flags::COPY_DST | Flags::GENERIC_SRC | Flags::GENERIC_DST;
}

#[cfg_attr(not(offers = "VK_KHR_external_memory_fd"), allow(dead_code))]
pub(crate) unsafe fn vk_get_memory_fd_khr(_: &Device, info: &vk::MemoryGetFdInfoKHR, out: &mut c_int) -> Result<()> {
    // SAFETY: valid usage makes the memory a live handle, and forbids destroying it during the command.
    *out = unsafe { DeviceMemory::get(info.memory) }.pages.export().map_err(export_error)?;
    Ok(())
}

/// The command is for handles that are not opaque, and the driver imports none.
#[cfg_attr(not(offers = "VK_KHR_external_memory_fd"), allow(dead_code))]
pub(crate) fn vk_get_memory_fd_properties_khr(
    _: &Device,
    _: vk::ExternalMemoryHandleTypeFlags,
    _fd: c_int,
    _: &mut vk::MemoryFdPropertiesKHR,
) -> Result<()> {
    Err(vk::Result::ERROR_INVALID_EXTERNAL_HANDLE.into())
}

pub(crate) fn vk_get_memory_host_pointer_properties_ext(
    _: &Device,
    _: vk::ExternalMemoryHandleTypeFlags,
    _pointer: *const c_void,
    out: &mut vk::MemoryHostPointerPropertiesEXT,
) -> Result<()> {
    out.memory_type_bits = TYPE_BITS;
    Ok(())
}
