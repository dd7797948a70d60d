//! Finds the entries of each tile, in submission order.
//!
//! Each job sorts its own entries, in parallel. What is left to do serially is to sort one record for each job and
//! tile. An entry that spans many tiles is not sorted at all: every tile tests its bounds. That keeps the memory for an
//! entry bounded, and a job that is short of memory treats more of its entries that way.

use std::ops::Range;

use smallvec::SmallVec;
use swrast_geometry::capacity_bytes;
use swrast_simd::prefetch;
use swrast_state::cancellation::Cancellation;

use super::{Entry, Job, Reach};
use crate::bounds::Bounds;
use crate::framebuffer::Framebuffer;

/// The cost of setting an entry up, in pixels.
const ENTRY_WORK: u64 = 16;

/// An entry that spans no more tiles than this is sorted, however short of memory its job is.
const FEW_TILES: u32 = 8;

/// How many of a job's entries in a tile are asked for ahead. Those of scattered primitives each miss the cache.
const PREFETCHED_ENTRIES: usize = 8;

/// The entries of one job in one tile.
#[derive(Clone, Copy, Default)]
struct Run {
    tile: u32,
    job: u32,
    /// A range of the job's `references`.
    start: u32,
    end: u32,
}

/// An entry that is not sorted, with all that a tile needs to know to pass it over.
#[derive(Clone, Copy)]
struct Wide {
    index: u32,
    layer: u32,
    /// Columns and rows.
    tiles: Bounds,
}

/// Consecutive entries that touch the same tiles.
struct Stretch {
    entries: Range<u32>,
    layer: u32,
    /// Columns and rows.
    tiles: Bounds,
}

/// The bins of one job.
#[derive(Default)]
pub(super) struct Sorter {
    /// Entry indices, by tile.
    references: Vec<u32>,
    runs: Vec<Run>,
    /// The entries that are not sorted into tiles.
    wide: Vec<Wide>,
    reach: Reach,
}

/// What a thread needs only while it sorts.
#[derive(Default)]
pub(super) struct SortMemory {
    /// The stretches of entries that are sorted.
    stretches: Vec<Stretch>,
    /// The next free place in `references` for each tile within reach.
    cursors: Vec<u32>,
}

/// The bins of all jobs.
#[derive(Default)]
pub(crate) struct Bins {
    /// By tile, then by job.
    runs: Vec<Run>,
    /// The jobs that have wide entries.
    wide_jobs: Vec<u32>,
    counts: Vec<u32>,
    cancellation: Cancellation,
}

impl Default for Reach {
    fn default() -> Self {
        Self { tiles: Bounds::EMPTY, layers: Range { start: u32::MAX, end: 0 }, work: 0 }
    }
}

impl Reach {
    #[inline(always)]
    fn include(&mut self, other: &Reach) {
        self.tiles = self.tiles.union(other.tiles);
        self.layers = self.layers.start.min(other.layers.start)..self.layers.end.max(other.layers.end);
        self.work += other.work;
    }
}

impl Stretch {
    /// Calls `visit` with the column and row of each tile.
    #[inline(always)]
    fn for_each_tile(&self, mut visit: impl FnMut([u32; 2])) {
        let Bounds { min, max } = self.tiles;
        for row in min[1]..max[1] {
            for column in min[0]..max[0] {
                visit([column.into(), row.into()]);
            }
        }
    }
}

impl SortMemory {
    /// The memory that it holds.
    pub(super) fn footprint(&self) -> usize {
        capacity_bytes(&self.stretches) + capacity_bytes(&self.cursors)
    }
}

impl Sorter {
    /// Sorts the entries, within about `room` bytes.
    pub(super) fn sort(&mut self, entries: &[Entry], framebuffer: &Framebuffer, room: usize, memory: &mut SortMemory) {
        self.references.clear();
        self.runs.clear();
        let mut most_tiles = (framebuffer.area.tiles().area() / 16).clamp(16, 128);
        // Call more and more entries wide, until the references to the others fit.
        let cells = loop {
            let references = self.find_stretches(entries, most_tiles, &mut memory.stretches);
            let cells = self.reach.tiles.area() as usize * self.reach.layers.len();
            if Self::bytes_for(references, references.min(cells)) <= room || most_tiles <= FEW_TILES {
                break cells;
            }
            most_tiles = (most_tiles / 2).max(FEW_TILES);
        };
        if cells > 64 * memory.stretches.len() {
            self.sort_by_comparing(&memory.stretches, framebuffer);
        } else {
            self.sort_by_counting(memory, framebuffer, cells);
        }
    }

