//! Zeroed host memory: from the heap, from the kernel, or shared with other processes.

use std::alloc::Layout;
use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::{MmapOptions, MmapRaw};

use crate::external::{self, RawHandle};
use crate::remap::{self, Contents};
use crate::system::memory::{PlacedMapping, huge_page_size, page_size, prefer_huge_pages};

/// From this size on, memory comes from the kernel, which commits each page when it is first touched.
const MAPPED_SIZE: usize = 64 << 10;

/// A range of host memory, aligned to [`Pages::ALIGNMENT`].
pub struct Pages {
    address: *mut u8,
    source: Source,
}

enum Source {
    Heap(Layout),
    Mapping { _mapping: MmapRaw, file: Option<File> },
    Placed { _mapping: PlacedMapping, file: Option<File> },
    Application,
}

// SAFETY: the pages belong to no thread, and any thread may free them.
unsafe impl Send for Pages {}
// SAFETY: no method touches the memory. Whoever dereferences the address answers for races.
unsafe impl Sync for Pages {}

impl Pages {
    /// The least alignment of the memory that is allocated or imported here.
    pub const ALIGNMENT: usize = 256;

    /// Memory for this process alone.
    pub fn private(size: usize) -> io::Result<Self> {
        if size < MAPPED_SIZE {
            return Self::from_heap(size);
        }
        let huge_page = huge_page_size();
        if size < huge_page {
            // With the address zero, the system chooses.
            return Self::at(0, size);
        }
        // Huge pages make first touches and TLB misses rare. They need an aligned start, which one more of them in
        // the mapping leaves room for. The tail keeps small pages, so nothing is rounded up.
        let mapping = MmapRaw::from(MmapOptions::new().len(size.saturating_add(huge_page)).map_anon()?);
        let offset = mapping.as_ptr().addr().next_multiple_of(huge_page) - mapping.as_ptr().addr();
        prefer_huge_pages(&mapping, offset, size - size % huge_page);
        Ok(Self::from_mapping(mapping, offset, None))
    }

    /// Memory for this process alone, whose address follows from the sizes of the earlier calls. Where the system will
    /// not give that address, it gives another.
    pub fn placed(size: usize) -> io::Result<Self> {
        /// Addresses from 32 to 64 TiB, where neither programs, their heaps nor the system's own choices lie.
        const REGION: usize = 1 << 45;
        /// The largest page of any target, so that the addresses do not depend on the system.
        const GRANULE: usize = 64 << 10;
        static USED: AtomicUsize = AtomicUsize::new(0);
        let offset = USED.fetch_add(size.next_multiple_of(GRANULE), Ordering::Relaxed);
        Self::at(REGION + offset % REGION, size)
    }

    /// Memory for this process alone at `wanted`, or elsewhere if the system will not give that address.
    pub fn at(wanted: usize, size: usize) -> io::Result<Self> {
        let mapping = PlacedMapping::new(wanted, size)?;
        Ok(Self { address: mapping.address(), source: Source::Placed { _mapping: mapping, file: None } })
    }

    /// Such memory that can be exported.
    pub fn shareable_at(wanted: usize, size: usize) -> io::Result<Self> {
        let (file, mapping) = (external::shared_file("swrast", size)?, PlacedMapping::new(wanted, size)?);
        // SAFETY: the mapping is new, and the file has a byte in each of its pages.
        unsafe {
            remap::replace(mapping.address().addr(), size.next_multiple_of(page_size()), Contents::File(&file, 0))
        }?;
        Ok(Self { address: mapping.address(), source: Source::Placed { _mapping: mapping, file: Some(file) } })
    }

    /// Memory that can be exported.
    pub fn shareable(size: usize) -> io::Result<Self> {
        Self::from_file(external::shared_file("swrast", size)?, size)
    }

    /// Maps exported memory. On success the handle is closed, as an import transfers its ownership.
    ///
    /// # Safety
    /// The caller owns `handle`, if it is open, and gives it up on success.
    pub unsafe fn import(handle: RawHandle, size: usize) -> io::Result<Self> {
        let map = |file: File| {
            // A mapping may be longer than its file, but touching the rest faults.
            if file.metadata()?.len() < size as u64 {
                return Err(io::Error::other("it is too small"));
            }
            Self::from_file(file, size)
        };
        // SAFETY: the caller owns the handle, and this function succeeds exactly if the import does.
        unsafe { external::import(handle, map) }
    }

