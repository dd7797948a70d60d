//! The compute dispatcher: splits a dispatch into runs of workgroups and shares them among the pool's threads.

mod independence;
mod runs;
mod shares;
mod sums;
mod turns;

use std::num::NonZero;
use std::ptr;
use std::sync::{Mutex, PoisonError};

use swrast_jit::{Routine, Scratch};
use swrast_settings::finding::Check;
use swrast_stages::compute::{ComputeInfo, WORKGROUP_MEMORY_UNIT};
use swrast_state::cancellation::Cancellation;
use swrast_state::compute::{Dispatch, MAX_SUMMED_BUFFERS};
use swrast_state::descriptor::Resources;
use swrast_state::statistics::{Statistic, Statistics};

use crate::runs::Runs;
use crate::shares::Shares;
use crate::sums::{Summed, Sums};
pub use crate::turns::pause;

/// The most workgroups that take turns, and the most scratch memory that they may hold together.
const MAX_PAUSED: usize = 256;
const PAUSED_BYTES: usize = 1 << 30;

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct MemoryUnit([u8; WORKGROUP_MEMORY_UNIT as usize]);

/// The memory that one thread needs to run workgroups.
#[derive(Default)]
struct Worker {
    scratch: Scratch,
    workgroup_memory: Vec<MemoryUnit>,
    sums: Sums,
}

/// Runs dispatches, and keeps the memory that they used for the next.
#[derive(Default)]
pub struct Dispatcher {
    idle: Mutex<Vec<Worker>>,
}

/// A thread's part in a dispatch. When it is dropped, its sums reach their buffers and the worker is idle again.
struct Lease<'a> {
    worker: Worker,
    dispatcher: &'a Dispatcher,
    summed: &'a Summed,
    sums: [u64; MAX_SUMMED_BUFFERS],
}

impl<'a> Lease<'a> {
    fn take(dispatcher: &'a Dispatcher, info: &ComputeInfo, summed: &'a Summed) -> Self {
        let mut worker = dispatcher.idle.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default();
        let units = (info.workgroup_memory_size / WORKGROUP_MEMORY_UNIT) as usize;
        if worker.workgroup_memory.len() < units {
            worker.workgroup_memory.resize(units, MemoryUnit([0; _]));
        }
        Self { sums: worker.sums.begin(summed), worker, dispatcher, summed }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        self.worker.sums.finish(self.summed);
        self.dispatcher.idle.lock().unwrap_or_else(PoisonError::into_inner).push(std::mem::take(&mut self.worker));
    }
}

impl Dispatcher {
    /// Runs a dispatch and waits for it. A small one runs on the calling thread alone, and a cancelled one is left
    /// unfinished.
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
        cancellation: &Cancellation,
    ) {
        let info = routine.info();
        // SAFETY: the caller vouches for the descriptors.
        let (runs, schedule) = unsafe { plan(info, resources, dispatch) };
        let invocations = runs.workgroups.wrapping_mul(info.invocations().into());
        if let Some(statistics) = statistics {
            statistics.add(Statistic::ComputeShaderInvocations, invocations);
        }
        let Some(threads) = NonZero::new(runs.count().min(swrast_pool::threads()) as u64) else { return };
        // SAFETY: the caller vouches for the descriptors until the dispatch ends, and this goes before that.
        let summed = unsafe { Summed::choose(info, resources, invocations, threads) };
        let lease = || Lease::take(self, info, &summed);
        let work = |Lease { worker, sums, .. }: &mut Lease, numbers: &mut dyn Iterator<Item = usize>| {
            let memory = worker.workgroup_memory.as_mut_ptr();
            for run in numbers.flat_map(|number| runs.get(number)) {
                let parameters =
                    [ptr::from_ref(resources) as u64, ptr::from_ref(&run) as u64, memory as u64, sums.as_ptr() as u64];
                // SAFETY: the run is not empty, the memory has the size that the routine needs, and the caller vouches
                // for the descriptors.
                unsafe { routine.call(&mut worker.scratch, parameters) };
                if cancellation.is_requested() {
                    return;
                }
            }
        };
        match schedule {
            Schedule::Parallel => {
                let threads = threads.get() as usize;
                let shares = Shares::new(runs.count(), if runs.are_blocked() { threads } else { 1 });
                swrast_pool::for_each_with(threads, lease, |lease, thread| work(lease, &mut shares.take(thread)));
            }
            Schedule::InTurns => {
                let most_at_once = MAX_PAUSED.min(PAUSED_BYTES / routine.code().scratch_bytes().max(1));
                turns::take(runs.count(), most_at_once, &|numbers| work(&mut lease(), numbers));
                self.idle.lock().unwrap_or_else(PoisonError::into_inner).truncate(swrast_pool::threads());
            }
        }
    }
}

/// How the runs of a dispatch get to threads.
enum Schedule {
    /// Each to whichever thread is free.
    Parallel,
    /// One at a time, in a fixed order.
    InTurns,
}

/// Cuts a dispatch into runs, and says how they are to run.
///
/// # Safety
/// The descriptors that the shader uses are valid in `resources`.
unsafe fn plan(info: &ComputeInfo, resources: &Resources, dispatch: Dispatch) -> (Runs, Schedule) {
    let settings = swrast_settings::get();
    // The race detector follows one workgroup at a time, so none may pause. Its caller keeps them on one thread.
    if !settings.reproducible || settings.is_checking(Check::Races) {
        return (Runs::new(dispatch, info, swrast_pool::threads()), Schedule::Parallel);
    }
    // SAFETY: the footprint names only descriptors that the shader uses, and earlier commands are complete.
    let is_independent =
        |footprint| unsafe { independence::holds(footprint, info.workgroup_size, dispatch, resources) };
    if !settings.optimize || !info.footprint.as_ref().is_some_and(is_independent) {
        return (Runs::in_order(dispatch, info), Schedule::InTurns);
    }
    if settings.debug.optimizations {
        swrast_settings::report("optimization: independent workgroups");
    }
    (Runs::for_any_threads(dispatch, info), Schedule::Parallel)
}
