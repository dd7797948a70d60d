//! Conditional rendering. The predicate is read once, when it begins.

use crate::abi::*;
use crate::execution::Indirect;
use crate::object::buffer::Buffer;
use crate::recording::recorder::Recorder;

pub(crate) unsafe fn vk_cmd_begin_conditional_rendering_ext(
    cb: &mut Recorder,
    info: &vk::ConditionalRenderingBeginInfoEXT,
) {
    // SAFETY: valid usage makes the buffer alive. Only its address is kept.
    let predicate = Indirect::new(unsafe { Buffer::get(info.buffer) }, info.offset);
    let inverted = info.flags.contains(vk::ConditionalRenderingFlagsEXT::INVERTED);
    cb.record(move |executor| {
        // SAFETY: valid usage puts a word there.
        executor.discarding = (unsafe { predicate.read::<u32>(0) } == 0) != inverted;
        Ok(())
    });
}

pub(crate) fn vk_cmd_end_conditional_rendering_ext(cb: &mut Recorder) {
    cb.record(|executor| {
        executor.discarding = false;
        Ok(())
    });
}