    /// Each run is copied into the [`Bins`].
    fn bytes_for(references: usize, runs: usize) -> usize {
        references * size_of::<u32>() + 2 * runs * size_of::<Run>()
    }

    /// The memory that the sorted entries take.
    pub(super) fn bytes(&self) -> usize {
        Self::bytes_for(self.references.len(), self.runs.len()) + size_of_val(&self.wide[..])
    }

    /// The memory that it holds, whether or not it is in use.
    pub(super) fn footprint(&self) -> usize {
        capacity_bytes(&self.references) + capacity_bytes(&self.runs) + capacity_bytes(&self.wide)
    }

    /// Sets aside the entries that span more than `most_tiles`, and returns how many references the others need.
    fn find_stretches(&mut self, entries: &[Entry], most_tiles: u32, stretches: &mut Vec<Stretch>) -> usize {
        self.wide.clear();
        stretches.clear();
        self.reach = Reach::default();
        let (mut end, mut references) = (0, 0);
        for alike in entries.chunk_by(|a, b| a.bounds.has_tiles_of(b.bounds) && a.layer == b.layer) {
            let (start, layer, tiles) = (end, u32::from(alike[0].layer), alike[0].bounds.tiles());
            end += alike.len() as u32;
            let work = (ENTRY_WORK + u64::from(alike[0].bounds.area())) * alike.len() as u64;
            self.reach.include(&Reach { tiles, layers: layer..layer + 1, work });
            if tiles.area() > most_tiles {
                self.wide.extend((start..end).map(|index| Wide { index, layer, tiles }));
            } else {
                references += tiles.area() as usize * alike.len();
                stretches.push(Stretch { entries: start..end, layer, tiles });
            }
        }
        references
    }

    /// For a few entries that lie far apart.
    fn sort_by_comparing(&mut self, stretches: &[Stretch], framebuffer: &Framebuffer) {
        let mut pairs = SmallVec::<[(u32, u32); 64]>::new();
        for (index, stretch) in (0..).zip(stretches) {
            stretch.for_each_tile(|position| pairs.push((framebuffer.tile_number(stretch.layer, position), index)));
        }
        pairs.sort_unstable();
        for run in pairs.chunk_by(|a, b| a.0 == b.0) {
            let start = self.references.len() as u32;
            for &(_, stretch) in run {
                self.references.extend(stretches[stretch as usize].entries.clone());
            }
            self.runs.push(Run { tile: run[0].0, job: 0, start, end: self.references.len() as u32 });
        }
    }

    /// `cells` is the number of tiles within reach.
    fn sort_by_counting(&mut self, memory: &mut SortMemory, framebuffer: &Framebuffer, cells: usize) {
        let (Self { references, runs, reach, .. }, SortMemory { stretches, cursors }) = (self, memory);
        let ([columns, rows], [left, top]) = (reach.tiles.size(), reach.tiles.min.map(u32::from));
        let first_layer = reach.layers.start;
        let cell = |layer: u32, [column, row]: [u32; 2]| {
            (((layer - first_layer) * rows + row - top) * columns + column - left) as usize
        };
        // A counting sort, which keeps the order within a tile. First count the entries of each tile.
        cursors.clear();
        cursors.resize(cells, 0);
        for stretch in &*stretches {
            stretch.for_each_tile(|position| cursors[cell(stretch.layer, position)] += stretch.entries.len() as u32);
        }
        // Then turn each count into the place where that tile's references start.
        let mut end = 0;
        for (cell, cursor) in (0..).zip(cursors.iter_mut()).filter(|(_, count)| **count != 0) {
            let (row, start) = (cell / columns, end);
            end += std::mem::replace(cursor, start);
            let tile = framebuffer.tile_number(first_layer + row / rows, [left + cell % columns, top + row % rows]);
            runs.push(Run { tile, job: 0, start, end });
        }
        // Then deal the entries out.
        references.resize(end as usize, 0);
        for stretch in &*stretches {
            stretch.for_each_tile(|position| {
                let cursor = &mut cursors[cell(stretch.layer, position)];
                for (place, entry) in references[*cursor as usize..].iter_mut().zip(stretch.entries.clone()) {
                    *place = entry;
                }
                *cursor += stretch.entries.len() as u32;
            });
        }
    }
}

impl Bins {
    /// Bins that seem empty once `cancellation` is requested.
    pub(crate) fn new(cancellation: Cancellation) -> Self {
        Self { cancellation, ..Self::default() }
    }

