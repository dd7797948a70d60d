//! The kernel's pages, and its accounts of them.

use memmap2::{Advice, MmapRaw};

pub use super::cgroup::limits;
pub use crate::unix::memory::{PlacedMapping, is_exhaustion, page_size, total, untouched_bytes};

/// The size of a transparent huge page: all that one page of eight-byte table entries maps.
pub fn huge_page_size() -> usize {
    page_size() / size_of::<u64>() * page_size()
}

/// Asks for huge pages in a part of a mapping that is aligned to them.
pub fn prefer_huge_pages(mapping: &MmapRaw, offset: usize, length: usize) {
    // A kernel without huge pages refuses, and small ones hold the same bytes.
    let _ = mapping.advise_range(Advice::HugePage, offset, length);
}

/// The bytes that the system thinks could be written without swapping. `None` if it does not say.
pub fn available() -> Option<u64> {
    let text = std::fs::read_to_string("/proc/meminfo").ok()?;
    let kibibytes = text.lines().find_map(|line| line.strip_prefix("MemAvailable:")?.split_whitespace().next())?;
    Some(kibibytes.parse::<u64>().ok()? << 10)
}
