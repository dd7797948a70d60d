//! The addresses of sparse buffers, and of sparse images that are stored by rows.
//!
//! [`swrast_state::sparse`] describes the space and its twin. The kernel's page tables do the binding, so reading such a
//! resource is the same as reading any other.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, OnceLock};

use swrast_platform::remap::{self, Contents};
use swrast_platform::{Mutex, PerProcess, external};
use swrast_state::sparse::{BLOCK_SIZE, Space};

use super::addresses::{Placement, SPARSE_SPACE};

/// The logarithm of `sparseAddressSpaceSize`, and smaller ones for a process that cannot have so many addresses.
pub(crate) const SIZE_BITS: [u32; 4] = [40, 36, 33, 28];

/// The scrap that all unbound parts of the twin share. The kernel needs a mapping for each repetition.
const SCRAP_SIZE: u64 = 64 << 20;

struct Reserved {
    space: Space,
    scrap: File,
    /// The end of each window, by its start. Both count from the start of the space.
    taken: Mutex<BTreeMap<u64, u64>>,
    /// Where the search for the next captured window starts.
    next_captured: Mutex<u64>,
}

impl Reserved {
    /// The process's own. Shaders tell the space by its addresses, so those are never given back.
    fn get() -> io::Result<Arc<Self>> {
        static RESERVED: PerProcess<(Mutex<()>, OnceLock<Arc<Reserved>>)> = PerProcess::new();
        let (one_at_a_time, reserved) = RESERVED.get();
        let _guard = one_at_a_time.lock();
        if let Some(reserved) = reserved.get() {
            return Ok(reserved.clone());
        }
        let new = Self::new()?;
        Ok(reserved.get_or_init(|| Arc::new(new)).clone())
    }

    fn new() -> io::Result<Self> {
        let scrap = external::shared_file("swrast-scrap", SCRAP_SIZE as usize)?;
        let reserve = |bits: u32| {
            let (size, table) = (1 << bits, ((1 << bits) / BLOCK_SIZE).max(BLOCK_SIZE) as usize);
            let start = remap::reserve(SPARSE_SPACE, 2 * size + table)?;
            // SAFETY: the table is the last part of what has just been reserved.
            unsafe { remap::replace(start + 2 * size, table, Contents::Zeros) }?;
            Ok(Space::publish(start as u64, bits))
        };
        let space = SIZE_BITS[1..]
            .iter()
            .fold(reserve(SIZE_BITS[0]), |got: io::Result<_>, &bits| got.or_else(|_| reserve(bits)))?;
        Ok(Self { space, scrap, taken: Mutex::default(), next_captured: Mutex::new(0) })
    }

    fn take(&self, size: u64, placement: Placement) -> Option<u64> {
        let mut taken = self.taken.lock();
        let first_gap = |from: u64| {
            let mut start = from;
            let before = taken.range(..from).next_back();
            for (&other, &end) in before.into_iter().chain(taken.range(from..)) {
                if other >= start + size {
                    break;
                }
                start = start.max(end);
            }
            (start + size <= self.space.size()).then_some(start)
        };
        let start = match placement {
            Placement::Anywhere => first_gap(0)?,
            // A replay may make its other buffers at other times, so these keep to the upper half and take no address
            // twice for as long as they can.
            Placement::Captured => {
                let (mut next, half) = (self.next_captured.lock(), self.space.size() / 2);
                let start = first_gap(half.max(*next)).or_else(|| first_gap(half)).or_else(|| first_gap(0))?;
                *next = start + size;
                start
            }
            Placement::Replayed(address) => Some(address.wrapping_sub(self.space.start())).filter(|&start| {
                start < self.space.size() && start % BLOCK_SIZE == 0 && first_gap(start) == Some(start)
            })?,
        };
        taken.insert(start, start + size);
        Some(start)
    }
}

/// One resource's part of the space and of its twin.
pub(crate) struct Window {
    reserved: Arc<Reserved>,
    /// Counted from the start of the space.
    range: Range<u64>,
}

impl Window {
    /// A window of so many blocks, with nothing bound.
    pub fn new(blocks: u64, placement: Placement) -> io::Result<Self> {
        // One more lets a whole vector be loaded at any address of the resource.
        let (reserved, size) = (Reserved::get()?, (blocks + 1) * BLOCK_SIZE);
        let start = reserved.take(size, placement).ok_or_else(|| io::Error::other("its addresses are not free"))?;
        let window = Self { reserved, range: start..start + size };
        window.bind(0..blocks + 1, None)?;
        Ok(window)
    }

    /// The address of the first byte.
    pub fn address(&self) -> *mut u8 {
        (self.reserved.space.start() + self.range.start) as *mut u8
    }

    /// Makes some blocks show a file from an offset on, or nothing. The file has so many bytes, and never shrinks.
    pub fn bind(&self, blocks: Range<u64>, source: Option<(&File, u64)>) -> io::Result<()> {
        let Reserved { space, scrap, .. } = &*self.reserved;
        let [start, end] = [blocks.start, blocks.end].map(|block| self.range.start + block * BLOCK_SIZE);
        assert!(end <= self.range.end);
        if let Some((file, offset)) = source {
            self.replace(start..end, Contents::File(file, offset))?;
            self.replace(start + space.size()..end + space.size(), Contents::File(file, offset))?;
        } else {
            self.replace(start..end, Contents::Zeros)?;
            // An address always gets the same scrap, so that the kernel can join neighbouring mappings.
            for repetition in (start - start % SCRAP_SIZE..end).step_by(SCRAP_SIZE as usize) {
                let [from, to] = [start.max(repetition), end.min(repetition + SCRAP_SIZE)];
                self.replace(from + space.size()..to + space.size(), Contents::File(scrap, from - repetition))?;
            }
        }
        for block in start / BLOCK_SIZE..end / BLOCK_SIZE {
            // SAFETY: the table has a byte for each block of the space, and is never unmapped.
            let is_unbound = unsafe { AtomicU8::from_ptr((space.table() + block) as *mut u8) };
            // Relaxed: the application's semaphores order binding before the accesses that depend on it.
            is_unbound.store(source.is_none().into(), Ordering::Relaxed);
        }
        Ok(())
    }

    /// `range` counts from the start of the space, and is part of the window or of its twin.
    fn replace(&self, range: Range<u64>, contents: Contents) -> io::Result<()> {
        let address = self.reserved.space.start() + range.start;
        // SAFETY: the addresses are this window's, which only commands reach, and through bare pointers.
        unsafe { remap::replace(address as usize, (range.end - range.start) as usize, contents) }
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        for shift in [0, self.reserved.space.size()] {
            // If this fails, the next window at these addresses replaces what is left.
            let _ = self.replace(self.range.start + shift..self.range.end + shift, Contents::Nothing);
        }
        self.reserved.taken.lock().remove(&self.range.start);
    }
}
