//! Memory that a display server can map too.

use std::fs::File;
use std::io;

use memmap2::MmapMut;
use swrast_platform::external::shared_file;

/// An anonymous file of `size` bytes and its mapping.
pub(crate) fn allocate(size: usize) -> io::Result<(File, MmapMut)> {
    let file = shared_file("swrast-frame", size)?;
    // SAFETY: nobody can shrink the file. Only the display server gets it, and the protocols let it only read.
    let mapping = unsafe { MmapMut::map_mut(&file) }?;
    Ok((file, mapping))
}
