//! Changes which memory lies behind an address. Each change is atomic for the other threads.
//!
//! All addresses, lengths and offsets are multiples of the page size.

use std::ffi::c_int;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use rustix::fs::{FallocateFlags, fallocate};

const UNCOUNTED: c_int = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
const ANY_ACCESS: c_int = libc::PROT_READ | libc::PROT_WRITE;

/// What a range of addresses leads to.
#[derive(Clone, Copy)]
pub enum Contents<'a> {
    /// Nothing: any access faults.
    Nothing,
    /// New zeros, which cost memory only where they are written.
    Zeros,
    /// A file, from this offset on.
    File(&'a File, u64),
}

/// Takes `length` addresses that lead to nothing, for good: at `wanted`, or elsewhere if that is taken or out of reach.
pub fn reserve(wanted: usize, length: usize) -> io::Result<usize> {
    // SAFETY: without `MAP_FIXED` the address is a hint, and no mapping is replaced.
    let start =
        unsafe { libc::mmap(std::ptr::without_provenance_mut(wanted), length, libc::PROT_NONE, UNCOUNTED, -1, 0) };
    if start == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(start as usize) }
}

/// The same at `wanted`, or nowhere.
pub fn reserve_at(wanted: usize, length: usize) -> io::Result<()> {
    let start = reserve(wanted, length)?;
    if start == wanted {
        return Ok(());
    }
    // SAFETY: the range has just been reserved, and nobody knows of it.
    unsafe { libc::munmap(start as *mut _, length) };
    Err(io::Error::other("its addresses are not free"))
}

/// Makes a range lead to other contents.
///
/// # Safety
/// The caller has mapped or reserved the range, and no reference points into it. A file is long enough.
pub unsafe fn replace(address: usize, length: usize, contents: Contents) -> io::Result<()> {
    let (access, kind, file, offset) = match contents {
        Contents::Nothing => (libc::PROT_NONE, UNCOUNTED, -1, 0),
        Contents::Zeros => (ANY_ACCESS, UNCOUNTED, -1, 0),
        Contents::File(file, offset) => (ANY_ACCESS, libc::MAP_SHARED, file.as_raw_fd(), offset as libc::off_t),
    };
    // SAFETY: the range is the caller's to replace.
    if unsafe { libc::mmap(address as *mut _, length, access, kind | libc::MAP_FIXED, file, offset) }
        != libc::MAP_FAILED
    {
        return Ok(());
    }
    let error = io::Error::last_os_error();
    let hint = if error.kind() == io::ErrorKind::OutOfMemory { "; vm.max_map_count may be too low" } else { "" };
    Err(io::Error::new(error.kind(), format!("{error}{hint}")))
}

/// Gives the memory behind a part of a file back to the system.
pub fn release(file: &File, offset: u64, length: u64) -> io::Result<()> {
    Ok(fallocate(file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, offset, length)?)
}

/// Moves the bytes of an aligned range of a shared mapping into huge pages, which the kernel does not give a file in
/// memory of its own accord. Other threads may go on using them.
pub fn join_into_huge_pages(address: usize, length: usize) {
    const MADV_COLLAPSE: c_int = 25;
    // SAFETY: it changes no byte and no address. Kernels before 6.1 refuse, and small pages hold the same bytes.
    unsafe { libc::madvise(address as *mut _, length, MADV_COLLAPSE) };
}
