//! Decoded copies of compressed images, within one budget for the process.
//!
//! A copy only makes sampling faster. Without one, samplers decode the blocks that they need and get the same bits.

use std::sync::atomic::{AtomicU64, Ordering};

use swrast_image::{DecodedCopy, ImageLayout, PlaneLayout};
use swrast_platform::memory::Pages;

use crate::abi::*;
use crate::host::heap::Reservation;

/// The most bytes in all decoded copies together.
const BUDGET: u64 = 128 << 20;

/// The bytes in those that exist. Relaxed: it is a sum, and publishes nothing.
static USAGE: AtomicU64 = AtomicU64::new(0);

/// Whether samplers may read the image, and only copy commands that name it can change its blocks. Those commands
/// keep a decoded copy up to date, which a block view, an alias, the host or another process would not.
pub(super) fn suits(info: &vk::ImageCreateInfo, external: Option<&vk::ExternalMemoryImageCreateInfo>) -> bool {
    let other_writers = vk::ImageCreateFlags::BLOCK_TEXEL_VIEW_COMPATIBLE | vk::ImageCreateFlags::ALIAS;
    info.usage.contains(vk::ImageUsageFlags::SAMPLED)
        && info.tiling == vk::ImageTiling::OPTIMAL
        && info.initial_layout != vk::ImageLayout::PREINITIALIZED
        && !info.flags.intersects(other_writers)
        && external.is_none_or(|external| external.handle_types.is_empty())
}

/// A part of the budget.
struct Share(u64);

impl Share {
    fn new(bytes: u64) -> Option<Self> {
        let add = |usage: u64| Some(usage + bytes).filter(|&usage| usage <= BUDGET);
        USAGE.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).ok().map(|_| Self(bytes))
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        USAGE.fetch_sub(self.0, Ordering::Relaxed);
    }
}

/// The memory of one decoded copy.
pub(super) struct Decoded {
    layout: PlaneLayout,
    _reservation: Reservation,
    pages: Pages,
    _share: Share,
}

impl Decoded {
    /// `None` if the image is not compressed, or the budget or the heap has no room.
    pub fn new(image: &ImageLayout) -> Option<Self> {
        let layout = image.decoded()?;
        let share = Share::new(layout.size)?;
        let (reservation, pages) = Reservation::new(layout.size, || Pages::private(layout.size as usize)).ok()?;
        Some(Self { layout, _reservation: reservation, pages, _share: share })
    }

    pub fn copy(&self) -> DecodedCopy<'_> {
        DecodedCopy { layout: &self.layout, address: self.pages.address() }
    }
}
