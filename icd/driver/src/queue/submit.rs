//! Turns submit infos into submissions.

use super::Queue;
use super::submission::{Batch, Points, Size, Submission, Work};
use crate::abi::*;
use crate::host::Point;
use crate::object::sync::{Fence, Semaphore};

impl Queue {
    /// Runs `job` in the queue's order, once `wait_semaphores` are signalled, and then signals `signals`.
    ///
    /// # Safety
    /// The semaphores are alive.
    pub unsafe fn present(
        &self,
        wait_semaphores: &[vk::Semaphore],
        job: Box<dyn FnOnce() + Send>,
        signals: Vec<Point>,
    ) -> Result<()> {
        let size = Size { submissions: 1, items: wait_semaphores.len() + signals.len() };
        let submission = || Submission {
            // SAFETY: the semaphores are alive, and `push` runs this closure before it returns.
            waits: unsafe { points(wait_semaphores, &[], Semaphore::wait_point) },
            work: Work::Present(job),
            signals: signals.into(),
        };
        self.push(size, std::iter::once_with(submission), None)?;
        self.hurry();
        Ok(())
    }

    pub(super) fn submit(
        &self,
        size: Size,
        batches: impl Iterator<Item = Submission>,
        fence: Option<&Fence>,
    ) -> Result<()> {
        // Without a batch, the fence still waits for all earlier work.
        let empty =
            || Submission { waits: Points::new(), work: Work::Execute(Batch::default()), signals: Points::new() };
        let batches = batches.chain((size.submissions == 0).then(empty));
        self.push(Size { submissions: size.submissions.max(1), ..size }, batches, fence.map(Fence::point))
    }
}

/// # Safety
/// The semaphores are alive.
pub(super) unsafe fn points(
    semaphores: &[vk::Semaphore],
    values: &[u64],
    point: fn(&Semaphore, u64) -> Point,
) -> Points {
    // Binary semaphores need no values.
    let values = values.iter().copied().chain(std::iter::repeat(0));
    // SAFETY: each semaphore is alive now, and a point does not refer to it.
    semaphores
        .iter()
        .zip(values)
        .map(|(&semaphore, value)| point(unsafe { Semaphore::get(semaphore) }, value))
        .collect()
}

pub(crate) unsafe fn vk_queue_submit(queue: &Queue, submits: &[vk::SubmitInfo], fence: Option<&Fence>) -> Result<()> {
    // SAFETY: valid usage makes the chains, the arrays and the semaphores valid, and the command buffers executable. It
    // forbids changing a pending command buffer, or destroying what it refers to.
    let batch = |info: &vk::SubmitInfo| unsafe {
        let values = find::<vk::TimelineSemaphoreSubmitInfo>(info.p_next).copied().unwrap_or_default();
        let buffers = slice(info.p_command_buffers, info.command_buffer_count);
        Submission {
            waits: points(
                slice(info.p_wait_semaphores, info.wait_semaphore_count),
                slice(values.p_wait_semaphore_values, values.wait_semaphore_value_count),
                Semaphore::wait_point,
            ),
            work: Work::Execute(Batch::new(buffers.iter().copied())),
            signals: points(
                slice(info.p_signal_semaphores, info.signal_semaphore_count),
                slice(values.p_signal_semaphore_values, values.signal_semaphore_value_count),
                Semaphore::signal_point,
            ),
        }
    };
    let counts = submits.iter().map(|it| [it.wait_semaphore_count, it.command_buffer_count, it.signal_semaphore_count]);
    queue.submit(Size::of(counts), submits.iter().map(batch), fence)
}

pub(crate) unsafe fn vk_queue_submit2(queue: &Queue, submits: &[vk::SubmitInfo2], fence: Option<&Fence>) -> Result<()> {
    // SAFETY: valid usage makes the arrays and the semaphores valid, and the command buffers executable. It forbids
    // changing a pending command buffer, or destroying what it refers to.
    let batch = |info: &vk::SubmitInfo2| unsafe {
        let waits = slice(info.p_wait_semaphore_infos, info.wait_semaphore_info_count);
        let buffers = slice(info.p_command_buffer_infos, info.command_buffer_info_count);
        let signals = slice(info.p_signal_semaphore_infos, info.signal_semaphore_info_count);
        Submission {
            waits: waits.iter().map(|wait| Semaphore::get(wait.semaphore).wait_point(wait.value)).collect(),
            work: Work::Execute(Batch::new(buffers.iter().map(|buffer| buffer.command_buffer))),
            signals: signals.iter().map(|signal| Semaphore::get(signal.semaphore).signal_point(signal.value)).collect(),
        }
    };
    let counts = submits
        .iter()
        .map(|it| [it.wait_semaphore_info_count, it.command_buffer_info_count, it.signal_semaphore_info_count]);
    queue.submit(Size::of(counts), submits.iter().map(batch), fence)
}
