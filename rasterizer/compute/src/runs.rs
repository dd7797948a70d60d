//! Cuts a dispatch into runs, each of which is one call of its routine.

use swrast_stages::compute::ComputeInfo;
use swrast_state::compute::{Dispatch, SLICE_INVOCATIONS, WorkgroupRun};

/// The least work that is worth handing to another thread, in operations of single invocations.
const SMALLEST_RUN: u64 = 1 << 19;
/// The runs for each thread. More of them even out the finishing times.
const RUNS_PER_THREAD: u64 = 48;
/// The most workgroups in a run, so that a routine can count its invocations in 32 bits.
const LONGEST_RUN: u64 = 1 << 20;

/// A dispatch cut into runs of equal length.
pub(crate) struct Runs {
    dispatch: Dispatch,
    pub(crate) workgroups: u64,
    /// The workgroups in a run.
    length: u64,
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
        if info.divisible && wanted < invocations {
            let slices = (wanted as u32).div_ceil(SLICE_INVOCATIONS);
            let parts = info.invocations().div_ceil(slices * SLICE_INVOCATIONS);
            return Self { dispatch, workgroups, length: 1, parts, slices };
        }
        let length = wanted.div_ceil(invocations).min(LONGEST_RUN).next_multiple_of(info.packing.into());
        Self { dispatch, workgroups, length, parts: 1, slices: u32::MAX / SLICE_INVOCATIONS }
    }

    pub(crate) fn count(&self) -> usize {
        self.workgroups.div_ceil(self.length) as usize * self.parts as usize
    }

    pub(crate) fn get(&self, number: usize) -> WorkgroupRun {
        let (start, part) = (number as u64 / u64::from(self.parts) * self.length, number % self.parts as usize);
        let [width, height, _] = self.dispatch.count.map(u64::from);
        WorkgroupRun {
            dispatch: self.dispatch,
            first: [start % width, start / width % height, start / width / height].map(|id| id as u32),
            length: self.length.min(self.workgroups - start) as u32,
            first_slice: part as u32 * self.slices,
            slices: self.slices,
        }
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
        for WorkgroupRun { first: [x, y, z], length, .. } in (0..runs.count()).map(|number| runs.get(number)) {
            assert!(x < 37 && y < 11 && length > 0);
            assert_eq!((z * 11 + y) * 37 + x, next);
            next += length;
        }
        assert_eq!(next, 37 * 11 * 5);
    }

    #[test]
    fn a_few_costly_workgroups_are_shared_by_slices() {
        let info =
            ComputeInfo { workgroup_size: [200, 1, 1], cost: 1 << 20, divisible: true, ..ComputeInfo::default() };
        let runs = Runs::new(Dispatch { base: [0; 3], count: [1, 2, 1] }, &info, 4);
        let parts = (0..runs.count()).map(|number| runs.get(number));
        let parts: Vec<_> = parts.map(|run| (run.first[1], run.length, run.first_slice, run.slices)).collect();
        let expected: Vec<_> = (0..2).flat_map(|y| (0..7).map(move |slice| (y, 1, slice, 1))).collect();
        assert_eq!(parts, expected);
    }

    #[test]
    fn packed_workgroups_stay_together_however_costly() {
        assert_eq!(runs([100, 1, 1], 1, 10_000_000).get(0).length, 8);
    }

    #[test]
    fn a_small_dispatch_is_one_run_and_an_empty_one_is_none() {
        assert_eq!(runs([16, 1, 1], 64, 100).count(), 1);
        assert_eq!(runs([16, 0, 1], 64, 100).count(), 0);
    }
}
