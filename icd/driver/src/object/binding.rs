//! Binds buffers and images to device memory, or to the memory of a swapchain.

use std::ffi::c_void;

use super::buffer::Buffer;
use super::image::Image;
use super::memory::DeviceMemory;
use super::swapchain::Swapchain;
use crate::abi::*;
use crate::device::Device;

/// Runs every binding of a command, and gives the first error. Each comes with the chain of its info.
///
/// With `VK_KHR_maintenance6`, a binding that fails must not stop the others, and a chain may ask for its result.
///
/// # Safety
/// The chains are valid.
unsafe fn bind_all(bindings: impl Iterator<Item = (Result<()>, *const c_void)>) -> Result<()> {
    let mut overall = Ok(());
    for (result, next) in bindings {
        // SAFETY: in a valid chain, a status points to a writable result.
        unsafe {
            if let Some(status) = find::<vk::BindMemoryStatus>(next) {
                *status.p_result = result.as_ref().map_or_else(|error| error.code, |()| vk::Result::SUCCESS);
            }
        }
        overall = overall.and(result);
    }
    overall
}

pub(crate) fn vk_bind_buffer_memory(_: &Device, buffer: &Buffer, memory: &DeviceMemory, offset: u64) -> Result<()> {
    buffer.bind(memory, offset)
}

pub(crate) unsafe fn vk_bind_buffer_memory2(_: &Device, infos: &[vk::BindBufferMemoryInfo]) -> Result<()> {
    // SAFETY: valid usage makes each info's buffer and memory alive, and its chain valid.
    unsafe {
        bind_all(infos.iter().map(|info| {
            (Buffer::get(info.buffer).bind(DeviceMemory::get(info.memory), info.memory_offset), info.p_next)
        }))
    }
}

pub(crate) unsafe fn vk_bind_image_memory(_: &Device, image: &Image, memory: &DeviceMemory, offset: u64) -> Result<()> {
    // SAFETY: valid usage forbids using an image whose memory has been freed.
    unsafe { image.bind_memory(None, memory, offset) }
}

pub(crate) unsafe fn vk_bind_image_memory2(_: &Device, infos: &[vk::BindImageMemoryInfo]) -> Result<()> {
    // SAFETY: valid usage makes each info and its chain valid, and keeps the memory while the image is used.
    unsafe { bind_all(infos.iter().map(|info| (bind_image(info), info.p_next))) }
}

/// # Safety
/// `info` is valid, and the memory or swapchain that it names outlives the image's uses.
unsafe fn bind_image(info: &vk::BindImageMemoryInfo) -> Result<()> {
    // SAFETY: a valid info names a live image, and either live memory or a live swapchain. An image for a swapchain
    // must be created like the swapchain's own, so it has their size.
    unsafe {
        let image = Image::get(info.image);
        if let Some(source) = find::<vk::BindImageMemorySwapchainInfoKHR>(info.p_next)
            && let Some(swapchain) = Swapchain::optional(source.swapchain)
        {
            swapchain.bind_alias(image, source.image_index);
            return Ok(());
        }
        let aspect = find::<vk::BindImagePlaneMemoryInfo>(info.p_next).map(|plane| plane.plane_aspect);
        image.bind_memory(aspect, DeviceMemory::get(info.memory), info.memory_offset)
    }
}
