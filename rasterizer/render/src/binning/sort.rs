//! Finds the entries of each tile, in submission order.
//!
//! Each job sorts its own entries, in parallel. What is left to do serially is to sort one record for each job and
//! tile. An entry that spans many tiles is not sorted at all: every tile tests its bounds. That keeps the memory for an
//! entry bounded.

use std::ops::Range;

use super::{Entry, Job, Reach};
use crate::bounds::Bounds;
use crate::framebuffer::Framebuffer;

/// The cost of setting an entry up, in pixels.
const ENTRY_WORK: u64 = 16;

/// The entries of one job in one tile.
#[derive(Clone, Copy, Default)]
struct Run {
    tile: u32,
    job: u32,
    /// A range of the job's `references`.
    start: u32,
    end: u32,
}

/// The bins of one job.
#[derive(Default)]
pub(super) struct Sorter {
    /// Entry indices, by tile.
    references: Vec<u32>,
    runs: Vec<Run>,
    /// The entries that are not sorted into tiles.
    wide: Vec<u32>,
    reach: Reach,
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
}

impl Default for Reach {
    fn default() -> Self {
        Self { bounds: Bounds::EMPTY, layers: Range { start: u32::MAX, end: 0 }, work: 0 }
    }
}

impl Reach {
    #[inline(always)]
    fn include(&mut self, other: &Reach) {
        self.bounds = self.bounds.union(other.bounds);
        self.layers = self.layers.start.min(other.layers.start)..self.layers.end.max(other.layers.end);
        self.work += other.work;
    }
}

/// Calls `visit` with the layer and position of each tile that an entry touches.
#[inline(always)]
fn for_each_tile(entry: &Entry, mut visit: impl FnMut(u32, [u32; 2])) {
    let Bounds { min, max } = entry.bounds.tiles();
    for row in min[1]..max[1] {
        for column in min[0]..max[0] {
            visit(entry.layer.into(), [column.into(), row.into()]);
        }
    }
}

impl Sorter {
    pub(super) fn sort(&mut self, entries: &[Entry], framebuffer: &Framebuffer) {
        self.references.clear();
        self.runs.clear();
        self.wide.clear();
        let most_tiles = (framebuffer.area.tiles().area() / 16).clamp(16, 128);
        let is_wide = |entry: &Entry| entry.bounds.tiles().area() > most_tiles;
        let mut reach = Reach::default();
        for (index, entry) in (0..).zip(entries) {
            let (layer, work) = (u32::from(entry.layer), ENTRY_WORK + u64::from(entry.bounds.area()));
            reach.include(&Reach { bounds: entry.bounds, layers: layer..layer + 1, work });
            if is_wide(entry) {
                self.wide.push(index);
            }
        }
        self.reach = reach;
        if self.wide.len() == entries.len() {
            return;
        }

        let narrow = || (0..).zip(entries).filter(|(_, entry)| !is_wide(entry));
        let grid = self.reach.bounds.tiles();
        let cells = grid.area() as usize * self.reach.layers.len();
        if cells > 16 * entries.len() + 1024 {
            let mut pairs = Vec::new();
            for (index, entry) in narrow() {
                for_each_tile(entry, |layer, position| pairs.push((framebuffer.tile_number(layer, position), index)));
            }
            pairs.sort_unstable();
            for run in pairs.chunk_by(|a, b| a.0 == b.0) {
                let start = self.references.len() as u32;
                self.runs.push(Run { tile: run[0].0, job: 0, start, end: start + run.len() as u32 });
                self.references.extend(run.iter().map(|&(_, index)| index));
            }
            return;
        }

        let ([columns, rows], [left, top], first_layer) =
            (grid.size(), grid.min.map(u32::from), self.reach.layers.start);
        let cell = |layer: u32, [column, row]: [u32; 2]| {
            (((layer - first_layer) * rows + row - top) * columns + column - left) as usize
        };
        self.cursors.clear();
        self.cursors.resize(cells, 0);
        for (_, entry) in narrow() {
            for_each_tile(entry, |layer, position| self.cursors[cell(layer, position)] += 1);
        }
        let mut end = 0;
        for (cell, cursor) in (0..).zip(&mut self.cursors).filter(|(_, count)| **count != 0) {
            let (row, start) = (cell / columns, end);
            end += std::mem::replace(cursor, start);
            let tile = framebuffer.tile_number(first_layer + row / rows, [left + cell % columns, top + row % rows]);
            self.runs.push(Run { tile, job: 0, start, end });
        }
        self.references.resize(end as usize, 0);
        for (index, entry) in narrow() {
            for_each_tile(entry, |layer, position| {
                let cursor = &mut self.cursors[cell(layer, position)];
                self.references[*cursor as usize] = index;
                *cursor += 1;
            });
        }
    }
}

impl Bins {
    /// Gathers the bins of jobs.
    pub(crate) fn merge(&mut self, jobs: &[Job]) -> Reach {
        let mut reach = Reach::default();
        let (mut total, mut tiles) = (0, 0);
        self.wide_jobs.clear();
        for (index, sorter) in (0..).zip(jobs.iter().map(|job| &job.output.sorter)) {
            reach.include(&sorter.reach);
            total += sorter.runs.len();
            tiles = tiles.max(sorter.runs.last().map_or(0, |run| run.tile as usize + 1));
            self.wide_jobs.extend((!sorter.wide.is_empty()).then_some(index));
        }
        let runs = || {
            (0..)
                .zip(jobs)
                .flat_map(|(index, job)| job.output.sorter.runs.iter().map(move |run| Run { job: index, ..*run }))
        };
        self.runs.clear();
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
        (number, layer, pixels): (u32, u32, Bounds),
        merged: &mut Vec<u32>,
        mut visit: impl FnMut(&'j Job<'a>, &[u32]),
    ) {
        let first = self.runs.partition_point(|run| run.tile < number);
        let mut runs = self.runs[first..].iter().take_while(|run| run.tile == number).peekable();
        let mut wide_jobs = self.wide_jobs.iter().copied().peekable();
        while let Some(index) = runs.peek().map(|run| run.job).into_iter().chain(wide_jobs.peek().copied()).min() {
            let job = &jobs[index as usize];
            let sorter = &job.output.sorter;
            let range = runs.next_if(|run| run.job == index).map_or(0..0, |run| run.start as usize..run.end as usize);
            let mut narrow = &sorter.references[range];
            if wide_jobs.next_if_eq(&index).is_none() {
                visit(job, narrow);
                continue;
            }
            merged.clear();
            for &wide in &sorter.wide {
                let entry = &job.output.entries[wide as usize];
                if u32::from(entry.layer) == layer && !entry.bounds.intersection(pixels).is_empty() {
                    let (before, after) = narrow.split_at(narrow.partition_point(|&other| other < wide));
                    merged.extend_from_slice(before);
                    merged.push(wide);
                    narrow = after;
                }
            }
            merged.extend_from_slice(narrow);
            if !merged.is_empty() {
                visit(job, merged);
            }
        }
    }
}
