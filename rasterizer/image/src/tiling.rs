//! Where each texel of a partially resident image lies.
//!
//! Such an image is cut into *tiles*, each of which is stored by rows like a small image. Before the mip tail a tile is
//! a sparse block. In the tail it is as much of that shape as covers the level, so it is a power of two too, and no tile
//! lies in two blocks. A plane holds its layers, a layer its levels, and a level its tiles, with x varying fastest.
//!
//! The blocks can be anywhere in memory. The image's *table* has the address of each, or null if it is not bound.

use std::array::from_fn;
use std::ops::Range;
use std::sync::atomic::{AtomicPtr, Ordering};

use swrast_format::Format;
use swrast_state::sparse::{BLOCK_BITS, BLOCK_SIZE};

/// The logarithms of the standard shape of a sparse block, in texel blocks ("Standard Sparse Image Block Shapes").
/// The tables end at 16 bytes, and the shapes for 32 continue them.
fn shape_bits(format: Format, samples: u32, is_volume: bool) -> Option<[u32; 3]> {
    let size = Some(format.block_size()).filter(|size| size.is_power_of_two() && *size <= 32)?.ilog2();
    let samples = Some(samples).filter(|count| count.is_power_of_two() && *count <= 16)?.ilog2();
    if is_volume {
        return (samples == 0)
            .then_some([[6, 5, 5], [5, 5, 5], [5, 5, 4], [5, 4, 4], [4, 4, 4], [4, 4, 3]][size as usize]);
    }
    // Twice the bytes halve the height first, and twice the samples the width.
    Some([8 - size / 2 - samples.div_ceil(2), 8 - size.div_ceil(2) - samples / 2, 0])
}

/// The width, height and depth of a sparse block in texels, if a single-plane format has a standard one.
pub fn sparse_granularity(format: Format, samples: u32, is_volume: bool) -> Option<[u32; 3]> {
    let ([x, y, z], [width, height]) = (shape_bits(format, samples, is_volume)?, format.block_extent());
    Some([width << x, height << y, 1 << z])
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Level {
    /// Bytes from the start of the resource, in the first layer.
    offset: u64,
    /// The logarithms of a tile's size in texel blocks.
    bits: [u32; 3],
    /// Tiles along each axis.
    counts: [u32; 3],
}

/// The tiles of one plane.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// The size of a sparse block in texels.
    pub granularity: [u32; 3],
    /// The first level that is narrower, shorter or shallower than that. If there is none, or the image has no mip
    /// chain, the number of levels.
    pub first_tail_level: u32,
    /// The bytes of the resource that hold the first layer's mip tail.
    pub tail: Range<u64>,
    /// Bytes from one layer to the next.
    pub layer_pitch: u64,
    levels: Vec<Level>,
    is_volume: bool,
    /// The logarithms of the bytes in a texel block, and of the samples.
    size_bits: u32,
    sample_bits: u32,
}

/// A texel block's place in the image. For an array, z is the layer.
#[derive(Clone, Copy)]
pub(crate) struct Spot {
    pub level: u32,
    pub position: [u32; 3],
    pub sample: u32,
}

impl Tiling {
    /// The tiles of a plane that starts at `offset`, given the size of each level in texels.
    pub(crate) fn new(
        format: Format,
        samples: u32,
        is_volume: bool,
        extents: &[[u32; 3]],
        offset: u64,
    ) -> Option<Self> {
        let (shape, granularity) =
            (shape_bits(format, samples, is_volume)?, sparse_granularity(format, samples, is_volume)?);
        let (size_bits, sample_bits) = (format.block_size().ilog2(), samples.ilog2());
        let fills_a_block = |extent: &&[u32; 3]| (0..3).all(|axis| extent[axis] >= granularity[axis]);
        let first_tail_level = if extents.len() == 1 { 1 } else { extents.iter().take_while(fills_a_block).count() };

        // Tiles never grow from one level to the next, so each is aligned to its own size.
        let (mut levels, mut end) = (Vec::new(), offset);
        for &[width, height, depth] in extents {
            let [block_width, block_height] = format.block_extent();
            let blocks = [width.div_ceil(block_width), height.div_ceil(block_height), depth];
            let covering = from_fn(|axis| blocks[axis].next_power_of_two().ilog2().min(shape[axis]));
            let bits = if levels.len() < first_tail_level { shape } else { covering };
            let counts = from_fn(|axis| blocks[axis].div_ceil(1 << bits[axis]));
            levels.push(Level { offset: end, bits, counts });
            end +=
                counts.map(u64::from).iter().product::<u64>() << (bits.iter().sum::<u32>() + size_bits + sample_bits);
        }
        let end = end.next_multiple_of(BLOCK_SIZE);
        let tail = levels.get(first_tail_level).map_or(end, |level| level.offset)..end;
        let (first_tail_level, layer_pitch) = (first_tail_level as u32, end - offset);
        Some(Self { granularity, first_tail_level, tail, layer_pitch, levels, is_volume, size_bits, sample_bits })
    }

