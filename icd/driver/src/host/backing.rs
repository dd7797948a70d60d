//! Lets blocks of an allocation appear at the addresses of sparse buffers too.
//!
//! Only a file's pages can be at two addresses. Private ones are faster, since the kernel makes them sooner and as huge
//! pages, but they cannot move into a file later: nothing stops the program from writing to them meanwhile. So memory
//! that may ever be bound to such a buffer lies in a file from the start.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use swrast_platform::memory::Pages;
use swrast_platform::remap::{self, Contents};
use swrast_platform::{Mutex, PerProcess, external, grow_file};

/// An allocation's part of the file that all of a process share, so that they need one descriptor between them.
pub(crate) struct Backing {
    file: Arc<File>,
    bytes: Range<u64>,
    /// The process that the file belongs to.
    process: u32,
}

impl Backing {
    /// Room for `size` zeros, a multiple of the page size. It fails only at the process's limits on files.
    pub fn new(size: u64) -> io::Result<Self> {
        type FileAndLength = (Arc<File>, u64);
        static FILE: PerProcess<Mutex<Option<FileAndLength>>> = PerProcess::new();
        let mut shared = FILE.get().lock();
        let (file, length) = match &mut *shared {
            Some(opened) => opened,
            None => shared.insert((Arc::new(external::shared_file("swrast-sparse", 0)?), 0)),
        };
        let bytes = *length..*length + size;
        grow_file(|| file.set_len(bytes.end))?;
        *length = bytes.end;
        Ok(Self { file: file.clone(), bytes, process: std::process::id() })
    }

    /// Makes the start of some pages lead here.
    ///
    /// # Safety
    /// The pages are a new mapping of the driver's own, and at least as long as this.
    pub unsafe fn put_behind(&self, pages: &Pages) -> io::Result<()> {
        let length = (self.bytes.end - self.bytes.start) as usize;
        // SAFETY: nothing refers to new pages, and the file has these bytes.
        unsafe { remap::replace(pages.address().addr(), length, Contents::File(&self.file, self.bytes.start)) }
    }

    /// The file, and the offset in it of the first byte.
    pub fn place(&self) -> (&File, u64) {
        (&self.file, self.bytes.start)
    }
}

impl Drop for Backing {
    fn drop(&mut self) {
        // A forked child that cleans up after its parent must not take the parent's memory.
        if self.process == std::process::id() {
            // A failure only keeps the memory until the process ends.
            let _ = remap::release(&self.file, self.bytes.start, self.bytes.end - self.bytes.start);
        }
    }
}
