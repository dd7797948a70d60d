//! `VkCommandBuffer`: owns a recorder with its arena, and takes them through their life cycle.

use std::ptr;
use std::rc::Rc;

use super::recorder::Recorder;
use crate::abi::*;
use crate::device::Device;
use crate::execution::{Arena, Command};

/// A `VkCommandBuffer`.
pub(crate) struct CommandBuffer {
    /// Its true lifetime is [shorter](super#lifetimes), so it never leaves this file as `'static`.
    recorder: Recorder<'static>,
    /// The only owner. Moving a `Box` would claim that nothing else points into it.
    arena: Rc<Arena>,
    level: vk::CommandBufferLevel,
}

object!(CommandBuffer, vk::CommandBuffer);

// SAFETY: no `Rc` is ever cloned, and all else that points to the arena moves with it. The commands hold references
// to objects that are `Sync`, and addresses that only `execute` follows.
unsafe impl Send for CommandBuffer {}
// SAFETY: a shared reference gives only the commands, which are immutable. The arena's cells change through `&mut`.
unsafe impl Sync for CommandBuffer {}

impl CommandBuffer {
    /// # Safety
    /// The device outlives the command buffer.
    pub(super) unsafe fn new(device: &Device, level: vk::CommandBufferLevel) -> Self {
        let arena = Rc::default();
        // SAFETY: the caller keeps the device, and the arena stays in its place until after the recorder is dropped.
        let recorder = unsafe { Recorder::new(&*ptr::from_ref(device), &*Rc::as_ptr(&arena)) };
        Self { recorder, arena, level }
    }

    /// # Safety
    /// Nothing of lifetime `'a` is used after the next reset. What is recorded may run until then, so the objects that
    /// it names stay alive unless the command buffer is never submitted again.
    unsafe fn recorder<'a>(&mut self) -> &mut Recorder<'a> {
        // SAFETY: only the lifetime changes, to one in which the device, the arena's values and the objects are valid.
        unsafe { &mut *ptr::from_mut(&mut self.recorder).cast() }
    }

    /// # Safety
    /// For `'a`, the command buffer stays executable: it is not reset, and the objects that it names are alive.
    pub unsafe fn commands<'a>(&self) -> &'a [Command<'a>] {
        // SAFETY: only the lifetimes change, to one in which the list and all that it refers to stay as they are.
        unsafe { std::slice::from_raw_parts(self.recorder.commands.as_ptr().cast(), self.recorder.commands.len()) }
    }

    pub(super) fn reset(&mut self, release_memory: bool) {
        if release_memory {
            // SAFETY: this is the device that the command buffer was made with, which outlives it.
            *self = unsafe { Self::new(self.recorder.device, self.level) };
            return;
        }
        // The recorder lets go of the arena's values first. Resetting the arena borrows it exclusively, so the recorder
        // needs a new reference afterwards.
        self.recorder.clear();
        Rc::get_mut(&mut self.arena).expect("the arena has one owner").reset();
        // SAFETY: the arena stays in its place until after the recorder is dropped.
        self.recorder.arena = unsafe { &*Rc::as_ptr(&self.arena) };
    }
}

impl FromAbi<vk::CommandBuffer> for &mut Recorder<'_> {
    unsafe fn from_abi(handle: vk::CommandBuffer) -> Self {
        // SAFETY: recording is externally synchronised, which makes the reference unique. An entry point is generic
        // over the lifetime, so it can keep references only in the recorder. Destroying an object that they point to
        // makes the command buffer invalid, and valid usage then allows only resetting or freeing it.
        unsafe { CommandBuffer::get_mut(handle).recorder() }
    }
}

pub(crate) unsafe fn vk_begin_command_buffer(cb: &mut CommandBuffer, info: &vk::CommandBufferBeginInfo) -> Result<()> {
    // Beginning implies a reset.
    cb.reset(false);
    // Otherwise the inheritance info is ignored, and its pointer may be anything.
    if cb.level == vk::CommandBufferLevel::SECONDARY {
        // SAFETY: a secondary command buffer has a valid inheritance info, and only values are taken from it.
        unsafe {
            if info.flags.contains(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE) {
                cb.recorder().inherit_pass(&*info.p_inheritance_info);
            }
            if cb.recorder.device.extensions.ext_descriptor_heap {
                cb.recorder().inherit_heaps(&*info.p_inheritance_info);
            }
        }
    }
    Ok(())
}

pub(crate) fn vk_end_command_buffer(cb: &mut CommandBuffer) -> Result<()> {
    cb.recorder.finish()
}

pub(crate) fn vk_reset_command_buffer(cb: &mut CommandBuffer, flags: vk::CommandBufferResetFlags) -> Result<()> {
    cb.reset(flags.contains(vk::CommandBufferResetFlags::RELEASE_RESOURCES));
    Ok(())
}

pub(crate) unsafe fn vk_cmd_execute_commands(cb: &mut Recorder, secondaries: &[vk::CommandBuffer]) {
    for &secondary in secondaries {
        // SAFETY: freeing or resetting a secondary makes this command buffer invalid, so whenever this one runs, the
        // secondary is alive and executable.
        cb.record(move |executor| executor.run(unsafe { CommandBuffer::get(secondary).commands() }));
    }
}

/// There is one physical device, so the only valid mask is the initial one.
pub(crate) fn vk_cmd_set_device_mask(_: &mut Recorder, _: u32) {}
