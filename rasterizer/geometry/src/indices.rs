//! Reads a draw's index buffer, with the robustness rule that an index past its end is zero.

use std::ops::Range;

use swrast_simd::dispatch;
use swrast_state::vertex::{Draw, IndexType};

/// The indices of one draw by position, before the vertex offset is added.
#[derive(Clone, Copy)]
pub(crate) enum Indices<'a> {
    /// A draw without an index buffer: each index is its position.
    Sequential,
    /// The part of the draw that lies within the index buffer.
    Stored(&'a [u8], IndexType),
}

impl Indices<'_> {
    /// # Safety
    ///
    /// The draw's index buffer is readable, and does not change while the result lives.
    pub(crate) unsafe fn new(draw: &Draw) -> Self {
        let Some(buffer) = draw.indices else { return Self::Sequential };
        let size = buffer.index_type.size();
        let available = (buffer.size / size as u64).saturating_sub(draw.first.into()).min(draw.count.into()) as usize;
        if available == 0 {
            return Self::Stored(&[], buffer.index_type);
        }
        let start = (buffer.address + draw.first as usize * size) as *const u8;
        // SAFETY: the range lies within the buffer.
        Self::Stored(unsafe { std::slice::from_raw_parts(start, available * size) }, buffer.index_type)
    }

    /// Appends the indices at some positions.
    pub(crate) fn read(self, positions: Range<u32>, out: &mut Vec<u32>) {
        match self {
            Self::Sequential => out.extend(positions),
            Self::Stored(bytes, index_type) => {
                let end = out.len() + positions.len();
                widen(part(bytes, index_type, positions), index_type, out);
                out.resize(end, 0);
            }
        }
    }

    /// The first of some positions that holds the restart index, or their end.
    pub(crate) fn find_restart(self, positions: Range<u32>, restart: u32) -> u32 {
        let Self::Stored(bytes, index_type) = self else { return positions.end };
        let found = find_any(part(bytes, index_type, positions.clone()), index_type, restart);
        found.map_or(positions.end, |position| positions.start + position as u32)
    }

    /// How many indices are the restart index.
    pub(crate) fn count_restarts(self, restart: u32) -> usize {
        let Self::Stored(bytes, index_type) = self else { return 0 };
        let restart = &restart.to_le_bytes()[..index_type.size()];
        bytes.chunks_exact(restart.len()).filter(|&index| index == restart).count()
    }

    /// How many of a draw's `count` indices lie within its buffer.
    pub(crate) fn stored(self, count: u32) -> u32 {
        let Self::Stored(bytes, index_type) = self else { return count };
        (bytes.len() / index_type.size()) as u32
    }
}

fn part(bytes: &[u8], index_type: IndexType, positions: Range<u32>) -> &[u8] {
    let [start, end] = [positions.start, positions.end].map(|at| (at as usize * index_type.size()).min(bytes.len()));
    &bytes[start..end]
}

dispatch! {
    fn widen<S>(bytes: &[u8], index_type: IndexType, out: &mut Vec<u32>) {
        match index_type {
            IndexType::U8 => out.extend(bytes.iter().map(|&index| u32::from(index))),
            IndexType::U16 => out.extend(bytes.as_chunks().0.iter().map(|&index| u32::from(u16::from_le_bytes(index)))),
            IndexType::U32 => out.extend(bytes.as_chunks().0.iter().map(|&index| u32::from_le_bytes(index))),
        }
    }
}

fn find_any(bytes: &[u8], index_type: IndexType, restart: u32) -> Option<usize> {
    match index_type {
        IndexType::U8 => find::<1>(bytes, restart),
        IndexType::U16 => find::<2>(bytes, restart),
        IndexType::U32 => find::<4>(bytes, restart),
    }
}

/// Tests whole blocks without an early exit, which lets the compiler use vectors.
fn find<const SIZE: usize>(bytes: &[u8], restart: u32) -> Option<usize> {
    const BLOCK: usize = 32;
    let restart: [u8; SIZE] = std::array::from_fn(|byte| restart.to_le_bytes()[byte]);
    let is_restart = |index: &[u8; SIZE]| *index == restart;
    let indices = bytes.as_chunks::<SIZE>().0;
    let blocks = indices.as_chunks::<BLOCK>().0.iter();
    let clear =
        BLOCK * blocks.take_while(|block| !block.iter().fold(false, |any, index| any | is_restart(index))).count();
    indices[clear..].iter().position(is_restart).map(|position| clear + position)
}
