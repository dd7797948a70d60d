//! Memory for vertex records, which must stay in place until the tiles that refer to them are drawn.

use std::mem::MaybeUninit;

use swrast_state::vertex::VertexLayout;

/// The size of an ordinary block.
const BLOCK_SIZE: usize = 256 << 10;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct CacheLine(MaybeUninit<[u8; 64]>);

/// Bytes that routines write and read through raw pointers, aligned to a cache line.
#[derive(Default)]
pub(crate) struct Block(Vec<CacheLine>);

impl Block {
    /// Makes room for `size` bytes and returns their address. Growing loses the contents.
    pub(crate) fn reserve(&mut self, size: usize) -> *mut u8 {
        if self.size() < size {
            self.0 = Vec::with_capacity(size.div_ceil(size_of::<CacheLine>()));
        }
        self.0.as_mut_ptr().cast()
    }

    fn size(&self) -> usize {
        self.0.capacity() * size_of::<CacheLine>()
    }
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
    pub fn bytes(&self) -> usize {
        self.used
    }

    /// Frees every record.
    pub fn reset(&mut self) {
        self.blocks.retain(|block| block.size() <= 4 * BLOCK_SIZE);
        (self.current, self.offset, self.used) = (0, 0, 0);
    }

    /// Allocates `count` records. The padding that routines write and read after them is shared with later records.
    pub(crate) fn allocate(&mut self, count: usize, layout: &VertexLayout) -> *mut u8 {
        let size = count * layout.stride as usize;
        let needed = padded_size(count, layout);
        while self.blocks.get(self.current).is_some_and(|block| self.offset + needed > block.size()) && self.offset > 0
        {
            (self.current, self.offset) = (self.current + 1, 0);
        }
        if self.current == self.blocks.len() {
            self.blocks.push(Block::default());
        }
        // A block only grows here while it is empty.
        let start = self.blocks[self.current].reserve(needed.max(BLOCK_SIZE)).wrapping_add(self.offset);
        self.offset += size;
        self.used += size;
        start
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
