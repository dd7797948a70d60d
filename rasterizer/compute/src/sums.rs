//! A thread's own sums for the buffers that a shader only adds to.

use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use swrast_settings::Optimization;
use swrast_stages::compute::ComputeInfo;
use swrast_state::compute::MAX_SUMMED_BUFFERS;
use swrast_state::descriptor::{BufferDescriptor, ImageDescriptor, Resources};
use swrast_state::image::ViewRecord;
use swrast_state::layout::MemoryPath;

/// The most memory that the threads together spend on the sums of one buffer.
const MAX_BYTES: u64 = 16 << 20;
/// The bytes of sums that can be looked through in the time that one locked addition takes.
const BYTES_PER_INVOCATION: u64 = 16;

/// The buffers of a dispatch for which sums are kept, in the order of [`ComputeInfo::summed_buffers`].
pub(crate) struct Summed([Option<BufferDescriptor>; MAX_SUMMED_BUFFERS]);

impl Summed {
    /// Chooses the buffers that are small beside each thread's share of the invocations, and that no other descriptor shows.
    ///
    /// # Safety
    /// The descriptors that the shader uses are valid in `resources`, and their buffers outlive the result.
    pub(crate) unsafe fn choose(
        info: &ComputeInfo,
        resources: &Resources,
        invocations: u64,
        threads: NonZero<u64>,
    ) -> Self {
        let limit = invocations.saturating_mul(BYTES_PER_INVOCATION).min(MAX_BYTES) / threads;
        Self(std::array::from_fn(|index| {
            let place = info.summed_buffers.get(index)?;
            // SAFETY: the caller vouches for the descriptor.
            let buffer = unsafe { (place.address(resources)? as *const BufferDescriptor).read() };
            let own = buffer.address..buffer.address + u64::from(buffer.size);
            let mut others = info.memory_paths.iter().filter(|&&path| path != MemoryPath::Buffer(*place));
            // SAFETY: the shader uses each of these descriptors.
            let overlaps =
                |&path| unsafe { reach(path, resources) }.is_some_and(|it| it.start < own.end && own.start < it.end);
            let suits = u64::from(buffer.size) <= limit && buffer.address.is_multiple_of(4) && !others.any(overlaps);
            suits.then_some(buffer).inspect(|_| Optimization::Summing.note())
        }))
    }
}

/// Addresses that include all that a shader can reach through a descriptor.
///
/// # Safety
/// The descriptor's set, if it is bound, is alive, and so is the view that a [`MemoryPath::View`] names.
pub(crate) unsafe fn reach(path: MemoryPath, resources: &Resources) -> Option<Range<u64>> {
    match path {
        MemoryPath::Buffer(place) => {
            // SAFETY: the set is alive, and the place is within it.
            let buffer = unsafe { (place.address(resources)? as *const BufferDescriptor).read() };
            Some(buffer.addresses())
        }
        MemoryPath::View(place) => {
            // SAFETY: as above, and the view is alive.
            let view = unsafe {
                let descriptor = (place.address(resources)? as *const ImageDescriptor).read();
                (descriptor.view as *const ViewRecord).as_ref()?
            };
            view.addresses()
        }
    }
}

/// Between dispatches, all sums are zero.
#[derive(Default)]
pub(crate) struct Sums([Vec<u32>; MAX_SUMMED_BUFFERS]);

impl Sums {
    /// The table that the routine takes: the address of each buffer's sums, or 0 where it has none.
    pub(crate) fn begin(&mut self, summed: &Summed) -> [u64; MAX_SUMMED_BUFFERS] {
        std::array::from_fn(|index| {
            let Some(buffer) = summed.0[index] else { return 0 };
            self.0[index].resize(buffer.size.div_ceil(4) as usize, 0);
            self.0[index].as_mut_ptr() as u64
        })
    }

    /// Adds the sums to their buffers.
    pub(crate) fn finish(&mut self, summed: &Summed) {
        for (sums, buffer) in self.0.iter_mut().zip(summed.0) {
            let Some(buffer) = buffer else { continue };
            let words = sums.iter_mut().take(buffer.size as usize / 4).enumerate();
            for (index, sum) in words.filter(|(_, sum)| **sum != 0) {
                // SAFETY: the buffer outlives `summed`, the word is aligned and within it, and others change it only
                // atomically.
                let word = unsafe {
                    AtomicU32::from_ptr((swrast_state::sparse::writable(buffer.address) as *mut u32).add(index))
                };
                // Relaxed: nothing reads the sum until the dispatch's loop has ended, which publishes it.
                word.fetch_add(*sum, Ordering::Relaxed);
            }
            sums.clear();
        }
    }
}
