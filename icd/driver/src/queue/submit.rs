//! Turns submit infos into submissions.

use smallvec::SmallVec;

use super::Queue;
use crate::abi::*;
use crate::command::CommandBuffer;
use crate::sync::{Fence, Point, Semaphore};

/// One batch. Each runs to its end before the next starts, so stage masks add nothing.
pub(super) struct Submission {
    pub waits: Points,
    pub work: Work,
    pub signals: Points,
}

type Points = SmallVec<[Point; 2]>;

pub(super) enum Work {
    Execute(SmallVec<[Shared<CommandBuffer>; 2]>),
    Present(Box<dyn FnOnce() + Send>),
}

// SAFETY: the application leaves a pending command buffer, and all that it refers to, alone.
unsafe impl Send for Work {}

impl Queue {
    /// Runs `job` in the queue's order, once `wait_semaphores` are signalled.
    ///
    /// # Safety
    /// The semaphores are alive.
    pub unsafe fn present(&self, wait_semaphores: &[vk::Semaphore], job: Box<dyn FnOnce() + Send>) -> Result<()> {
        // SAFETY: the caller vouches for the handles.
        let waits = unsafe { points(wait_semaphores, &[], Semaphore::wait_point) };
        self.push([Submission { waits, work: Work::Present(job), signals: Points::new() }])?;
        self.hurry();
        Ok(())
    }

    fn submit(&self, batches: impl Iterator<Item = Submission>, fence: Option<&Fence>) -> Result<()> {
        let mut batches: SmallVec<[Submission; 1]> = batches.collect();
        if batches.is_empty() {
            batches.push(Submission {
                waits: Points::new(),
                work: Work::Execute(SmallVec::new()),
                signals: Points::new(),
            });
        }
        if let Some(last) = batches.last_mut() {
            last.signals.extend(fence.map(Fence::point));
        }
        self.push(batches)
    }
}

/// # Safety
/// The semaphores are alive.
unsafe fn points(semaphores: &[vk::Semaphore], values: &[u64], point: fn(&Semaphore, u64) -> Point) -> Points {
    // Binary semaphores need no values.
    let values = values.iter().copied().chain(std::iter::repeat(0));
    // SAFETY: the caller vouches for the handles.
    semaphores
        .iter()
        .zip(values)
        .map(|(&semaphore, value)| point(unsafe { Semaphore::get(semaphore) }, value))
        .collect()
}

pub(crate) unsafe fn vk_queue_submit(queue: &Queue, submits: &[vk::SubmitInfo], fence: Option<&Fence>) -> Result<()> {
    // SAFETY: valid usage covers the chains, the arrays and the handles.
    let batch = |info: &vk::SubmitInfo| unsafe {
        let values = find::<vk::TimelineSemaphoreSubmitInfo>(info.p_next).copied().unwrap_or_default();
        let buffers = slice(info.p_command_buffers, info.command_buffer_count);
        Submission {
            waits: points(
                slice(info.p_wait_semaphores, info.wait_semaphore_count),
                slice(values.p_wait_semaphore_values, values.wait_semaphore_value_count),
                Semaphore::wait_point,
            ),
            work: Work::Execute(buffers.iter().map(|&buffer| CommandBuffer::share(buffer)).collect()),
            signals: points(
                slice(info.p_signal_semaphores, info.signal_semaphore_count),
                slice(values.p_signal_semaphore_values, values.signal_semaphore_value_count),
                Semaphore::signal_point,
            ),
        }
    };
    queue.submit(submits.iter().map(batch), fence)
}

pub(crate) unsafe fn vk_queue_submit2(queue: &Queue, submits: &[vk::SubmitInfo2], fence: Option<&Fence>) -> Result<()> {
    // SAFETY: valid usage covers the arrays and the handles.
    let batch = |info: &vk::SubmitInfo2| unsafe {
        let waits = slice(info.p_wait_semaphore_infos, info.wait_semaphore_info_count);
        let buffers = slice(info.p_command_buffer_infos, info.command_buffer_info_count);
        let signals = slice(info.p_signal_semaphore_infos, info.signal_semaphore_info_count);
        Submission {
            waits: waits.iter().map(|wait| Semaphore::get(wait.semaphore).wait_point(wait.value)).collect(),
            work: Work::Execute(buffers.iter().map(|buffer| CommandBuffer::share(buffer.command_buffer)).collect()),
            signals: signals.iter().map(|signal| Semaphore::get(signal.semaphore).signal_point(signal.value)).collect(),
        }
    };
    queue.submit(submits.iter().map(batch), fence)
}

pub(crate) fn vk_queue_bind_sparse(_: &Queue, _: &[vk::BindSparseInfo], _: vk::Fence) -> Result<()> {
    Err(Error::new(vk::Result::ERROR_UNKNOWN, "the queue does not support sparse binding"))
}
