//! Knows which device addresses lie in buffers.

use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

use swrast_platform::PerProcess;

use crate::{Row, enabled, lanes};

/// The end of each buffer whose address was taken, by its start and the address of its object.
static BUFFERS: PerProcess<RwLock<BTreeMap<(u64, usize), u64>>> = PerProcess::new();

/// Makes a range of device addresses valid, until its `owner` is forgotten.
pub fn add_buffer(owner: usize, start: u64, size: u64) {
    if enabled().bounds {
        BUFFERS.get().write().unwrap_or_else(PoisonError::into_inner).insert((start, owner), start + size);
    }
}

/// Undoes [`add_buffer`].
pub fn forget_buffer(owner: usize, start: u64) {
    if enabled().bounds {
        BUFFERS.get().write().unwrap_or_else(PoisonError::into_inner).remove(&(start, owner));
    }
}

swrast_platform::helper!(
    /// See [`CheckHelper::FindBuffer`](swrast_state::checks::CheckHelper::FindBuffer).
    pub(crate) unsafe fn find_buffer(block: *mut Row, mask: u32, size: u64, _: u64, _: u64, _: u64) {
        // SAFETY: the routine passes two rows.
        let [low, high] = unsafe { &mut *block.cast::<[Row; 2]>() };
        let buffers = BUFFERS.get().read().unwrap_or_else(PoisonError::into_inner);
        for lane in lanes(mask) {
            let start = u64::from(high[lane]) << 32 | u64::from(low[lane]);
            // Buffers may overlap, so the nearest start is not the only candidate.
            let found = buffers.range(..=(start, usize::MAX)).rev().any(|(_, &end)| start.saturating_add(size) <= end);
            low[lane] = found.into();
        }
    }
);
