//! Binds memory to sparse resources, in order with a queue's other work.

use std::sync::Arc;

use super::Queue;
use super::submission::{Size, Submission, Work};
use super::submit::points;
use crate::abi::*;
use crate::host::ensure_room;
use crate::object::buffer::Buffer;
use crate::object::image::Image;
use crate::object::memory::DeviceMemory;
use crate::object::sparse::{Binding, Sparse};
use crate::object::sync::{Fence, Semaphore};

fn require(sparse: &Option<Arc<Sparse>>) -> Result<&Arc<Sparse>> {
    sparse.as_ref().ok_or_else(|| Error::new(vk::Result::ERROR_UNKNOWN, "a sparse binding names an ordinary resource"))
}

/// The changes that a batch asks for.
///
/// # Safety
/// `info` is valid.
unsafe fn bindings(info: &vk::BindSparseInfo) -> Result<Vec<Binding>> {
    let mut bindings = Vec::new();
    let make_room = |bindings: &mut Vec<Binding>, count: usize| -> Result<()> {
        if bindings.capacity() - bindings.len() < count {
            ensure_room(2 * (bindings.len() + count) * size_of::<Binding>())?;
        }
        Ok(bindings.try_reserve(count)?)
    };
    // SAFETY: in a valid info each array has its count, each resource is alive, and each memory is null or alive.
    unsafe {
        let buffers = slice(info.p_buffer_binds, info.buffer_bind_count).iter();
        let buffers = buffers.map(|it| (&Buffer::get(it.buffer).sparse, slice(it.p_binds, it.bind_count)));
        let images = slice(info.p_image_opaque_binds, info.image_opaque_bind_count).iter();
        let images = images.map(|it| (&Image::get(it.image).sparse, slice(it.p_binds, it.bind_count)));
        for (target, binds) in buffers.chain(images) {
            make_room(&mut bindings, binds.len())?;
            for bind in binds {
                let source = DeviceMemory::share_optional(bind.memory).map(|memory| (memory, bind.memory_offset));
                bindings.push(Binding::new(require(target)?, bind.resource_offset, bind.size, source)?);
            }
        }
        for regions in slice(info.p_image_binds, info.image_bind_count) {
            let image = Image::get(regions.image);
            for bind in slice(regions.p_binds, regions.bind_count) {
                let (rows, mut offset) = (image.sparse_rows(bind)?, bind.memory_offset);
                make_room(&mut bindings, rows.len())?;
                for row in rows {
                    let source = DeviceMemory::share_optional(bind.memory).map(|memory| (memory, offset));
                    bindings.push(Binding::new(require(&image.sparse)?, row.start, row.end - row.start, source)?);
                    offset = offset.saturating_add(row.end - row.start);
                }
            }
        }
    }
    ensure_room(bindings.iter().map(Binding::bytes).sum())?;
    Ok(bindings)
}

pub(crate) unsafe fn vk_queue_bind_sparse(
    queue: &Queue,
    infos: &[vk::BindSparseInfo],
    fence: Option<&Fence>,
) -> Result<()> {
    // All that can fail comes before the first change to a semaphore.
    // SAFETY: valid usage makes each info valid.
    let work = infos.iter().map(|info| unsafe { bindings(info) }).collect::<Result<Vec<_>>>()?;
    // SAFETY: valid usage makes the chains, the arrays and the semaphores valid.
    let batch = |(info, bindings): (&vk::BindSparseInfo, _)| unsafe {
        let values = find::<vk::TimelineSemaphoreSubmitInfo>(info.p_next).copied().unwrap_or_default();
        Submission {
            waits: points(
                slice(info.p_wait_semaphores, info.wait_semaphore_count),
                slice(values.p_wait_semaphore_values, values.wait_semaphore_value_count),
                Semaphore::wait_point,
            ),
            work: Work::Bind(bindings),
            signals: points(
                slice(info.p_signal_semaphores, info.signal_semaphore_count),
                slice(values.p_signal_semaphore_values, values.signal_semaphore_value_count),
                Semaphore::signal_point,
            ),
        }
    };
    let counts = infos.iter().map(|it| [it.wait_semaphore_count, 0, it.signal_semaphore_count]);
    queue.submit(Size::of(counts), infos.iter().zip(work).map(batch), fence)
}
