//! Cuts a dispatch into runs, each of which is one thread's work at a time.

use swrast_settings::Optimization;
use swrast_stages::compute::ComputeInfo;
use swrast_state::compute::{Dispatch, SLICE_INVOCATIONS, WorkgroupRun};

/// The least work that is worth handing to another thread, in operations of single invocations.
const SMALLEST_RUN: u64 = 1 << 19;
/// The runs for each thread. More of them even out the finishing times.
const RUNS_PER_THREAD: u64 = 48;
/// The most workgroups in a run, so that a routine can count its invocations in 32 bits.
const LONGEST_RUN: u64 = 1 << 20;
/// The side of a block in workgroups. What its rows and columns read should fit in a core's own cache.
const BLOCK: u64 = 8;

/// A dispatch cut into runs of equal length.
pub(crate) struct Runs {
    dispatch: Dispatch,
    pub(crate) workgroups: u64,
    /// The workgroups in a run.
    length: u64,
    /// The width of the blocks that are finished in turn. The grid's own width gives the order of the identifiers.
    block: u64,
    /// The runs that share one workgroup, and the slices in each if there are several.
    parts: u32,
    slices: u32,
}

impl Runs {
    pub(crate) fn new(dispatch: Dispatch, info: &ComputeInfo, threads: usize) -> Self {
        let workgroups = dispatch.count.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        let invocations = u64::from(info.invocations());
        let even_share = workgroups.saturating_mul(invocations) / (threads as u64 * RUNS_PER_THREAD);
        let wanted = even_share.max(SMALLEST_RUN.div_ceil(info.cost.max(1).into()));
        let [width, height, _] = dispatch.count.map(u64::from);
        let block = if info.blocked && height > 1 { width.min(BLOCK) } else { width };
        if block < width {
            Optimization::Blocking.note();
        }
        if info.divisible && wanted < invocations {
            let slices = (wanted as u32).div_ceil(SLICE_INVOCATIONS);
            let parts = info.invocations().div_ceil(slices * SLICE_INVOCATIONS);
            return Self { dispatch, workgroups, length: 1, block, parts, slices };
        }
        let length = wanted.div_ceil(invocations).min(LONGEST_RUN).next_multiple_of(info.packing.into());
        Self { dispatch, workgroups, length, block, parts: 1, slices: u32::MAX / SLICE_INVOCATIONS }
    }

    /// The shortest runs that leave no lane idle, in the order of the identifiers.
    pub(crate) fn in_order(dispatch: Dispatch, info: &ComputeInfo) -> Self {
        let workgroups = dispatch.count.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        let (length, block) = (info.packing.into(), dispatch.count[0].into());
        Self { dispatch, workgroups, length, block, parts: 1, slices: u32::MAX / SLICE_INVOCATIONS }
    }

    /// Runs that do not depend on the threads and never share a workgroup, whose invocations may race.
    pub(crate) fn for_any_threads(dispatch: Dispatch, info: &ComputeInfo) -> Self {
        const NOMINAL_THREADS: usize = 16;
        let runs = Self::new(dispatch, info, NOMINAL_THREADS);
        if runs.parts > 1 { Self::in_order(dispatch, info) } else { runs }
    }

    pub(crate) fn count(&self) -> usize {
        self.workgroups.div_ceil(self.length) as usize * self.parts as usize
    }

    /// Whether the order is by blocks, and not that of the identifiers.
    pub(crate) fn are_blocked(&self) -> bool {
        self.block < self.dispatch.count[0].into()
    }

    /// The calls of the routine that make up a run.
    pub(crate) fn get(&self, number: usize) -> impl Iterator<Item = WorkgroupRun> {
        let (mut next, part) = (number as u64 / u64::from(self.parts) * self.length, number % self.parts as usize);
        let end = self.workgroups.min(next.saturating_add(self.length));
        std::iter::from_fn(move || {
            let (first, following) = (next < end).then(|| self.locate(next))?;
            let length = following.min(end - next);
            next += length;
            Some(WorkgroupRun {
                dispatch: self.dispatch,
                first: first.map(|id| id as u32),
                length: length as u32,
                first_slice: part as u32 * self.slices,
                slices: self.slices,
            })
        })
    }

