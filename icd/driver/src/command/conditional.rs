//! Conditional rendering. The predicate is read once, when it begins.

use super::CommandBuffer;
use super::indirect::Indirect;
use crate::abi::*;
use crate::buffer::Buffer;

pub(crate) unsafe fn vk_cmd_begin_conditional_rendering_ext(
    cb: &mut CommandBuffer,
    info: &vk::ConditionalRenderingBeginInfoEXT,
) {
    // SAFETY: valid usage.
    let predicate = Indirect::new(unsafe { Buffer::get(info.buffer) }, info.offset);
    let inverted = info.flags.contains(vk::ConditionalRenderingFlagsEXT::INVERTED);
    cb.record(move |executor| {
        // SAFETY: valid usage puts a word there.
        executor.discarding = (unsafe { predicate.read::<u32>(0) } == 0) != inverted;
        Ok(())
    });
}

pub(crate) fn vk_cmd_end_conditional_rendering_ext(cb: &mut CommandBuffer) {
    cb.record(|executor| {
        executor.discarding = false;
        Ok(())
    });
}
