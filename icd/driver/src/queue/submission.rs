//! What waits in a queue.

use smallvec::SmallVec;

use crate::abi::*;
use crate::device::{Device, QueueState};
use crate::execution;
use crate::host::Point;
use crate::object::sparse::Binding;
use crate::recording::CommandBuffer;

/// One batch. Each runs to its end before the next starts, so stage masks add nothing.
pub(super) struct Submission {
    pub waits: Points,
    pub work: Work,
    pub signals: Points,
}

pub(super) type Points = SmallVec<[Point; 2]>;

pub(super) enum Work {
    Execute(Batch),
    Bind(Vec<Binding>),
    Present(Box<dyn FnOnce() + Send>),
}

/// Command buffers that the application has handed over to be run.
#[derive(Default)]
pub(super) struct Batch(SmallVec<[Shared<CommandBuffer>; 2]>);

impl Batch {
    /// # Safety
    /// The command buffers are executable, and were recorded with valid usage. Until the batch is dropped, they are
    /// not changed, and all that they refer to stays alive and bound.
    pub unsafe fn new(buffers: impl Iterator<Item = vk::CommandBuffer>) -> Self {
        // SAFETY: an executable command buffer is alive.
        Self(buffers.map(|buffer| unsafe { CommandBuffer::share(buffer) }).collect())
    }

    /// Runs the command buffers to their end.
    pub fn execute(self, device: &Device, queue: &QueueState) -> Result<()> {
        // SAFETY: `new` was promised that the commands are valid, and that what they refer to outlives the batch.
        unsafe { execution::execute(device, queue, self.0.iter().map(|buffer| buffer.commands())) }
    }
}

/// How much one command adds to the queue.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub submissions: usize,
    /// Their semaphores, fences and command buffers.
    pub items: usize,
}

impl Size {
    /// From the number of waits, command buffers and signals in each batch.
    pub fn of(batches: impl Iterator<Item = [u32; 3]>) -> Self {
        batches.fold(Self::default(), |size, counts| Self {
            submissions: size.submissions + 1,
            items: size.items + counts.iter().map(|&count| count as usize).sum::<usize>(),
        })
    }

    pub fn bytes(self) -> usize {
        self.submissions * size_of::<Submission>() + self.items * Point::BYTES
    }
}
