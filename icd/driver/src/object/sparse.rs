//! Which memory is bound to each block of a sparse resource.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering};

use rustc_hash::FxHashMap;
use swrast_platform::Mutex;
use swrast_platform::memory::Pages;
use swrast_state::sparse::BLOCK_SIZE;

use crate::abi::*;
use crate::host::addresses::Placement;
use crate::host::space::Window;
use crate::object::memory::DeviceMemory;

/// How commands get from a place in the resource to its memory.
enum Home {
    /// Through the kernel's page tables.
    Window(Window),
    /// Through a table of the blocks' addresses, in which null stands for none.
    Table(Pages),
}

/// The blocks of a sparse resource.
pub(crate) struct Sparse {
    home: Home,
    blocks: u64,
    /// Memory stays for as long as it is bound, even if the application frees it. So it is dropped after the home.
    owners: Mutex<FxHashMap<u64, Shared<DeviceMemory>>>,
}

fn failure(error: io::Error) -> Error {
    Error::new(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, format_args!("cannot map a sparse resource: {error}"))
}

impl Sparse {
    /// For a resource whose `size` bytes have consecutive addresses.
    pub fn contiguous(size: u64, placement: Placement) -> Result<Arc<Self>> {
        let blocks = size.div_ceil(BLOCK_SIZE);
        let window = Window::new(blocks, placement).map_err(|error| match placement {
            Placement::Replayed(address) => super::memory::replay_error(address),
            _ => failure(error),
        })?;
        Ok(Arc::new(Self { home: Home::Window(window), blocks, owners: Mutex::default() }))
    }

    /// For an image that is stored in tiles.
    pub fn tiled(size: u64) -> Result<Arc<Self>> {
        let blocks = size.div_ceil(BLOCK_SIZE);
        let table = Pages::private(blocks as usize * size_of::<AtomicPtr<u8>>()).map_err(failure)?;
        Ok(Arc::new(Self { home: Home::Table(table), blocks, owners: Mutex::default() }))
    }

    /// The address of the first byte, or of the table.
    pub fn address(&self) -> *mut u8 {
        match &self.home {
            Home::Window(window) => window.address(),
            Home::Table(table) => table.address(),
        }
    }
}

/// A change to consecutive blocks of a resource, which waits for its queue.
pub(crate) struct Binding {
    target: Arc<Sparse>,
    blocks: Range<u64>,
    /// The memory, and the first of its blocks.
    source: Option<(Shared<DeviceMemory>, u64)>,
}

impl Binding {
    /// Binds `size` bytes at `offset` in the resource to memory at an offset, or to none.
    pub fn new(
        target: &Arc<Sparse>,
        offset: u64,
        size: u64,
        source: Option<(Shared<DeviceMemory>, u64)>,
    ) -> Result<Self> {
        let (first, count) = (offset / BLOCK_SIZE, size.div_ceil(BLOCK_SIZE));
        let offsets = offset | source.as_ref().map_or(0, |source| source.1);
        if !offsets.is_multiple_of(BLOCK_SIZE) || count == 0 || first + count > target.blocks {
            let cause =
                format_args!("a sparse binding of {size} bytes at {offset} is not aligned, or not in its resource");
            return Err(Error::new(vk::Result::ERROR_UNKNOWN, cause));
        }
        let source = source.map(|(memory, offset)| (memory, offset / BLOCK_SIZE));
        if let Some((memory, from)) = &source {
            memory.range(from * BLOCK_SIZE, count * BLOCK_SIZE)?;
            if matches!(target.home, Home::Window(_)) && memory.file().is_none() {
                let cause = "it is dedicated, is from a host pointer, or was allocated at the process's limit on files";
                return Err(failure(io::Error::other(format!("its memory cannot be at a second address: {cause}"))));
            }
        }
        Ok(Self { target: target.clone(), blocks: first..first + count, source })
    }

    /// The most host memory that it will take.
    pub fn bytes(&self) -> usize {
        const PER_BLOCK: usize = 64;
        self.source.as_ref().map_or(0, |_| (self.blocks.end - self.blocks.start) as usize * PER_BLOCK)
    }

    pub fn apply(self) -> Result<()> {
        let Self { target, blocks, source } = self;
        let mut owners = target.owners.lock();
        match (&target.home, &source) {
            (Home::Window(window), None) => window.bind(blocks.clone(), None).map_err(failure)?,
            (Home::Window(window), Some((memory, from))) => {
                let (file, start) = memory.file().expect("a binding is made only of such memory");
                window.bind(blocks.clone(), Some((file, start + from * BLOCK_SIZE))).map_err(failure)?;
            }
            (Home::Table(table), _) => {
                for (step, block) in (0..).zip(blocks.clone()) {
                    let address = match &source {
                        Some((memory, from)) => memory.range((from + step) * BLOCK_SIZE, BLOCK_SIZE)?,
                        // Unbinding a whole image leaves the untouched parts of its table untouched.
                        None if !owners.contains_key(&block) => continue,
                        None => std::ptr::null_mut(),
                    };
                    // SAFETY: the table has an aligned entry for each block, and all accesses to those are atomic.
                    let entry = unsafe { AtomicPtr::from_ptr(table.address().cast::<*mut u8>().add(block as usize)) };
                    // Relaxed: the application's semaphores order binding before the accesses that depend on it.
                    entry.store(address, Ordering::Relaxed);
                }
            }
        }
        for block in blocks {
            match &source {
                Some((memory, _)) => owners.insert(block, memory.clone()),
                None => owners.remove(&block),
            };
        }
        Ok(())
    }
}
