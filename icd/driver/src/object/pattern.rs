//! Under the check for undefined values, fills what Vulkan leaves undefined with a pattern that is hard to miss.

use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};

use swrast_format::Aspect;
use swrast_image::Surface;
use swrast_settings::finding::Check;

/// Magenta as four bytes in either order of channels, a NaN as a float, and far out of range as an index.
const WORD: u32 = 0xffff_00ff;
const MAGENTA: [f32; 4] = [1.0, 0.0, 1.0, 1.0];
/// Neither end of the range, which is what a missing clear would have given.
const DEPTH: f32 = 0.5;
const STENCIL: u32 = 0xa5;

/// The most that is filled of one allocation, and the largest level of an image that is. Programs reserve far more
/// than they touch, which costs nothing until it is filled.
const MAX_FILL_BYTES: u64 = 256 << 20;
/// The most that is filled of all live allocations together.
const MAX_LIVE_BYTES: u64 = 1 << 30;

/// Relaxed: it is a count, and publishes nothing.
static LIVE_BYTES: AtomicU64 = AtomicU64::new(0);

#[inline]
pub(crate) fn enabled() -> bool {
    swrast_settings::get().is_checking(Check::Undefined)
}

fn note_limit() {
    static NOTED: Once = Once::new();
    let (each, all) = (MAX_FILL_BYTES >> 20, MAX_LIVE_BYTES >> 20);
    NOTED.call_once(|| {
        let reason = format_args!(
            "the pattern fills at most {each} MiB of an allocation or a level, and {all} MiB of all allocations"
        );
        swrast_checks::findings::stopped_checking(Check::Undefined, reason);
    });
}

/// An allocation's part of the budget for filling.
#[derive(Default)]
pub(crate) struct Filled(u64);

impl Filled {
    /// Fills new memory, as far as the limits allow.
    ///
    /// # Safety
    /// `size` bytes at `address`, rounded up to whole words, are valid and not in use.
    pub unsafe fn new(address: *mut u8, size: u64) -> Self {
        if !enabled() {
            return Self(0);
        }
        let granted = |live: u64| size.min(MAX_FILL_BYTES).min(MAX_LIVE_BYTES - live);
        let bytes = granted(LIVE_BYTES.update(Ordering::Relaxed, Ordering::Relaxed, |live| live + granted(live)));
        if bytes < size {
            note_limit();
        }
        // SAFETY: the caller vouches for at least so many bytes.
        unsafe { swrast_transfer::fill_buffer(address, (bytes as usize).next_multiple_of(size_of::<u32>()), WORD) };
        Self(bytes)
    }
}

impl Drop for Filled {
    fn drop(&mut self) {
        if self.0 != 0 {
            LIVE_BYTES.fetch_sub(self.0, Ordering::Relaxed);
        }
    }
}

/// Texels whose contents become undefined.
#[derive(Clone, Copy)]
pub(crate) struct Discard {
    pub surface: Surface,
    pub aspect: Aspect,
}

impl Discard {
    /// # Safety
    /// The surface's memory is alive, and nothing else uses it.
    pub unsafe fn fill(&self) {
        let Self { surface, aspect } = self;
        let [columns, rows] = surface.blocks();
        let row_bytes = columns as usize * surface.format.block_size() as usize;
        if row_bytes as u64 * u64::from(rows) * u64::from(surface.slices * surface.samples) > MAX_FILL_BYTES {
            return note_limit();
        }
        // No colour can be packed into a block of several texels.
        if surface.format.block_extent() != [1, 1] {
            if surface.tiles.is_some() {
                return;
            }
            for (slice, y) in (0..surface.slices).flat_map(|slice| (0..rows).map(move |y| (slice, y))) {
                // SAFETY: the row is part of the surface, which the caller vouches for.
                unsafe { swrast_transfer::fill_buffer(surface.row(y, slice, 0), row_bytes, WORD) };
            }
            return;
        }
        let value = match aspect {
            Aspect::Depth => [DEPTH.to_bits(), 0, 0, 0],
            Aspect::Stencil => [STENCIL, 0, 0, 0],
            _ if surface.format.is_integer() => [WORD; 4],
            _ => MAGENTA.map(f32::to_bits),
        };
        // SAFETY: the caller vouches for the surface.
        unsafe { swrast_transfer::clear(surface, value) };
    }
}
