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
    /// The bytes that are reserved of the space, and of its twin.
    extents: Mutex<[u64; 2]>,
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
        let table_size = |bits: u32| ((1 << bits) / BLOCK_SIZE).max(BLOCK_SIZE) as usize;
        // In its usual place it has room to grow. Anywhere else, other mappings would soon be in the way.
        let usual = Space::new(SPARSE_SPACE as u64, SIZE_BITS[0]);
        let whole = |bits: u32| {
            let start = remap::reserve(SPARSE_SPACE, (2 << bits) + table_size(bits))?;
            Ok((Space::new(start as u64, bits), 1 << bits))
        };
        let growing = remap::reserve_at(usual.table() as usize, table_size(SIZE_BITS[0])).map(|()| (usual, 0));
        let (space, extent) = SIZE_BITS.iter().fold(growing, |got, &bits| got.or_else(|_| whole(bits)))?;
        // SAFETY: the table has just been reserved.
        unsafe { remap::replace(space.table() as usize, table_size(space.size().ilog2()), Contents::Zeros) }?;
        let extents = Mutex::new([extent; 2]);
        Ok(Self { space, scrap, extents, taken: Mutex::default(), next_captured: Mutex::new(0) })
    }

    /// Reserves the space and its twin up to `end`. Emulators spend memory on each page of addresses, used or not.
    fn grow(&self, end: u64) -> io::Result<()> {
        let (mut extents, needed) = (self.extents.lock(), end.next_power_of_two());
        for (extent, start) in extents.iter_mut().zip([self.space.start(), self.space.start() + self.space.size()]) {
            if *extent < needed {
                remap::reserve_at((start + *extent) as usize, (needed - *extent) as usize)?;
                *extent = needed;
            }
        }
        self.space.publish(extents[0].min(extents[1]).ilog2());
        Ok(())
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
        reserved.grow(start + size).inspect_err(|_| _ = reserved.taken.lock().remove(&start))?;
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
