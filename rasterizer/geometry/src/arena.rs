//! Memory for vertex records, which must stay in place until the tiles that refer to them are drawn.

use std::mem::MaybeUninit;

use memmap2::{MmapOptions, MmapRaw};
use swrast_state::vertex::VertexLayout;

/// Blocks come in multiples of this size.
const GRAIN: usize = 32 << 10;
/// How often the least size of an arena's blocks doubles from one to the next.
const DOUBLINGS: usize = 3;

/// Bytes that routines write and read through raw pointers. They are pages of their own, so that dropping them gives
/// them back to the system, where `malloc` would keep them for the thread that asked.
#[derive(Default)]
pub(crate) struct Block(Option<MmapRaw>);

impl Block {
    /// Makes room for `size` bytes and returns their address. Growing loses the contents.
    pub(crate) fn reserve(&mut self, size: usize) -> *mut u8 {
        match &self.0 {
            Some(pages) if pages.len() >= size => pages.as_mut_ptr(),
            _ => self.grow(size),
        }
    }

    #[cold]
    fn grow(&mut self, size: usize) -> *mut u8 {
        self.0 = None;
        // A panic loses the device, where a failed allocation would end the process.
        let pages = MmapOptions::new().len(size.next_multiple_of(GRAIN)).map_anon().expect("no memory for vertices");
        self.0.insert(pages.into()).as_mut_ptr()
    }

    pub(crate) fn size(&self) -> usize {
        self.0.as_ref().map_or(0, MmapRaw::len)
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Vector(MaybeUninit<[u8; 16]>);

/// A copy of some records, with room for a reader's reach past them.
pub(crate) struct SavedRecords(Vec<Vector>);

impl SavedRecords {
    /// # Safety
    ///
    /// `size` bytes can be read at `start`.
    pub(crate) unsafe fn new(start: *const u8, size: usize) -> Self {
        let length = (size + VertexLayout::READABLE as usize).div_ceil(size_of::<Vector>());
        let mut copy = vec![Vector(MaybeUninit::zeroed()); length];
        // SAFETY: the copy is new and at least that long, and the caller vouches for the source.
        unsafe { copy.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(start, size) };
        Self(copy)
    }

    pub(crate) fn start(&self) -> *const u8 {
        self.0.as_ptr().cast()
    }

    pub(crate) fn bytes(&self) -> usize {
        capacity_bytes(&self.0)
    }
}

/// The memory that a list holds, whether or not it is in use.
pub fn capacity_bytes<T>(list: &Vec<T>) -> usize {
    list.capacity() * size_of::<T>()
}

/// A bump allocator for vertex records that keeps its blocks when it is reset.
#[derive(Default)]
pub struct VertexArena {
    blocks: Vec<Block>,
    current: usize,
    offset: usize,
    used: usize,
}

impl VertexArena {
    /// The bytes handed out since the last reset.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.used
    }

    /// The memory that it holds, whether or not it is in use.
    pub fn footprint(&self) -> usize {
        self.blocks.iter().map(Block::size).sum()
    }

    /// Frees every record.
    pub fn reset(&mut self) {
        (self.current, self.offset, self.used) = (0, 0, 0);
    }

    /// Allocates `count` records. The padding that routines write and read after them is shared with later records.
    pub(crate) fn allocate(&mut self, count: usize, layout: &VertexLayout) -> *mut u8 {
        let size = count * layout.stride as usize;
        let needed = padded_size(count, layout);
        // Records must not move, so a block that is in use and too small is left for the next one.
        while self.blocks.get(self.current).is_some_and(|block| self.offset + needed > block.size()) && self.offset > 0
        {
            (self.current, self.offset) = (self.current + 1, 0);
        }
        if self.current == self.blocks.len() {
            self.blocks.push(Block::default());
        }
        // A block only grows here while it is empty.
        let least = GRAIN << self.current.min(DOUBLINGS);
        let start = self.blocks[self.current].reserve(needed.max(least)).wrapping_add(self.offset);
        self.offset += size;
        self.used += size;
        start
    }

    /// Frees the last `count` records of the latest allocation.
    pub(crate) fn give_back(&mut self, count: usize, layout: &VertexLayout) {
        self.offset -= count * layout.stride as usize;
        self.used -= count * layout.stride as usize;
    }
}

/// The bytes that `count` records need, with the lanes that pad the last batch and a reader's reach past them.
pub(crate) fn padded_size(count: usize, layout: &VertexLayout) -> usize {
    (count + swrast_simd::LANES) * layout.stride as usize + VertexLayout::READABLE as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allocations_never_overlap_or_move() {
        let layout = VertexLayout { stride: 48, ..Default::default() };
        let mut arena = VertexArena::default();
        for _ in 0..2 {
            let counts = [1, 5000, 3, 40_000, 2000, 2000, 2000, 7];
            let starts = counts.map(|count| arena.allocate(count, &layout));
            for (fill, (&start, count)) in starts.iter().zip(counts).enumerate() {
                assert!(start.addr().is_multiple_of(16));
                // SAFETY: the arena gave this range and has not been reset.
                unsafe { start.write_bytes(fill as u8, count * 48) };
            }
            for (fill, (&start, count)) in starts.iter().zip(counts).enumerate() {
                // SAFETY: as above, and the loop above initialised it.
                let bytes = unsafe { std::slice::from_raw_parts(start, count * 48) };
                assert!(bytes.iter().all(|&byte| byte == fill as u8));
            }
            assert_eq!(arena.bytes(), counts.iter().sum::<usize>() * 48);
            arena.reset();
        }
    }
}
