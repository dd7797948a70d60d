//! The kernel's pages, and its accounts of them.
//!
//! Windows charges for a page when it is allocated, though it gives physical memory only at the first touch. So an
//! allocation can fail, but a later write cannot.

use std::ffi::c_void;
use std::io;

use windows_sys::Win32::Foundation::{ERROR_COMMITMENT_LIMIT, ERROR_NO_SYSTEM_RESOURCES, ERROR_NOT_ENOUGH_QUOTA};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_READWRITE, VirtualAlloc, VirtualFree,
};
use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

pub use super::job::limits;

/// The bytes that a process can address.
const ADDRESS_SPACE: usize = 1 << 47;

/// The size of a page, which is the same on every CPU that Windows runs on.
pub fn page_size() -> usize {
    4 << 10
}

/// Large pages need a privilege that programs rarely have, so no mapping is large enough for them.
pub fn huge_page_size() -> usize {
    usize::MAX
}

/// Is never reached, by [`huge_page_size`].
pub fn prefer_huge_pages(_mapping: &memmap2::MmapRaw, _offset: usize, _length: usize) {}

/// Zeroed pages at an address of the caller's choice.
pub struct PlacedMapping(*mut c_void);

impl PlacedMapping {
    /// Maps `length` bytes at `wanted`, or elsewhere if that is zero, or the range is taken or out of reach.
    pub fn new(wanted: usize, length: usize) -> io::Result<Self> {
        // The system would call such a size an invalid argument.
        if length >= ADDRESS_SPACE {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        let allocate = |address| {
            let address = std::ptr::without_provenance(address);
            // SAFETY: with `MEM_RESERVE` the call fails for a range that is in use, so no mapping is replaced.
            let start = unsafe { VirtualAlloc(address, length, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) };
            if start.is_null() { Err(io::Error::last_os_error()) } else { Ok(Self(start)) }
        };
        allocate(wanted).or_else(|error| if wanted == 0 { Err(error) } else { allocate(0) })
    }

    /// The first byte.
    pub fn address(&self) -> *mut u8 {
        self.0.cast()
    }
}

impl Drop for PlacedMapping {
    fn drop(&mut self) {
        // SAFETY: this is the allocation that `new` made.
        unsafe { VirtualFree(self.0, 0, MEM_RELEASE) };
    }
}

fn status() -> MEMORYSTATUSEX {
    let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: the call writes only to the local, whose size it has been told.
    unsafe { GlobalMemoryStatusEx(&mut status) };
    status
}

/// The bytes of the host's physical memory.
pub fn total() -> u64 {
    status().ullTotalPhys
}

/// The bytes that could be allocated, and written without swapping.
pub fn available() -> Option<u64> {
    // The second is what is left below the limit on commitment, whatever its name says.
    let MEMORYSTATUSEX { ullAvailPhys: physical, ullAvailPageFile: uncommitted, .. } = status();
    Some(physical.min(uncommitted))
}

/// Whether an error from mapping memory or starting a thread means that memory has run out.
pub fn is_exhaustion(error: &io::Error) -> bool {
    let others = [ERROR_COMMITMENT_LIMIT, ERROR_NO_SYSTEM_RESOURCES, ERROR_NOT_ENOUGH_QUOTA];
    error.kind() == io::ErrorKind::OutOfMemory
        || error.raw_os_error().is_some_and(|code| others.contains(&(code as u32)))
}

/// How many bytes of a mapping the limits have yet to count, which is none.
pub fn untouched_bytes(_address: usize, _size: usize) -> usize {
    0
}
