//! The functions that routines call to trace rays, to call shaders and to report hits.

use std::panic::{self, AssertUnwindSafe};

use swrast_ir::{CALL_SLOTS, Helper, LANES};
use swrast_state::ray_pipeline::{Invocation, TraceRequest, Verdict};
use swrast_state::shader::Stage;

use crate::level::{Caller, Due};
use crate::{Fault, traversal};

type Row = [u32; LANES];
type Block = [Row; CALL_SLOTS];

/// In the order of [`Service`](swrast_state::ray_pipeline::Service).
pub fn addresses() -> [u64; 4] {
    [trace as Helper, call, finish, report].map(|helper| helper as usize as u64)
}

/// The active lanes of a subgroup, each with its position in the batch.
fn lanes(mask: u32, subgroup: u64) -> impl Iterator<Item = (usize, usize)> {
    (0..LANES).filter(move |lane| mask >> lane & 1 != 0).map(move |lane| (lane, subgroup as usize * LANES + lane))
}

impl Caller<'_> {
    /// Sets up what every invocation gets from the one that asks for it.
    fn descend(&mut self, position: usize, rays: u32) -> &mut Invocation {
        let (own, calls) = (self.due[position].position as usize, &mut self.deeper.calls);
        calls.recursion[position] = self.calls.recursion[own] + rays;
        let invocation = &mut calls.invocations[position];
        invocation.launch_id = self.calls.invocations[own].launch_id;
        invocation.payload = position as u32 * calls.payloads.size;
        invocation
    }

    fn trace(&mut self, block: &Block, mask: u32, subgroup: u64) {
        let program = self.launch.program;
        for (lane, position) in lanes(mask, subgroup) {
            let words: [u32; size_of::<TraceRequest>() / 4] = std::array::from_fn(|row| block[row][lane]);
            let request: TraceRequest = bytemuck::cast(words);
            let invocation = self.descend(position, 1);
            (invocation.ray, invocation.flags) = (request.ray, request.ray.flags);
            invocation.ray.flags |= program.flags;
            invocation.ray.cull_mask &= 0xff;
            self.deeper.calls.searches[position].begin(&request);
            self.deeper.searching.push(position as u32);
            if self.deeper.calls.recursion[position] > program.max_recursion {
                self.launch.fail(Fault::Recursion(program.max_recursion));
            }
        }
        self.deeper.waiting |= 1 << subgroup;
    }

    /// # Safety
    /// The launch's tables are valid.
    unsafe fn call(&mut self, block: &Block, mask: u32, subgroup: u64) {
        for (lane, position) in lanes(mask, subgroup) {
            // SAFETY: the caller vouches for the table.
            let (group, shader_record) = unsafe { self.launch.tables.callable.record(block[0][lane]) };
            self.descend(position, 0).shader_record = shader_record;
            let shader = self.launch.program.find(group.general, Stage::Callable);
            self.deeper.due.extend(shader.map(|shader| Due { shader, position: position as u32 }));
        }
        self.deeper.waiting |= 1 << subgroup;
    }

    /// # Safety
    /// The launch's descriptors and tables are valid.
    unsafe fn finish(&mut self, subgroup: u64) {
        // Those that have gone on since are gathering their next requests.
        if self.deeper.waiting >> subgroup & 1 == 0 {
            return;
        }
        let level = &mut *self.deeper;
        // SAFETY: the caller vouches for the launch, and the payloads are those of the running batch.
        unsafe {
            level.complete_searches(self.launch, self.depth);
            level.workspace.run(self.launch, &mut level.calls, &mut level.due, self.depth);
        }
        level.due.clear();
        level.waiting = 0;
    }

    /// # Safety
    /// The launch's descriptors and tables are valid.
    unsafe fn report(&mut self, block: &mut Block, mask: u32, subgroup: u64) {
        let Self { launch, calls, due, deeper, depth } = self;
        let rays = || lanes(mask, subgroup).map(|(lane, position)| (lane, due[position].position));
        deeper.candidates.clear();
        for (lane, position) in rays() {
            let (t, kind) = (f32::from_bits(block[0][lane]), block[1][lane]);
            let shader = traversal::offer(calls, position as usize, t, kind);
            deeper.candidates.extend(shader.map(|shader| Due { shader, position }));
        }
        // SAFETY: the caller vouches for the launch, and the intersection shader's own caller for the payloads.
        unsafe { deeper.workspace.run(launch, calls, &mut deeper.candidates, *depth) };
        for (lane, position) in rays() {
            let verdict = traversal::settle(calls, position as usize);
            block[0][lane] = if launch.is_abandoned() { Verdict::Terminate } else { verdict } as u32;
        }
    }
}

/// Runs a service. A panic cannot unwind through the routine, so it abandons the launch and goes on from there.
///
/// # Safety
/// The arguments are those that a routine passes: a whole block, and its batch's launcher.
#[inline(always)]
unsafe fn serve(block: *mut Row, launcher: u64, service: impl FnOnce(&mut Caller, &mut Block)) {
    // SAFETY: both belong to the routine, which waits for the call.
    let (caller, block) = unsafe { (&mut *(launcher as *mut Caller), &mut *block.cast::<Block>()) };
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| service(caller, block))) {
        caller.launch.fail(Fault::Panic(payload.into()));
        block[0] = [Verdict::Terminate as u32; LANES];
    }
}

swrast_platform::helper!(
    unsafe fn trace(block: *mut Row, mask: u32, launcher: u64, subgroup: u64, _: u64, _: u64) {
        // SAFETY: the routine passes its block and its launcher.
        unsafe { serve(block, launcher, |caller, block| caller.trace(block, mask, subgroup)) }
    }
);

swrast_platform::helper!(
    unsafe fn call(block: *mut Row, mask: u32, launcher: u64, subgroup: u64, _: u64, _: u64) {
        // SAFETY: the routine passes its block and its launcher, and runs only while its launch is valid.
        unsafe { serve(block, launcher, |caller, block| caller.call(block, mask, subgroup)) }
    }
);

swrast_platform::helper!(
    unsafe fn finish(block: *mut Row, _: u32, launcher: u64, subgroup: u64, _: u64, _: u64) {
        // SAFETY: the routine passes its block and its launcher, and runs only while its launch is valid.
        unsafe {
            serve(block, launcher, |caller, block| {
                caller.finish(subgroup);
                block[0] = [caller.launch.is_abandoned().into(); LANES];
            });
        }
    }
);

swrast_platform::helper!(
    unsafe fn report(block: *mut Row, mask: u32, launcher: u64, subgroup: u64, _: u64, _: u64) {
        // SAFETY: the routine passes its block and its launcher, and runs only while its launch is valid.
        unsafe { serve(block, launcher, |caller, block| caller.report(block, mask, subgroup)) }
    }
);
