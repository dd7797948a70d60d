//! The kernel's pages.

use std::io;

/// The size of a page. It is 4 KiB on x86-64, and 4, 16 or 64 KiB on ARM64, as the kernel has it.
pub fn page_size() -> usize {
    // SAFETY: the call takes no pointer.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Zeroed pages at an address of the caller's choice.
pub struct PlacedMapping {
    start: *mut libc::c_void,
    length: usize,
}

impl PlacedMapping {
    /// Maps `length` bytes at `wanted`, or elsewhere if that range is taken or out of reach.
    pub fn new(wanted: usize, length: usize) -> io::Result<Self> {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: without `MAP_FIXED` the address is a hint, and no mapping is replaced.
        let start = unsafe { libc::mmap(std::ptr::without_provenance_mut(wanted), length, access, kind, -1, 0) };
        if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(Self { start, length }) }
    }

    /// The first byte.
    pub fn address(&self) -> *mut u8 {
        self.start.cast()
    }
}

impl Drop for PlacedMapping {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made.
        unsafe { libc::munmap(self.start, self.length) };
    }
}

/// The bytes of the host's physical memory.
pub fn total() -> u64 {
    // SAFETY: the call takes no pointer.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    pages as u64 * page_size() as u64
}

/// Whether an error from mapping memory or starting a thread means that memory has run out.
pub fn is_exhaustion(error: &io::Error) -> bool {
    // A thread that gets no stack is refused with `EAGAIN`.
    error.kind() == io::ErrorKind::OutOfMemory || error.raw_os_error() == Some(libc::EAGAIN)
}

/// How many of the `size` bytes at `address`, which starts a page, are not in physical memory.
pub fn untouched_bytes(address: usize, size: usize) -> usize {
    /// The pages that one call asks about.
    const BATCH: usize = 4096;
    let (page, mut states) = (page_size(), [0; BATCH]);
    let untouched_pages = (0..size).step_by(BATCH * page).map(|offset| {
        let length = (BATCH * page).min(size - offset);
        let states = &mut states[..length.div_ceil(page)];
        // SAFETY: the call only looks the range up, and writes one byte for each of its pages.
        let known = unsafe { libc::mincore((address + offset) as *mut libc::c_void, length, states.as_mut_ptr()) } == 0;
        // The lowest bit says that a page is resident.
        states.iter().filter(|&state| known && state & 1 == 0).count()
    });
    (untouched_pages.sum::<usize>() * page).min(size)
}
