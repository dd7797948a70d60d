//! Zeroed host memory: from the heap, from the kernel, or shared through a file descriptor.

use std::alloc::Layout;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, RawFd};

const ALIGNMENT: u64 = swrast_image::IMAGE_ALIGNMENT;

/// From this size on, memory comes from the kernel, which commits each page when it is first touched.
const MAPPED_SIZE: usize = 64 << 10;

/// The size of a transparent huge page.
const HUGE_PAGE: usize = 2 << 20;

/// A range of host memory, aligned to [`ALIGNMENT`].
pub(crate) struct Pages {
    address: *mut u8,
    source: Source,
}

enum Source {
    Heap(Layout),
    Mapping { start: *mut libc::c_void, length: usize, file: Option<File> },
    Application,
}

// SAFETY: the pages belong to no thread, and whoever dereferences the address answers for races.
unsafe impl Send for Pages {}
// SAFETY: as for `Send`.
unsafe impl Sync for Pages {}

impl Pages {
    /// Memory for this process alone.
    pub fn private(size: usize) -> io::Result<Self> {
        if size < MAPPED_SIZE {
            let layout = Layout::from_size_align(size.max(1), ALIGNMENT as usize).map_err(io::Error::other)?;
            // SAFETY: the size is not zero.
            let address = unsafe { std::alloc::alloc_zeroed(layout) };
            if address.is_null() {
                return Err(io::ErrorKind::OutOfMemory.into());
            }
            return Ok(Self { address, source: Source::Heap(layout) });
        }
        if size < HUGE_PAGE {
            return Self::map(size, None);
        }
        // Huge pages make first touches and TLB misses rare. The tail keeps small pages, so nothing is rounded up.
        let mut pages = Self::map(size + HUGE_PAGE, None)?;
        pages.address = pages.address.map_addr(|address| address.next_multiple_of(HUGE_PAGE));
        // SAFETY: the range is inside the mapping, and the advice does not change its contents.
        unsafe { libc::madvise(pages.address.cast(), size - size % HUGE_PAGE, libc::MADV_HUGEPAGE) };
        Ok(pages)
    }

    /// Memory that can be exported.
    pub fn shareable(size: usize) -> io::Result<Self> {
        // SAFETY: the name is a C string.
        let fd = check(unsafe { libc::memfd_create(c"swrast".as_ptr(), libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING) })?;
        // SAFETY: the descriptor is new.
        let file = unsafe { File::from_raw_fd(fd) };
        swrast_platform::grow_file(|| file.set_len(size as u64))?;
        // SAFETY: the call takes no pointer. The seal keeps other owners from cutting the file under the mapping.
        check(unsafe { libc::fcntl(fd, libc::F_ADD_SEALS, libc::F_SEAL_SHRINK) })?;
        Self::map(size, Some(file))
    }

    /// Maps exported memory. On success the descriptor is closed, as an import transfers its ownership.
    ///
    /// # Safety
    /// The caller owns `fd`, if it is open.
    pub unsafe fn import(fd: RawFd, size: usize) -> io::Result<Self> {
        // SAFETY: the call takes no pointer, and its result is a new descriptor.
        let file = unsafe { File::from_raw_fd(check(libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, 0))?) };
        if file.metadata()?.len() < size as u64 {
            return Err(io::Error::other("it is too small"));
        }
        let pages = Self::map(size, Some(file))?;
        // SAFETY: the caller gave the descriptor away.
        unsafe { libc::close(fd) };
        Ok(pages)
    }

    /// Memory that the application keeps valid.
    pub fn borrowed(address: *mut u8) -> Self {
        Self { address, source: Source::Application }
    }

    fn map(length: usize, file: Option<File>) -> io::Result<Self> {
        let anonymous = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1);
        let (flags, fd) = file.as_ref().map_or(anonymous, |file| (libc::MAP_SHARED, file.as_raw_fd()));
        // SAFETY: the kernel picks an unused address.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), length, libc::PROT_READ | libc::PROT_WRITE, flags, fd, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { address: start.cast(), source: Source::Mapping { start, length, file } })
    }

    pub fn address(&self) -> *mut u8 {
        self.address
    }

    /// Whether each page is committed only when it is first touched.
    pub fn is_lazy(&self) -> bool {
        matches!(self.source, Source::Mapping { .. })
    }

    /// A new descriptor for the memory, which the caller owns.
    pub fn export(&self) -> io::Result<RawFd> {
        match &self.source {
            Source::Mapping { file: Some(file), .. } => Ok(file.try_clone()?.into_raw_fd()),
            _ => Err(io::Error::other("it was not made for export")),
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        match self.source {
            // SAFETY: the address was allocated with this layout.
            Source::Heap(layout) => unsafe { std::alloc::dealloc(self.address, layout) },
            // SAFETY: this is the mapping that `map` made.
            Source::Mapping { start, length, .. } => _ = unsafe { libc::munmap(start, length) },
            Source::Application => {}
        }
    }
}

/// How many of the `size` bytes at `address`, which starts a page, are not in physical memory.
pub(super) fn untouched_bytes(address: usize, size: usize) -> usize {
    // SAFETY: the call takes no pointer.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let mut states = [0; 4096];
    let stride = states.len() * page;
    let untouched_pages = (0..size).step_by(stride).map(|offset| {
        let length = stride.min(size - offset);
        let states = &mut states[..length.div_ceil(page)];
        // SAFETY: the call only looks the range up, and writes one byte for each of its pages.
        let known = unsafe { libc::mincore((address + offset) as *mut libc::c_void, length, states.as_mut_ptr()) } == 0;
        states.iter().filter(|&state| known && state & 1 == 0).count()
    });
    (untouched_pages.sum::<usize>() * page).min(size)
}

fn check(result: libc::c_int) -> io::Result<libc::c_int> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
