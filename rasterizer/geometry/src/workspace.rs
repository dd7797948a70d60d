//! Takes one chunk through the stages.

use swrast_jit::Scratch;
use swrast_state::cancellation::Cancellation;
use swrast_state::descriptor::Resources;
use swrast_state::statistics::Statistic;
use swrast_state::vertex::{Draw, Topology};

use crate::chunk::Strips;
use crate::feedback::Captured;
use crate::geometry_stage::GeometryStage;
use crate::list::PrimitiveList;
use crate::output::{Columns, Output};
use crate::tessellation_stage::TessellationStage;
use crate::vertex_stage::VertexStage;
use crate::{Chunk, GeometryState, Primitives, StageRoutine, VertexArena};

/// One chunk of a draw, for one view.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The state of the draw.
    pub state: &'a GeometryState<'a>,
    /// The parameters of the draw.
    pub draw: &'a Draw,
    /// The descriptors and push constants.
    pub resources: &'a Resources,
    /// The chunk.
    pub chunk: Chunk,
    /// `ViewIndex`.
    pub view: u32,
    /// Makes the job end early.
    pub cancellation: &'a Cancellation,
}

impl Job<'_> {
    pub(crate) fn count(&self, statistic: Statistic, count: usize) {
        if let Some(statistics) = self.state.statistics {
            statistics.add(statistic, count as u64);
        }
    }
}

/// The job was cancelled, so the outputs of its last routine may be unwritten.
pub(crate) struct Cancelled;

/// Calls routines, with the scratch memory that they need.
#[derive(Default)]
pub(crate) struct Caller(Scratch);

impl Caller {
    /// # Safety
    ///
    /// `run` is the record of the routine's stage, and all that it and the job's resources point to is valid.
    pub(crate) unsafe fn call<Run>(&mut self, routine: &StageRoutine, job: &Job, run: &Run) -> Result<(), Cancelled> {
        let addresses =
            [std::ptr::from_ref(job.resources).expose_provenance(), std::ptr::from_ref(run).expose_provenance()];
        // SAFETY: the caller's promise.
        unsafe { routine.call(&mut self.0, [addresses[0] as u64, addresses[1] as u64, 0, 0]) };
        if job.cancellation.is_requested() { Err(Cancelled) } else { Ok(()) }
    }
}

/// The memory that one thread reuses from chunk to chunk.
#[derive(Default)]
pub struct Workspace {
    caller: Caller,
    window: Vec<u32>,
    list: PrimitiveList,
    columns: Columns,
    /// The records that only a later stage of the same chunk reads.
    intermediate: VertexArena,
    vertex: VertexStage,
    tessellation: TessellationStage,
    geometry: GeometryStage,
}

impl Workspace {
    /// Shades a chunk, and gives its primitives to `sink` in order, in any number of parts.
    ///
    /// # Safety
    ///
    /// The chunk came from this state and draw, and the buffers and descriptors that they name are valid.
    pub unsafe fn run(&mut self, job: &Job, arena: &mut VertexArena, sink: &mut dyn FnMut(&Primitives)) {
        let state = job.state;
        let captured = state.feedback.map(|_| Captured::new(state.last_stage(), state.output_kind().vertices()));
        let mut columns = std::mem::take(&mut self.columns);
        let mut output = Output { state, arena, columns: &mut columns, captured, sink };
        // A draw whose topology does not suit its stages is invalid, and draws nothing.
        if (state.assembly.topology == Topology::PatchList) == state.shaders.tessellation.is_some() {
            // SAFETY: the caller's promise.
            let (Ok(()) | Err(Cancelled)) = unsafe { self.shade(job, &mut output) };
            self.intermediate.reset();
        }
        if let (Some(feedback), Some(captured)) = (state.feedback, output.captured) {
            // SAFETY: the caller's promise.
            unsafe { feedback.submit(job.chunk.turn, captured, state.statistics) };
        }
        self.columns = columns;
    }

    /// # Safety
    ///
    /// As for [`Workspace::run`].
    unsafe fn shade(&mut self, job: &Job, output: &mut Output) -> Result<(), Cancelled> {
        let Self { caller, window, list, intermediate, vertex, tessellation, geometry, .. } = self;
        let (shaders, chunk) = (job.state.shaders, &job.chunk);
        // SAFETY: the caller's promise.
        let strips = unsafe { Strips::new(job.state, job.draw) };
        chunk.assemble(&strips, window, list);
        let count = list.corners.len() / list.corner_count;
        if count == 0 {
            return Ok(());
        }
        list.ids.extend(chunk.first_id()..chunk.first_id() + count as u32);
        if let (None, Some(kept)) = (shaders.geometry, strips.walk.without_adjacency()) {
            list.keep_corners(kept);
        }

        let shares_vertices = job.draw.indices.is_some() || !strips.walk.is_list();
        let is_last = shaders.tessellation.is_none() && shaders.geometry.is_none();
        let arena = if is_last { &mut *output.arena } else { &mut *intermediate };
        // SAFETY: the caller's promise.
        let records = unsafe { vertex.run(job, shares_vertices, list, arena, caller) }?;
        if job.state.statistics.is_some() {
            if chunk.first_id() == 0 {
                job.count(Statistic::InputAssemblyVertices, strips.vertex_count() as usize * chunk.instances as usize);
            }
            job.count(Statistic::InputAssemblyPrimitives, list.len());
            job.count(Statistic::VertexShaderInvocations, records.count);
        }

        // SAFETY: each stage gets the records of the stage before it, and the caller vouches for the rest.
        unsafe {
            if shaders.tessellation.is_some() {
                tessellation.run(job, records, list, geometry, caller, output)
            } else if shaders.geometry.is_some() {
                geometry.run(job, records, list, caller, output)
            } else {
                output.emit(0, records, list);
                Ok(())
            }
        }
    }
}
