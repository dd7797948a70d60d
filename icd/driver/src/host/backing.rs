//! Lets blocks of an allocation appear at the addresses of sparse buffers too.
//!
//! Only a file's pages can be at two addresses. Private ones are faster, since the kernel makes them sooner and as huge
//! pages, but they cannot move into a file later: nothing stops the program from writing to them meanwhile. So memory
//! that may ever be bound to such a buffer lies in a file from the start, and gets its huge pages once it is used.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use swrast_platform::memory::{huge_page_size, untouched_bytes};
use swrast_platform::remap::{self, Contents};
use swrast_platform::{Mutex, PerProcess, external, grow_file};

/// An allocation's part of the file that all of a process share, so that they need one descriptor between them.
pub(crate) struct Backing {
    file: Arc<File>,
    bytes: Range<u64>,
    address: usize,
    /// The process that the file belongs to.
    process: u32,
}

/// The parts of such memory that could be huge pages, but are not yet.
#[derive(Default)]
struct Scattered {
    addresses: BTreeSet<usize>,
    next_look: Option<Instant>,
}

static SCATTERED: PerProcess<Mutex<Scattered>> = PerProcess::new();

/// Makes huge pages of the parts that have been touched. It is quick unless it is time to look again.
pub(crate) fn join_used_pages() {
    /// The time from one look to the next, for each part that is still untouched. A look takes a hundredth of that.
    const PAUSE: Duration = Duration::from_micros(200);
    let Scattered { addresses, next_look } = &mut *SCATTERED.get().lock();
    if addresses.is_empty() || next_look.is_some_and(|time| Instant::now() < time) {
        return;
    }
    let size = huge_page_size();
    for address in addresses.extract_if(.., |&address| untouched_bytes(address, size) < size) {
        remap::join_into_huge_pages(address, size);
    }
    *next_look = Some(Instant::now() + PAUSE * addresses.len() as u32);
}

impl Backing {
    /// Room for `size` zeros, a multiple of the page size, which are to be at `address`. It fails only at the process's
    /// limits on files.
    pub fn new(address: usize, size: u64) -> io::Result<Self> {
        type FileAndLength = (Arc<File>, u64);
        static FILE: PerProcess<Mutex<Option<FileAndLength>>> = PerProcess::new();
        let mut shared = FILE.get().lock();
        let (file, length) = match &mut *shared {
            Some(opened) => opened,
            None => shared.insert((Arc::new(external::shared_file("swrast-sparse", 0)?), 0)),
        };
        // A huge page is aligned both in the file and in the mapping.
        let start = *length + (address as u64).wrapping_sub(*length) % huge_page_size() as u64;
        grow_file(|| file.set_len(start + size))?;
        *length = start + size;
        Ok(Self { file: file.clone(), bytes: start..start + size, address, process: std::process::id() })
    }

    /// Makes its addresses lead here.
    ///
    /// # Safety
    /// They are those of a new mapping of the driver's own, which outlives this.
    pub unsafe fn map(&self) -> io::Result<()> {
        let length = (self.bytes.end - self.bytes.start) as usize;
        // SAFETY: nothing refers to new pages, and the file has these bytes.
        unsafe { remap::replace(self.address, length, Contents::File(&self.file, self.bytes.start)) }?;
        SCATTERED.get().lock().addresses.extend(self.huge_pages());
        Ok(())
    }

    fn huge_pages(&self) -> impl Iterator<Item = usize> {
        let (size, end) = (huge_page_size(), self.address + (self.bytes.end - self.bytes.start) as usize);
        (self.address.div_ceil(size)..end / size).map(move |page| page * size)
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
            let mut scattered = SCATTERED.get().lock();
            self.huge_pages().for_each(|address| _ = scattered.addresses.remove(&address));
            // A failure only keeps the memory until the process ends.
            let _ = remap::release(&self.file, self.bytes.start, self.bytes.end - self.bytes.start);
        }
    }
}
