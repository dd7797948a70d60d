//! Executable memory, from cranelift-jit. Each routine has pages of its own, so that it is freed by itself.

use std::io;
use std::ptr::NonNull;

use cranelift_jit::{BranchProtection, JITMemoryKind, JITMemoryProvider, SystemMemoryProvider};
use cranelift_module::ModuleError;

/// The alignment of the start, which is that of a cache line.
pub(crate) const ALIGNMENT: usize = 64;

/// Bytes that can be read and run, and are never written again.
pub(crate) struct Executable {
    pages: SystemMemoryProvider,
    bytes: NonNull<[u8]>,
}

// SAFETY: the bytes never change, and the provider is only used again by `drop`.
unsafe impl Send for Executable {}
// SAFETY: likewise.
unsafe impl Sync for Executable {}

impl Executable {
    /// Maps `size` bytes of zeros for `fill` to write. Then they become executable, for every thread: where the CPU
    /// needs it, cranelift-jit clears its instruction caches and pipelines.
    pub fn new(size: usize, fill: impl FnOnce(&mut [u8])) -> io::Result<Executable> {
        // The size of a page is first asked for under a lock.
        swrast_platform::without_fork(region::page::size);
        let mut pages = SystemMemoryProvider::new();
        let start = pages.allocate(size, ALIGNMENT as u64, JITMemoryKind::Executable)?;
        let start = NonNull::new(start).ok_or(io::ErrorKind::InvalidInput)?;
        // From here on, an error frees the pages.
        let mut memory = Executable { pages, bytes: NonNull::slice_from_raw_parts(start, size) };
        // SAFETY: the pages are new, so they are zeros and nothing else refers to them. They are still writable.
        fill(unsafe { memory.bytes.as_mut() });
        memory.pages.finalize(BranchProtection::None).map_err(system_error)?;
        Ok(memory)
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the pages stay mapped and readable until `drop`.
        unsafe { self.bytes.as_ref() }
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

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: whoever runs or reads the code borrows this.
        unsafe { self.pages.free_memory() };
    }
}
