//! Fences.

use std::ffi::c_int;

use smallvec::SmallVec;
use vk::ExternalFenceHandleTypeFlags as HandleType;

use super::payloads::{FileKind, Payloads};
use crate::abi::*;
use crate::device::Device;
use crate::host::payload::{Point, SIGNALED};
use crate::physical_device::PhysicalDevice;

fn file_kind(handle_type: HandleType) -> FileKind {
    if handle_type == HandleType::SYNC_FD { FileKind::Sync } else { FileKind::Opaque }
}

/// A `VkFence`.
pub(crate) struct Fence(Payloads);
object!(Fence, vk::Fence);

impl Fence {
    /// The point at which the fence is signalled.
    pub fn point(&self) -> Point {
        self.0.point(SIGNALED)
    }
}

pub(crate) unsafe fn vk_create_fence(_: &Device, info: &vk::FenceCreateInfo, out: &mut vk::Fence) -> Result<()> {
    // SAFETY: valid usage makes each link of the chain the structure that its tag names.
    let export = unsafe { find::<vk::ExportFenceCreateInfo>(info.p_next) };
    let value = if info.flags.contains(vk::FenceCreateFlags::SIGNALED) { SIGNALED } else { 0 };
    *out = Fence(Payloads::new(value, export.is_some_and(|it| it.handle_types.contains(HandleType::OPAQUE_FD)))?)
        .into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_fence(_: &Device, _: Destroyed<Fence>) {}

pub(crate) unsafe fn vk_reset_fences(_: &Device, fences: &[vk::Fence]) -> Result<()> {
    for &fence in fences {
        // SAFETY: valid usage makes each fence a live handle, and forbids destroying it during the command.
        unsafe { Fence::get(fence) }.0.reset();
    }
    Ok(())
}

pub(crate) fn vk_get_fence_status(device: &Device, fence: &Fence) -> Result<vk::Result> {
    Ok(match device.wait_for(&[fence.point()], true, 0)? {
        vk::Result::TIMEOUT => vk::Result::NOT_READY,
        status => status,
    })
}

pub(crate) unsafe fn vk_wait_for_fences(
    device: &Device,
    fences: &[vk::Fence],
    all: bool,
    timeout: u64,
) -> Result<vk::Result> {
    crate::host::ensure_room_for_copy::<Point>(fences.len())?;
    // SAFETY: valid usage makes each fence a live handle, and forbids destroying it during the command.
    let points: SmallVec<[Point; 4]> = fences.iter().map(|&fence| unsafe { Fence::get(fence) }.point()).collect();
    device.wait_for(&points, all, timeout)
}

#[cfg_attr(not(offers = "VK_KHR_external_fence_fd"), allow(dead_code))]
pub(crate) unsafe fn vk_get_fence_fd_khr(device: &Device, info: &vk::FenceGetFdInfoKHR, out: &mut c_int) -> Result<()> {
    // SAFETY: valid usage makes the fence a live handle, and forbids destroying it during the command.
    *out = unsafe { Fence::get(info.fence) }.0.export(device, file_kind(info.handle_type))?;
    Ok(())
}

#[cfg_attr(not(offers = "VK_KHR_external_fence_fd"), allow(dead_code))]
pub(crate) unsafe fn vk_import_fence_fd_khr(_: &Device, info: &vk::ImportFenceFdInfoKHR) -> Result<()> {
    // SAFETY: valid usage makes the fence alive, and a successful import transfers the descriptor to the driver.
    unsafe {
        Fence::get(info.fence).0.import(
            info.fd,
            file_kind(info.handle_type),
            info.flags.contains(vk::FenceImportFlags::TEMPORARY),
        )
    }
}

pub(crate) fn vk_get_physical_device_external_fence_properties(
    _: &PhysicalDevice,
    info: &vk::PhysicalDeviceExternalFenceInfo,
    out: &mut vk::ExternalFenceProperties,
) {
    use vk::ExternalFenceFeatureFlags as Flags;
    let files = HandleType::OPAQUE_FD | HandleType::SYNC_FD;
    let types = if cfg!(offers = "VK_KHR_external_fence_fd") { info.handle_type & files } else { HandleType::empty() };
    out.compatible_handle_types = types;
    out.export_from_imported_handle_types = types;
    out.external_fence_features = if types.is_empty() { Flags::empty() } else { Flags::EXPORTABLE | Flags::IMPORTABLE };
}
