//! Executable memory. Each routine has pages of its own, so that it is freed by itself.

use std::io;
use std::ptr::NonNull;

use cranelift_jit::{BranchProtection, JITMemoryKind, JITMemoryProvider, SystemMemoryProvider};
use cranelift_module::ModuleError;
use swrast_platform::code::{JitPages, UnwindData};

/// The alignment of the start, which is that of a cache line.
pub(crate) const ALIGNMENT: usize = 64;

/// Bytes that can be read and run, and are never written again. They end with one function.
pub(crate) struct Executable {
    /// It comes first, so that it is dropped while the pages that hold it are mapped.
    _unwind_data: UnwindData,
    _pages: Pages,
    bytes: NonNull<[u8]>,
}

// SAFETY: the bytes never change, and the other fields are only used again to drop them, which any thread may do.
unsafe impl Send for Executable {}
// SAFETY: likewise.
unsafe impl Sync for Executable {}

impl Executable {
    /// Maps `size` bytes of zeros for `fill` to write, with a function from `entry` on. Then they become executable,
    /// for every thread.
    pub fn new(size: usize, entry: usize, fill: impl FnOnce(&mut [u8])) -> io::Result<Executable> {
        let whole_size = size.next_multiple_of(size_of::<u32>()) + UnwindData::BYTES;
        let (pages, whole) = Pages::new(whole_size, |memory| {
            fill(&mut memory[..size]);
            UnwindData::write(memory, entry..size)
        })?;
        // SAFETY: the data has just been written, and the order of the fields keeps it mapped for long enough.
        let unwind_data = unsafe { UnwindData::register(whole.as_ref()) }?;
        Ok(Executable {
            _unwind_data: unwind_data,
            _pages: pages,
            bytes: NonNull::slice_from_raw_parts(whole.cast(), size),
        })
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the pages stay mapped and readable until `drop`.
        unsafe { self.bytes.as_ref() }
    }
}

#[allow(clippy::large_enum_variant, reason = "each system uses only one")]
enum Pages {
    Cranelift {
        _pages: CraneliftPages,
    },
    /// cranelift-jit does not map with `MAP_JIT`, without which a hardened program on macOS cannot run its pages.
    Jit {
        _pages: JitPages,
    },
}

impl Pages {
    /// Maps pages, has `fill` write them and makes them executable. Gives their bytes too.
    fn new(size: usize, fill: impl FnOnce(&mut [u8]) -> io::Result<()>) -> io::Result<(Pages, NonNull<[u8]>)> {
        if JitPages::ARE_NEEDED {
            let mut pages = JitPages::new(size)?;
            pages.write(fill)?;
            let bytes = NonNull::from(pages.bytes());
            return Ok((Pages::Jit { _pages: pages }, bytes));
        }
        // The size of a page is first asked for under a lock.
        swrast_platform::without_fork(region::page::size);
        let mut pages = CraneliftPages(SystemMemoryProvider::new());
        let start = pages.0.allocate(size, ALIGNMENT as u64, JITMemoryKind::Executable)?;
        let mut bytes = NonNull::slice_from_raw_parts(NonNull::new(start).ok_or(io::ErrorKind::InvalidInput)?, size);
        // SAFETY: the pages are new, so they are zeros and nothing else refers to them. They are still writable.
        fill(unsafe { bytes.as_mut() })?;
        // Where the CPU needs it, this clears the instruction caches and pipelines too.
        pages.0.finalize(BranchProtection::None).map_err(system_error)?;
        Ok((Pages::Cranelift { _pages: pages }, bytes))
    }
}

/// Frees the pages, which the provider by itself would leak.
struct CraneliftPages(SystemMemoryProvider);

impl Drop for CraneliftPages {
    fn drop(&mut self) {
        // SAFETY: whoever runs or reads the code borrows the `Executable` that holds this.
        unsafe { self.0.free_memory() };
    }
}

/// What the system said, which tells a lack of memory from a policy against executable pages.
fn system_error(error: ModuleError) -> io::Error {
    match error {
        ModuleError::Backend(error) => match error.downcast() {
            Ok(region::Error::SystemCall(error)) => error,
            Ok(error) => io::Error::other(error),
            Err(error) => io::Error::other(error),
        },
        error => io::Error::other(error),
    }
}
