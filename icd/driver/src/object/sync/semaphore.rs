//! Binary and timeline semaphores.

use std::ffi::c_int;

use smallvec::SmallVec;
use vk::ExternalSemaphoreHandleTypeFlags as HandleType;

use super::payloads::{FileKind, Payloads};
use crate::abi::*;
use crate::device::Device;
use crate::host::payload::{Point, SIGNALED};
use crate::physical_device::PhysicalDevice;

fn file_kind(handle_type: HandleType) -> FileKind {
    if handle_type == HandleType::SYNC_FD { FileKind::Sync } else { FileKind::Opaque }
}

/// A `VkSemaphore`.
pub(crate) struct Semaphore {
    payloads: Payloads,
    timeline: bool,
}
object!(Semaphore, vk::Semaphore);

impl Semaphore {
    /// The point of a signal operation. A binary semaphore ignores `value`.
    pub fn signal_point(&self, value: u64) -> Point {
        self.payloads.point(if self.timeline { value } else { SIGNALED })
    }

    /// The point of a wait operation. A binary semaphore ignores `value`.
    pub fn wait_point(&self, value: u64) -> Point {
        if self.timeline { self.payloads.point(value) } else { self.payloads.consuming_point() }
    }

    /// The point of a binary semaphore's signal operation.
    pub fn binary_point(&self) -> Point {
        self.signal_point(SIGNALED)
    }
}

pub(crate) unsafe fn vk_create_semaphore(
    _: &Device,
    info: &vk::SemaphoreCreateInfo,
    out: &mut vk::Semaphore,
) -> Result<()> {
    // SAFETY: valid usage makes each link of the chain the structure that its tag names.
    let (kind, export) = unsafe {
        (find::<vk::SemaphoreTypeCreateInfo>(info.p_next), find::<vk::ExportSemaphoreCreateInfo>(info.p_next))
    };
    let timeline = kind.filter(|kind| kind.semaphore_type == vk::SemaphoreType::TIMELINE);
    let exportable = export.is_some_and(|export| export.handle_types.contains(HandleType::OPAQUE_FD));
    let payloads = Payloads::new(timeline.map_or(0, |timeline| timeline.initial_value), exportable)?;
    *out = Semaphore { payloads, timeline: timeline.is_some() }.into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_semaphore(_: &Device, _: Destroyed<Semaphore>) {}

pub(crate) fn vk_get_semaphore_counter_value(device: &Device, semaphore: &Semaphore, out: &mut u64) -> Result<()> {
    *out = semaphore.payloads.value();
    device.check()
}

pub(crate) unsafe fn vk_signal_semaphore(device: &Device, info: &vk::SemaphoreSignalInfo) -> Result<()> {
    // SAFETY: valid usage makes the semaphore a live handle, and forbids destroying it during the command.
    unsafe { Semaphore::get(info.semaphore) }.signal_point(info.value).signal();
    device.settle();
    Ok(())
}

pub(crate) unsafe fn vk_wait_semaphores(
    device: &Device,
    info: &vk::SemaphoreWaitInfo,
    timeout: u64,
) -> Result<vk::Result> {
    crate::host::ensure_room_for_copy::<Point>(info.semaphore_count as usize)?;
    // SAFETY: valid usage gives both arrays an item for each semaphore, and makes the semaphores alive.
    let points: SmallVec<[Point; 4]> = unsafe {
        let waits =
            slice(info.p_semaphores, info.semaphore_count).iter().zip(slice(info.p_values, info.semaphore_count));
        waits.map(|(&semaphore, &value)| Semaphore::get(semaphore).wait_point(value)).collect()
    };
    device.wait_for(&points, !info.flags.contains(vk::SemaphoreWaitFlags::ANY), timeout)
}

#[cfg_attr(not(offers = "VK_KHR_external_semaphore_fd"), allow(dead_code))]
pub(crate) unsafe fn vk_get_semaphore_fd_khr(
    device: &Device,
    info: &vk::SemaphoreGetFdInfoKHR,
    out: &mut c_int,
) -> Result<()> {
    // SAFETY: valid usage makes the semaphore a live handle, and forbids destroying it during the command.
    *out = unsafe { Semaphore::get(info.semaphore) }.payloads.export(device, file_kind(info.handle_type))?;
    Ok(())
}

#[cfg_attr(not(offers = "VK_KHR_external_semaphore_fd"), allow(dead_code))]
pub(crate) unsafe fn vk_import_semaphore_fd_khr(_: &Device, info: &vk::ImportSemaphoreFdInfoKHR) -> Result<()> {
    let temporary = info.flags.contains(vk::SemaphoreImportFlags::TEMPORARY);
    // SAFETY: valid usage makes the semaphore alive, and a successful import transfers the descriptor to the driver.
    unsafe { Semaphore::get(info.semaphore).payloads.import(info.fd, file_kind(info.handle_type), temporary) }
}

pub(crate) unsafe fn vk_get_physical_device_external_semaphore_properties(
    _: &PhysicalDevice,
    info: &vk::PhysicalDeviceExternalSemaphoreInfo,
    out: &mut vk::ExternalSemaphoreProperties,
) {
    use vk::ExternalSemaphoreFeatureFlags as Flags;
    // SAFETY: valid usage makes each link of the chain the structure that its tag names.
    let kind = unsafe { find::<vk::SemaphoreTypeCreateInfo>(info.p_next) };
    let types = match kind.map(|kind| kind.semaphore_type) {
        _ if !cfg!(offers = "VK_KHR_external_semaphore_fd") => HandleType::empty(),
        Some(vk::SemaphoreType::TIMELINE) => info.handle_type & HandleType::OPAQUE_FD,
        _ => info.handle_type & (HandleType::OPAQUE_FD | HandleType::SYNC_FD),
    };
    out.compatible_handle_types = types;
    out.export_from_imported_handle_types = types;
    out.external_semaphore_features =
        if types.is_empty() { Flags::empty() } else { Flags::EXPORTABLE | Flags::IMPORTABLE };
}
