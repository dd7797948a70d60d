//! Hands tiles to threads in strips. Neighbours share primitives, texels and pages, which then stay with one core.
//! Where there are too few tiles to go round, they are cut into bands.

use std::ops::Range;

use swrast_state::fragment::TILE_SIZE;

use crate::bounds::Bounds;

/// The most tiles in a strip.
const LONGEST: usize = 5;
/// The fewest strips for each thread, so that a costly part of the picture is still shared.
const PER_THREAD: usize = 16;

/// The most bands of a tile. Each sets up again the primitives that reach into it.
const MOST_BANDS: usize = 8;
/// The tiles or bands for each thread, below which some would be left waiting for a costly one.
const SHARES_PER_THREAD: usize = 4;
/// The least work that a band is worth, in pixels.
const BAND_WORK: u64 = 512;

/// One of some equal parts of a tile, from the top.
#[derive(Clone, Copy)]
pub(crate) struct Band {
    pub(crate) index: usize,
    pub(crate) count: usize,
}

impl Band {
    /// How many bands each of so many tiles should have.
    pub(crate) fn count_for(tiles: usize, work: u64, threads: usize) -> usize {
        let wanted = if threads > 1 { (threads * SHARES_PER_THREAD).div_ceil(tiles).next_power_of_two() } else { 1 };
        wanted.min(MOST_BANDS).min(1 << (work / BAND_WORK / tiles as u64).max(1).ilog2())
    }

    pub(crate) fn is_whole(self) -> bool {
        self.count == 1
    }

    /// Its part of a tile's pixels.
    pub(crate) fn of(self, tile: Bounds) -> Bounds {
        let line = |index: usize| tile.min[1] + (index * TILE_SIZE as usize / self.count) as u16;
        Bounds { min: [tile.min[0], line(self.index)], max: [tile.max[0], line(self.index + 1)] }
    }
}

/// Strips of one length, and then single tiles, which even out the finishing times.
pub(crate) struct Strips {
    tiles: usize,
    length: usize,
    long: usize,
}

impl Strips {
    pub(crate) fn new(tiles: usize, threads: usize) -> Self {
        let length = (tiles / (threads * PER_THREAD)).clamp(1, LONGEST);
        Self { tiles, length, long: (tiles / length).saturating_sub(2 * threads) }
    }

    pub(crate) fn count(&self) -> usize {
        self.tiles - self.long * (self.length - 1)
    }

    pub(crate) fn get(&self, strip: usize) -> Range<usize> {
        let start = |strip: usize| strip + strip.min(self.long) * (self.length - 1);
        start(strip)..start(strip + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strips_hold_every_tile_once_and_end_in_single_ones() {
        for (tiles, threads) in [(0, 2), (1, 2), (67, 2), (240, 2), (240, 64), (2041, 3)] {
            let strips = Strips::new(tiles, threads);
            assert!((0..strips.count()).flat_map(|strip| strips.get(strip)).eq(0..tiles));
            assert!((0..strips.count()).rev().take(2 * threads).all(|strip| strips.get(strip).len() == 1));
        }
    }
}