    /// Gathers the bins of jobs.
    pub(crate) fn merge(&mut self, jobs: &[Job]) -> Reach {
        let mut reach = Reach::default();
        let (mut total, mut tiles) = (0, 0);
        self.wide_jobs.clear();
        for (index, sorter) in (0..).zip(jobs.iter().map(|job| &job.output().sorter)) {
            reach.include(&sorter.reach);
            total += sorter.runs.len();
            tiles = tiles.max(sorter.runs.last().map_or(0, |run| run.tile as usize + 1));
            self.wide_jobs.extend((!sorter.wide.is_empty()).then_some(index));
        }
        let runs = || {
            (0..)
                .zip(jobs)
                .flat_map(|(index, job)| job.output().sorter.runs.iter().map(move |run| Run { job: index, ..*run }))
        };
        self.runs.clear();
        // Counting takes time for every tile, so a few runs are sorted by comparing.
        if tiles > 8 * total {
            self.runs.extend(runs());
            self.runs.sort_unstable_by_key(|run| (run.tile, run.job));
            return reach;
        }
        self.counts.clear();
        self.counts.resize(tiles, 0);
        runs().for_each(|run| self.counts[run.tile as usize] += 1);
        self.counts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        self.runs.resize(total, Run::default());
        runs().for_each(|run| {
            let cursor = &mut self.counts[run.tile as usize];
            self.runs[*cursor as usize] = run;
            *cursor += 1;
        });
        reach
    }

    /// Calls `visit` with each job that may touch a tile, in order, and the indices of its entries that may.
    pub(crate) fn for_each_job<'j, 'a>(
        &self,
        jobs: &'j [Job<'a>],
        (number, layer, position): (u32, u32, [u32; 2]),
        merged: &mut Vec<u32>,
        mut visit: impl FnMut(&'j Job<'a>, &[u32]),
    ) {
        let first = self.runs.partition_point(|run| run.tile < number);
        let own = &self.runs[first..][..self.runs[first..].partition_point(|run| run.tile == number)];
        let leading = |run: &Run| {
            let output = jobs[run.job as usize].output();
            let indices =
                output.sorter.references[run.start as usize..run.end as usize].iter().take(PREFETCHED_ENTRIES);
            (output, indices.map(|&index| &output.entries[index as usize]))
        };
        let mut runs = own.iter().peekable();
        let mut wide_jobs = self.wide_jobs.iter().copied().peekable();
        while let Some(index) = runs.peek().map(|run| run.job).into_iter().chain(wide_jobs.peek().copied()).min() {
            if self.cancellation.is_requested() {
                return;
            }
            let job = &jobs[index as usize];
            let sorter = &job.output().sorter;
            let range = runs.next_if(|run| run.job == index).map_or(0..0, |run| run.start as usize..run.end as usize);
            let mut narrow = &sorter.references[range];
            // Each of these is found through the one before: references, entries, and corners with their records.
            let ahead = &own[own.len() - runs.len()..];
            if let Some(run) = ahead.get(2) {
                prefetch(jobs[run.job as usize].output().sorter.references.as_ptr().wrapping_add(run.start as usize));
            }
            if let Some((_, entries)) = ahead.get(1).map(leading) {
                entries.for_each(|entry| prefetch(entry));
            }
            if let Some((output, entries)) = ahead.first().map(leading) {
                entries.for_each(|entry| output.prefetch_corners(entry));
            }
            if wide_jobs.next_if_eq(&index).is_none() {
                visit(job, narrow);
                continue;
            }
            // Both lists are in submission order. Merge the wide entries that touch the tile into the sorted ones.
            merged.clear();
            for part in sorter.wide.chunks(u64::BITS as usize) {
                // One bit for each, because a branch for each would be unforeseeable.
                let touches = |wide: &Wide| u64::from((wide.layer == layer) & wide.tiles.contains(position));
                let mut touching = part.iter().rev().fold(0, |bits, wide| bits << 1 | touches(wide));
                while touching != 0 {
                    let wide = part[touching.trailing_zeros() as usize].index;
                    touching &= touching - 1;
                    while let [other, after @ ..] = narrow
                        && *other < wide
                    {
                        merged.push(*other);
                        narrow = after;
                    }
                    merged.push(wide);
                }
            }
            merged.extend_from_slice(narrow);
            if !merged.is_empty() {
                visit(job, merged);
            }
        }
    }
}
