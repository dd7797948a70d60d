//! The transform feedback commands.

use swrast_geometry::FeedbackBuffer;
use swrast_state::vertex::MAX_FEEDBACK_BUFFERS;

use super::bind::bound_range;
use crate::abi::*;
use crate::execution::Indirect;
use crate::object::buffer::Buffer;
use crate::recording::recorder::Recorder;

/// The counter of each buffer that has one.
///
/// # Safety
/// Each buffer is null or alive.
unsafe fn counters(
    first: u32,
    buffers: &[vk::Buffer],
    offsets: &[vk::DeviceSize],
) -> [Option<Indirect>; MAX_FEEDBACK_BUFFERS] {
    std::array::from_fn(|binding| {
        let index = binding.checked_sub(first as usize)?;
        // SAFETY: the buffer is null or alive.
        let buffer = unsafe { Buffer::optional(*buffers.get(index)?) }?;
        Some(Indirect::new(buffer, offsets.get(index).copied().unwrap_or(0)))
    })
}

pub(crate) unsafe fn vk_cmd_bind_transform_feedback_buffers_ext(
    cb: &mut Recorder,
    first: u32,
    buffers: &[vk::Buffer],
    offsets: &[vk::DeviceSize],
    sizes: &[vk::DeviceSize],
) {
    for (index, binding) in cb.recording.feedback_buffers[first as usize..][..buffers.len()].iter_mut().enumerate() {
        // SAFETY: valid usage makes the buffer alive. Only its address is kept.
        let buffer = unsafe { Buffer::optional(buffers[index]) };
        *binding = bound_range(buffer, offsets[index], sizes.get(index).copied().unwrap_or(vk::WHOLE_SIZE));
    }
}

pub(crate) unsafe fn vk_cmd_begin_transform_feedback_ext(
    cb: &mut Recorder,
    first: u32,
    counter_buffers: &[vk::Buffer],
    counter_offsets: &[vk::DeviceSize],
) {
    // SAFETY: valid usage makes each counter buffer null or alive.
    let counters = unsafe { counters(first, counter_buffers, counter_offsets) };
    let bindings = cb.recording.feedback_buffers;
    cb.record(move |executor| {
        let buffers = std::array::from_fn(|index| {
            let (address, size) = bindings[index];
            // SAFETY: valid usage puts a word there.
            let offset = counters[index].map_or(0, |counter| unsafe { counter.read::<u32>(0) });
            FeedbackBuffer {
                address: swrast_state::sparse::writable(address as u64) as usize,
                size,
                offset: offset.into(),
            }
        });
        executor.begin_feedback(buffers);
        Ok(())
    });
}

pub(crate) unsafe fn vk_cmd_end_transform_feedback_ext(
    cb: &mut Recorder,
    first: u32,
    counter_buffers: &[vk::Buffer],
    counter_offsets: &[vk::DeviceSize],
) {
    // SAFETY: valid usage makes each counter buffer null or alive.
    let counters = unsafe { counters(first, counter_buffers, counter_offsets) };
    cb.record(move |executor| {
        let offsets = executor.end_feedback();
        for (counter, offset) in counters.into_iter().zip(offsets.into_iter().flatten()) {
            if let Some(counter) = counter {
                // SAFETY: valid usage leaves room for a word there.
                unsafe { counter.write(offset as u32) };
            }
        }
        Ok(())
    });
}
