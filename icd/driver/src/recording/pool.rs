//! `VkCommandPool`. Command buffers own their memory, so a pool only owns command buffers.

use rustc_hash::FxHashMap;

use super::buffer::CommandBuffer;
use crate::abi::*;
use crate::device::Device;

#[derive(Default)]
pub(crate) struct CommandPool(FxHashMap<vk::CommandBuffer, Shared<CommandBuffer>>);

object!(CommandPool, vk::CommandPool);

pub(crate) fn vk_create_command_pool(
    _: &Device,
    _: &vk::CommandPoolCreateInfo,
    out: &mut vk::CommandPool,
) -> Result<()> {
    *out = CommandPool::default().into_handle();
    Ok(())
}

pub(crate) fn vk_destroy_command_pool(_: &Device, _: Destroyed<CommandPool>) {}

pub(crate) unsafe fn vk_reset_command_pool(
    _: &Device,
    pool: &mut CommandPool,
    flags: vk::CommandPoolResetFlags,
) -> Result<()> {
    for &handle in pool.0.keys() {
        // SAFETY: having the pool to itself gives the caller all of its command buffers, and none is pending.
        unsafe { CommandBuffer::get_mut(handle) }.reset(flags.contains(vk::CommandPoolResetFlags::RELEASE_RESOURCES));
    }
    Ok(())
}

pub(crate) fn vk_trim_command_pool(_: &Device, pool: &mut CommandPool, _: vk::CommandPoolTrimFlags) {
    pool.0.shrink_to_fit();
}

pub(crate) unsafe fn vk_allocate_command_buffers(
    device: &Device,
    info: &vk::CommandBufferAllocateInfo,
    out: *mut vk::CommandBuffer,
) -> Result<()> {
    // SAFETY: the pool is alive and externally synchronised, and the output has room for that many handles.
    let (pool, out) = unsafe { (CommandPool::get_mut(info.command_pool), slice_mut(out, info.command_buffer_count)) };
    out.fill(vk::CommandBuffer::null());
    crate::host::ensure_room(out.len() * size_of::<CommandBuffer>())?;
    pool.0.try_reserve(out.len())?;
    for out in out {
        // SAFETY: a pool, which owns its command buffers, has to be destroyed before its device.
        let buffer = Shared::new(unsafe { CommandBuffer::new(device, info.level) });
        *out = buffer.handle();
        pool.0.insert(*out, buffer);
    }
    Ok(())
}

pub(crate) fn vk_free_command_buffers(_: &Device, pool: &mut CommandPool, buffers: &[vk::CommandBuffer]) {
    for buffer in buffers {
        pool.0.remove(buffer);
    }
}
