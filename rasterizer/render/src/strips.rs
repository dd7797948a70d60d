//! Hands tiles to threads in strips. Neighbours share primitives, texels and pages, which then stay with one core.

use std::ops::Range;

/// The most tiles in a strip.
const LONGEST: usize = 5;
/// The fewest strips for each thread, so that a costly part of the picture is still shared.
const PER_THREAD: usize = 16;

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
