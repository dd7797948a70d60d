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

/// How much one command adds to the queue.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub submissions: usize,
    /// Their semaphores, fences and command buffers.
    pub items: usize,
}

impl Size {
    /// From the number of waits, command buffers and signals in each batch.
    fn of(batches: impl Iterator<Item = [u32; 3]>) -> Self {
        batches.fold(Self::default(), |size, counts| Self {
            submissions: size.submissions + 1,
            items: size.items + counts.iter().map(|&count| count as usize).sum::<usize>(),
        })
    }

    pub fn bytes(self) -> usize {
        self.submissions * size_of::<Submission>() + self.items * Point::BYTES
    }
}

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
            // SAFETY: the caller vouches for the handles.
            waits: unsafe { points(wait_semaphores, &[], Semaphore::wait_point) },
            work: Work::Present(job),
            signals: signals.into(),
        };
        self.push(size, std::iter::once_with(submission), None)?;
        self.hurry();
        Ok(())
    }

    fn submit(&self, size: Size, batches: impl Iterator<Item = Submission>, fence: Option<&Fence>) -> Result<()> {
        // Without a batch, the fence still waits for all earlier work.
        let empty =
            || Submission { waits: Points::new(), work: Work::Execute(SmallVec::new()), signals: Points::new() };
        let batches = batches.chain((size.submissions == 0).then(empty));
        self.push(Size { submissions: size.submissions.max(1), ..size }, batches, fence.map(Fence::point))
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
    let counts = submits.iter().map(|it| [it.wait_semaphore_count, it.command_buffer_count, it.signal_semaphore_count]);
    queue.submit(Size::of(counts), submits.iter().map(batch), fence)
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
    let counts = submits
        .iter()
        .map(|it| [it.wait_semaphore_info_count, it.command_buffer_info_count, it.signal_semaphore_info_count]);
    queue.submit(Size::of(counts), submits.iter().map(batch), fence)
}

pub(crate) fn vk_queue_bind_sparse(_: &Queue, _: &[vk::BindSparseInfo], _: vk::Fence) -> Result<()> {
    Err(Error::new(vk::Result::ERROR_UNKNOWN, "the queue does not support sparse binding"))
}
