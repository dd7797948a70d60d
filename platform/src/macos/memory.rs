//! The kernel's accounts of its pages.

use std::mem::MaybeUninit;

use memmap2::MmapRaw;

use crate::limits::Limits;
pub use crate::unix::memory::{PlacedMapping, is_exhaustion, page_size, total, untouched_bytes};

unsafe extern "C" {
    safe fn mach_host_self() -> libc::mach_port_t;
}

/// No mapping is large enough for huge pages, as macOS does not give them to ordinary memory.
pub fn huge_page_size() -> usize {
    usize::MAX
}

/// Is never reached, by [`huge_page_size`].
pub fn prefer_huge_pages(_: &MmapRaw, _offset: usize, _length: usize) {}

/// macOS has no containers, and so no limits of theirs.
pub fn limits() -> Option<Limits> {
    None
}

/// The bytes that could be written without compressing or swapping. `None` if the system does not say.
pub fn available() -> Option<u64> {
    let (mut counts, mut words) = (MaybeUninit::<libc::vm_statistics64>::zeroed(), libc::HOST_VM_INFO64_COUNT);
    // SAFETY: the call writes at most `words` words, which is the record's size. All zeros is a valid record too.
    let (status, counts) = unsafe {
        let status =
            libc::host_statistics64(mach_host_self(), libc::HOST_VM_INFO64, counts.as_mut_ptr().cast(), &mut words);
        (status, counts.assume_init())
    };
    // The kernel hands out free pages, and takes back those of files and those that programs have marked purgeable.
    let pages = [counts.free_count, counts.external_page_count, counts.purgeable_count];
    (status == libc::KERN_SUCCESS).then(|| pages.into_iter().map(u64::from).sum::<u64>() * page_size() as u64)
}