    /// The bytes of the resource that hold each row of the sparse blocks under a box of texels. `None` if the box does
    /// not start a block, or the level has no blocks of its own there.
    pub fn rows(
        &self,
        level: u32,
        layer: u32,
        origin: [u32; 3],
        extent: [u32; 3],
    ) -> Option<impl ExactSizeIterator<Item = Range<u64>> + use<>> {
        let Level { offset, counts, .. } = *self.levels[..self.first_tail_level as usize].get(level as usize)?;
        let first: [u32; 3] = from_fn(|axis| origin[axis] / self.granularity[axis]);
        let size: [u32; 3] = from_fn(|axis| extent[axis].div_ceil(self.granularity[axis]));
        let fits = |axis: usize| {
            origin[axis].is_multiple_of(self.granularity[axis]) && first[axis] + size[axis] <= counts[axis]
        };
        let start = offset + u64::from(layer) * self.layer_pitch;
        (0..3).all(fits).then(|| {
            (0..size[1] * size[2]).map(move |row| {
                let (y, z) = (first[1] + row % size[1], first[2] + row / size[1]);
                let block = u64::from(z * counts[1] + y) * u64::from(counts[0]) + u64::from(first[0]);
                start + block * BLOCK_SIZE..start + (block + u64::from(size[0])) * BLOCK_SIZE
            })
        })
    }

    /// The logarithms of the size of a level's tiles, in texel blocks.
    pub(crate) fn tile_bits(&self, level: u32) -> [u32; 3] {
        self.levels[level as usize].bits
    }

    /// Bytes from the start of the resource to a texel block.
    #[inline]
    pub(crate) fn offset(&self, Spot { level, position: [x, y, slice], sample }: Spot) -> u64 {
        let Level { offset, bits, counts } = self.levels[level as usize];
        let (z, layer) = if self.is_volume { (slice, 0) } else { (0, slice) };
        let tile = ((z >> bits[2]) * counts[1] + (y >> bits[1])) * counts[0] + (x >> bits[0]);
        let steps = [(z, bits[2]), (sample, self.sample_bits), (y, bits[1]), (x, bits[0]), (0, self.size_bits)];
        let within = |outer: u64, (index, bits): (u32, u32)| outer << bits | u64::from(index & ((1 << bits) - 1));
        offset + u64::from(layer) * self.layer_pitch + steps.into_iter().fold(tile.into(), within)
    }
}

/// The address of a byte of a resource, unless its block is not bound.
///
/// # Safety
/// `table` is the resource's, and that has the byte.
#[inline]
pub(crate) unsafe fn resolve(table: *mut u8, offset: u64) -> Option<*mut u8> {
    // SAFETY: the table has an entry for each block, and all accesses to those are atomic.
    let entry = unsafe { AtomicPtr::from_ptr(table.cast::<*mut u8>().add((offset >> BLOCK_BITS) as usize)) };
    // Relaxed: the application's semaphores order binding before the accesses that depend on it.
    let block = entry.load(Ordering::Relaxed);
    (!block.is_null()).then(|| block.wrapping_add((offset % BLOCK_SIZE) as usize))
}
