//! The compute dispatcher: splits a dispatch into runs of workgroups and shares them among the pool's threads.

use std::ptr;
use std::sync::{Mutex, PoisonError};

use swrast_jit::{Routine, Scratch};
use swrast_stages::compute::{ComputeInfo, WORKGROUP_MEMORY_UNIT};
use swrast_state::compute::{Dispatch, WorkgroupRun};
use swrast_state::descriptor::Resources;
use swrast_state::statistics::{Statistic, Statistics};

/// The least work that is worth handing to another thread, in operations of single invocations.
const SMALLEST_RUN: u64 = 1 << 19;
/// The runs for each thread. More of them even out the finishing times.
const RUNS_PER_THREAD: u64 = 48;
/// The most workgroups in a run, so that a routine can count its invocations in 32 bits.
const LONGEST_RUN: u64 = 1 << 20;

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct MemoryUnit([u8; WORKGROUP_MEMORY_UNIT as usize]);

/// The memory that one thread needs to run workgroups.
#[derive(Default)]
struct Worker {
    scratch: Scratch,
    workgroup_memory: Vec<MemoryUnit>,
}

/// Runs dispatches, and keeps the memory that they used for the next.
#[derive(Default)]
pub struct Dispatcher {
    idle: Mutex<Vec<Worker>>,
}

/// A worker that becomes idle again when it is dropped.
struct Lease<'a>(Worker, &'a Dispatcher);

impl<'a> Lease<'a> {
    fn take(dispatcher: &'a Dispatcher, info: &ComputeInfo) -> Self {
        let mut worker = dispatcher.idle.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default();
        let units = (info.workgroup_memory_size / WORKGROUP_MEMORY_UNIT) as usize;
        if worker.workgroup_memory.len() < units {
            worker.workgroup_memory.resize(units, MemoryUnit([0; _]));
        }
        Self(worker, dispatcher)
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.1.idle.lock().unwrap_or_else(PoisonError::into_inner).push(std::mem::take(&mut self.0));
    }
}

/// A dispatch cut into runs of equal length.
struct Runs {
    dispatch: Dispatch,
    workgroups: u64,
    length: u64,
}

impl Runs {
    fn new(dispatch: Dispatch, info: &ComputeInfo, threads: usize) -> Self {
        let workgroups = dispatch.count.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        let invocations = u64::from(info.invocations());
        let shortest = SMALLEST_RUN.div_ceil(invocations * u64::from(info.cost.max(1)));
        let length = (workgroups / (threads as u64 * RUNS_PER_THREAD)).clamp(shortest, LONGEST_RUN);
        let length = length.next_multiple_of(info.packing.into());
        Self { dispatch, workgroups, length }
    }

    fn count(&self) -> usize {
        self.workgroups.div_ceil(self.length) as usize
    }

    fn get(&self, number: usize) -> WorkgroupRun {
        let start = number as u64 * self.length;
        let [width, height, _] = self.dispatch.count.map(u64::from);
        let first = [start % width, start / width % height, start / width / height].map(|id| id as u32);
        WorkgroupRun { dispatch: self.dispatch, first, length: self.length.min(self.workgroups - start) as u32 }
    }
}

impl Dispatcher {
    /// Runs a dispatch and waits for it. A small one runs on the calling thread alone.
    ///
    /// # Safety
    ///
    /// The descriptors that the shader uses are valid in `resources`.
    pub unsafe fn dispatch(
        &self,
        routine: &Routine<ComputeInfo>,
        resources: &Resources,
        dispatch: Dispatch,
        statistics: Option<&Statistics>,
    ) {
        let info = routine.info();
        let runs = Runs::new(dispatch, info, swrast_pool::threads());
        if let Some(statistics) = statistics {
            statistics
                .add(Statistic::ComputeShaderInvocations, runs.workgroups.wrapping_mul(info.invocations().into()));
        }
        swrast_pool::for_each_with(
            runs.count(),
            || Lease::take(self, info),
            |Lease(worker, _), number| {
                let run = runs.get(number);
                let memory = worker.workgroup_memory.as_mut_ptr();
                let parameters = [ptr::from_ref(resources) as u64, ptr::from_ref(&run) as u64, memory as u64, 0];
                // SAFETY: the run is not empty, the memory has the size that the routine needs, and the caller vouches for
                // the descriptors.
                unsafe { routine.call(&mut worker.scratch, parameters) };
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(count: [u32; 3], invocations: u32, cost: u32) -> Runs {
        let packing = if invocations == 1 { 8 } else { 1 };
        let info = ComputeInfo { workgroup_size: [invocations, 1, 1], workgroup_memory_size: 0, cost, packing };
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
    fn packed_workgroups_stay_together_however_costly() {
        assert_eq!(runs([100, 1, 1], 1, 10_000_000).get(0).length, 8);
    }

    #[test]
    fn a_small_dispatch_is_one_run_and_an_empty_one_is_none() {
        assert_eq!(runs([16, 1, 1], 64, 100).count(), 1);
        assert_eq!(runs([16, 0, 1], 64, 100).count(), 0);
    }
}