    /// The workgroup at a place in the order, and how many from it on have consecutive identifiers.
    fn locate(&self, place: u64) -> ([u64; 3], u64) {
        let [width, height, _] = self.dispatch.count.map(u64::from);
        let (z, in_layer) = (place / (width * height), place % (width * height));
        if !self.are_blocked() {
            return ([in_layer % width, in_layer / width, z], u64::MAX);
        }
        let top = in_layer / (width * self.block) * self.block;
        let (in_band, rows) = (in_layer - top * width, self.block.min(height - top));
        let left = in_band / (rows * self.block) * self.block;
        let (in_block, columns) = (in_band - left * rows, self.block.min(width - left));
        ([left + in_block % columns, top + in_block / columns, z], columns - in_block % columns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(count: [u32; 3], invocations: u32, cost: u32) -> Runs {
        let packing = if invocations == 1 { 8 } else { 1 };
        let info = ComputeInfo { workgroup_size: [invocations, 1, 1], cost, packing, ..ComputeInfo::default() };
        Runs::new(Dispatch { base: [0; 3], count }, &info, 4)
    }

    #[test]
    fn runs_cover_every_workgroup_once() {
        let runs = runs([37, 11, 5], 256, 1000);
        assert!(runs.count() >= 100);
        let mut next = 0;
        for WorkgroupRun { first: [x, y, z], length, .. } in (0..runs.count()).flat_map(|number| runs.get(number)) {
            assert!(x < 37 && y < 11 && length > 0);
            assert_eq!((z * 11 + y) * 37 + x, next);
            next += length;
        }
        assert_eq!(next, 37 * 11 * 5);
    }

    #[test]
    fn blocks_cover_every_workgroup_once_and_are_finished_in_turn() {
        let info =
            ComputeInfo { workgroup_size: [16, 16, 1], cost: 400, packing: 1, blocked: true, ..Default::default() };
        let runs = Runs::new(Dispatch { base: [0; 3], count: [21, 11, 2] }, &info, 4);
        let calls = (0..runs.count()).flat_map(|number| runs.get(number));
        let ids =
            calls.flat_map(|WorkgroupRun { first: [x, y, z], length, .. }| (x..x + length).map(move |x| [x, y, z]));
        let mut expected: Vec<_> = (0..21 * 11 * 2).map(|index| [index % 21, index / 21 % 11, index / 231]).collect();
        expected.sort_by_key(|&[x, y, z]| (z, y / BLOCK as u32, x / BLOCK as u32, y, x));
        assert_eq!(ids.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_few_costly_workgroups_are_shared_by_slices() {
        let info =
            ComputeInfo { workgroup_size: [200, 1, 1], cost: 1 << 20, divisible: true, ..ComputeInfo::default() };
        let runs = Runs::new(Dispatch { base: [0; 3], count: [1, 2, 1] }, &info, 4);
        let parts = (0..runs.count()).flat_map(|number| runs.get(number));
        let parts: Vec<_> = parts.map(|run| (run.first[1], run.length, run.first_slice, run.slices)).collect();
        let expected: Vec<_> = (0..2).flat_map(|y| (0..7).map(move |slice| (y, 1, slice, 1))).collect();
        assert_eq!(parts, expected);
    }

    #[test]
    fn packed_workgroups_stay_together_however_costly() {
        assert_eq!(runs([100, 1, 1], 1, 10_000_000).get(0).next().unwrap().length, 8);
    }

    #[test]
    fn a_small_dispatch_is_one_run_and_an_empty_one_is_none() {
        assert_eq!(runs([16, 1, 1], 64, 100).count(), 1);
        assert_eq!(runs([16, 0, 1], 64, 100).count(), 0);
    }
}
