//! Decides which loads of a dispatch need watching: those from memory that it, or one since the last barrier, can write.

use std::ops::Range;

use swrast_state::descriptor::{BufferDescriptor, ImageDescriptor, Resources};
use swrast_state::image::ViewRecord;
use swrast_state::layout::MemoryPath;
use swrast_state::races::{Program, UNLISTED_SOURCES, Watched};

/// With more ranges than this, comparing them would cost more than watching all loads.
const MAX_RANGES: usize = 256;
const EVERYWHERE: Range<u64> = 0..u64::MAX;

/// The memory that dispatches may have written.
#[derive(Default)]
pub(super) struct Written(Vec<Range<u64>>);

impl Written {
    /// Adds what a dispatch can write, and says which of its loads may reach any of it.
    ///
    /// # Safety
    /// The descriptors that the program lists are valid in `resources`.
    pub unsafe fn add(&mut self, program: &Program, resources: &Resources) -> Watched {
        // SAFETY: the caller vouches for the descriptors.
        let reach = |&path: &MemoryPath| unsafe { reach(path, resources) };
        match program.targets.as_ref().filter(|_| self.0.len() < MAX_RANGES) {
            Some(targets) => {
                for range in targets.iter().filter_map(reach) {
                    if !self.0.iter().any(|old| old.start <= range.start && range.end <= old.end) {
                        self.0.push(range);
                    }
                }
            }
            None => self.0 = vec![EVERYWHERE],
        }
        let is_written = |range: Range<u64>| self.0.iter().any(|it| it.start < range.end && range.start < it.end);
        let listed = program.sources.iter().map(|paths| paths.iter().filter_map(reach).any(is_written));
        let unlisted = Watched::from(!self.0.is_empty()) << UNLISTED_SOURCES;
        listed.enumerate().fold(unlisted, |watched, (bit, is_watched)| watched | Watched::from(is_watched) << bit)
    }
}

/// Addresses that include all that a shader can reach through a descriptor.
///
/// # Safety
/// The descriptor's set, if it is bound, is alive, and so is the view that a [`MemoryPath::View`] names.
unsafe fn reach(path: MemoryPath, resources: &Resources) -> Option<Range<u64>> {
    // SAFETY: the set is alive and the place is within it, and the caller vouches for the view.
    unsafe {
        match path {
            MemoryPath::Buffer(place) => {
                Some((place.address(resources)? as *const BufferDescriptor).read().addresses())
            }
            MemoryPath::View(place) => {
                let descriptor = (place.address(resources)? as *const ImageDescriptor).read();
                (crate::lifelines::follow(descriptor.view)? as *const ViewRecord).as_ref()?.addresses()
            }
        }
    }
}
