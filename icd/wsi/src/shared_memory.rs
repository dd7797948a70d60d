//! Memory that a display server can map too.

use std::fs::File;
use std::io;

use memmap2::MmapMut;
use rustix::fs::{MemfdFlags, memfd_create};

/// An anonymous file of `size` bytes and its mapping.
pub(crate) fn allocate(size: usize) -> io::Result<(File, MmapMut)> {
    let file = File::from(memfd_create("swrast-frame", MemfdFlags::CLOEXEC)?);
    swrast_platform::grow_file(|| file.set_len(size as u64))?;
    // SAFETY: only the display server gets the file, and it neither writes nor shrinks it.
    let mapping = unsafe { MmapMut::map_mut(&file) }?;
    Ok((file, mapping))
}
