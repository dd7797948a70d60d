//! Uncompressed views of compressed images, whose texels are the image's blocks.
//!
//! Samplers read a decoded copy, which a write through such a view leaves behind. A barrier need not name the image,
//! and only a shader knows which descriptors it writes. So each view has a flag that its writers set.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use swrast_pool::Mutex;

use super::Image;
use crate::abi::*;

/// The part of a compressed image that one view can write.
pub(crate) struct BlockView {
    image: Shared<Image>,
    level: u32,
    slices: Range<u32>,
    written: AtomicU32,
}

impl BlockView {
    /// For [`swrast_state::image::ViewRecord::write_flag`].
    pub fn write_flag(&self) -> u64 {
        self.written.as_ptr() as u64
    }

    pub fn note_write(&self) {
        self.written.store(1, Ordering::Relaxed);
    }
}

/// The block views of a device.
#[derive(Default)]
pub(crate) struct BlockViews {
    views: Mutex<Vec<Arc<BlockView>>>,
    /// Whether there has ever been one. Until then a barrier takes no lock.
    used: AtomicBool,
}

impl BlockViews {
    pub fn add(&self, image: Shared<Image>, level: u32, slices: Range<u32>) -> Arc<BlockView> {
        let view = Arc::new(BlockView { image, level, slices, written: AtomicU32::new(0) });
        self.views.lock().push(Arc::clone(&view));
        self.used.store(true, Ordering::Relaxed);
        view
    }

    pub fn remove(&self, view: &Arc<BlockView>) {
        self.views.lock().retain(|other| !Arc::ptr_eq(other, view));
    }

    /// Decodes the views that have been written since the last call.
    ///
    /// # Safety
    /// The submission that wrote them is still running, and its earlier commands are complete.
    #[inline]
    pub unsafe fn decode_written(&self) {
        if !self.used.load(Ordering::Relaxed) {
            return;
        }
        for view in self.views.lock().iter().filter(|view| view.written.load(Ordering::Relaxed) != 0) {
            view.written.store(0, Ordering::Relaxed);
            // SAFETY: the submission keeps the image bound, and runs nothing else meanwhile.
            unsafe { swrast_transfer::refresh_decoded(&view.image.bound(), view.level, view.slices.clone()) };
        }
    }
}