    /// Memory that the application keeps valid.
    pub fn borrowed(address: *mut u8) -> Self {
        Self { address, source: Source::Application }
    }

    fn from_heap(size: usize) -> io::Result<Self> {
        let layout = Layout::from_size_align(size.max(1), Self::ALIGNMENT).map_err(io::Error::other)?;
        // SAFETY: the size is not zero.
        let address = unsafe { std::alloc::alloc_zeroed(layout) };
        if address.is_null() {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        Ok(Self { address, source: Source::Heap(layout) })
    }

    fn from_file(file: File, size: usize) -> io::Result<Self> {
        Ok(Self::from_mapping(MmapOptions::new().len(size).map_raw(&file)?, 0, Some(file)))
    }

    fn from_mapping(mapping: MmapRaw, offset: usize, file: Option<File>) -> Self {
        Self { address: mapping.as_mut_ptr().wrapping_add(offset), source: Source::Mapping { _mapping: mapping, file } }
    }

    /// The first byte.
    #[inline]
    pub fn address(&self) -> *mut u8 {
        self.address
    }

    /// Whether each page is committed only when it is first touched. The address then starts a page.
    pub fn is_lazy(&self) -> bool {
        matches!(self.source, Source::Mapping { .. } | Source::Placed { .. })
    }

    /// The file that it maps from the start, if it can be exported or was imported.
    pub fn file(&self) -> Option<&File> {
        match &self.source {
            Source::Mapping { file, .. } | Source::Placed { file, .. } => file.as_ref(),
            Source::Heap(_) | Source::Application => None,
        }
    }

    /// A new handle for the memory, which the caller owns.
    pub fn export(&self) -> io::Result<RawHandle> {
        external::export(self.file().ok_or_else(|| io::Error::other("it was not made for export"))?)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        if let Source::Heap(layout) = self.source {
            // SAFETY: `from_heap` allocated this address with this layout.
            unsafe { std::alloc::dealloc(self.address, layout) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_os = "linux")]
    fn a_mapped_page_counts_as_touched_once_it_is_written() {
        use crate::memory::untouched_bytes;
        let size = 32 * page_size();
        let pages = Pages::shareable(size).unwrap();
        assert_eq!(untouched_bytes(pages.address().addr(), size), size);
        // SAFETY: the byte is inside the pages.
        unsafe { pages.address().add(5 * page_size()).write_volatile(1) };
        assert_eq!(untouched_bytes(pages.address().addr(), size), 31 * page_size());
    }

    #[test]
    fn a_taken_address_is_exchanged_for_another_and_an_impossible_size_is_exhaustion() {
        let first = Pages::private(MAPPED_SIZE).unwrap();
        // SAFETY: each byte is the first of its pages.
        unsafe {
            first.address().write_volatile(7);
            let second = Pages::at(first.address().addr(), MAPPED_SIZE).unwrap();
            assert_eq!([first.address().read_volatile(), second.address().read_volatile()], [7, 0]);
        }
        let error = Pages::private(1 << 60).err().unwrap();
        assert!(crate::memory::is_exhaustion(&error), "{error}");
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn large_memory_starts_on_a_huge_page_and_is_zero_to_its_end() {
        let size = huge_page_size() + 100;
        let pages = Pages::private(size).unwrap();
        assert!(pages.address().addr().is_multiple_of(huge_page_size()));
        // SAFETY: the byte is the last of the pages.
        assert_eq!(unsafe { pages.address().add(size - 1).read_volatile() }, 0);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_failed_import_leaves_the_handle_for_another_try() {
        let original = Pages::shareable(100).unwrap();
        let handle = original.export().unwrap();
        // SAFETY: the handle is ours until an import succeeds, and the byte is inside both mappings.
        unsafe {
            assert!(Pages::import(handle, 101).is_err());
            let imported = Pages::import(handle, 100).unwrap();
            original.address().add(99).write_volatile(7);
            assert_eq!(imported.address().add(99).read_volatile(), 7);
        }
    }
}
